package project

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/textutil"
)

// maxDiagnosticBytes bounds the message of one error, and the line of source that goes with it.
const maxDiagnosticBytes = 600

// A Linter is a compiler, type checker or linter that a project uses.
type Linter struct {
	// Commands are the ways to start it, best first. They run from the workspace's top, and {files} stands for Files.
	Commands []string
	// Dir is the folder to which the paths in its output are relative.
	Dir string
	// Files are the changed files that it checks.
	Files []string
}

// A Diagnostic is an error that a linter reported.
type Diagnostic struct {
	// Path is empty for a failure that names no line of the project, such as an import cycle.
	Path    string
	Line    int
	Message string
	// Source is the text of that line.
	Source string
}

// Linters returns those that check the changed files, some of which may be deleted. It only reads files, so the
// sandbox may lack their programs.
func Linters(files fs.FS, changed []string) (linters []Linter) {
	for _, file := range changed {
		for _, ecosystem := range ecosystems {
			for _, linter := range ecosystem.Diagnostics(files, file) {
				i := slices.IndexFunc(linters, func(l Linter) bool { return slices.Equal(l.Commands, linter.Commands) })
				if i < 0 {
					i, linters = len(linters), append(linters, linter)
				}
				linters[i].Files = append(linters[i].Files, file)
			}
		}
	}
	return linters
}

// linterIn takes commands that run in dir.
func linterIn(dir string, commands ...string) Linter {
	linter := Linter{Dir: dir}
	for _, command := range commands {
		if dir != "." {
			command = "cd " + shellWord(dir) + " && " + command
		}
		linter.Commands = append(linter.Commands, command)
	}
	return linter
}

// foldersAbove lists the folders around a file, from its own to the workspace's top.
func foldersAbove(file string) []string {
	dirs := []string{path.Dir(file)}
	for dir := dirs[0]; dir != "." && dir != "/"; dir = path.Dir(dir) {
		dirs = append(dirs, path.Dir(dir))
	}
	return dirs
}

// nearestWith returns the nearest folder around a file in which the file of that name holds the text.
func nearestWith(files fs.FS, file, name, text string) (dir string, found bool) {
	for _, dir := range foldersAbove(file) {
		if content, ok := readSource(files, path.Join(dir, name)); ok && strings.Contains(content, text) {
			return dir, true
		}
	}
	return "", false
}

var (
	// diagnosticLine matches "a.go:3:7: text", also after "vet: ", and tsc's "a.ts(3,7): text".
	diagnosticLine = textutil.Pattern(`^(?:vet: )?(\S.*?)(?::(\d+)(?::\d+)?|\((\d+),\d+\)): (.+)$`)
	// placeInMessage matches where a message points at another line, which an edit may move.
	placeInMessage = textutil.Pattern(`\bline \d+|:\d+`)
)

// Read returns the errors in the linter's output that lie in the project's own files.
func (l Linter) Read(output string, files fs.FS) (found []Diagnostic) {
	places := newPlaces(files)
	continues := false
	for _, line := range strings.Split(plain(output), "\n") {
		if continues && (strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "  ")) {
			last := &found[len(found)-1]
			last.Message = shorten(last.Message+"\n  "+strings.TrimSpace(line), maxDiagnosticBytes)
			continue
		}
		continues = false
		match := diagnosticLine().FindStringSubmatch(line)
		if match == nil || strings.HasPrefix(match[4], "warning") {
			continue
		}
		d := Diagnostic{Path: path.Join(l.Dir, match[1]), Message: shorten(match[4], maxDiagnosticBytes)}
		if inWorkspace, ok := strings.CutPrefix(match[1], "/workspace/"); ok {
			d.Path = inWorkspace
		}
		d.Line, _ = strconv.Atoi(match[2] + match[3]) // one of them is empty
		source := places.lines(d.Path)
		if source == nil {
			continue
		}
		if d.Line >= 1 && d.Line <= len(source) {
			d.Source = strings.TrimSpace(source[d.Line-1])
		}
		found, continues = append(found, d), true
	}
	// A file that is built for two targets has each error twice.
	seen := map[Diagnostic]bool{}
	return slices.DeleteFunc(found, func(d Diagnostic) bool {
		repeated := seen[d]
		seen[d] = true
		return repeated
	})
}

// Unplaced makes one error of the output of a linter that failed, and in which Read found none.
func Unplaced(output string) Diagnostic {
	const lastLines = 12
	lines := strings.Split(strings.TrimSpace(plain(output)), "\n")
	return Diagnostic{Message: shorten(strings.Join(lines[max(0, len(lines)-lastLines):], "\n"), 2*maxDiagnosticBytes)}
}

// NewDiagnostics returns the errors that were not there before. Line numbers do not count, since edits move lines.
func NewDiagnostics(before, now []Diagnostic) []Diagnostic {
	// An old error is matched first where it was, then in code that moved to another file, then on an edited line.
	for _, place := range []func(Diagnostic) [2]string{
		func(d Diagnostic) [2]string { return [2]string{d.Path, d.Source} },
		func(d Diagnostic) [2]string { return [2]string{"", d.Source} },
		func(d Diagnostic) [2]string { return [2]string{d.Path, ""} },
	} {
		key := func(d Diagnostic) [3]string {
			if d.Path == "" {
				return [3]string{} // such output has times and progress, which differ from run to run
			}
			at := place(d)
			return [3]string{at[0], at[1], placeInMessage().ReplaceAllString(d.Message, "")}
		}
		before, now = unmatched(before, now, key), unmatched(now, before, key)
	}
	return now
}

// unmatched returns the errors of a list that are left when each of others has cancelled one with the same key.
func unmatched(list, others []Diagnostic, key func(Diagnostic) [3]string) (left []Diagnostic) {
	counts := map[[3]string]int{}
	for _, d := range others {
		counts[key(d)]++
	}
	for _, d := range list {
		k := key(d)
		counts[k]--
		if counts[k] < 0 {
			left = append(left, d)
		}
	}
	return left
}
