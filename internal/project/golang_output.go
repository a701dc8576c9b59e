package project

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// goLogged is the start of what t.Errorf prints.
	goLogged = regexp.MustCompile(`^\s+([^\s:]+\.go):(\d+): ?`)
	// goCalled is a frame of a goroutine's stack: the function, and on the next line its place.
	goCalled = regexp.MustCompile(`(?m)^\s*(?:created by )?(\S+?)(?:\([^()]*\)| in goroutine \d+)?\n` +
		`\s+(/.+\.go):(\d+)`)
	goStack    = regexp.MustCompile(`(?m)^\s*goroutine \d+ .*:$`)
	goCompiled = regexp.MustCompile(`(?m)^(?:vet: )?(\S[^:\n]*\.go):(\d+):`)
	goDeclared = regexp.MustCompile(`^func ((?:Test|Example|Fuzz)[\pL\pN_]*)\(`)
	// goChatter says nothing that the result does not, or differs from run to run.
	goChatter = regexp.MustCompile(`(?m)^(\s*--- FAIL: .*|FAIL(\t.*)?|exit status \d+|\[signal .*|# .*)(\n|$)` +
		`| \[recovered.*\](\n\tpanic: .*)?`)
)

// goFolders are the absolute paths, in the sandbox, from which those in Go's output start.
type goFolders struct{ workspace, command, pkg string }

// frame has a path from the workspace's top. One outside it stays absolute, and is dropped with other bad paths.
func (f goFolders) frame(folder, file, line, function string) Frame {
	if !path.IsAbs(file) {
		file = path.Join(folder, file)
	}
	number, _ := strconv.Atoi(line) // 0 is dropped too
	return Frame{Path: strings.TrimPrefix(file, f.workspace+"/"), Line: number, Function: function}
}

// failure returns what a test printed, and the stack of its panic or else the place of its first complaint.
func (f goFolders) failure(output, function string) (message string, stack []Frame) {
	parts := goStack.Split(output, -1)
	var lines []string
	for line := range strings.Lines(goChatter.ReplaceAllString(parts[0], "")) {
		logged := goLogged.FindStringSubmatch(line)
		if logged != nil {
			stack = append(stack, f.frame(f.pkg, logged[1], logged[2], function))
			line = line[len(logged[0]):]
		}
		lines = append(lines, strings.TrimPrefix(line, "        "))
	}
	message = strings.TrimSpace(strings.Join(lines, ""))
	// After a timeout, the first goroutine is the timer's.
	for _, goroutine := range parts[1:] {
		called := f.calls(goroutine)
		if len(called) > 0 {
			return message, called
		}
	}
	stack = slices.CompactFunc(stack, func(a, b Frame) bool { return a.Path == b.Path && a.Line == b.Line })
	slices.Reverse(stack)
	return message, stack
}

func (f goFolders) calls(goroutine string) (stack []Frame) {
	// Above a panic are the deferred functions that caught it.
	at := strings.LastIndex(goroutine, "panic({")
	for _, call := range slices.Backward(goCalled.FindAllStringSubmatch(goroutine[max(at, 0):], -1)) {
		_, function, _ := strings.Cut(path.Base(call[1]), ".")
		frame := f.frame("", call[2], call[3], function)
		if !path.IsAbs(frame.Path) {
			stack = append(stack, frame)
		}
	}
	return stack
}

// buildFailure has the first of the compiler's errors as its stack, since later ones often follow from it.
func (f goFolders) buildFailure(name, output string) TestResult {
	result := TestResult{Name: name, Outcome: Failed, LoadError: true}
	result.Message = cmp.Or(goChatter.ReplaceAllString(output, ""), "The package could not be built.")
	place := goCompiled.FindStringSubmatch(output)
	if place != nil {
		result.Stack = []Frame{f.frame(f.command, place[1], place[2], "")}
	}
	return result
}

// declaredTests finds the test functions of the package, since Go does not report their places.
func (f goFolders) declaredTests(files fs.FS) map[string]Frame {
	folder := path.Clean(strings.TrimPrefix(f.pkg+"/", f.workspace+"/"))
	if !isOwn(files, folder, fs.ModeDir) {
		return nil
	}
	declared := map[string]Frame{}
	entries, _ := fs.ReadDir(files, folder) // the tests then have no place
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		name := path.Join(folder, entry.Name())
		text, _ := readSource(files, name)
		for i, line := range strings.Split(text, "\n") {
			match := goDeclared.FindStringSubmatch(line)
			if match != nil {
				declared[match[1]] = Frame{Path: name, Line: i + 1}
			}
		}
	}
	return declared
}
