package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
	"sandpiper/internal/writes"
)

const (
	// reserveBytes are set aside so that a call that fills the disk can still be recorded.
	reserveBytes = 256 << 10
	// An open checkpoint touches its file at each heartbeat, which dates its process's death.
	heartbeatInterval = time.Second
	// sandboxGrace is how long a sandbox may outlive that process.
	sandboxGrace = 5 * time.Second
)

// ErrExpired is wrapped by the error for a checkpoint that the store no longer has.
var ErrExpired = errors.New("the checkpoint is no longer kept; raise quota under [checkpoints] to keep more")

// pending is the file of a checkpoint between Begin and End. Its owner holds a lock on it.
type pending struct {
	Tree []byte `json:"tree"`
	Only []raw  `json:"only,omitempty"`
	// Named is set in place of Only if the whole workspace had to be scanned, for the hard links of those paths.
	Named []raw `json:"named,omitempty"`
	// Observed says that only the writes that the sandbox reported are known to be the call's.
	Observed bool `json:"shared,omitempty"`
}

// record is the file of a checkpoint that changed something.
type record struct {
	Steps []step `json:"steps"`
}

// Checkpoint is the workspace as it was before a call.
type Checkpoint struct {
	store  *Store
	id     string
	before *node
	// named are the paths that the call writes, where it knows them. only are those that are scanned.
	named, only []raw
	// log has the sandbox's reports. Without one, all changes to the named paths are the call's.
	log     *writes.Log
	release func()
	// These are for a Watch: the tree and the paths that the call left changed, and the store's count of sweeps then.
	after   *node
	changed []raw
	sweeps  int64
}

// ID names the checkpoint, also to later runs.
func (c *Checkpoint) ID() string { return c.id }

// idTime returns when a checkpoint began. IDs come back from stored conversations, so they are checked.
func idTime(id string) (int64, error) {
	if len(id) == 22 && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == "" {
		if began, err := strconv.ParseInt(id[:16], 16, 64); err == nil {
			return began, nil
		}
	}
	return 0, fmt.Errorf("%q is not a checkpoint's ID", id)
}

// Begin takes a checkpoint: of the given files and folders, or else of the whole workspace.
// It is on the disk when Begin returns. If it fails, the call must not run.
// All that changes there until End is taken for the call's work.
func (s *Store) Begin(ctx context.Context, only ...string) (*Checkpoint, error) {
	c := &Checkpoint{store: s}
	for _, name := range only {
		rel, err := s.workspace.Clean(name)
		if err != nil {
			return nil, err
		}
		c.named = append(c.named, raw(rel))
	}
	slices.Sort(c.named)
	c.only = c.named
	return c.begin(ctx)
}

// BeginObserved is Begin for code in the sandbox, which has to run in the context that Observe returns.
// What others change meanwhile is not the call's.
func (s *Store) BeginObserved(ctx context.Context) (*Checkpoint, error) {
	c := &Checkpoint{store: s}
	if !s.private {
		c.log = &writes.Log{}
	}
	return c.begin(ctx)
}

func (c *Checkpoint) begin(ctx context.Context) (*Checkpoint, error) {
	s := c.store
	s.watch.Load().pause(ctx)
	scan := s.scanner()
	scan.named = c.named
	err := s.locked(ctx, func() (err error) {
		c.id = s.header.newID()
		if err := s.reserve(); err != nil {
			return err
		}
		if slices.ContainsFunc(c.only, func(rel raw) bool { return s.disk.observe(rel, -1).Shared }) {
			c.only = nil // the file's other names change with it
		}
		if c.only == nil {
			c.before, err = s.refresh(ctx, scan)
		} else {
			s.cache.load()
			c.before, err = scan.scan(ctx, s.cache.tree, selectPaths(c.only))
		}
		if err != nil {
			return err
		}
		return c.hold()
	})
	if err != nil {
		s.watch.Load().resume(ctx, nil)
		return nil, s.explain("take a checkpoint", err)
	}
	scan.awaitNextTick()
	return c, nil
}

