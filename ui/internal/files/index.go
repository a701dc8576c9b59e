package files

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sandpiper/internal/workspace"
)

const root = "."

// Closed folders are listed and watched too, up to these limits. Watches are scarce, and on macOS each file in a
// watched folder holds a descriptor.
const (
	maxNearFolders = 400
	maxNearEntries = 5000
	// A folder's own size grows with its entries on most file systems, which spares us reading a huge one.
	maxNearSize = 64 << 10
)

// An entry is a row of a folder.
type entry struct {
	name      string
	dir, link bool
	change    workspace.ChangeKind
	inside    bool // something below this folder changed
}

// A folder is never modified once it is in a snapshot.
type folder struct {
	entries []entry // in the order of compareEntries
	err     error
}

// A snapshot is all that the index knows at one moment.
type snapshot struct {
	serial  int
	folders map[string]*folder
	near    []string // the folders that are watched even while they are closed
}

func compareEntries(a, b entry) int {
	if a.dir != b.dir {
		if a.dir {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(strings.ToLower(a.name), strings.ToLower(b.name)), cmp.Compare(a.name, b.name))
}

type listing struct {
	entries []workspace.Entry
	err     error
	at      time.Time
}

// An index lists folders and keeps their marks. All its work is done off the screen's goroutine, which
// only queues jobs and receives snapshots: so no folder and no change is too big for a frame.
type index struct {
	workspace *workspace.Workspace

	queueMu sync.Mutex
	queue   []func()

	mu       sync.Mutex // held while jobs run
	listings map[string]listing
	// notes holds the marks, by folder and name. A folder with marks below it has a note in its parent.
	notes map[string]map[string]entry
	// called has, for each path, the net change of the calls since the marks were cleared: one or none.
	called       map[string][]workspace.Change
	rulesChanged time.Time // when an ignore file last changed
	near         []string
	stale        map[string]bool
	latest       snapshot
}

func newIndex(w *workspace.Workspace) *index {
	return &index{
		workspace: w, listings: map[string]listing{}, notes: map[string]map[string]entry{},
		called: map[string][]workspace.Change{}, stale: map[string]bool{},
		latest: snapshot{folders: map[string]*folder{}},
	}
}

// enqueue fixes the order of jobs, which the commands that run them would not.
func (x *index) enqueue(job func()) {
	x.queueMu.Lock()
	defer x.queueMu.Unlock()
	x.queue = append(x.queue, job)
}

// work runs the queued jobs.
func (x *index) work() snapshot {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.queueMu.Lock()
	jobs := x.queue
	x.queue = nil
	x.queueMu.Unlock()
	for _, job := range jobs {
		job()
	}
	if len(x.stale) > 0 {
		x.latest = snapshot{x.latest.serial + 1, maps.Clone(x.latest.folders), x.near}
		for dir := range x.stale {
			if _, listed := x.listings[dir]; listed {
				x.latest.folders[dir] = x.build(dir)
			}
		}
		clear(x.stale)
	}
	return x.latest
}

// list reads a folder, and marks how it differs from the last time.
func (x *index) list(dir string) {
	before, known := x.listings[dir]
	now := listing{at: time.Now()}
	now.entries, now.err = x.workspace.List(dir)
	if now.err != nil && dir != root && !x.isDir(dir) {
		now.err = nil
	}
	x.listings[dir], x.stale[dir] = now, true
	isNew := x.notes[path.Dir(dir)][path.Base(dir)].change == workspace.Added
	if now.err == nil && before.err == nil && (known || isNew) {
		x.compare(dir, before, now)
	}
}

// survey picks the folders nearest the top, and lists those that are new.
func (x *index) survey() {
	near, entries := []string{root}, len(x.listings[root].entries)
	for i := 0; i < len(near); i++ {
		for _, e := range x.listings[near[i]].entries {
			if !e.Dir || len(near) == maxNearFolders || entries >= maxNearEntries {
				break // folders come first
			}
			if e.Size > maxNearSize {
				continue
			}
			dir := path.Join(near[i], e.Name)
			if _, listed := x.listings[dir]; !listed {
				x.list(dir)
			}
			near, entries = append(near, dir), entries+len(x.listings[dir].entries)
		}
	}
	if !slices.Equal(near, x.near) {
		x.near, x.stale[root] = near, true
	}
}

func (x *index) compare(dir string, before, now listing) {
	old := make(map[string]workspace.Entry, len(before.entries))
	for _, e := range before.entries {
		old[e.Name] = e
	}
	var appeared []workspace.Entry
	for _, e := range now.entries {
		was, existed := old[e.Name]
		delete(old, e.Name)
		if !existed {
			appeared = append(appeared, e)
		} else if e.Dir != was.Dir || !e.Dir && (e.Size != was.Size || !e.ModTime.Equal(was.ModTime)) {
			x.note(dir, e.Name, e.Dir, workspace.Modified)
		}
	}
	for _, e := range old {
		if _, listed := x.listings[path.Join(dir, e.Name)]; listed { // what it held may have gone with it
			x.list(path.Join(dir, e.Name))
		}
		switch {
		case x.exists(path.Join(dir, e.Name)): // only ignored now
		case x.notes[dir][e.Name].change == workspace.Added: // came and went, like an editor's swap file
			x.forget(dir, e.Name)
		default:
			x.note(dir, e.Name, e.Dir, workspace.Deleted)
		}
	}
	for _, e := range appeared {
		switch change := x.notes[dir][e.Name].change; {
		case change == workspace.Deleted:
			x.note(dir, e.Name, e.Dir, workspace.Modified)
		case x.rulesChanged.After(before.at) && e.ModTime.Before(before.at): // only ignored until now
		case change == "":
			x.note(dir, e.Name, e.Dir, workspace.Added)
		}
	}
}

// listAround brings the listed folders above the changes up to date.
func (x *index) listAround(changes []workspace.Change) {
	dirs := map[string]bool{}
	for _, c := range changes {
		for dir := path.Dir(c.Path); fs.ValidPath(c.Path) && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if _, listed := x.listings[dir]; listed {
			x.list(dir)
		}
	}
}

// mark records what a call did. That is more reliable than comparing listings, so it overrides them.
func (x *index) mark(changes []workspace.Change) {
	x.listAround(changes)
	for _, c := range changes {
		if !fs.ValidPath(c.Path) || c.Path == root {
			continue
		}
		history := append(x.called[c.Path], workspace.Change{Path: c.Path, Kind: c.Kind})
		x.called[c.Path] = workspace.Net(history)
		if net := x.called[c.Path]; len(net) > 0 {
			x.note(path.Dir(c.Path), path.Base(c.Path), c.Dir, net[0].Kind)
		} else {
			x.forget(path.Dir(c.Path), path.Base(c.Path))
		}
	}
}

func (x *index) note(dir, name string, isDir bool, change workspace.ChangeKind) {
	if strings.HasPrefix(name, ".") && strings.HasSuffix(name, "ignore") {
		x.rulesChanged = time.Now()
	}
	if x.notes[dir] == nil {
		x.notes[dir] = map[string]entry{}
		if dir != root {
			x.note(path.Dir(dir), path.Base(dir), true, "")
		}
	}
	// A new file that is then edited is still new.
	if was := x.notes[dir][name].change; change == "" || was == workspace.Added && change == workspace.Modified {
		change = was
	}
	x.notes[dir][name], x.stale[dir] = entry{name: name, dir: isDir, change: change}, true
}

func (x *index) forget(dir, name string) {
	delete(x.notes[dir], name)
	x.stale[dir] = true
	for inner := range x.notes[path.Join(dir, name)] {
		x.forget(path.Join(dir, name), inner)
	}
	if notes, ok := x.notes[dir]; ok && len(notes) == 0 {
		delete(x.notes, dir)
		if parent := path.Dir(dir); dir != root {
			x.stale[parent] = true
			if x.notes[parent][path.Base(dir)].change == "" {
				x.forget(parent, path.Base(dir))
			}
		}
	}
}

func (x *index) clearMarks() {
	for dir := range x.notes {
		x.stale[dir] = true
	}
	clear(x.notes)
	clear(x.called)
}

// build joins a listing with its marks. What is marked shows even if it is deleted or ignored.
func (x *index) build(dir string) *folder {
	listed, notes := x.listings[dir], maps.Clone(x.notes[dir])
	entries := make([]entry, 0, len(listed.entries))
	for _, e := range listed.entries {
		change := notes[e.Name].change
		delete(notes, e.Name)
		if change == workspace.Deleted {
			change = workspace.Modified
		}
		entries = append(entries, entry{name: e.Name, dir: e.Dir, link: e.Link, change: change})
	}
	for _, e := range notes {
		if e.change != workspace.Deleted && !x.exists(path.Join(dir, e.name)) {
			e.change = workspace.Deleted
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, compareEntries)
	for i := 0; i < len(entries) && entries[i].dir; i++ {
		entries[i].inside = len(x.notes[path.Join(dir, entries[i].name)]) > 0
	}
	return &folder{entries, listed.err}
}

func (x *index) exists(rel string) bool {
	_, err := os.Lstat(filepath.Join(x.workspace.Dir(), rel))
	return err == nil || errors.Is(err, fs.ErrPermission)
}

func (x *index) isDir(rel string) bool {
	info, err := os.Lstat(filepath.Join(x.workspace.Dir(), rel))
	return err == nil && info.IsDir()
}

// changeOf returns a file's mark.
func (x *index) changeOf(rel string) workspace.ChangeKind {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.notes[path.Dir(rel)][path.Base(rel)].change
}
