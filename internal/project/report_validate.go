package project

import (
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/dirscan"
)

// Bounds on what a report may say of one test.
const (
	maxTestNameBytes = 1000
	maxMessageBytes  = 8000
	maxValueBytes    = 200
	maxValues        = 12
	maxStack         = 40
	maxSteps         = 3000
	maxSourceBytes   = 4 << 20
)

var (
	// address differs from run to run.
	address = regexp.MustCompile(` (?:object )?at 0x[0-9a-f]{6,}`)
	// noCode matches a line that only lies inside a block that ran: a blank one, a comment or closing brackets.
	noCode = regexp.MustCompile(`^\s*(?:[\])};,]*\s*(?://.*)?|/\*.*|\*(?:[ /].*)?)$`)
	// installed folders hold other projects' code.
	installed = append([]string{"dist-packages", ".git"}, dirscan.PackageFolders...)
)

// places checks the paths and lines of a report against the workspace's files.
type places struct {
	files   fs.FS
	sources map[string][]string
}

func newPlaces(files fs.FS) places { return places{files, map[string][]string{}} }

// lines is nil for anything but a regular file of the project's own.
func (p places) lines(name string) []string {
	lines, known := p.sources[name]
	if !known {
		text, ok := readSource(p.files, name)
		if ok {
			lines = strings.Split(text, "\n")
		}
		p.sources[name] = lines
	}
	return lines
}

// readSource follows no link, since the tests could have made one that leads out of the workspace.
func readSource(files fs.FS, name string) (string, bool) {
	if !isOwn(files, name, 0) {
		return "", false
	}
	file, err := files.Open(name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSourceBytes))
	return string(text), err == nil
}

// isOwn reports whether name has the given type, and lies in the project's own folders.
func isOwn(files fs.FS, name string, kind fs.FileMode) bool {
	if !fs.ValidPath(name) {
		return false
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		want := fs.ModeDir
		if i == len(parts)-1 {
			want = kind
		}
		info, err := fs.Lstat(files, strings.Join(parts[:i+1], "/"))
		if err != nil || info.Mode().Type() != want || slices.Contains(installed, part) {
			return false
		}
	}
	return true
}

// confine bounds a result, and drops each place in it that the workspace does not have.
func (p places) confine(test TestResult) TestResult {
	test.Name = shortName(plain(test.Name))
	test.Message = shorten(strings.TrimSpace(address.ReplaceAllString(plain(test.Message), "")), maxMessageBytes)
	if p.lines(test.Path) == nil {
		test.Path = ""
	}
	if test.Line < 0 || test.Line > len(p.lines(test.Path)) {
		test.Line = 0
	}
	test.Stack, test.Steps = p.frames(test.Stack, maxStack), p.frames(test.Steps, maxSteps)
	for name, numbers := range test.Covered {
		lines, byBlock := p.lines(name), !factsOf(name).TracesSingleLines
		numbers = slices.DeleteFunc(numbers, func(n int) bool {
			return n < 1 || n > len(lines) || byBlock && noCode.MatchString(lines[n-1])
		})
		slices.Sort(numbers)
		test.Covered[name] = slices.Compact(numbers)
		if len(numbers) == 0 {
			delete(test.Covered, name)
		}
	}
	return test
}

// frames keeps the last ones, which are nearest to the failure.
func (p places) frames(frames []Frame, limit int) []Frame {
	var kept []Frame
	for _, frame := range frames {
		if frame.Line < 1 || frame.Line > len(p.lines(frame.Path)) {
			continue
		}
		frame.Function = shorten(frame.Function, maxValueBytes)
		frame.Values = frame.Values[:min(len(frame.Values), maxValues)]
		for i, value := range frame.Values {
			frame.Values[i] = Value{shorten(value.Name, maxValueBytes), shorten(value.Text, maxValueBytes)}
		}
		kept = append(kept, frame)
	}
	return kept[max(0, len(kept)-limit):]
}
