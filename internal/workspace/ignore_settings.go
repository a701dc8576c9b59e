package workspace

import (
	"path"
	"path/filepath"
)

// maxIncludes ends a loop of settings files that include each other.
const maxIncludes = 10

// globalFile returns the user's own ignore file, or "". A repository's core.excludesFile does not count:
// a call can make a repository, and could name any file of the host there.
func globalFile() string {
	file, includes := GitUserFolder()+"/ignore", 0
	var load func(name string)
	load = func(name string) {
		for _, s := range GitSettings(followLinks(name)) {
			if s.Key == "core.excludesfile" {
				file = GitRelativeTo("", s.Value)
			} else if s.Key == "include.path" && includes < maxIncludes {
				includes++
				load(GitRelativeTo(path.Dir(name), s.Value))
			}
		}
	}
	for _, name := range SharedGitSettings() {
		load(name)
	}
	return followLinks(file)
}

// followLinks is for the user's own files, which are often links into a folder of dotfiles.
func followLinks(name string) string {
	if !path.IsAbs(name) {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(name)
	return resolved
}
