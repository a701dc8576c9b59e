package checkpoint

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

const (
	warnHook     = "a git hook: git runs it on the host"
	warnSettings = "git's settings can name commands that it runs on the host"
)

// hostRuns lists files that something on the host runs without being asked to. Ordinary source and
// build files are left out: the user runs those on purpose, and a flag on every change would mean nothing.
var hostRuns = []struct{ why, globs string }{
	{"run by the shell or its tools on entering the folder", ".envrc .envrc.* .direnv/** .mise.toml mise.toml mise.local.toml .bashrc .bash_profile .zshrc .zshenv .profile"},
	{"editors run commands from this file", ".vscode/*.json *.code-workspace .idea/**/*.xml .run/*.xml .zed/*.json .helix/*.toml .exrc .vimrc .nvimrc .nvim.lua .lazy.lua .dir-locals.el .devcontainer/** .devcontainer.json"},
	{"CI runs this file, with its secrets", ".github/workflows/* .github/actions/** .forgejo/workflows/* .gitea/workflows/* .gitlab-ci.yml .circleci/* .buildkite/* .ci/* .travis.yml .drone.yml .woodpecker.yml jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml"},
	{warnHook, ".husky/** .githooks/** .pre-commit-config.yaml lefthook.yml .lefthook.yml"},
	{warnSettings, ".gitmodules .gitconfig"},
	{"package tools run commands from this file", ".npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .cargo/config .cargo/config.toml node_modules/.bin/*"},
	{"Python runs this file when it starts", "sitecustomize.py usercustomize.py site-packages/*.pth"},
	{"debuggers run this file when they start", ".gdbinit .lldbinit .pdbrc"},
	{"coding assistants take settings or commands from this file", ".sandpiper/** .claude/settings*.json .mcp.json .cursor/mcp.json"},
}

// runByGit reports whether a path inside a repository's own folder can make git run a command.
func runByGit(inner string) bool {
	name := workspace.FoldName(path.Base(inner))
	if workspace.FoldName(path.Base(path.Dir(inner))) == "hooks" {
		return !strings.HasSuffix(name, ".sample")
	}
	return name == "config" || name == "config.worktree" || name == "commondir"
}

// warn flags the steps that leave something that the host may later execute. tree is the result of the steps.
func warn(steps []step, tree *node, linked []string) {
	for i, st := range steps {
		if st.To.exists() {
			steps[i].Warning = warning(string(st.Path), st.To, tree, linked)
		}
	}
}

func warning(rel string, s state, tree *node, linked []string) string {
	if s.isFile() && s.Mode&(unix.S_ISUID|unix.S_ISGID) != 0 {
		return "setuid or setgid: whoever runs it gets its owner's rights"
	}
	repo, inner := splitRepository(rel)
	hooked := workspace.FoldName(path.Base(path.Dir(rel))) == "hooks"
	switch {
	case repo != "" && !runByGit(inner):
		return "a git repository: git on the host obeys its hooks and settings"
	case s.isDir():
		return ""
	case repo == "" && path.Base(rel) == "HEAD":
		return "can make its folder a git repository, whose settings git on the host obeys"
	case runByGit(rel) && hooked && (repo != "" || isGitDir(tree.find(path.Dir(path.Dir(rel))))):
		return warnHook
	case runByGit(rel) && (repo != "" || isGitDir(tree.find(path.Dir(rel)))):
		return warnSettings
	}
	for _, target := range linked {
		if within(target, rel) {
			return "linked from .git: git on the host may run it"
		}
	}
	if why := runByName(rel, s.isLink()); why != "" {
		return why
	}
	if s.isLink() && (path.IsAbs(string(s.Link)) || !filepath.IsLocal(path.Join(path.Dir(rel), string(s.Link)))) {
		return "a symlink that leads out of the workspace: programs on the host will follow it"
	}
	return ""
}

// runByName matches each tail of rel. A symlink is matched as a folder too, since it may stand for one.
func runByName(rel string, link bool) string {
	names := strings.Split(rel, "/")
	for i, name := range names {
		names[i] = workspace.FoldName(name)
	}
	for _, kind := range hostRuns {
		for glob := range strings.SplitSeq(kind.globs, " ") {
			first, _, _ := strings.Cut(glob, "/")
			for i, name := range names {
				if name != first && first[0] != '*' && !strings.HasSuffix(first, "*") {
					continue
				}
				tail := strings.Join(names[i:], "/")
				if doublestar.MatchUnvalidated(glob, tail) || link && strings.HasPrefix(glob, tail+"/") {
					return kind.why
				}
			}
		}
	}
	return ""
}

func isGitDir(n *node) bool {
	return n.child("HEAD") != nil && n.child("objects") != nil && n.child("refs") != nil
}

// linkedFromGit returns the paths that the repository, its settings or its hooks are symlinks to.
func linkedFromGit(tree *node) (targets []string) {
	links := []string{".git", ".git/config", ".git/hooks"}
	for _, hook := range tree.find(".git/hooks").children() {
		links = append(links, ".git/hooks/"+hook.name)
	}
	for _, rel := range links {
		if n := tree.find(rel); n != nil && n.isLink() {
			targets = append(targets, path.Join(path.Dir(rel), string(n.Link)))
		}
	}
	return targets
}

// installScript flags a package.json whose diff adds a script that npm runs by itself.
func installScript(rel, diff string) string {
	if path.Base(rel) != "package.json" {
		return ""
	}
	for line := range strings.Lines(diff) {
		for _, key := range []string{`"preinstall"`, `"install"`, `"postinstall"`, `"prepare"`} {
			if line[0] == '+' && strings.Contains(line, key) {
				return "npm runs this script on the host when it installs"
			}
		}
	}
	return ""
}
