// Package checkpoint records what each call does to the workspace, undoes it,
// and keeps the copy that calls are tried on.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/internal/writes"
)

// version is that of the store's format. A store's folder is named by a hash of the workspace's path, and holds:
//
//	format           the version and that path, as JSON
//	lock             the lock, and the header
//	objects/H/HASH   a file's content or a folder's listing (see appendNode), under its SHA-256
//	index            the top node of the stat cache
//	pending/ID       the tree before a call that is still running, as JSON
//	writes/ID        what the sandbox has reported of that call, as lines of JSON; it may be missing
//	checkpoints/ID   the steps of a call, as JSON
//	journal          the undo or apply under way
//	widened          the permissions that are added for a moment
//	reserve          space that is given up when the disk is full
//	mirrors/N        the scratch copies, one for each instance running at once
//
// Version 2 added extended attributes and the steps' Fresh and InPlace.
// What version 1 wrote is valid in it, and is read as it is.
const version = 2

// DefaultQuotaBytes is the default of StoreOptions.QuotaBytes.
const DefaultQuotaBytes = 2 << 30

// StoreOptions are the store's limits. Zero means the default.
type StoreOptions struct {
	// QuotaBytes bounds one workspace's copies. The oldest checkpoints are dropped to stay under it.
	QuotaBytes int64
	// MaxFileBytes is the size of the largest file that is copied. By default only the quota limits it.
	MaxFileBytes int64
}

// Store holds one workspace's checkpoints. It is safe for concurrent use, also by several processes.
type Store struct {
	// Versions reads the versions of files that the checkpoints hold.
	Versions Versions

	storeFolder
	workspace *workspace.Workspace
	options   StoreOptions
	disk      *disk
	describer describer
	contents  versionReader
	writer    writer
	widened   *widenLog
	watch     atomic.Pointer[Watch]
	tracked   *tracker
	// scanned is the latest whole tree, for those who must not wait for the lock.
	scanned atomic.Pointer[node]
	// jobWrites has the reports of jobs that have outlived their calls.
	jobWrites writes.Log
	// private is set for a copy of the workspace, to which nobody else writes.
	private bool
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
	options.MaxFileBytes = cmp.Or(options.MaxFileBytes, options.QuotaBytes)
	s := &Store{workspace: w, options: options, mutex: make(chan struct{}, 1), open: map[string]*Checkpoint{}}
	if err := s.create(dir, w.Dir()); err != nil {
		return nil, s.explain("open the checkpoints", err)
	}
	var err error
	s.disk, err = openDisk(w.Dir())
	if err != nil {
		s.lockFile.Close()
		return nil, err
	}
	s.Versions = Versions{s}
	s.tracked = &tracker{dir: w.Dir()}
	s.cache = statCache{objects: s.objects, file: s.path("index")}
	s.describer = describer{s.disk, s.objects, options, w.Hides}
	s.contents = versionReader{s.describer}
	s.writer = writer{s.disk, s.objects, s.contents.observe}
	s.widened = &widenLog{name: s.path("widened")}
	s.disk.onWiden = s.widened.note
	return s, nil
}

func (s *Store) scanner() *scanner {
	// The files as they are now may take three quarters of the quota, so that there is always room for history.
	capacity := s.options.QuotaBytes / 4 * 3
	s.tracked.renew()
	return &scanner{
		disk: s.disk, objects: s.objects, maxFile: s.options.MaxFileBytes, capacity: capacity, tracked: s.tracked,
	}
}

// refresh brings the stat cache, and the store's copies, up to date with the workspace.
func (s *Store) refresh(ctx context.Context, scan *scanner) (*node, error) {
	s.cache.load()
	tree, err := scan.scan(ctx, s.cache.tree, nil)
	if err == nil {
		s.cache.tree = tree
		s.scanned.Store(tree)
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
			notices = append(notices, fmt.Sprintf("Undo does not cover %s: %s.",
				textutil.Count(left, "file"), s.options.reason(overQuota)))
		}
		return collector{s}.collect()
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
	if s.cache.tree != s.cache.saved && state.TryLockOpen(s.lockFile) == nil {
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
