package workspace

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// debounce gathers the events of one save. In a storm it doubles, up to maxDebounce.
	debounce     = 8 * time.Millisecond
	maxDebounce  = 128 * time.Millisecond
	pollInterval = 500 * time.Millisecond
)

// Watcher reports which of a set of folders have changed.
// While nothing changes it runs no timer, unless it has to poll.
type Watcher struct {
	w        *Workspace
	notifier func() (*fsnotify.Watcher, error)
	// budget, if not zero, is how many entries the watched folders may have together. The others are polled.
	budget  int
	wake    chan struct{}
	reports chan []string
	stop    chan struct{}
	close   func()

	mu      sync.Mutex
	wanted  []string
	polling bool
}

// Watch starts a watcher with no folders. Calls of onChange never overlap, and what changes
// during one is gathered for the next.
func (w *Workspace) Watch(onChange func(dirs []string)) *Watcher {
	return w.watch(onChange, watchBudget, func() (*fsnotify.Watcher, error) {
		if remote(w.dir) {
			return nil, errors.ErrUnsupported
		}
		return fsnotify.NewWatcher()
	})
}

func (w *Workspace) watch(
	onChange func(dirs []string), budget int, notifier func() (*fsnotify.Watcher, error),
) *Watcher {
	watcher := &Watcher{
		w: w, notifier: notifier, budget: budget, wake: make(chan struct{}, 1), reports: make(chan []string),
		stop: make(chan struct{}),
	}
	var running sync.WaitGroup
	running.Go(watcher.run)
	// Not awaited: onChange may be blocked on the very goroutine that calls Close.
	go func() {
		for dirs := range watcher.reports {
			onChange(dirs)
		}
	}()
	watcher.close = sync.OnceFunc(func() {
		close(watcher.stop)
		running.Wait()
		close(watcher.reports)
	})
	return watcher
}

// Set replaces the folders to watch; it does not descend into them. It does no I/O and never blocks.
// A new folder is reported once when its watch is in place, since it may have changed after it was listed.
func (x *Watcher) Set(dirs []string) {
	x.mu.Lock()
	x.wanted = slices.Clone(dirs)
	x.mu.Unlock()
	select {
	case x.wake <- struct{}{}:
	default:
	}
}

// Polling reports whether some folder is polled, because the system would not watch it.
func (x *Watcher) Polling() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.polling
}

// Close stops the watcher. A call of onChange that is under way may still finish.
func (x *Watcher) Close() { x.close() }

// watches is the state of the watcher's goroutine.
type watches struct {
	*Watcher
	system  *fsnotify.Watcher // nil if there is none to be had
	watched map[string]bool
	polled  map[string]uint64
	dirty   map[string]bool
	// entries counts those of each watched folder, and spent those of all.
	entries map[string]int
	spent   int
}

func (x *Watcher) run() {
	s := watches{
		Watcher: x, watched: map[string]bool{}, polled: map[string]uint64{}, dirty: map[string]bool{},
		entries: map[string]int{},
	}
	var events <-chan fsnotify.Event
	var failures <-chan error
	if system, err := x.notifier(); err == nil {
		defer system.Close()
		s.system, events, failures = system, system.Events, system.Errors
	}
	var due, poll <-chan time.Time
	var reports chan<- []string // not nil while report waits to be taken
	var report []string
	var reported time.Time
	for delay := debounce; ; {
		select {
		case <-x.stop:
			return
		case <-x.wake:
			s.reconcile()
		case event := <-events:
			s.note(event)
		case <-failures: // events were lost
			s.markBelow(".")
		case <-poll:
			poll = nil
			s.poll()
		case <-due:
			s.reconcile()
			due, reports, report = nil, x.reports, slices.Sorted(maps.Keys(s.dirty))
			clear(s.dirty)
		case reports <- report:
			reports, reported = nil, time.Now()
		}
		if len(s.dirty) > 0 && due == nil && reports == nil {
			delay = min(2*delay, maxDebounce)
			if time.Since(reported) > debounce {
				delay = debounce
			}
			due = time.After(delay)
		}
		if len(s.polled) > 0 && poll == nil {
			poll = time.After(pollInterval)
		}
	}
}

