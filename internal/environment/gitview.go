package environment

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// This file lets git read, in the sandbox, a repository that lies outside the workspace:
// that of a linked worktree, of a submodule, or of a subfolder. No other file of its work tree is mounted.

const (
	inside = "/repository"
	// gitCommands is first on the sandbox's PATH when it exists; the runner sees to that.
	gitCommands  = "/run/sandpiper/commands"
	maxRuleBytes = 1 << 20
)

//go:embed git.sh
var script string

// GitNotice tells the user what is mounted, or why git cannot work. It is empty for an ordinary workspace.
func GitNotice(w *workspace.Workspace) (text string, isWarning bool) {
	r, err := w.Repository()
	switch {
	case errors.Is(err, workspace.ErrNoRepository):
		return "", false
	case err != nil:
		return textutil.SafeLine(fmt.Sprintf("Git will not work in the sandbox: %v.", err)), true
	case workspace.HoldsRepository(w.Dir(), r.Common):
		return "", false
	}
	text = fmt.Sprintf("So that git works, %s is mounted read-only. Calls can read all that was ever committed "+
		"there, and the repository's settings, such as a token in a remote's address.", r.Common)
	for _, rules := range w.OuterRules() {
		text += fmt.Sprintf(" The instructions in %s apply to this workspace too.", rules.Path)
	}
	return textutil.SafeLine(text), false
}

// GitMounts are all read-only. There are none outside a repository, or where Notice has a warning.
func GitMounts(w *workspace.Workspace, cache string) ([]sandbox.Mount, error) {
	r, err := w.Repository()
	if err != nil {
		return nil, nil
	}
	files := gitSettingsFiles(w.Dir(), r.Git, r.Common)
	var outer []sandbox.Mount
	if !workspace.HoldsRepository(w.Dir(), r.Common) {
		var view []state.FrozenFile
		view, outer = viewOfOuterRepository(w.Dir(), r.Top, r.Git, r.Common)
		files = append(files, view...)
	}
	copied, err := state.Freeze(filepath.Join(cache, "git"), files, 0o755)
	if err != nil {
		return nil, fmt.Errorf("prepare git for the sandbox: %w", err)
	}
	mounts := []sandbox.Mount{{Host: copied + "/settings", Inside: gitSettingsMount}}
	if slices.ContainsFunc(files, func(file state.FrozenFile) bool { return file.Executable }) {
		mounts = append(mounts, sandbox.Mount{Host: copied + "/commands", Inside: gitCommands})
	}
	if outer != nil {
		mounts = append(mounts, sandbox.Mount{Host: copied + "/tree", Inside: inside})
	}
	return append(mounts, outer...), nil
}

// viewOfOuterRepository returns the folder "tree", what is mounted in it, and the stand-in for git that runs there.
func viewOfOuterRepository(workspaceDir, top, gitDir, commonDir string) ([]state.FrozenFile, []sandbox.Mount) {
	// Git's own relative paths, such as those of submodules, hold below the folder that has both.
	root := top
	for !workspace.HoldsRepository(root, path.Dir(commonDir)) {
		root = path.Dir(root)
	}
	below := func(dir, name string) string { return path.Join(dir, strings.TrimPrefix(name, root)) }
	folder := strings.TrimPrefix(strings.TrimPrefix(workspaceDir, top), "/")
	filled := fmt.Sprintf("git_dir=%s top=%s folder=%s",
		quote(below(inside, gitDir)), quote(below(inside, top)), quote(folder))
	standIn := strings.Replace(script, "git_dir='' top='' folder=''", filled, 1)
	files := []state.FrozenFile{
		{Path: "commands/git", Data: []byte(standIn), Executable: true},
		// A read-only mount must bring along the folders that others are mounted on.
		{Path: below("tree", commonDir+"/.keep")}, {Path: below("tree", workspaceDir+"/.keep")},
	}
	for dir := workspaceDir; dir != top; {
		dir = path.Dir(dir)
		for _, name := range []string{".gitignore", ".gitattributes"} {
			data := workspace.ReadGitFile(path.Join(dir, name), maxRuleBytes)
			if len(data) > 0 {
				files = append(files, state.FrozenFile{Path: below("tree", path.Join(dir, name)), Data: data})
			}
		}
	}
	return files, []sandbox.Mount{
		{Host: commonDir, Inside: below(inside, commonDir)}, {Host: workspaceDir, Inside: below(inside, workspaceDir)},
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
