package checkpoint

import (
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// trackerMaxAge is how long the indexes of nested repositories are trusted.
// The workspace's own is checked at each scan.
const trackerMaxAge = time.Minute

// tracker knows what git tracks, without reading the index for every scan. A nil one knows of nothing.
type tracker struct {
	dir string

	mu     sync.Mutex
	tracks func(name string) bool
	index  stamp
	read   time.Time
}

func (t *tracker) renew() {
	var index fileState
	if top := workspace.RepositoryTop(t.dir); top != "" {
		index, _ = statAt(unix.AT_FDCWD, filepath.Join(workspace.GitDir(top), "index")) // a new repository has none
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if index.stamp != t.index || time.Since(t.read) > trackerMaxAge {
		t.tracks, t.index, t.read = workspace.NewTracker(), index.stamp, time.Now()
	}
}

// has reports whether git tracks a path, or something below it.
func (t *tracker) has(rel string) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tracks != nil && t.tracks(filepath.Join(t.dir, rel))
}

// maxUncovered bounds the paths that a card warns of.
const maxUncovered = 5

// Uncovered returns some of the paths, and of the files below them, whose loss could not be undone.
// It goes by the latest scan, and does not wait for one. Names that are no paths in the workspace are ignored.
func (s *Store) Uncovered(names []string) (found []workspace.Change) {
	if s.private {
		return nil // the copy is thrown away, and its changes are judged when they are applied
	}
	tree, seen := s.scanned.Load(), map[string]bool{}
	var visit func(rel string, n *node)
	visit = func(rel string, n *node) {
		if seen[rel] || len(found) == maxUncovered {
			return
		}
		switch n.Skip {
		case tooLarge, overQuota, diskFull:
			seen[rel] = true
			found = append(found, workspace.Change{Path: rel, NotUndoable: s.options.reason(n.Skip)})
		case covered:
			for _, kid := range n.kids {
				if kid.Skip != covered || kid.isDir() {
					visit(join(rel, kid.name), kid)
				}
			}
		}
	}
	for _, name := range names {
		rel := path.Clean(strings.TrimPrefix(name, "/workspace/"))
		n := tree.find(rel)
		switch {
		case n == nil || rel == "." || path.IsAbs(rel) || seen[rel]:
			continue
		// Commands name the programs in a dependency folder all the time, so only the folder itself counts.
		case n.Skip == dependency && tree.find(path.Dir(rel)).Skip == covered:
			found = append(found, workspace.Change{Path: rel, Dir: n.isDir(), NotUndoable: s.options.reason(n.Skip)})
		default:
			visit(rel, n)
		}
		seen[rel] = true
	}
	return found
}
