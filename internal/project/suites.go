package project

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Suite is a folder with tests, and the command that runs them.
type Suite struct {
	// Dir is "." for the workspace's top.
	Dir string
	// Language is the Name in its ecosystem's Facts. It is empty for a Makefile, which may test any.
	Language string
	// Command runs from the workspace's top.
	Command string
	// Source is the file by which the project was recognised.
	Source string
}

// DetectTests returns every project that has tests, the outermost first.
// paths are the workspace's files that git does not ignore.
func DetectTests(files fs.FS, paths []string) []Suite {
	t := newTree(files, paths)
	var projects []Suite
	for _, ecosystem := range ecosystems {
		projects = append(projects, ecosystem.Detect(t)...)
	}
	projects = withMakefiles(t, projects)
	slices.SortStableFunc(projects, func(a, b Suite) int {
		return cmp.Or(cmp.Compare(depth(a.Dir), depth(b.Dir)), cmp.Compare(a.Dir, b.Dir))
	})
	return projects
}

// SuitesFor returns the projects whose tests the changed files affect, and the changed source files that lie
// outside all projects.
func SuitesFor(projects []Suite, changed []string) (touched []Suite, outside []string) {
	found := map[Suite]bool{}
	for _, file := range changed {
		language := languageOf(file)
		affected := affectedBy(projects, file, language)
		for _, project := range affected {
			found[project] = true
		}
		if len(affected) == 0 && language != "" {
			outside = append(outside, file)
		}
	}
	return filter(projects, func(p Suite) bool { return found[p] }), outside
}

func affectedBy(projects []Suite, file, language string) []Suite {
	around := filter(projects, func(p Suite) bool { return isInFolder(file, p.Dir) })
	if language == "" && len(around) == 0 {
		// It may be a setting that the projects below it share.
		return filter(projects, func(p Suite) bool { return isInFolder(p.Dir, path.Dir(file)) })
	}
	same := filter(around, func(p Suite) bool { return p.Language == language || p.Language == "" })
	// The other languages compile C as a part of their own projects.
	if language == "" || language == "c" && len(same) == 0 {
		return around
	}
	return same
}

// otherLanguages have no Ecosystem, so only a Makefile can test them.
var otherLanguages = []string{".rb", ".php", ".cs", ".swift", ".ex", ".hs", ".lua", ".zig", ".dart"}

// languageOf is empty for a file that is no source code.
func languageOf(file string) string {
	if slices.Contains(otherLanguages, path.Ext(file)) {
		return path.Ext(file)[1:]
	}
	return factsOf(file).Name
}

// CommandFor returns a shell line that runs the tests of all the projects, and fails if any of them does.
func CommandFor(projects []Suite) string {
	switch len(projects) {
	case 0:
		return ""
	case 1:
		return projects[0].Command
	}
	steps := []string{"failed=0"}
	for _, project := range projects {
		steps = append(steps, project.Command+" || failed=1")
	}
	return strings.Join(append(steps, "test $failed = 0"), "; ")
}

// newSuite takes a command that runs in dir.
func newSuite(dir, language, command, source string) Suite {
	if dir != "." {
		command = "(cd " + shellWord(dir) + " && " + command + ")"
	}
	return Suite{Dir: dir, Language: language, Command: command, Source: source}
}

// shellWord makes a path one word of a shell line, which no program takes for an option.
func shellWord(name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	quoted, _ := syntax.Quote(name, syntax.LangBash) // only a NUL fails, and no path has one
	return quoted
}

// arguments lists files for a command that runs in dir, each after a space.
func arguments(dir string, files []string) (list string) {
	for _, file := range files {
		list += " " + shellWord(relative(dir, file))
	}
	return list
}
