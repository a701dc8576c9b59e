package assistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

const (
	mostListed  = 2000
	mostFolders = 10
)

// ProposeRulesFile drafts AGENTS.md, and offers it as an ordinary write. Existing rules are kept, and only added to.
func ProposeRulesFile(ctx context.Context, runner *call.Runner, checkCommand string) error {
	text, notes, err := draft(ctx, runner.Tools, checkCommand)
	if err != nil {
		return err
	}
	runner.Recorder.ClearFault()
	runner.Recorder.Name("/init")
	_, err = runner.Run(ctx, call.Proposal{
		Call: call.New("write_file", map[string]any{"path": workspace.AgentsFile, "content": text}), Notes: notes,
		Origin: tools.FromUser,
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			return runner.Tools.PrepareRewrite(ctx, id, workspace.AgentsFile, text)
		},
		// The model gets the rules themselves with its next request.
		Amend: func(finished *conversation.CallFinished) { finished.Told = "" },
	})
	runner.CloseAll(ctx, conversation.Cancelled)
	return cmp.Or(err, runner.Recorder.Fault())
}

func draft(ctx context.Context, set *tools.Set, checkCommand string) (text string, notes []string, err error) {
	notes = []string{"drafted from the project's files; no command was run"}
	if checkCommand == "" {
		checkCommand, _ = verify.FindCommand(ctx, set) // also where the check is switched off
	}
	existing := set.Workspace.RulesFile(".")
	if existing != "" {
		text, err = set.Text(existing)
		if err != nil {
			return "", nil, err
		}
	}
	if existing != "" && existing != workspace.AgentsFile {
		notes = append(notes, "starts with "+existing+", which is no longer read once this exists")
	}
	files, _ := set.Workspace.Files(ctx, mostListed) // a draft from fewer files is still of use
	var missing []string
	for _, c := range commands(set, files, checkCommand) {
		if !strings.Contains(text, "`"+c.line+"`") {
			missing = append(missing, fmt.Sprintf("- %s: `%s`\n", c.purpose, c.line))
		}
	}
	isNew := strings.TrimSpace(text) == ""
	if existing == workspace.AgentsFile && !isNew && missing == nil {
		return "", nil, errors.New(
			"AGENTS.md exists, and has every command that was found; edit it by hand, or ask the model to")
	}
	if name := path.Base(set.Workspace.Dir()); isNew && isPlain(name) {
		text = "# " + name
	}
	text = strings.TrimRight(text, "\n") + "\n" + section("Commands", missing)
	if isNew {
		text += section("Layout", layout(files))
	}
	if checkCommand == "" {
		notes = append(notes, "no tests were found; a line such as \"Check: `make test`\" names the check")
	}
	return strings.TrimLeft(text, "\n"), notes, nil
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n## " + title + "\n\n" + strings.Join(lines, "")
}

// isPlain reports whether a name is safe to write into AGENTS.md, where other text could act as an instruction.
func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+@", r)
	})
}

type draftCommand struct{ purpose, line string }

// purposes are in the order of the draft, each with the scripts and targets that serve it.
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

// commands prefers what the project has written down to what is usual for its kind.
func commands(set *tools.Set, files []string, checkCommand string) (found []draftCommand) {
	read := func(names ...string) (text string, exists bool) {
		for _, name := range names {
			if one, err := set.Text(name); err == nil {
				text, exists = text+"\n"+one, true
			}
		}
		return text, exists
	}
	var manifest struct{ Scripts map[string]string }
	text, _ := read("package.json")
	_ = json.Unmarshal([]byte(text), &manifest) // a broken manifest has no scripts
	manager := project.NodeManager(set.Workspace.FS(), files)
	makefile, _ := read("GNUmakefile", "Makefile", "makefile")
	justfile, _ := read("justfile", "Justfile")
	if checkCommand != "" && !strings.ContainsAny(checkCommand, "`\n") {
		found = append(found, draftCommand{"Check", checkCommand})
	}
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
			found = append(found, draftCommand{purpose.name, lines[0]})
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

// layout describes the top-level folders with the most files, each by its commonest kind of file.
func layout(files []string) (lines []string) {
	var folders []string
	size, tests, endings, commonest := map[string]int{}, map[string]int{}, map[[2]string]int{}, map[string]string{}
	for _, file := range files {
		folder, _, isBelow := strings.Cut(file, "/")
		if !isBelow || folder[0] == '.' || !isPlain(folder) {
			continue
		}
		size[folder]++
		if size[folder] == 1 {
			folders = append(folders, folder)
		}
		if index.IsTest(file) {
			tests[folder]++
		}
		if ending := path.Ext(file); ending != "" && isPlain(ending) {
			endings[[2]string{folder, ending}]++
			if endings[[2]string{folder, ending}] > endings[[2]string{folder, commonest[folder]}] {
				commonest[folder] = ending
			}
		}
	}
	slices.SortStableFunc(folders, func(a, b string) int { return size[b] - size[a] })
	for _, folder := range slices.Sorted(slices.Values(folders[:min(len(folders), mostFolders)])) {
		what := "files"
		if 4*tests[folder] > 3*size[folder] {
			what = "tests"
		}
		lines = append(lines, fmt.Sprintf("- `%s/`: %s\n", folder, strings.TrimSpace(commonest[folder]+" "+what)))
	}
	return lines
}
