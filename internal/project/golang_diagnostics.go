package project

import (
	"io/fs"
	"path"
	"strings"
)

// Diagnostics vets the whole module, since an edit may break a caller. Go's cache skips the packages that it cannot.
func (golang) Diagnostics(files fs.FS, changed string) []Linter {
	if path.Ext(changed) != ".go" {
		return nil
	}
	module, found := nearestWith(files, changed, "go.mod", "")
	if !found {
		return nil
	}
	// vet stops at a package's first type error, so an old one would hide the new ones. The compiler lists more.
	command := "go vet ./... || (go list -export -test ./... >/dev/null; exit 1)"
	top, found := nearestWith(files, changed, "go.work", "")
	if found && !goWorkUses(newTree(files, []string{path.Join(top, "go.work")}), top, module) {
		command = strings.ReplaceAll(command, "go ", "GOWORK=off go ")
	}
	return []Linter{linterIn(module, command)}
}
