package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandpiper/internal/state"
)

// staleAfter is how long an unused scratch copy is kept, and the store of a workspace that is gone.
const staleAfter = 30 * 24 * time.Hour

// collector keeps a store within its quota. It runs under the lock.
type collector struct{ store *Store }

// collect removes the objects that nothing needs, and the oldest checkpoints if the rest exceed the quota.
// The latest checkpoint is always kept.
func (c collector) collect() error {
	s := c.store
	s.cache.load()
	if err := s.cache.save(); err != nil {
		return err
	}
	sizes, err := s.objects.list()
	if err != nil {
		return err
	}
	needed, used := map[hash]bool{"": true}, int64(0)
	need := func(h hash) {
		if !needed[h] {
			needed[h], used = true, used+sizes[h]
		}
	}
	trees, err := s.pendingTrees()
	if err != nil {
		return err
	}
	if s.cache.tree != nil {
		trees = append(trees, s.cache.tree)
	}
	for _, tree := range trees {
		tree.walk(".", func(_ string, n *node) { need(n.Hash); need(n.saved) })
	}
	entries, err := os.ReadDir(s.path("checkpoints"))
	if err != nil {
		return err
	}
	kept, dropping := 0, false
	for _, entry := range slices.Backward(entries) {
		name := s.path("checkpoints", entry.Name())
		began, notID := idTime(entry.Name())
		var r record
		if err := readJSON(name, &r); err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		hashes, more := r.hashes(), int64(0)
		for _, h := range hashes {
			if !needed[h] {
				more += sizes[h]
			}
		}
		// Stopping short of the quota keeps the next checkpoint from collecting again at once.
		dropping = dropping || kept > 0 && used+more > s.options.QuotaBytes/10*9
		if dropping || notID != nil {
			s.header.horizon = max(s.header.horizon, began)
			s.writeHeader()
			if err := os.Remove(name); err != nil {
				return err
			}
			continue
		}
		kept++
		for _, h := range hashes {
			need(h)
		}
	}
	s.objects.used.Store(used)
	return c.sweep(sizes, needed)
}

func (r record) hashes() (hashes []hash) {
	for _, st := range r.Steps {
		hashes = append(hashes, st.From.Hash, st.To.Hash)
		if st.Redo != nil {
			hashes = append(hashes, st.Redo.Hash)
		}
		if st.Left != nil {
			hashes = append(hashes, st.Left.Hash)
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (c collector) sweep(sizes map[hash]int64, needed map[hash]bool) error {
	s, announced := c.store, false
	for h := range sizes {
		if needed[h] {
			continue
		}
		// Announced first, so that a kill halfway leaves no process trusting its cache.
		if !announced {
			announced = true
			s.header.sweeps++
			s.writeHeader()
		}
		_ = s.objects.intercept() // a kill can fall here, but a removal needs no space
		if err := os.Remove(s.objects.path(h)); err != nil {
			return err
		}
	}
	return nil
}

// removeStale frees what has long been unused, in the stores of all workspaces.
func removeStale(all string) {
	stores, _ := os.ReadDir(all)
	for _, store := range stores {
		dir := filepath.Join(all, store.Name())
		var f format
		if readJSON(filepath.Join(dir, "format"), &f) != nil || f.Version > version {
			continue
		}
		if _, err := os.Lstat(string(f.Workspace)); errors.Is(err, fs.ErrNotExist) {
			removeIfStale(dir)
		}
		mirrors, _ := os.ReadDir(filepath.Join(dir, "mirrors"))
		for _, mirror := range mirrors {
			removeIfStale(filepath.Join(dir, "mirrors", mirror.Name()))
		}
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			info, err := file.Info()
			if err == nil && strings.HasPrefix(file.Name(), "tmp-") && time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(filepath.Join(dir, file.Name()))
			}
		}
	}
}

// removeIfStale judges a folder by its lock file, which every use writes.
func removeIfStale(dir string) {
	lock, err := os.Open(filepath.Join(dir, "lock"))
	if err != nil {
		return
	}
	defer lock.Close()
	info, err := lock.Stat()
	if err == nil && time.Since(info.ModTime()) > staleAfter && state.TryLockOpen(lock) == nil {
		_ = removeAll(unix.AT_FDCWD, dir)
	}
}
