// Package checkpoint records what each call does to the workspace, undoes it, and keeps the copy that calls are tried on.
package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"sandpiper/internal/text/english"
	"sandpiper/internal/workspace"
)

// version is that of the store's format. A store's folder is named by a hash of the workspace's path, and holds:
//
//	format           the version and that path, as JSON
//	lock             the lock, and the header
//	objects/H/HASH   a file's content or a folder's listing (see appendNode), under its SHA-256
//	index            the top node of the stat cache
//	pending/ID       the tree before a call that is still running, as JSON
//	checkpoints/ID   the steps of a call, as JSON
//	journal          the undo or apply under way
//	widened          the permissions that are added for a moment
//	reserve          space that is given up when the disk is full
//	mirrors/N        the copy for tries, one for each instance running at once
//
// Version 2 added extended attributes and the steps' Fresh and InPlace. What version 1 wrote is valid in it, and is read as it is.
const version = 2

// The defaults of StoreOptions.
const (
	DefaultQuotaBytes   = 2 << 30
	DefaultMaxFileBytes = 20 << 20
)

// StoreOptions are the store's limits. Zero means the default.
type StoreOptions struct {
	// QuotaBytes bounds one workspace's copies. The oldest checkpoints are dropped to stay under it.
	QuotaBytes int64
	// MaxFileBytes is the size of the largest file that is copied.
	MaxFileBytes int64
}

// Store holds one workspace's checkpoints. It is safe for concurrent use, also by several processes.
type Store struct {
	workspace *workspace.Workspace
	dir       string
	options   StoreOptions
	disk      *disk
	objects   *objects
	describer describer
	writer    writer
	widened   *widenLog
	lockFile  *os.File
	watch     atomic.Pointer[Watch]
	// mutex is a channel so that a wait for it can be cancelled.
	// It is held together with the file lock, and guards the rest.
	mutex chan struct{}

	header    header
	cache     statCache
	open      map[string]*Checkpoint
	recovered bool
	closed    bool
	notices   []string
}

type format struct {
	Version   int `json:"version"`
	Workspace raw `json:"workspace"`
}

// Open opens w's store in dir, the folder for the stores of all workspaces. It scans nothing.
func Open(w *workspace.Workspace, dir string, options StoreOptions) (*Store, error) {
	options.QuotaBytes = cmp.Or(options.QuotaBytes, DefaultQuotaBytes)
	options.MaxFileBytes = cmp.Or(options.MaxFileBytes, DefaultMaxFileBytes)
	s := &Store{workspace: w, options: options, mutex: make(chan struct{}, 1), open: map[string]*Checkpoint{}}
	if err := s.create(dir); err != nil {
		return nil, s.explain("open the checkpoints", err)
	}
	var err error
	if s.disk, err = openDisk(w.Dir()); err != nil {
		s.lockFile.Close()
		return nil, err
	}
	s.cache = statCache{objects: s.objects, file: s.path("index")}
	s.describer = describer{s.disk, s.objects, options, w.Hides}
	s.writer = writer{s.disk, s.objects, s.observe}
	s.widened = &widenLog{name: s.path("widened")}
	s.disk.onWiden = s.widened.note
	return s, nil
}

func (s *Store) create(dir string) (err error) {
	s.dir = dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	if within(s.workspace.Dir(), dir) {
		return errors.New("they would lie inside the workspace; set XDG_STATE_HOME to a folder outside it")
	}
	s.dir = filepath.Join(dir, storeName(s.workspace.Dir()))
	s.objects = &objects{dir: s.path("objects"), drafts: drafts{sync: defaultSync}, intercept: func() error { return nil }}
	var stored format
	if err := readJSON(s.path("format"), &stored); err == nil && stored.Version > version {
		return fmt.Errorf("they are in format %d, and this Sandpiper reads up to %d; upgrade it", stored.Version, version)
	}
	for _, folder := range []string{"checkpoints", "pending", "objects"} {
		if err := os.MkdirAll(s.path(folder), 0o700); err != nil {
			return err
		}
	}
	if err := os.Chmod(s.dir, 0o700); err != nil {
		return err
	}
	if stored.Version != version {
		for _, shard := range shards {
			if err := os.MkdirAll(s.path("objects", string(shard)), 0o700); err != nil {
				return err
			}
		}
		if err := s.objects.flush(s.objects.dir, dir); err != nil {
			return err
		}
		if err := s.writeJSON(s.path("format"), format{version, raw(s.workspace.Dir())}); err != nil {
			return err
		}
	}
	s.lockFile, err = os.OpenFile(s.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

func (s *Store) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

func readJSON(name string, v any) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, errDamaged)
	}
	return nil
}

// writeJSON draws on the reserve if the disk is full.
func (s *Store) writeJSON(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if err = s.objects.writeFile(name, data); full(err) && os.Remove(s.path("reserve")) == nil {
		err = s.objects.writeFile(name, data)
	}
	return err
}

func (s *Store) explain(action string, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, ErrExpired):
		return err
	case full(err):
		return fmt.Errorf("cannot %s: the disk is full (%w); free some space for the workspace and for %s, and try again", action, err, s.dir)
	}
	return fmt.Errorf("cannot %s in %s: %w", action, s.dir, err)
}

func (s *Store) scanner() *scanner {
	// The files as they are now may take three quarters of the quota, so that there is always room for history.
	return &scanner{disk: s.disk, objects: s.objects, maxFile: s.options.MaxFileBytes, capacity: s.options.QuotaBytes / 4 * 3}
}

// refresh brings the stat cache, and the store's copies, up to date with the workspace.
func (s *Store) refresh(ctx context.Context, scan *scanner) (*node, error) {
	s.cache.load()
	tree, err := scan.scan(ctx, s.cache.tree, nil)
	if err == nil {
		s.cache.tree = tree
	}
	return tree, err
}

// Recover finishes what a killed run left, and scans nothing else. The notices are for the user.
func (s *Store) Recover(ctx context.Context) (notices []string, err error) {
	err = s.locked(ctx, func() error {
		notices, s.notices = s.notices, nil
		return nil
	})
	return notices, s.explain("prepare checkpoints", err)
}

// Warm finishes what a killed run left, copies the workspace for the first time, and collects garbage.
// Calling it is optional: it only takes that work off the first checkpoint. The notices are for the user.
func (s *Store) Warm(ctx context.Context) (notices []string, err error) {
	err = s.locked(ctx, func() error {
		defer func() { notices, s.notices = append(s.notices, notices...), nil }()
		tree, err := s.refresh(ctx, s.scanner())
		if err != nil {
			return err
		}
		left := 0
		tree.walk(".", func(_ string, n *node) {
			if n.Skip == overQuota {
				left++
			}
		})
		if left > 0 {
			notices = append(notices, fmt.Sprintf("Undo does not cover %s: %s.", english.Count(left, "file"), s.options.reason(overQuota)))
		}
		return s.collect()
	})
	if err == nil {
		removeStale(filepath.Dir(s.dir))
	}
	return notices, s.explain("prepare checkpoints", err)
}

// Close saves the stat cache. A checkpoint that is still open is left for Finish.
func (s *Store) Close() error {
	s.mutex <- struct{}{}
	defer func() { <-s.mutex }()
	if s.closed {
		return nil
	}
	s.closed = true
	for _, c := range s.open {
		c.release()
	}
	// The cache is not worth waiting for another process.
	if s.cache.tree != s.cache.saved && tryLock(s.lockFile) {
		s.readHeader()
		_ = s.cache.save()
		s.writeHeader()
	}
	return errors.Join(s.lockFile.Close(), s.disk.top.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
