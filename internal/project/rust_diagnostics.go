package project

import (
	"io/fs"
	"path"
)

// Diagnostics checks the whole of Cargo's workspace, to whose top the compiler's paths are relative.
func (rust) Diagnostics(files fs.FS, changed string) []Linter {
	if path.Ext(changed) != ".rs" {
		return nil
	}
	dir, found := nearestWith(files, changed, "Cargo.toml", "[workspace")
	if !found {
		dir, found = nearestWith(files, changed, "Cargo.toml", "")
	}
	if !found {
		return nil
	}
	return []Linter{linterIn(dir, "cargo check --workspace --all-targets --quiet --message-format short")}
}
