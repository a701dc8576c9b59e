package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"sandpiper/internal/dirscan"
	"sandpiper/internal/workspace"
)

const (
	// File times come from a clock that moves in ticks: at most 10 ms, or 2 s where times have no fraction.
	fineTick   = 20 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
	// pathsPerGoroutine is how many paths are worth a goroutine of their own.
	pathsPerGoroutine = 256
	// maxDepth bounds the descriptors that a scan holds open.
	maxDepth = 200
	// Files of at most smallFile bytes may use the last of the quota, so that data files never crowd out source.
	smallFile = 256 << 10
)

// selection limits a scan to some paths and what is below them. Nil selects everything.
type selection map[string]selection

func selectPaths(paths []raw) selection {
	if len(paths) == 0 || slices.Contains(paths, ".") {
		return nil
	}
	top := selection{}
	for _, rel := range paths {
		top.add(string(rel))
	}
	return top
}

func (s selection) add(rel string) {
	name, rest, deeper := strings.Cut(rel, "/")
	if !deeper {
		s[name] = nil
		return
	}
	if _, ok := s[name]; !ok {
		s[name] = selection{}
	}
	if s[name] != nil {
		s[name].add(rest)
	}
}

// scanner reads a tree, reusing what an earlier one knows about paths whose stamps have not changed.
type scanner struct {
	disk *disk
	// objects gets a copy of each covered file. If it is nil, no file is read.
	objects *objects
	maxFile int64
	// capacity is how many bytes the copies of one tree may take.
	capacity int64
	// afterCall marks the scan that must succeed even if the call has filled the disk.
	afterCall bool
	// Dependency folders are not copied, but for the files that git tracks and those that the call names.
	tracked *tracker
	named   []raw

	ctx         context.Context
	fail        context.CancelCauseFunc
	started     int64
	slots       chan struct{}
	room        atomic.Int64
	longestWait atomic.Int64 // the longest wait until a racy file that was not read is racy no more
}

// place is what a folder's entries inherit.
type place struct {
	fd    int
	rel   string
	zone  skip
	only  selection
	depth int
	// untracked is set below a dependency folder of which git tracks nothing.
	untracked bool
}

func (s *scanner) scan(ctx context.Context, old *node, only selection) (*node, error) {
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	s.started, s.slots = time.Now().UnixNano(), make(chan struct{}, min(4*runtime.GOMAXPROCS(0), 16))
	s.room.Store(s.capacity)
	if old != nil && only == nil {
		s.room.Add(-old.bytes)
	}
	top, err := statAt(s.disk.fd, ".")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.disk.top.Name(), err)
	}
	tree := s.folder(s.disk.fd, ".", top, old, place{rel: ".", only: only})
	if err := context.Cause(s.ctx); err != nil {
		return nil, err
	}
	if tree == nil || tree.Skip == unreadable {
		return nil, fmt.Errorf("cannot read %s; check that it exists, and its permissions", s.disk.top.Name())
	}
	return tree, nil
}

// awaitNextTick waits until any write must change a stamp. Racy files that were read are simply read again,
// so this waits only if a dependency or a huge file changed in the last few milliseconds.
func (s *scanner) awaitNextTick() {
	time.Sleep(time.Until(time.Unix(0, s.started+s.longestWait.Load())))
}

// racyFor returns for how long after the start of the scan a write might leave st's stamp as it is.
func (s *scanner) racyFor(st fileState) time.Duration {
	tick := fineTick
	if st.Ctime%int64(10*time.Millisecond) == 0 {
		tick = coarseTick
	}
	return min(tick, time.Duration(st.Ctime-s.started)+tick)
}

