package state

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// This file keeps the folders that a sandbox sees at /cache. Calls write them, so the host only
// measures and removes what is in them: it opens no file there, and follows no link.

const throwawayPrefix = "copy-"

// WorkspaceCacheMount is where a copy's sandbox has the workspace's cache, read-only.
const WorkspaceCacheMount = "/workspace-cache"

// ResetCopyProgram is Python that empties a copy's sandbox, and fills its cache from WorkspaceCacheMount.
//
//go:embed reset.py
var ResetCopyProgram string

// BuildCache is a folder that PruneBuildCaches leaves alone until Close.
type BuildCache struct {
	// Dir is the folder to mount.
	Dir string
	// lock is Dir itself, held under a shared lock that ends with the process.
	lock *flock.Flock
	// used is Dir's size when it was last measured, and free the disk's free space then.
	used, free int64
}

// OpenBuildCache returns the lasting cache of a workspace, under parent.
func OpenBuildCache(parent, workspace string) (*BuildCache, error) {
	sum := sha256.Sum256([]byte(workspace))
	return openCache(parent, fmt.Sprintf("%x", sum[:8]))
}

// OpenThrowawayCache returns an empty cache that Close removes.
func OpenThrowawayCache(parent string) (*BuildCache, error) {
	_, _ = prune(parent, throwawayPrefix) // those of a Sandpiper that was killed; a later prune reports what stays
	return openCache(parent, throwawayPrefix+rand.Text()[:10])
}

func openCache(parent, name string) (*BuildCache, error) {
	// The parent keeps other users out, and the cache itself is open to whichever user calls run as.
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	guard := lockFolder(parent)
	if err := ignoreNoLocks(guard.RLock()); err != nil {
		return nil, err
	}
	defer guard.Close()
	c := &BuildCache{Dir: filepath.Join(parent, name), used: -1}
	if err := errors.Join(os.MkdirAll(c.Dir, 0o700), os.Chmod(c.Dir, 0o777)); err != nil {
		return nil, err
	}
	c.lock = lockFolder(c.Dir)
	return c, ignoreNoLocks(c.lock.RLock())
}

// Close releases the cache, and removes a throwaway one.
func (c *BuildCache) Close() {
	if strings.HasPrefix(filepath.Base(c.Dir), throwawayPrefix) {
		_ = remove(c.Dir) // a later prune tries again
	}
	c.lock.Close()
}

// Trim empties the cache if it has reached limit bytes. Half of a compiler's cache may be worse than none.
func (c *BuildCache) Trim(limit int64) (emptied bool, err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(c.Dir, &disk); err != nil {
		return false, err
	}
	// Free space is cheap to read, but other programs change it too. So it only says when to measure.
	free := int64(disk.Bfree) * int64(disk.Bsize) //nolint:unconvert // Bsize is unsigned on macOS
	if c.used >= 0 && max(c.free-free, free-c.free) < (limit-c.used)/4 {
		return false, nil
	}
	c.used, c.free = 0, free
	err = walk(c.Dir, func(info fs.FileInfo) { c.used += info.Sys().(*syscall.Stat_t).Blocks * 512 })
	if c.used < limit {
		return false, err
	}
	return true, c.Empty()
}

// Empty removes all that is in the cache. The folder stays, since it may be mounted.
func (c *BuildCache) Empty() error {
	c.used = -1
	return empty(c.Dir)
}

// walk visits all below dir, and opens each folder to its owner first: Go, for one, makes its folders read-only.
func walk(dir string, visit func(fs.FileInfo)) error {
	if err := os.Chmod(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	walkRoot(root, visit)
	return nil
}

// walkRoot passes over errors: a job may be changing the cache.
func walkRoot(root *os.Root, visit func(fs.FileInfo)) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		visit(info)
		if !info.IsDir() {
			continue
		}
		if info.Mode()&0o700 != 0o700 {
			_ = root.Chmod(entry.Name(), info.Mode().Perm()|0o700)
		}
		if child, err := root.OpenRoot(entry.Name()); err == nil {
			walkRoot(child, visit)
			child.Close()
		}
	}
}

func empty(dir string) error {
	if err := walk(dir, func(fs.FileInfo) {}); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func remove(dir string) error { return errors.Join(empty(dir), os.Remove(dir)) }

// PruneBuildCaches removes the caches under parent that no running Sandpiper uses, and names them.
func PruneBuildCaches(parent string) ([]string, error) { return prune(parent, "") }

func prune(parent, prefix string) (removed []string, err error) {
	// This lock keeps us from removing a cache that was just made and is not locked yet.
	guard := lockFolder(parent)
	err = ignoreNoLocks(guard.Lock())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer guard.Close()
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		_ = os.Chmod(dir, 0o777) // a call may have closed it
		held := lockFolder(dir)
		if _, err := tryLock(held); ignoreNoLocks(err) != nil {
			continue
		}
		failure := remove(dir)
		held.Close()
		err = errors.Join(err, failure)
		if failure == nil {
			removed = append(removed, dir)
		}
	}
	return removed, err
}
