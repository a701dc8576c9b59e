package workspace

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ErrNoRepository is returned for a folder that lies in no work tree.
var ErrNoRepository = errors.New("the workspace is in no git repository; `git init` makes one")

// Repository is a work tree with the folders that hold its data. No path has a link in it.
type Repository struct {
	// Git has the work tree's HEAD and index. Common has the objects and branches, and is Git or lies above it.
	Top, Git, Common string
}

// OpenRepository returns the repository that dir, a path with no link in it, lies in.
// A .git file can name any folder, and a call or an archive can bring one along. So a git folder
// outside the work tree counts only if it names that work tree in turn, as git's own do.
func OpenRepository(dir string) (Repository, error) {
	top := RepositoryTop(dir)
	if top == "" {
		return Repository{}, ErrNoRepository
	}
	git := resolved(GitDir(top))
	r := Repository{top, git, resolved(GitCommonDir(git))}
	link := path.Join(top, ".git")
	switch {
	case !isFolder(path.Join(r.Common, "objects")) ||
		r.Common != git && path.Dir(git) != path.Join(r.Common, "worktrees"):
		return r, fmt.Errorf("%s does not lead to a whole git repository", link)
	case top != dir && owner(git) != owner(dir):
		return r, fmt.Errorf("%s and the workspace have different owners", link)
	case HoldsRepository(top, r.Common), !HoldsRepository(top, git) && r.namesItsTop():
		return r, nil
	}
	return r, fmt.Errorf("%s leads to %s, which does not point back to this work tree; if that is your repository, "+
		"run `git worktree repair` in a linked worktree, or else `git config core.worktree \"$PWD\"` in %s",
		link, git, top)
}

func (r Repository) namesItsTop() bool {
	if r.Git != r.Common {
		link := GitRelativeTo(r.Git, string(ReadGitFile(path.Join(r.Git, "gitdir"), maxLinkBytes)))
		return path.Base(link) == ".git" && resolved(path.Dir(link)) == r.Top
	}
	return slices.ContainsFunc(append(GitSettings(r.Git+"/config"), GitSettings(r.Git+"/config.worktree")...),
		func(s GitSetting) bool {
			return s.Key == "core.worktree" && resolved(GitRelativeTo(r.Git, s.Value)) == r.Top
		})
}

// HoldsRepository reports whether name is dir or lies below it.
func HoldsRepository(dir, name string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

func resolved(name string) string {
	name, _ = filepath.EvalSymlinks(name)
	return name
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir() && path.IsAbs(name)
}

func owner(name string) int64 {
	info, err := os.Stat(name)
	if err != nil {
		return -1
	}
	return int64(info.Sys().(*syscall.Stat_t).Uid)
}

// RepositoryTop returns the top of the work tree that dir lies in, or "".
func RepositoryTop(dir string) string {
	for ; GitDir(dir) == ""; dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return ""
		}
	}
	return dir
}

// GitBranch names the branch that is checked out where dir lies. The name is untrusted text.
// It is "" outside a repository, on a detached HEAD, and where references are kept in a reftable.
func GitBranch(dir string) string {
	top := RepositoryTop(dir)
	if top == "" {
		return ""
	}
	head, _, _ := strings.Cut(string(ReadGitFile(path.Join(GitDir(top), "HEAD"), maxLinkBytes)), "\n")
	name, ok := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if !ok || name == ".invalid" {
		return ""
	}
	return name
}
