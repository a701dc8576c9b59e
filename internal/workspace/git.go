package workspace

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"

	"github.com/go-git/gcfg/v2"
)

// This file finds and reads git's own files without running git, whose settings can run programs.
// All its paths are absolute.

const (
	maxLinkBytes     = 4096
	maxSettingsBytes = 1 << 20
)

// GitDir returns the git folder of the work tree at dir, or "".
// In a linked worktree or a submodule, .git is a file that names it.
func GitDir(dir string) string {
	git := path.Join(dir, ".git")
	if target, ok := bytes.CutPrefix(ReadGitFile(git, maxLinkBytes), []byte("gitdir: ")); ok {
		git = GitRelativeTo(dir, string(target))
	}
	if _, err := os.Lstat(path.Join(git, "HEAD")); err != nil {
		return ""
	}
	return git
}

// GitCommonDir returns the folder that a git folder shares with its other worktrees, which is often itself.
func GitCommonDir(git string) string {
	return GitRelativeTo(git, string(ReadGitFile(path.Join(git, "commondir"), maxLinkBytes)))
}

// GitRelativeTo returns the path that name stands for in a file of git's in dir.
func GitRelativeTo(dir, name string) string {
	name = strings.TrimRight(name, "\r\n")
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return home + name[1:]
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// GitUserFolder holds the user's settings and ignore rules, on macOS too.
func GitUserFolder() string {
	home, _ := os.UserHomeDir()
	return path.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git")
}

// SharedGitSettings lists the files that count in every repository, weakest first.
func SharedGitSettings() (files []string) {
	switch system := os.Getenv("GIT_CONFIG_SYSTEM"); {
	case os.Getenv("GIT_CONFIG_NOSYSTEM") != "":
	case system != "":
		files = []string{system}
	case runtime.GOOS == "darwin": // each build of git has its own: Apple's, MacPorts', and Homebrew's two
		files = []string{
			"/etc/gitconfig", "/opt/local/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig",
		}
	default:
		files = []string{"/etc/gitconfig"}
	}
	if name := os.Getenv("GIT_CONFIG_GLOBAL"); name != "" {
		return append(files, name)
	}
	home, _ := os.UserHomeDir()
	return append(files, GitUserFolder()+"/config", home+"/.gitconfig")
}

// GitSetting is a line of a settings file. Its Key is "section.name" in lower case, without the Subsection.
type GitSetting struct{ Key, Subsection, Value string }

// GitSettings reads a file up to its first mistake. It follows no include.
func GitSettings(name string) (settings []GitSetting) {
	_ = gcfg.ReadWithCallback(bytes.NewReader(ReadGitFile(name, maxSettingsBytes)),
		func(section, subsection, key, value string, _ bool) error {
			if key != "" {
				settings = append(settings, GitSetting{strings.ToLower(section + "." + key), subsection, value})
			}
			return nil
		})
	return settings
}

// ReadGitFile returns the start of a regular file, or nothing. It follows no symlink to one,
// or a call could have any file of the host read as rules.
func ReadGitFile(name string, limit int64) []byte {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	data := make([]byte, min(info.Size(), limit))
	n, _ := io.ReadFull(file, data)
	return data[:n]
}