func (s *scanner) entry(in place, name string, old *node) *node {
	st, err := statAt(in.fd, name)
	switch {
	case absent(err):
		return nil
	case err != nil:
		return &node{name: name, fileState: fileState{Mode: unix.S_IFREG, Skip: unreadable}}
	}
	zone := s.zone(in, name, st, old)
	// What was covered stays so, whatever its folder has come to look like. Only what is new there is a dependency.
	st.Skip = zone
	if zone == dependency && old != nil && old.Skip == covered && old.isDir() == st.isDir() {
		st.Skip = covered
	}
	untracked := in.untracked
	if st.Skip == dependency && (!untracked || s.named != nil) {
		rel := join(in.rel, name)
		untracked = untracked || !s.tracked.has(rel)
		if !st.isDir() && !untracked || s.names(rel, st, old) {
			st.Skip = covered
		}
	}
	if st.isDir() {
		below := place{rel: join(in.rel, name), zone: zone, only: in.only[name], depth: in.depth + 1}
		below.untracked = untracked
		return s.folder(in.fd, name, st, old, below)
	}
	switch {
	case st.Skip != covered || st.isLink():
	case st.isFile() && st.Size > s.maxFile:
		st.Skip = tooLarge
	case !st.isFile() && (st.kind() != unix.S_IFIFO || !canMakeFIFO):
		st.Skip = special
	}
	known := old != nil && !old.racy && old.untouched(st)
	if known && old.Skip == st.Skip {
		return old
	}
	n := &node{name: name, fileState: st, racy: s.racyFor(st) > 0}
	switch {
	case st.isLink():
		n.Link, err = readLink(in.fd, name)
		if err != nil {
			return nil
		}
	case st.isFile() && st.Skip == covered && s.objects != nil:
		if !s.keep(in, n, old) {
			return nil
		}
	}
	if known && old.Skip == n.Skip {
		return old
	}
	for wait := int64(s.racyFor(st)); st.isFile() && n.Hash == ""; {
		if longest := s.longestWait.Load(); wait <= longest || s.longestWait.CompareAndSwap(longest, wait) {
			break
		}
	}
	return n.total()
}

// names reports whether the call named a file, or made a folder on the way to one.
func (s *scanner) names(rel string, st fileState, old *node) bool {
	if st.isDir() {
		return s.afterCall && old == nil && slices.ContainsFunc(s.named, func(named raw) bool {
			return strings.HasPrefix(string(named), rel+"/")
		})
	}
	_, found := slices.BinarySearch(s.named, raw(rel))
	return found
}

// keep copies a file into the store, or notes why not. It returns false if the file is gone.
func (s *scanner) keep(in place, n, old *node) bool {
	need, spare := n.Size, int64(0)
	if old != nil {
		need -= old.bytes
	}
	if n.Size > smallFile {
		spare = s.capacity / 4
	}
	if left := s.room.Add(-need); need > 0 && left < spare {
		s.room.Add(need)
		n.Skip = overQuota
		return true
	}
	file, err := s.disk.open(in.fd, n.name, join(in.rel, n.name), n.fileState)
	if err != nil {
		s.room.Add(need)
		s.check(err)
		n.Skip = unreadable
		return !absent(err)
	}
	defer file.Close()
	switch h, size, err := s.objects.putFile(file, n.Size); {
	case err == nil:
		n.Hash, n.Size, n.Attrs = h, size, s.disk.attrs(in.fd, n.name, join(in.rel, n.name), n.fileState)
	case full(err) && s.afterCall:
		n.Skip = diskFull
	default:
		s.fail(fmt.Errorf("copy %s: %w", join(in.rel, n.name), err))
	}
	return true
}

// check fails the scan on an error that is about this process rather than about a path.
func (s *scanner) check(err error) {
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		s.fail(err)
	}
}

