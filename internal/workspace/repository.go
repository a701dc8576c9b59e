package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// AgentsFile holds a folder's rules for the model.
const AgentsFile = "AGENTS.md"

const maxRulesBytes = 1 << 20

// RulesNames are the files that can hold a folder's rules. The first that exists counts.
var RulesNames = []string{AgentsFile, "CLAUDE.md", "GEMINI.md"}

// RulesFile returns the path of the file with the rules of dir, a clean path, or "".
func (w *Workspace) RulesFile(dir string) string {
	for _, name := range RulesNames {
		if _, _, err := w.ReadFile(path.Join(dir, name), 0); !errors.Is(err, fs.ErrNotExist) {
			return path.Join(dir, name)
		}
	}
	return ""
}

// Repository returns the repository that the workspace is, or is a part of. It is no part
// of one that ignores it, nor of one that keeps the whole home folder.
func (w *Workspace) Repository() (Repository, error) {
	top := RepositoryTop(w.place)
	if home, err := os.UserHomeDir(); top == "" || err == nil && holds(top, canonical(home)) {
		return Repository{}, ErrNoRepository
	}
	for dir := w.place; dir != top; dir = path.Dir(dir) {
		if _, hidden := IgnoreRulesAbove(top, dir); hidden {
			return Repository{}, ErrNoRepository
		}
	}
	return OpenRepository(w.place)
}

// OuterFile is a file of the repository that lies above the workspace.
type OuterFile struct {
	// Path is from the workspace, such as ../AGENTS.md.
	Path string
	Data []byte
}

// OuterRules returns the rules of the folders above the workspace, from the repository's top down.
// It follows a link only to a file of the same folder, or any file of the host could be sent to the model.
func (w *Workspace) OuterRules() (files []OuterFile) {
	repository, err := w.Repository()
	for dir, up := w.place, ""; err == nil && dir != repository.Top; {
		dir, up = path.Dir(dir), up+"../"
		for _, name := range RulesNames {
			target, _ := filepath.EvalSymlinks(path.Join(dir, name))
			if path.Dir(target) == dir && path.Ext(target) == ".md" {
				files = slices.Insert(files, 0, OuterFile{up + name, ReadGitFile(target, maxRulesBytes)})
				break
			}
		}
	}
	return files
}