// hold writes the pending file, and keeps it locked and fresh until release.
func (c *Checkpoint) hold() error {
	s, name := c.store, c.store.path("pending", c.id)
	top, err := s.objects.saveTree(c.before)
	if err != nil {
		return err
	}
	// Not written in one step: if it is torn, Begin never returned and the call never ran.
	file, err := openAt(unix.AT_FDCWD, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	p := pending{Tree: top, Only: c.only, Observed: c.log != nil}
	if c.only == nil {
		p.Named = c.named
	}
	err = errors.Join(s.objects.intercept(), state.TryLockOpen(file), json.NewEncoder(file).Encode(p))
	if err == nil {
		err = s.objects.flush(name, s.path("pending"))
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(name))
	}
	stop := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case now := <-time.After(heartbeatInterval):
				_ = os.Chtimes(name, now, now)
			case <-stop:
				return
			}
		}
	})
	s.open[c.id] = c
	stopSaving := c.saveLog()
	c.release = sync.OnceFunc(func() {
		stopSaving()
		close(stop)
		beating.Wait()
		_ = state.UnlockOpen(file)
		file.Close()
		delete(s.open, c.id)
	})
	return nil
}

// End returns what changed since Begin, and keeps it for undo. It runs to its end even if ctx is
// cancelled, because a cancelled call has changed things too.
func (c *Checkpoint) End(ctx context.Context) ([]workspace.Change, error) {
	defer c.store.watch.Load().afterCall(ctx, c)
	return c.store.Finish(context.WithoutCancel(ctx), c.id)
}

// Finish is End for a checkpoint whose process was killed. For one that has ended it returns the same changes again.
func (s *Store) Finish(ctx context.Context, id string) (changes []workspace.Change, err error) {
	err = s.locked(ctx, func() error {
		steps, err := s.steps(ctx, id)
		changes = s.describer.describe(steps, s.disk)
		return err
	})
	return changes, s.explain("record what the call changed", err)
}

// steps returns what a checkpoint changed, ending it first if need be.
func (s *Store) steps(ctx context.Context, id string) ([]step, error) {
	began, err := idTime(id)
	if err != nil {
		return nil, err
	}
	if c := s.open[id]; c != nil {
		defer c.release()
		return c.seal(ctx, nil)
	}
	if err := (recovery{s}).finishOrphan(ctx, id, nil); err != nil {
		return nil, err
	}
	var r record
	err = readJSON(s.path("checkpoints", id), &r)
	if errors.Is(err, fs.ErrNotExist) && began <= s.header.horizon {
		return nil, ErrExpired
	}
	return r.Steps, ignoreMissing(err)
}

// seal stores what the call changed. revise, if set, may alter each step first.
func (c *Checkpoint) seal(ctx context.Context, revise func(st *step, after *node)) ([]step, error) {
	s, scan := c.store, c.store.scanner()
	scan.afterCall, scan.named = true, c.named
	mark := 0
	if c.log != nil {
		mark = c.log.Mark()
	}
	after, err := scan.scan(ctx, c.before, selectPaths(c.only))
	if err != nil {
		return nil, err
	}
	if c.only == nil && s.cache.tree != nil {
		s.cache.tree = after
		s.scanned.Store(after)
	}
	steps := compare(c.before, after)
	markFresh(steps)
	steps = c.ownSteps(steps, after, mark)
	s.warn(steps, after)
	findHardLinks(steps, c.before, after)
	for i, st := range steps {
		if revise != nil {
			revise(&steps[i], after)
		}
		if st.To.Skip == overQuota || st.To.Skip == diskFull {
			// Its hash still tells it from a later edit.
			steps[i].To.Hash = s.disk.observe(st.Path, st.To.Size).Hash
		}
	}
	steps = fold(steps, func(st step) bool { return st.uncovered() != covered })
	if len(steps) > 0 {
		if err := s.writeJSON(s.path("checkpoints", c.id), record{steps}); err != nil {
			return nil, err
		}
	}
	if err := os.Remove(s.path("pending", c.id)); err != nil {
		return nil, err
	}
	_ = os.Remove(s.path("writes", c.id)) // most checkpoints have none
	if s.objects.used.Load() > s.options.QuotaBytes {
		_ = collector{s}.collect() // the checkpoint is safe, and the next one tries again
	}
	c.after, c.changed, c.sweeps = after, pathsOf(steps), s.header.sweeps
	return steps, nil
}
