package locate

import (
	"context"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// sources reads the code that evidence may quote: redacted, and only what git does not ignore.
type sources struct {
	set    *tools.Set
	listed []string
	files  map[string]*outline.File
}

func newSources(ctx context.Context, set *tools.Set) *sources {
	listed, _ := set.Workspace.Files(ctx, 0)
	listed = slices.DeleteFunc(listed, func(path string) bool {
		return !outline.IsCode(path) || index.IsVendored(path)
	})
	slices.Sort(listed)
	return &sources{set: set, listed: listed, files: map[string]*outline.File{}}
}

// file is nil for one that may not be quoted, or cannot be read.
func (s *sources) file(path string) *outline.File {
	file, known := s.files[path]
	if known {
		return file
	}
	_, listed := slices.BinarySearch(s.listed, path)
	// A link may lead to a file that is ignored.
	if listed && s.set.Workspace.Resolve(path) == path {
		doc, err := s.set.Read(path)
		if err == nil {
			parsed := outline.Parse(path, s.set.Redactor.Text(doc.Text))
			file = &parsed
		}
	}
	s.files[path] = file
	return file
}

func (s *sources) text(path string) (string, error) {
	file := s.file(path)
	if file == nil {
		return "", fs.ErrNotExist
	}
	return strings.Join(file.Lines, "\n") + "\n", nil
}

func (s *sources) has(path string, line int) bool {
	file := s.file(path)
	return file != nil && line >= 1 && line <= len(file.Lines)
}

// cutWord matches the pieces of a long word that a tracer cut. Half a secret no longer looks like one.
var cutWord = textutil.Pattern(`[^\s'"]{8,}` + cutMark + `[^\s'"]*|` + cutMark + `[^\s'"]{8,}`)

const cutMark = `(?:\.\.\.| … |…)`

// values redacts each value beside its name, which may be all that tells a secret.
func (s *sources) values(values []project.Value) (redacted []project.Value) {
	for _, value := range values {
		text, whole := strings.CutPrefix(s.set.Redactor.Text(value.Name+" = "+value.Text), value.Name+" = ")
		if whole {
			redacted = append(redacted, project.Value{Name: value.Name, Text: cutWord().ReplaceAllString(text, "...")})
		}
	}
	return redacted
}

// place matches a file and a line as compilers and stacks write them: a.rs:3, "a.py", line 3, A.cs:line 3 and a.c(3).
var place = textutil.Pattern(`([\pL\d_./@-]+\.\w+)(?:", line |:line |:\[?|\()(\d+)`)

// fromOutput stands in for the result of a runner that gives no report. Its stack is the places that the output names.
func (s *sources) fromOutput(output string) project.TestResult {
	test := project.TestResult{Outcome: project.Failed, Message: output}
	for _, match := range place().FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(match[2]) // too many digits make a line that no file has
		path := s.resolve(match[1])
		if s.has(path, line) {
			test.Stack = append(test.Stack, project.Frame{Path: path, Line: line})
		}
	}
	// Only Python puts the innermost frame last.
	if len(test.Stack) > 0 && !strings.HasSuffix(test.Stack[0].Path, ".py") {
		slices.Reverse(test.Stack)
	}
	return test
}

// resolve returns the one file that a path in the output stands for, or "". A Java stack names no folder.
func (s *sources) resolve(name string) (path string) {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "/workspace/"), "./")
	if _, listed := slices.BinarySearch(s.listed, name); listed {
		return name
	}
	for _, listed := range s.listed {
		if !strings.HasSuffix(listed, "/"+name) {
			continue
		}
		if path != "" {
			return ""
		}
		path = listed
	}
	return path
}
