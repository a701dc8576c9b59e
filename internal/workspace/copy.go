package workspace

import (
	"os"
	"path/filepath"
)

// OpenCopy opens a throwaway copy. It may lie among Sandpiper's own files, which Open refuses.
func OpenCopy(dir string) (*Workspace, error) {
	dir, err := filepath.Abs(dir) // the search for a repository goes up until it reaches "/"
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Workspace{dir: dir, place: dir, root: root}, nil
}

// OpenStandIn opens a copy of w that has w's place in its repository.
func (w *Workspace) OpenStandIn(dir string) (*Workspace, error) {
	standIn, err := OpenCopy(dir)
	if err == nil {
		standIn.place, standIn.hidden = w.place, w.hidden
	}
	return standIn, err
}
