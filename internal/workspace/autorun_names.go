package workspace

import (
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// The reasons that concern git.
const (
	GitHook            = "a git hook: git runs it on the host"
	GitSettingsWarning = "git's settings can name commands that it runs on the host"
)

const (
	onEntering = "run by the shell or its tools on entering the folder"
	byEditors  = "editors run commands from this file"
	byPackages = "package tools run commands from this file"
	activated  = "part of an environment that shells and editors activate on the host"
)

// reach says how far a kind of file is followed.
type reach int

const (
	// nameOnly is for what tools install by the hundred.
	nameOnly reach = iota
	// links also covers the files that it is a link to.
	links
	// commands also covers the files that it names.
	commands
)

// pattern is a place where programs look in any folder.
type pattern struct {
	glob, why string
	reach     reach
}

// known lists the files that programs on the host run without asking.
// It leaves out source and build files: the user runs those on purpose, and a flag on every change would mean nothing.
// The globs are in lower case.
var known = []struct {
	why   string
	reach reach
	globs []string
}{
	{onEntering, commands, []string{
		".envrc", ".envrc.*", ".autoenv", ".autoenv.zsh", ".autoenv_leave.zsh", ".env.leave", ".mise.toml",
		".mise.*.toml", "mise.toml", "mise.*.toml", ".rtx.toml", ".config/mise.toml", ".config/mise/**/*.toml",
		".mise/*.toml", "mise/config.toml", ".rvmrc", ".shadowenv.d/*", ".flox/env/manifest.toml", ".bashrc",
		".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".profile",
	}},
	{onEntering, nameOnly, []string{".direnv/**"}},
	{activated, nameOnly, []string{
		"pyvenv.cfg", "bin/activate", "bin/activate.*", "bin/activate_this.py", "bin/postactivate",
		"activate.d/*", "deactivate.d/*", ".venv/bin/*",
	}},
	{byEditors, links, []string{
		".vscode/*.json", "*.code-workspace", ".idea/**/*.xml", ".run/*.xml", ".zed/*.json", ".helix/*.toml",
		"*.sublime-project", ".exrc", ".vimrc", ".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".neoconf.json",
		".vim/coc-settings.json", ".dir-locals.el", ".dir-locals-2.el", ".devcontainer/**", ".devcontainer.json",
	}},
	{"CI runs this file, with its secrets", links, []string{
		".github/workflows/*", ".github/actions/**", ".forgejo/workflows/*", ".gitea/workflows/*",
		".gitlab-ci.yml", ".circleci/*", ".buildkite/*", ".ci/*", ".travis.yml", ".drone.yml", ".woodpecker.yml",
		".woodpecker/*", "jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml",
	}},
	{GitHook, commands, []string{
		".husky/**", ".githooks/**", ".git-hooks/**", ".git_hooks/**", ".cargo-husky/**", ".hooks/**",
	}},
	{"a hook manager runs commands from this file when git is used on the host", commands, []string{
		".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml", "lefthook.*", ".lefthook.*",
		"lefthook-local.*", ".lefthook-local.*", ".config/lefthook*", ".lefthook/**", ".lefthook-local/**",
		".huskyrc", ".huskyrc.*", "husky.config.*", ".lintstagedrc", ".lintstagedrc.*", "lint-staged.config.*",
		".nano-staged.*", "nano-staged.*", ".simple-git-hooks.*", "simple-git-hooks.*", ".overcommit.yml",
		".local-overcommit.yml", "captainhook.json", "grumphp.yml", "grumphp.yml.dist", "hk.pkl",
		".rusty-hook.toml", "rusty-hook.toml", "commitlint.config.*", ".commitlintrc.*", ".trunk/trunk.yaml",
	}},
	{GitSettingsWarning, links, []string{".gitmodules", ".gitconfig"}},
	{byPackages, commands, []string{
		".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", ".pnpmfile.mjs", "bunfig.toml", "binding.gyp",
		".cargo/config", ".cargo/config.toml",
	}},
	{byPackages, nameOnly, []string{
		"node_modules/.bin/*", ".yarn/releases/*", ".yarn/plugins/**", ".pnp.cjs",
	}},
	{"Python runs this file when it starts", nameOnly, []string{
		"sitecustomize.py", "usercustomize.py", "site-packages/*.pth",
	}},
	{"a debugger or interpreter runs this file when it starts", links,
		[]string{".gdbinit", ".lldbinit", ".pdbrc", ".rprofile"}},
	{"coding assistants take settings or commands from this file", commands, []string{
		".claude/settings*.json", ".mcp.json", ".cursor/mcp.json", ".cursor/hooks.json", ".gemini/settings.json",
		".codex/config.toml", "opencode.json",
	}},
	{"coding assistants take settings or commands from this file", nameOnly, []string{".sandpiper/**"}},
}

// byStart indexes the patterns by the first character of their glob.
var byStart = sync.OnceValue(func() (index [256][]pattern) {
	for _, kind := range known {
		for _, glob := range kind.globs {
			index[glob[0]] = append(index[glob[0]], pattern{glob, kind.why, kind.reach})
		}
	}
	return index
})

// startingAt returns the patterns whose first name matches a folded name.
func startingAt(name string) (patterns []pattern) {
	if name == "" {
		return nil
	}
	for _, start := range []byte{name[0], '*'} {
		for _, p := range byStart()[start] {
			first, _, _ := strings.Cut(p.glob, "/")
			before, after, wild := strings.Cut(first, "*")
			if name == first || wild && strings.HasPrefix(name, before) &&
				strings.HasSuffix(name[len(before):], after) {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns
}

// IsAutorunSign reports whether a folder with an entry of this name may cause files in other folders to be run.
func IsAutorunSign(name string) bool {
	return name == ".git" || slices.ContainsFunc(startingAt(strings.ToLower(name)), func(p pattern) bool {
		return p.reach != nameOnly
	})
}

// byName matches each tail of rel. A symlink is matched as a folder too, since it may stand for one.
func byName(rel string, link bool) string {
	names := strings.Split(fold(rel), "/")
	for i, name := range names {
		for _, p := range startingAt(name) {
			tail := strings.Join(names[i:], "/")
			// Any project may have a link named bin.
			if doublestar.MatchUnvalidated(p.glob, tail) ||
				link && tail != "bin" && strings.HasPrefix(p.glob, tail+"/") {
				return p.why
			}
		}
	}
	return ""
}

// fold gives all spellings of a path that some disk takes for one the same form.
func fold(name string) string {
	names := strings.Split(name, "/")
	for i, name := range names {
		names[i] = FoldName(name)
	}
	return strings.Join(names, "/")
}
