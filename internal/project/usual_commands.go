package project

import (
	"io/fs"
	"maps"
	"strings"
)

// A Command is how a project does one thing, such as Build or Lint.
type Command struct{ Purpose, Line string }

// purposes are in the order of their commands, each with the scripts and targets that serve it.
var purposes = []struct {
	name    string
	targets []string
}{
	{"Build", []string{"build", "compile"}},
	{"Lint", []string{"lint"}},
	{"Types", []string{"typecheck", "type-check", "check-types", "mypy"}},
	{"Format", []string{"format", "fmt"}},
	{"Run", []string{"dev", "start", "run", "serve"}},
}

// A usualCommand applies if one of its files exists and contains the text. The first for a purpose counts.
type usualCommand struct {
	files               []string
	text, purpose, line string
}

// Commands lists those of the top folder. The project's own scripts and targets come before what is usual for its kind.
func Commands(files fs.FS, paths []string, readText func(string) (string, error)) (found []Command) {
	read := func(names ...string) (text string, exists bool) {
		for _, name := range names {
			if one, err := readText(name); err == nil {
				text, exists = text+"\n"+one, true
			}
		}
		return text, exists
	}
	scripts := map[string]string{}
	for _, facts := range allFacts() {
		if facts.Scripts != nil {
			maps.Copy(scripts, facts.Scripts(newTree(files, paths), readText))
		}
	}
	usualCommands := collect(func(f Facts) []usualCommand { return f.UsualCommands })
	makefile, _ := read("GNUmakefile", "Makefile", "makefile")
	justfile, _ := read("justfile", "Justfile")
	for _, purpose := range purposes {
		var lines []string
		for _, name := range purpose.targets {
			switch {
			case scripts[name] != "":
				lines = append(lines, scripts[name])
			case hasTarget(makefile, name):
				lines = append(lines, "make "+name)
			case hasTarget(justfile, name):
				lines = append(lines, "just "+name)
			}
		}
		for _, u := range usualCommands {
			if u.purpose != purpose.name {
				continue
			}
			text, exists := read(u.files...)
			if exists && strings.Contains(text, u.text) {
				lines = append(lines, u.line)
			}
		}
		if len(lines) > 0 {
			found = append(found, Command{purpose.name, lines[0]})
		}
	}
	return found
}

// ScriptsRunBy returns the shell code of the project's scripts that a program, such as npm, can run.
func ScriptsRunBy(program string, read func(file string) string) (scripts []string) {
	for _, facts := range allFacts() {
		if facts.ScriptsRunBy != nil {
			scripts = append(scripts, facts.ScriptsRunBy(program, read)...)
		}
	}
	return scripts
}

func hasTarget(text, name string) bool {
	for line := range strings.Lines(text) {
		head, rest, ok := strings.Cut(line, ":")
		isAssignment := strings.HasPrefix(strings.TrimLeft(rest, ":"), "=")
		if ok && strings.TrimRight(head, " ") == name && !isAssignment {
			return true
		}
	}
	return false
}
