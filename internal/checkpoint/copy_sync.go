package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// views are the four states of one path. Any may be nil.
type views struct {
	want   *node // the workspace now
	source *node // the workspace at the last sync
	base   *node // the copy at the last sync
	now    *node // the copy now
}

func (v views) current() bool {
	if v.source == nil || v.base == nil || v.now == nil {
		return false
	}
	if v.want.isDir() {
		return v.want == v.source && v.base == v.now
	}
	return v.want.untouched(v.source.fileState) && v.want.same(v.source.fileState) && v.base.untouched(v.now.fileState)
}

// copier brings a copy in step. It never makes a hard link, through which a write would reach the workspace.
type copier struct {
	ctx      context.Context
	from, to *disk
	newest   int64 // the latest ctime that it gave a file
	// raced is set if a file was no longer as the scan had found it.
	raced bool
}

// folder returns the copy's new node for a folder that exists on both sides, in src and dst.
func (c *copier) folder(src, dst int, rel string, v views) (*node, error) {
	name, n := v.want.name, &node{name: v.want.name, racy: true}
	fill := func(src int) error {
		return c.to.enter(dst, name, rel, v.now.fileState, toChange, func(dst int) (err error) {
			pairs(v.want, v.now, func(name string, want, now *node) {
				var kid *node
				if err == nil {
					kid, err = c.entry(src, dst, rel, name, views{want, v.source.child(name), v.base.child(name), now})
				}
				if kid != nil {
					n.kids = append(n.kids, kid)
				}
			})
			return err
		})
	}
	entered := false
	err := c.from.enter(src, name, rel, v.want.fileState, toList, func(src int) error {
		entered = true
		return fill(src)
	})
	if !entered && (absent(err) || v.want.Skip == unreadable) {
		v.want = &node{fileState: v.want.fileState}
		err = fill(-1)
	}
	if err == nil {
		err = setAttributes(dst, name, v.want.fileState)
	}
	if err != nil {
		return nil, err
	}
	n.fileState, err = statAt(dst, name)
	if v.want.Skip != unreadable {
		n.Skip = v.want.Skip
	}
	n.racy = v.now.racy || !n.untouched(v.now.fileState)
	return n.total(), err
}

func (c *copier) entry(src, dst int, dir, name string, v views) (*node, error) {
	if v.want != nil && v.current() || v.want == nil && v.now.isMountPoint() {
		return v.now, nil
	}
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	rel := join(dir, name)
	if v.now != nil && (v.want == nil || !v.want.isDir() || !v.now.isDir() || v.now.Skip == unreadable) {
		if err := removeAll(dst, name); err != nil {
			return nil, fmt.Errorf("clear %s: %w", rel, err)
		}
		v.now = nil
	}
	switch {
	case v.want == nil || !v.want.isDir() && !copyable(v.want.fileState):
		return nil, nil
	case !v.want.isDir():
		return c.file(src, dst, rel, v.want)
	case v.now == nil:
		if err := unix.Mkdirat(dst, name, 0o700); err != nil {
			return nil, fmt.Errorf("copy %s: %w", rel, err)
		}
		v.now = &node{fileState: fileState{Mode: unix.S_IFDIR | 0o700}}
	}
	return c.folder(src, dst, rel, v)
}

func copyable(s fileState) bool {
	return s.isFile() || s.isLink() || s.kind() == unix.S_IFIFO && canMakeFIFO
}

func (c *copier) file(src, dst int, rel string, want *node) (*node, error) {
	name, missing := want.name, false
	err := create(dst, name, want.fileState, func() error {
		file, err := c.from.open(src, name, rel, want.fileState)
		if err != nil {
			missing = absent(err) || errors.Is(err, unix.EACCES) // and so out of a call's reach too
			return err
		}
		defer file.Close()
		if err := cloneFile(file, dst, name); err != nil {
			return err
		}
		now, _ := statAt(int(file.Fd()), ".") // after an error it has no stamp
		c.raced = c.raced || now.stamp != want.stamp
		return setMtime(dst, name, want.Mtime)
	})
	if missing {
		c.raced = c.raced || want.Skip != unreadable
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("copy %s: %w", rel, err)
	}
	n := &node{name: name}
	n.fileState, err = statAt(dst, name)
	n.Link, n.Skip, c.newest = want.Link, want.Skip, max(c.newest, n.Ctime)
	return n, err
}

// awaitClockPast returns once the file system's clock has passed ctime, so that any write by a call changes a stamp.
// That takes no time on a recent kernel, and one tick on others.
func (c *Copy) awaitClockPast(ctx context.Context, ctime int64) error {
	deadline := time.Now().Add(coarseTick)
	for ; time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for range 2 { // a kernel gives a finer time to a file whose time has just been read
			if _, err := c.lock.WriteAt([]byte{'\n'}, 0); err != nil {
				return err
			}
			if now, err := statAt(int(c.lock.Fd()), "."); err != nil || now.Ctime > ctime {
				return err
			}
		}
	}
	return ctx.Err()
}
