package files

import (
	"context"
	"path"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
)

// This file is the workspace pane: a live view of the files, with marks on those that changed.
//
// Open folders, and a bounded number of closed ones, are listed and watched; never from Update or View.

// Mark opens the folders of changed files, but no more than this many at a time.
const maxRevealed = 12

// TreeMsg is a message that must be passed to Update, whether or not the tree has the focus.
type TreeMsg interface{ treeMsg() }

// OpenMsg says that the user chose a file.
type OpenMsg struct{ Path string }

type listed struct {
	snapshot
	reveal string // a path to bring into view
}

func (listed) treeMsg() {}

// Tree is the pane's state. Its methods belong to the screen's goroutine.
type Tree struct {
	theme   *render.Theme
	send    func(tea.Msg)
	index   *index
	watcher *workspace.Watcher
	ctx     context.Context
	cancel  context.CancelFunc

	snapshot     snapshot
	open         map[string]bool
	outline      outline
	watched      []string
	outOfWatches bool // the system ran out of watches, so closed folders get none
	browsing     position
	filter       *filter // nil when there is none

	height  int
	focused bool
}

type position struct{ selected, top int }

// NewTree returns a tree that shows nothing until Init's command has run. send is called from other goroutines.
func NewTree(w *workspace.Workspace, t *render.Theme, send func(tea.Msg)) *Tree {
	tree := &Tree{theme: t, send: send, index: newIndex(w), open: map[string]bool{}, height: 1}
	tree.ctx, tree.cancel = context.WithCancel(context.Background())
	tree.watcher = w.Watch(func(dirs []string) {
		msg := tree.list(dirs)()
		if tree.ctx.Err() != nil {
			return
		}
		send(msg) // what is in view does not wait for the survey
		tree.index.enqueue(tree.index.survey)
		if now := tree.index.work(); now.serial != msg.(listed).serial && tree.ctx.Err() == nil {
			send(listed{snapshot: now})
		}
	})
	return tree
}

// Init lists and watches the top folder.
func (t *Tree) Init() tea.Cmd { return t.refold() }

// Close stops the watcher and any search.
func (t *Tree) Close() {
	t.cancel()
	t.watcher.Close()
}

// Polling reports whether changes are found by polling, because the system would not watch a folder.
func (t *Tree) Polling() bool { return t.watcher.Polling() }

// Update takes the tree's own messages.
func (t *Tree) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case listed:
		var cmd tea.Cmd
		if msg.serial > t.snapshot.serial {
			t.snapshot = msg.snapshot
			cmd = tea.Batch(t.refold(), t.refilter())
		}
		// While the user is in the tree, it does not move under them.
		if i, ok := t.outline.find(msg.reveal); ok && !t.focused {
			t.browsing.show(i, t.height)
		}
		return cmd
	case filtered:
		return t.showFiltered(msg)
	}
	return nil
}

// Mark marks what a call changed, and opens folders to show it, but no cache.
func (t *Tree) Mark(changed []workspace.Change) tea.Cmd {
	if len(changed) == 0 {
		return nil
	}
	opened, reveal := 0, ""
	for _, c := range changed[:min(len(changed), 200)] {
		if workspace.Cache(c.Path) != "" {
			continue
		}
		if reveal == "" && !c.Dir {
			reveal = c.Path
		}
		if opened >= maxRevealed {
			break
		}
		for dir := path.Dir(c.Path); dir != root && dir != "/"; dir = path.Dir(dir) {
			if !t.open[dir] {
				t.open[dir] = true
				opened++
			}
		}
	}
	changed = slices.Clone(changed)
	t.index.enqueue(func() { t.index.mark(changed) })
	for dir := range t.open {
		if t.snapshot.folders[dir] == nil {
			t.index.enqueue(func() { t.index.list(dir) })
		}
	}
	return func() tea.Msg { return listed{t.index.work(), reveal} }
}

