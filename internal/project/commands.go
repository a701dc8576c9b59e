package project

import (
	"encoding/json"
	"io/fs"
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

// usualCommands apply if one of their files exists and contains the text. The first for a purpose counts.
var usualCommands = []struct {
	files               []string
	text, purpose, line string
}{
	{[]string{"go.mod"}, "", "Build", "go build ./..."},
	{[]string{".golangci.yml", ".golangci.yaml", ".golangci.toml"}, "", "Lint", "golangci-lint run"},
	{[]string{"go.mod"}, "", "Lint", "go vet ./..."},
	{[]string{"go.mod"}, "", "Format", "gofmt -w ."},
	{[]string{"Cargo.toml"}, "", "Build", "cargo build"},
	{[]string{"Cargo.toml"}, "", "Lint", "cargo clippy"},
	{[]string{"Cargo.toml"}, "", "Format", "cargo fmt"},
	{[]string{"pom.xml"}, "", "Build", "mvn -q compile"},
	{[]string{"gradlew"}, "", "Build", "./gradlew assemble"},
	{[]string{"CMakeLists.txt"}, "", "Build", "cmake -B build && cmake --build build"},
	{[]string{"meson.build"}, "", "Build", "meson setup build && meson compile -C build"},
	{[]string{"pyproject.toml"}, "[tool.ruff", "Lint", "ruff check ."},
	{[]string{"ruff.toml", ".ruff.toml"}, "", "Lint", "ruff check ."},
	{[]string{".flake8", "setup.cfg", "tox.ini"}, "[flake8]", "Lint", "flake8"},
	{[]string{"pyproject.toml"}, "[tool.black", "Format", "black ."},
	{[]string{"pyproject.toml", "ruff.toml", ".ruff.toml"}, "format]", "Format", "ruff format ."},
	{[]string{"pyproject.toml", "mypy.ini", "setup.cfg"}, "mypy]", "Types", "mypy ."},
	{[]string{"pyproject.toml"}, "[tool.pyright", "Types", "pyright"},
	{[]string{"tsconfig.json"}, "", "Types", "npx tsc --noEmit"},
}

// Commands lists those of the project at the top. It prefers what the project has written down to what is usual for its kind.
func Commands(files fs.FS, paths []string, readText func(string) (string, error)) (found []Command) {
	read := func(names ...string) (text string, exists bool) {
		for _, name := range names {
			if one, err := readText(name); err == nil {
				text, exists = text+"\n"+one, true
			}
		}
		return text, exists
	}
	var manifest struct{ Scripts map[string]string }
	text, _ := read("package.json")
	_ = json.Unmarshal([]byte(text), &manifest) // a broken manifest has no scripts
	manager := NodeManager(files, paths)
	makefile, _ := read("GNUmakefile", "Makefile", "makefile")
	justfile, _ := read("justfile", "Justfile")
	for _, purpose := range purposes {
		var lines []string
		for _, name := range purpose.targets {
			switch {
			case manifest.Scripts[name] != "":
				lines = append(lines, manager+" run "+name)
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
