package project

import (
	"io/fs"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// rust covers `cargo test`, for which wrappers/cargo_wrapper.py stands in.
type rust struct{}

func (rust) Hooks() TestHooks {
	wrapper := `case "$1 $2 " in "test "* | "t "* | +*" test ") ` + standIn("cargo") + ` ;; esac`
	return TestHooks{Folder: "rust", Wrappers: map[string]string{"cargo": wrapper}}
}

func (rust) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

func cargoExcludes(patterns []string, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(path.Join(pattern, "**"), dir)
	})
}

// Detect lists every crate, since tests may lie in any source file.
func (rust) Detect(t Tree) (projects []Suite) {
	var workspaces []string
	excluded := map[string][]string{}
	for _, dir := range t.folders("Cargo.toml") {
		manifest := readCargoManifest(t.read(dir, "Cargo.toml"))
		command, top := "cargo test", enclosing(workspaces, dir)
		switch {
		case manifest.Workspace != nil:
			command += " --workspace"
			workspaces, excluded[dir] = append(workspaces, dir), manifest.Workspace.Exclude
		case top != "" && !cargoExcludes(excluded[top], relative(top, dir)):
			continue
		}
		projects = append(projects, newSuite(dir, "rust", command, path.Join(dir, "Cargo.toml")))
	}
	return projects
}
