package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"sandpiper/internal/workspace"
)

// Snapshot lists the workspace's files at one moment. It tells versions apart, and cannot restore them.
type Snapshot struct{ tree *node }

// Snapshot scans the workspace.
func (s *Store) Snapshot(ctx context.Context) (snapshot Snapshot, err error) {
	err = s.locked(ctx, func() error {
		snapshot.tree, err = s.refresh(ctx, s.scanner())
		return err
	})
	return snapshot, s.explain("read the workspace", err)
}

// Differences lists the files and links that are not the same in a later snapshot.
func (s Snapshot) Differences(later Snapshot) (paths []string) {
	for _, st := range compare(s.tree, later.tree) {
		if st.From.isFile() || st.From.isLink() || st.To.isFile() || st.To.isLink() {
			paths = append(paths, string(st.Path))
		}
	}
	return paths
}

// Key is equal for equal content.
// The given versions take the place of their paths; tools' caches and .git do not count.
func (s Snapshot) Key(versions []Version) string {
	// The sums of the files are combined in a way that does not depend on their order.
	var key [sha256.Size]byte
	add := func(rel string, is fileState) {
		if !is.isFile() && !is.isLink() || is.Skip == repository || workspace.Cache(rel) != "" {
			return
		}
		identity := fmt.Appendf(nil, "%q %o %q %s", rel, is.Mode, is.Link, is.Hash)
		if is.isFile() && is.Hash == "" {
			identity = fmt.Append(identity, is.stamp)
		}
		for i, b := range sha256.Sum256(identity) {
			key[i] ^= b
		}
	}
	replaced := map[string]bool{}
	for _, v := range versions {
		replaced[v.Path()] = true
		add(v.Path(), v.is)
	}
	s.tree.walk(".", func(rel string, n *node) {
		if !replaced[rel] {
			add(rel, n.fileState)
		}
	})
	return string(key[:])
}

// withoutCaches returns the versions that remove the tools' caches, such as __pycache__, outside dependency folders.
func (s Snapshot) withoutCaches() (versions []Version) {
	var visit func(dir string, n *node)
	visit = func(dir string, n *node) {
		for _, kid := range n.kids {
			rel := join(dir, kid.name)
			switch {
			case workspace.Cache(kid.name) != "":
				versions = append(versions, Version{path: raw(rel)})
			case kid.Skip == covered:
				visit(rel, kid)
			}
		}
	}
	visit(".", s.tree)
	return versions
}

// WrittenSince lists the files at or below a path that were written after a time.
func (s Snapshot) WrittenSince(rel string, since time.Time) (paths []string) {
	top := s.tree.find(rel)
	if top == nil {
		return nil
	}
	top.walk(rel, func(rel string, n *node) {
		if n.isFile() && n.Ctime >= since.UnixNano() {
			paths = append(paths, rel)
		}
	})
	return paths
}

// Aged returns the version with a time long ago.
func (v Version) Aged() Version {
	v.is.Mtime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	return v
}
