package checkpoint

import (
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// runByGit reports whether a path inside a repository's own folder can make git run a command.
func runByGit(inner string) bool {
	name := workspace.FoldName(path.Base(inner))
	if workspace.FoldName(path.Base(path.Dir(inner))) == "hooks" {
		return !strings.HasSuffix(name, ".sample")
	}
	return name == "config" || name == "config.worktree" || name == "commondir"
}

// warn flags the steps that leave something that the host may later execute. tree is the result of the steps.
func (s *Store) warn(steps []step, tree *node) {
	if len(steps) == 0 {
		return
	}
	finder := workspace.NewAutorunFinder(s.workspace.Dir())
	// A hook or a link in one folder may lead to a file in any other.
	var survey func(rel string, n *node)
	survey = func(rel string, n *node) {
		for _, kid := range n.children() {
			if workspace.IsAutorunSign(kid.name) {
				finder.Survey(rel)
			}
			if kid.isDir() && kid.Skip == covered {
				survey(join(rel, kid.name), kid)
			}
		}
	}
	survey(".", s.cache.tree)
	for i, st := range steps {
		if st.To.exists() {
			steps[i].Warning = warning(string(st.Path), st.To, tree, finder)
		}
	}
}

func warning(rel string, s fileState, tree *node, finder *workspace.AutorunFinder) string {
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
	case runByGit(rel) && hooked && (repo != "" || isGitDir(tree.find(path.Dir(path.Dir(rel))))):
		return workspace.GitHook
	case runByGit(rel) && (repo != "" || isGitDir(tree.find(path.Dir(rel)))):
		return workspace.GitSettingsWarning
	}
	if why := finder.Why(rel, s.isLink()); why != "" {
		return why
	}
	if s.isLink() && (path.IsAbs(string(s.Link)) || !filepath.IsLocal(path.Join(path.Dir(rel), string(s.Link)))) {
		return "a symlink that leads out of the workspace: programs on the host will follow it"
	}
	return ""
}

func isGitDir(n *node) bool {
	return n.child("HEAD") != nil && n.child("objects") != nil && n.child("refs") != nil
}
