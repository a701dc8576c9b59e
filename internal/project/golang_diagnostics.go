package project

import (
	"io/fs"
	"path"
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
	command := "go vet ./..."
	top, found := nearestWith(files, changed, "go.work", "")
	if found && !goWorkUses(newTree(files, []string{path.Join(top, "go.work")}), top, module) {
		command = "GOWORK=off " + command
	}
	return []Linter{linterIn(module, command)}
}
