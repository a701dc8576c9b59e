package gitfiles

import (
	"path"
	"strings"
)

// Top returns the top of the work tree that dir lies in, or "".
func Top(dir string) string {
	for ; Dir(dir) == ""; dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return ""
		}
	}
	return dir
}

// Branch names the branch that is checked out where dir lies. The name is untrusted text.
// It is "" outside a repository, on a detached HEAD, and where references are kept in a reftable.
func Branch(dir string) string {
	top := Top(dir)
	if top == "" {
		return ""
	}
	head, _, _ := strings.Cut(string(Read(path.Join(Dir(top), "HEAD"), maxLinkBytes)), "\n")
	name, ok := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if !ok || name == ".invalid" {
		return ""
	}
	return name
}