func (s *scanner) folder(dir int, name string, st fileState, old *node, in place) *node {
	known := old != nil && !old.racy && old.untouched(st) && old.Skip == st.Skip
	listed := known && s.disk.stampsFolders && in.only == nil
	// Git never rewrites a loose object, so its folder's stamp shows every change.
	if listed && in.depth == 3 && len(name) == 2 && strings.HasPrefix(in.rel, ".git/objects/") {
		return old
	}
	var kids []*node
	err := error(unix.ENAMETOOLONG)
	if in.depth < maxDepth {
		err = s.disk.enter(dir, name, in.rel, st, toList, func(fd int) (err error) {
			in.fd = fd
			kids, err = s.entries(in, old, listed)
			return err
		})
	}
	switch {
	case absent(err):
		return nil
	case err != nil:
		s.check(err)
		st.Skip, kids = unreadable, nil
	case known && slices.Equal(kids, old.kids):
		return old
	case known:
		st.Attrs = old.Attrs
	case st.Skip == covered && s.objects != nil:
		st.Attrs = s.disk.attrs(dir, name, in.rel, st)
	}
	return (&node{name: name, fileState: st, kids: kids, racy: s.racyFor(st) > 0}).total()
}

// entries scans a folder's children. If listed, it has the same names as old.
func (s *scanner) entries(in place, old *node, listed bool) (kids []*node, err error) {
	var names []string
	switch {
	case listed:
		kids = slices.Clone(old.kids)
	case in.only != nil:
		names = slices.Sorted(maps.Keys(in.only))
	default:
		names, err = readNames(in.fd)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		kids = append(kids, old.child(name))
	}
	run := func(from, to int) {
		for i := from; i < to && s.ctx.Err() == nil; i++ {
			if listed {
				kids[i] = s.entry(in, kids[i].name, kids[i])
			} else {
				kids[i] = s.entry(in, names[i], kids[i])
			}
		}
	}
	var goroutines sync.WaitGroup
	from, weight := 0, int32(0)
	for i := range len(kids) - 1 {
		weight++
		if kids[i] != nil {
			weight += kids[i].count
		} else {
			weight += pathsPerGoroutine / 8 // unknown, and at the least to be copied
		}
		if weight < pathsPerGoroutine {
			continue
		}
		first := from
		select {
		case s.slots <- struct{}{}:
			goroutines.Go(func() { run(first, i+1); <-s.slots })
		default:
			run(first, i+1)
		}
		from, weight = i+1, 0
	}
	run(from, len(kids))
	goroutines.Wait()
	return slices.DeleteFunc(kids, func(n *node) bool { return n == nil }), nil
}

// holdsHooksOrSettings reports whether an entry of a folder in .git holds hooks or settings,
// also those of a submodule or a worktree.
// They are covered because a disk that ignores case may let a call reach them as .GIT, past the read-only mount.
func holdsHooksOrSettings(dir, name string) bool {
	switch workspace.FoldName(name) {
	case "hooks", "config", "config.worktree", "commondir":
		return !strings.Contains(dir+"/", "/refs/") // a branch may have any name
	}
	return false
}

// zone says whether a path lies in, or is, a folder of which no copies are kept.
func (s *scanner) zone(in place, name string, st fileState, old *node) skip {
	switch {
	case in.zone == repository && holdsHooksOrSettings(in.rel, name):
		return covered
	case in.zone != covered || !st.isDir():
		return in.zone
	case in.depth == 0 && name == ".git":
		if old == nil && s.afterCall {
			return covered // the call made it, so it is not the user's
		}
		return repository
	}
	if dirscan.HoldsPackages(name) || slices.Contains(dirscan.ToolFolders, name) {
		return dependency
	}
	var markers []string
	switch name {
	case "venv", "env", ".env":
		markers = []string{"pyvenv.cfg", "conda-meta"}
	case "vendor":
		markers = []string{"modules.txt", "autoload.php"}
	case "target":
		markers = []string{"CACHEDIR.TAG"}
	}
	for _, marker := range markers {
		// A folder that git tracks along with its marker, as vendor/ often is, belongs to the source.
		if _, err := statAt(in.fd, name+"/"+marker); err == nil && !s.tracked.has(join(in.rel, name+"/"+marker)) {
			return dependency
		}
	}
	return covered
}