// reconcile brings the watches in line with what is wanted. It also picks up a folder that was deleted and made again.
func (s *watches) reconcile() {
	s.mu.Lock()
	list := s.wanted
	s.mu.Unlock()
	wanted := make(map[string]bool, len(list))
	for _, dir := range list {
		if rel, err := s.w.Clean(dir); err == nil {
			wanted[rel] = true
		}
	}
	maps.DeleteFunc(s.polled, func(dir string, _ uint64) bool { return !wanted[dir] })
	for dir := range s.watched {
		if !wanted[dir] || s.dirty[dir] && !s.fitsBudget(dir) {
			s.forget(dir)
		}
	}
	for dir := range wanted {
		if _, polled := s.polled[dir]; !polled && !s.watched[dir] {
			s.add(dir)
		}
	}
	s.mu.Lock()
	s.polling = len(s.polled) > 0
	s.mu.Unlock()
}

func (s *watches) add(dir string) {
	if info, err := s.w.root.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	err := errors.ErrUnsupported
	if s.system != nil && s.fitsBudget(dir) {
		err = s.system.Add(filepath.Join(s.w.dir, dir))
		if err != nil {
			s.forget(dir) // kqueue keeps the files that it had opened by then
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
		return
	case err == nil:
		s.watched[dir] = true
	default:
		s.polled[dir] = s.fingerprint(dir)
	}
	s.dirty[dir] = true
}

// fitsBudget counts a folder's entries against the budget, if they fit.
func (s *watches) fitsBudget(dir string) bool {
	if s.budget == 0 {
		return true
	}
	folder, err := s.w.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return true // watching it fails too, and tells why
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(s.budget)
	spent := s.spent - s.entries[dir] + len(names) + 1
	if spent > s.budget {
		return false
	}
	s.spent, s.entries[dir] = spent, len(names)+1
	return true
}

func (s *watches) forget(dir string) {
	s.spent -= s.entries[dir]
	delete(s.entries, dir)
	delete(s.watched, dir)
	_ = s.system.Remove(filepath.Join(s.w.dir, dir)) // fails if the folder took its watch with it
}

func (s *watches) note(event fsnotify.Event) {
	rel, err := s.w.Clean(event.Name)
	if err != nil || event.Op == fsnotify.Chmod {
		return
	}
	dir := path.Dir(rel)
	if s.watched[dir] {
		s.dirty[dir] = true
	}
	if slices.Contains(IgnoreFiles, path.Base(rel)) {
		s.markBelow(dir)
	}
	if s.watched[rel] && event.Has(fsnotify.Remove|fsnotify.Rename) {
		for inner := range s.watched {
			if within(rel, inner) {
				s.dirty[inner] = true
				s.forget(inner)
			}
		}
	}
}

func (s *watches) markBelow(top string) {
	for dir := range s.watched {
		if within(top, dir) {
			s.dirty[dir] = true
		}
	}
}

func within(dir, rel string) bool {
	return dir == "." || rel == dir || strings.HasPrefix(rel, dir+"/")
}

func (s *watches) poll() {
	for dir, before := range s.polled {
		if now := s.fingerprint(dir); now != before {
			s.polled[dir], s.dirty[dir] = now, true
		}
	}
}

func (s *watches) fingerprint(dir string) uint64 {
	entries, err := s.w.List(dir)
	hash := fnv.New64a()
	fmt.Fprint(hash, err)
	for _, e := range entries {
		fmt.Fprintln(hash, e.Name, e.Dir, e.Size, e.ModTime.UnixNano())
	}
	return hash.Sum64()
}
