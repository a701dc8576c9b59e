package workspace

import (
	"os"
	"path"
	"slices"
	"strings"
)

// hookNames are needed only where the folder of hooks is the project's own, and holds much else.
var hookNames = []string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
	"prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push",
	"pre-receive", "update", "proc-receive", "post-receive", "post-update", "reference-transaction",
	"push-to-checkout", "pre-auto-gc", "post-rewrite", "sendemail-validate", "fsmonitor-watchman",
	"post-index-change",
}

// isCommand reports whether the value of a key is something that git runs.
func isCommand(key string) bool {
	section, name, _ := strings.Cut(key, ".")
	switch name {
	case "fsmonitor", "editor", "pager", "askpass", "gitproxy", "clean", "smudge", "process", "textconv", "external",
		"driver",
		"helper", "program", "difffilter", "uploadpack", "receivepack", "packobjectshook", "tunnel":
		return true
	}
	return section == "alias" || section == "pager" || strings.HasSuffix(name, "command") ||
		strings.HasSuffix(name, "cmd") ||
		key == "submodule.update" || name == "path" && strings.HasSuffix(section, "tool")
}

// gitSettings marks settings files and all that they include, under whatever condition, and returns what they say.
func (f *AutorunFinder) gitSettings(names []string) (settings []GitSetting) {
	seen := map[string]bool{}
	for ; len(names) > 0; names = names[1:] {
		real := f.markFile(names[0], GitSettingsWarning)
		if seen[real] {
			continue
		}
		seen[real] = true
		for _, s := range GitSettings(real) {
			settings = append(settings, s)
			if s.Key == "include.path" || s.Key == "includeif.path" {
				names = append(names, GitRelativeTo(path.Dir(names[0]), s.Value))
			}
		}
	}
	return settings
}

// repository marks what git runs in the work tree at dir.
func (f *AutorunFinder) repository(dir string) {
	git := GitDir(dir)
	if git == "" {
		git = dir + "/.git"
	}
	common := GitCommonDir(git)
	f.hooks(common+"/hooks", dir)
	f.gitCommands(dir, append(f.gitSettings([]string{common + "/config", git + "/config.worktree"}), f.shared...))
}

// gitCommands takes every value of a key for the one in force, since conditions and branches decide which is.
func (f *AutorunFinder) gitCommands(dir string, settings []GitSetting) {
	for _, s := range settings {
		why := "git's " + s.Key + " names it, so git runs it on the host"
		switch {
		case s.Value == "":
		case s.Key == "core.hookspath":
			f.hooks(GitRelativeTo(dir, s.Value), dir)
		case s.Key == "init.templatedir":
			f.hooks(GitRelativeTo(dir, s.Value)+"/hooks", dir)
		case isCommand(s.Key):
			if strings.Contains(s.Value, "/") { // some keys hold one path, blanks and all
				f.markFile(GitRelativeTo(dir, s.Value), why)
			}
			f.markNamed(strings.TrimPrefix(s.Value, "!"), why, dir)
		}
	}
}

func (f *AutorunFinder) hooks(folder, dir string) {
	real := f.resolve(folder, GitHook)
	names := hookNames
	if real != dir && !f.holdsWorkspace(real) {
		f.markFolder(real, GitHook)
		entries, _ := os.ReadDir(real)
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".sample") })
		names = nil
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		f.readCommands(f.markFile(real+"/"+name, GitHook), f.runBy(real+"/"+name), dir)
	}
}
