package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"sandpiper/internal/state"
)

// Copy is the scratch copy of the whole workspace, on which calls are tried and checks compare versions.
// One process uses it at a time. It is kept between runs, so only the first Sync copies everything.
type Copy struct {
	store *Store
	// slot is the folder that the first Sync claims. lock, disk and files are open from then on.
	slot  string
	lock  *os.File
	disk  *disk
	files *os.Root
	// own are the copy's own checkpoints, once AsWorkspace has opened them.
	own *Store
	// background is the work that has the copy to itself, if there is any.
	background *background

	// The rest is guarded by the store's lock. After a Sync, source is the workspace's tree and
	// base the copy's, and a path that still matches both needs no copying.
	source, base *node
	latest       *node // the latest scan of the copy
	synced       bool
	planned      bool // the last use was Plan, so latest is what the copy holds
	unsaved      bool
	raced        bool // the last Sync met a file that had changed since its scan
	// stamped is the latest time that Vary gave a file, and varied the paths that it was given.
	stamped int64
	varied  map[raw]bool
}

// NewCopy returns a copy of the store's workspace. Nothing is made until Sync, which must come before any other use.
func NewCopy(store *Store) *Copy { return &Copy{store: store} }

// claim finds a slot that no other process is using.
func (c *Copy) claim(ctx context.Context) error {
	for slot := 0; c.files == nil; slot++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := c.claimSlot(c.store.path("mirrors", strconv.Itoa(slot)))
		if err != nil && !errors.Is(err, state.ErrLocked) {
			return err
		}
	}
	return nil
}

func (c *Copy) claimSlot(slot string) (err error) {
	c.slot = slot
	if err := os.MkdirAll(c.Dir(), 0o700); err != nil {
		return err
	}
	c.lock, err = os.OpenFile(filepath.Join(slot, "lock"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = state.TryLockOpen(c.lock)
	if err == nil {
		err = c.openTop()
	}
	if err != nil {
		return errors.Join(err, c.lock.Close())
	}
	// A state that a kill left behind is old but true: whatever has changed since has another stamp.
	if data, err := os.ReadFile(filepath.Join(slot, "state")); err == nil {
		d := decoder{data: data}
		source, base := d.whole(), d.whole()
		if d.err == nil {
			c.source, c.base, c.latest = source, base, base
		}
	}
	return nil
}

// openTop opens the copy's folder, and gives it the workspace's owner.
func (c *Copy) openTop() error {
	top, err := statAt(c.store.disk.fd, ".")
	if err != nil {
		return err
	}
	top.Mode |= toChange
	if err := setAttributes(unix.AT_FDCWD, c.Dir(), top); err != nil {
		return err
	}
	c.disk, err = openDisk(c.Dir())
	if err != nil {
		return err
	}
	c.files, err = os.OpenRoot(c.Dir())
	return err
}

// Exists reports whether the first Sync has made the copy's folder.
func (c *Copy) Exists() bool { return c.files != nil }

// Files are the copy's files.
func (c *Copy) Files() fs.FS { return c.files.FS() }

// Dir is the copy. It stays the same folder, as does each folder in it that both sides keep, so mounts of them hold.
func (c *Copy) Dir() string { return filepath.Join(c.slot, "workspace") }

func (c *Copy) scan(ctx context.Context) (*node, error) {
	scan := scanner{disk: c.disk, maxFile: c.store.options.MaxFileBytes, tracked: c.store.tracked}
	tree, err := scan.scan(ctx, c.latest, nil)
	if err == nil {
		c.latest = tree
	}
	return tree, err
}

// Sync makes the copy equal to the workspace, discarding whatever ran in it.
func (c *Copy) Sync(ctx context.Context) error {
	return c.store.explain("copy the workspace to try the call",
		c.store.locked(ctx, func() error { return c.sync(ctx) }))
}

func (c *Copy) sync(ctx context.Context) error {
	if err := c.claim(ctx); err != nil {
		return err
	}
	s := c.store
	now := c.latest
	var copyErr error
	var scanning sync.WaitGroup
	if !c.planned {
		scanning.Go(func() { now, copyErr = c.scan(ctx) })
	}
	c.synced, c.planned = false, false
	scan := s.scanner()
	want, err := s.refresh(ctx, scan)
	scanning.Wait()
	if err := errors.Join(err, copyErr); err != nil {
		return err
	}
	scan.awaitNextTick()
	files := copier{ctx: ctx, from: s.disk, to: c.disk}
	base, err := files.folder(s.disk.fd, c.disk.fd, ".", views{want, c.source, c.base, now})
	first := c.base == nil
	if full(err) && first {
		// Half a copy must not keep the disk full.
		for _, kid := range want.kids {
			_ = removeAll(c.disk.fd, kid.name)
		}
	}
	if err != nil {
		return err
	}
	c.source, c.base, c.latest, c.unsaved, c.raced = want, base, base, true, files.raced
	if first {
		c.save()
	}
	if err := c.awaitClockPast(ctx, files.newest); err != nil {
		return err
	}
	c.synced = true
	return nil
}

// save is best effort: without the state, the next run copies everything again.
func (c *Copy) save() {
	c.unsaved = c.store.objects.writeFile(filepath.Join(c.slot, "state"),
		appendWhole(appendWhole(nil, c.source), c.base)) != nil
}

// Close frees the copy for another process.
func (c *Copy) Close() error {
	c.StopBackground()
	if !c.Exists() {
		return nil
	}
	if c.own != nil {
		c.own.Close()
		c.own.workspace.Close()
	}
	c.store.mutex <- struct{}{}
	defer func() { <-c.store.mutex }()
	if c.unsaved {
		c.save()
	}
	c.synced = false
	return errors.Join(c.disk.top.Close(), c.files.Close(), state.UnlockOpen(c.lock), c.lock.Close())
}
