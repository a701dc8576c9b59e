package dirscan

import (
	"slices"
	"strings"
)

var (
	// PackageFolders hold installed packages: other people's files, and most of a project's folders.
	PackageFolders = []string{"node_modules", "bower_components", "site-packages", "__pypackages__", ".pnpm-store"}
	// ToolFolders are made by a tool, and are nobody's work. Unlike packages, they may hold the user's own settings.
	ToolFolders = []string{".venv", ".tox", ".nox", ".mypy_cache", ".gradle"}
)

// HoldsPackages reports whether a folder's name is one of PackageFolders.
func HoldsPackages(name string) bool { return slices.Contains(PackageFolders, name) }

// InPackages reports whether a slash-separated path lies in such a folder.
func InPackages(rel string) bool {
	parts := strings.Split(rel, "/")
	return slices.ContainsFunc(parts[:len(parts)-1], HoldsPackages)
}
