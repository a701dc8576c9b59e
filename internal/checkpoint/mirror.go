package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// Mirror is a throwaway copy of the whole workspace, for one process. It is kept between runs, so only the first use copies everything.
type Mirror struct {
	store *Store
	slot  string
	lock  *os.File
	disk  *disk

	// The rest is guarded by the store's lock. After a Sync, source is the workspace's tree and
	// base the mirror's, and a path that still matches both needs no copying.
	source, base *node
	latest       *node // the latest scan of the mirror
	synced       bool
	planned      bool // the last use was Plan, so latest is what the mirror holds
	unsaved      bool
	// stamped is the latest time that SyncWith gave a file, and varied the paths that it was given.
	stamped int64
	varied  map[raw]bool
}

// Mirror returns a mirror that no other process is using. It is out of date until Sync.
func (s *Store) Mirror(ctx context.Context) (m *Mirror, err error) {
	for slot := 0; m == nil && err == nil; slot++ {
		if err = ctx.Err(); err == nil {
			m, err = claimMirror(s, s.path("mirrors", strconv.Itoa(slot)))
		}
	}
	return m, s.explain("make a copy to try calls on", err)
}

// claimMirror returns nil if the slot is taken.
func claimMirror(s *Store, slot string) (*Mirror, error) {
	m := &Mirror{store: s, slot: slot}
	err := os.MkdirAll(m.Dir(), 0o700)
	if err != nil {
		return nil, err
	}
	m.lock, err = os.OpenFile(filepath.Join(slot, "lock"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if err = flock(m.lock, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, m.lock.Close()
	}
	if err == nil {
		err = m.openTop()
	}
	if err != nil {
		return nil, errors.Join(err, m.lock.Close())
	}
	// A state that a kill left behind is old but true: whatever has changed since has another stamp.
	if data, err := os.ReadFile(filepath.Join(slot, "state")); err == nil {
		d := decoder{data: data}
		if source, base := d.whole(), d.whole(); d.err == nil {
			m.source, m.base, m.latest = source, base, base
		}
	}
	return m, nil
}

// openTop gives the mirror the workspace's owner at once, since a sandbox may be started on it before Sync.
func (m *Mirror) openTop() error {
	top, err := statAt(m.store.disk.fd, ".")
	if err != nil {
		return err
	}
	top.Mode |= toChange
	if err := setAttributes(unix.AT_FDCWD, m.Dir(), top); err != nil {
		return err
	}
	m.disk, err = openDisk(m.Dir())
	return err
}

// Dir is the copy. It stays the same folder, as does each folder in it that both sides keep, so mounts of them hold.
func (m *Mirror) Dir() string { return filepath.Join(m.slot, "workspace") }

func (m *Mirror) scan(ctx context.Context) (*node, error) {
	scan := scanner{disk: m.disk, maxFile: m.store.options.MaxFileBytes, tracked: m.store.tracked}
	tree, err := scan.scan(ctx, m.latest, nil)
	if err == nil {
		m.latest = tree
	}
	return tree, err
}

// Sync makes the mirror equal to the workspace, discarding whatever ran in it.
func (m *Mirror) Sync(ctx context.Context) error {
	return m.store.explain("copy the workspace to try the call", m.store.locked(ctx, func() error { return m.sync(ctx) }))
}

func (m *Mirror) sync(ctx context.Context) error {
	s := m.store
	now := m.latest
	var mirrorErr error
	var scanning sync.WaitGroup
	if !m.planned {
		scanning.Go(func() { now, mirrorErr = m.scan(ctx) })
	}
	m.synced, m.planned = false, false
	scan := s.scanner()
	want, err := s.refresh(ctx, scan)
	scanning.Wait()
	if err := errors.Join(err, mirrorErr); err != nil {
		return err
	}
	scan.awaitNextTick()
	c := copier{ctx: ctx, from: s.disk, to: m.disk}
	base, err := c.folder(s.disk.fd, m.disk.fd, ".", versions{want, m.source, m.base, now})
	first := m.base == nil
	if full(err) && first {
		// Half a copy must not keep the disk full.
		for _, kid := range want.kids {
			_ = removeAll(m.disk.fd, kid.name)
		}
	}
	if err != nil {
		return err
	}
	m.source, m.base, m.latest, m.unsaved = want, base, base, true
	if first {
		m.save()
	}
	if err := m.awaitClockPast(ctx, c.newest); err != nil {
		return err
	}
	m.synced = true
	return nil
}

// Plan returns what has changed in the mirror since Sync, as a plan for the workspace. It is good until
// the next Sync, and nothing may run in the mirror until then.
func (m *Mirror) Plan(ctx context.Context) (*Plan, error) {
	s := m.store
	p := &Plan{store: s, mirror: m}
	return p, s.explain("read what the call changed", s.locked(ctx, func() error {
		if !m.synced {
			return errors.New("the copy is not in step with the workspace; try the call again")
		}
		after, err := m.scan(ctx)
		if err != nil {
			return err
		}
		m.planned = true
		var steps []step
		for _, st := range compare(m.base, after) {
			st = m.translate(st)
			if st.From.same(st.To) {
				continue
			}
			if top, _, _ := strings.Cut(string(st.Path), "/"); slices.Contains(workspace.Protected, workspace.FoldName(top)) && m.source.child(top) != nil {
				p.leave(st, "protected, so it is not applied")
				continue
			}
			steps = append(steps, st)
		}
		s.warn(steps, after)
		markFresh(steps)
		findHardLinks(steps, m.source, after)
		h := history{}
		for _, st := range steps {
			h[st.Path] = []step{st}
		}
		if err := p.build(ctx, h); err != nil {
			return err
		}
		for _, c := range p.Changes {
			if c.NotUndoable != "" {
				p.NotUndoable = append(p.NotUndoable, c)
			}
		}
		return nil
	}))
}

// translate turns a step in the mirror into one in the workspace.
func (m *Mirror) translate(st step) step {
	copied := st.From
	st.From = m.source.find(string(st.Path)).stateOrNone()
	// A user who is not root owns every copy, whoever owns the original.
	if copied.exists() && st.To.exists() && st.To.UID == copied.UID && st.To.GID == copied.GID {
		st.To.UID, st.To.GID = st.From.UID, st.From.GID
	}
	if st.To.Skip == repository && m.source.child(".git") == nil {
		st.To.Skip = covered
	}
	if st.To.isFile() && st.To.Skip == covered {
		st.To.Hash = m.disk.observe(st.Path, st.To.Size).Hash
	}
	return st
}

// copyOut copies the result of a step out of the mirror, if that is still what the plan showed.
func (m *Mirror) copyOut(st step, dir int, name string) error {
	return m.disk.read(st.Path, func(file *os.File, now state) error {
		same := now.Inode == st.To.Inode && now.Size == st.To.Size && now.Mtime == st.To.Mtime
		if same && st.To.Hash != "" {
			h, _, err := copyHashed(io.Discard, io.NewSectionReader(file, 0, now.Size))
			same = err == nil && h == st.To.Hash
		}
		if !same {
			return errors.New("the copy has changed since it was shown; try the call again")
		}
		if err := cloneFile(file, dir, name); err != nil {
			return err
		}
		return setMtime(dir, name, now.Mtime)
	})
}

// save is best effort: without the state, the next run copies everything again.
func (m *Mirror) save() {
	m.unsaved = m.store.objects.writeFile(filepath.Join(m.slot, "state"), appendWhole(appendWhole(nil, m.source), m.base)) != nil
}

// Close frees the mirror for another process.
func (m *Mirror) Close() error {
	m.store.mutex <- struct{}{}
	defer func() { <-m.store.mutex }()
	if m.unsaved {
		m.save()
	}
	m.synced = false
	return errors.Join(m.disk.top.Close(), flock(m.lock, unix.LOCK_UN), m.lock.Close())
}