// ClearMarks drops all marks, and the rows of deleted files. The result arrives through send.
// The recent changes are read first. Otherwise the watcher would report them later, and mark them again.
func (t *Tree) ClearMarks(recent ...workspace.Change) {
	recent = slices.Clone(recent)
	t.index.enqueue(func() { t.index.listAround(recent); t.index.clearMarks() })
	go func() { // ends as soon as the screen takes the message, or has quit
		if msg := (listed{snapshot: t.index.work()}); t.ctx.Err() == nil {
			t.send(msg)
		}
	}()
}

// Selected returns the path of the selected row, or "" if there is none.
func (t *Tree) Selected() string {
	if t.len() == 0 {
		return ""
	}
	return t.at(t.position().selected).path()
}

// Scroll moves the view by some rows, and leaves the selection where it is.
func (t *Tree) Scroll(delta int) {
	p := t.position()
	p.top += delta
	p.clamp(t.len(), t.height)
}

// Click selects a row of the last view, counted from 0, and acts as Enter does.
func (t *Tree) Click(row int) tea.Cmd {
	p := t.position()
	if row < 0 || row >= t.height || p.top+row >= t.len() {
		return nil
	}
	p.selected = p.top + row
	return t.activate(t.at(p.selected))
}

// Move selects another row, and brings it into view.
func (t *Tree) Move(rows int) {
	p := t.position()
	p.selected += rows
	p.clamp(t.len(), t.height)
	p.show(p.selected, t.height)
}

func (t *Tree) activate(r row) tea.Cmd {
	rel := r.path()
	if !r.dir {
		return func() tea.Msg { return OpenMsg{rel} }
	}
	if t.open[rel] {
		delete(t.open, rel)
	} else {
		t.open[rel] = true
	}
	return t.refold()
}

// refold numbers the rows again, keeping the selection and the top row on their paths. It returns a
// command to list the folders that have come into view.
func (t *Tree) refold() tea.Cmd {
	before, p := t.outline, &t.browsing
	t.outline = newOutline(t.snapshot.folders, t.open)
	follow := func(i int) int {
		if i < before.len {
			if now, ok := t.outline.find(before.at(i).path()); ok {
				return now
			}
		}
		return i
	}
	p.selected = follow(p.selected)
	if p.top > 0 {
		p.top = follow(p.top)
	}
	p.clamp(t.outline.len, t.height)

	t.watch()
	if slices.Equal(before.dirs, t.outline.dirs) {
		return nil
	}
	unlisted := slices.DeleteFunc(slices.Clone(t.outline.dirs), func(dir string) bool {
		return t.snapshot.folders[dir] != nil
	})
	if len(unlisted) == 0 {
		return nil
	}
	return t.list(unlisted)
}

// watch follows the folders in view. The watcher reports one that was listed earlier as soon as it is watched again.
func (t *Tree) watch() {
	wanted := t.outline.dirs
	t.outOfWatches = t.outOfWatches || t.watcher.Polling()
	if !t.outOfWatches {
		wanted = slices.Concat(wanted, t.snapshot.near)
	}
	if !slices.Equal(wanted, t.watched) {
		t.watched = wanted
		t.watcher.Set(wanted)
	}
}

func (t *Tree) list(dirs []string) tea.Cmd {
	t.index.enqueue(func() {
		for _, dir := range dirs {
			t.index.list(dir)
		}
	})
	return func() tea.Msg { return listed{snapshot: t.index.work()} }
}

func (t *Tree) position() *position {
	if t.filter != nil {
		return &t.filter.position
	}
	return &t.browsing
}

func (t *Tree) len() int {
	if t.filter != nil {
		return len(t.filter.rows)
	}
	return t.outline.len
}

func (t *Tree) at(i int) row {
	if t.filter != nil {
		return t.filter.rows[i]
	}
	return t.outline.at(i)
}

func (p *position) clamp(rows, height int) {
	p.selected = max(min(p.selected, rows-1), 0)
	p.top = max(min(p.top, rows-height), 0)
}

func (p *position) show(row, height int) { p.top = max(min(p.top, row), row-height+1) }
