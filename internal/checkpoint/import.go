package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// storeName is that of the folder with a workspace's store.
func storeName(workspace string) string { return sum([]byte(workspace)).String()[:24] }

// Import takes over some checkpoints from the store of a path that the workspace had before. That store stays as it is.
func (s *Store) Import(ctx context.Context, oldWorkspace string, ids []string) error {
	old := filepath.Join(filepath.Dir(s.dir), storeName(oldWorkspace))
	oldObjects := objects{dir: filepath.Join(old, "objects")}
	return s.explain("import the checkpoints of the workspace's old path", s.locked(ctx, func() error {
		for _, id := range ids {
			from, to := filepath.Join(old, "checkpoints", filepath.Base(id)), s.path("checkpoints", filepath.Base(id))
			var r record
			if _, err := os.Lstat(to); err == nil || readJSON(from, &r) != nil {
				continue // it is here already, or has expired
			}
			for _, h := range r.hashes() {
				if h == "" {
					continue
				}
				info, err := os.Lstat(oldObjects.path(h))
				if err == nil {
					err = os.Link(oldObjects.path(h), s.objects.path(h))
				}
				if err == nil {
					s.objects.used.Add(info.Size())
				} else if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			if err := os.Link(from, to); err != nil {
				return err
			}
		}
		return nil
	}))
}
