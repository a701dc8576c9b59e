package project

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/textutil"
)

// A Suite is a folder with tests, and the command that runs them.
type Suite struct {
	// Dir is "." for the workspace's top.
	Dir string
	// Language is "python", "go", "node", "rust", "java" or "c". It is empty for a Makefile, which may test any.
	Language string
	// Command runs from the workspace's top.
	Command string
	// Source is the file that gave the project away.
	Source string
}

// asideFolder matches a folder that holds no part of the project proper.
var asideFolder = textutil.Pattern(`(?i)^(?:\..+|bench(?:es|marks?)?|demos?|_?deps|docs?|_?examples?|extern(?:als?)?|` +
	`fuzz(?:ing)?|samples?|templates?|testdata|_*fixtures?_*|(?:third|3rd).?party|_?vendor(?:ed|s)?|node_modules|` +
	`site-packages|venv|.*\{\{.*)$`)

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

// SuitesFor returns the projects whose tests bear on the changed files, and the changed source files that lie
// outside all projects.
func SuitesFor(projects []Suite, changed []string) (touched []Suite, outside []string) {
	found := map[Suite]bool{}
	for _, file := range changed {
		language := languageOf(file)
		bearing := bearingOn(projects, file, language)
		for _, project := range bearing {
			found[project] = true
		}
		if len(bearing) == 0 && language != "" {
			outside = append(outside, file)
		}
	}
	return filter(projects, func(p Suite) bool { return found[p] }), outside
}

func bearingOn(projects []Suite, file, language string) []Suite {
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

// languageOf is empty for a file that is no source code.
func languageOf(file string) string {
	extension := strings.TrimPrefix(path.Ext(file), ".")
	switch extension {
	case "py", "pyi", "pyx":
		return "python"
	case "js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte":
		return "node"
	case "rs":
		return "rust"
	case "java", "kt", "scala", "groovy":
		return "java"
	case "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx":
		return "c"
	case "go", "rb", "php", "cs", "swift", "ex", "hs", "lua", "zig", "dart":
		return extension
	}
	return ""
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

// A Tree is the project's own files, without vendored code and examples.
type Tree struct {
	files fs.FS
	// paths are sorted, the shallowest first.
	paths []string
	set   map[string]bool
}

func newTree(files fs.FS, paths []string) Tree {
	t := Tree{files: files, set: map[string]bool{}}
	aside := map[string]bool{}
	for _, name := range paths {
		dir := path.Dir(name)
		if _, ok := aside[dir]; !ok {
			aside[dir] = slices.ContainsFunc(strings.Split(dir, "/"), asideFolder().MatchString)
		}
		if !aside[dir] && fs.ValidPath(name) {
			t.set[name] = true
		}
	}
	t.paths = slices.SortedFunc(maps.Keys(t.set), func(a, b string) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a, b))
	})
	return t
}

func (t Tree) has(dir, name string) bool { return t.set[path.Join(dir, name)] }

// read is empty for a file that is missing or cannot be read.
func (t Tree) read(dir, name string) string {
	if !t.has(dir, name) {
		return ""
	}
	text, _ := readSource(t.files, path.Join(dir, name))
	return strings.TrimPrefix(text, "\ufeff")
}

// folders returns those that have one of the files, the shallowest first.
func (t Tree) folders(names ...string) (dirs []string) {
	seen := map[string]bool{}
	for _, name := range t.paths {
		dir := path.Dir(name)
		if slices.Contains(names, path.Base(name)) && !seen[dir] {
			seen[dir], dirs = true, append(dirs, dir)
		}
	}
	return dirs
}

// owned lists the files whose names match, each under the nearest of the folders, or else under ".".
func (t Tree) owned(dirs []string, matches func(name string) bool) map[string][]string {
	owned := map[string][]string{}
	for _, name := range t.paths {
		if matches(path.Base(name)) {
			owner := cmp.Or(enclosing(dirs, name), ".")
			owned[owner] = append(owned[owner], name)
		}
	}
	return owned
}

// enclosing returns the nearest of the folders above name, or nothing.
func enclosing(dirs []string, name string) string {
	for name != "." {
		name = path.Dir(name)
		if slices.Contains(dirs, name) {
			return name
		}
	}
	return ""
}

func isInFolder(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// relative returns the path from dir of a name within it.
func relative(dir, name string) string { return strings.TrimPrefix(name, dir+"/") }

func depth(name string) int {
	if name == "." {
		return 0
	}
	return 1 + strings.Count(name, "/")
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// arguments lists files for a command that runs in dir, each after a space.
func arguments(dir string, files []string) (list string) {
	for _, file := range files {
		list += " " + shellWord(relative(dir, file))
	}
	return list
}
