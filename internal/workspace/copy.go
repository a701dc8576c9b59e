package workspace

import "os"

// OpenCopy opens a throwaway copy. It lies among Sandpiper's own files, where Open takes no folder.
func OpenCopy(dir string) (*Workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Workspace{dir: dir, root: root}, nil
}
