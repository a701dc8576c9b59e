package assistant

import (
	"cmp"
	"context"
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
		Amend: func(finished *conversation.CallFinished) { finished.ModelText = "" },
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
	commands := project.Commands(set.Workspace.FS(), files, set.Text)
	if checkCommand != "" && !strings.ContainsAny(checkCommand, "`\n") {
		commands = slices.Insert(commands, 0, project.Command{Purpose: "Check", Line: checkCommand})
	}
	for _, c := range commands {
		if !strings.Contains(text, "`"+c.Line+"`") {
			missing = append(missing, fmt.Sprintf("- %s: `%s`\n", c.Purpose, c.Line))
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
