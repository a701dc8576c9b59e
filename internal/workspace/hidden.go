package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"sandpiper/internal/dirscan"
)

// hiddenMaxAge is how long Hides relies on the last search for a path that matches no glob and no known inode.
const hiddenMaxAge = 200 * time.Millisecond

// hiddenSet is what the globs match, and every other name of those files.
type hiddenSet struct {
	workspace *Workspace
	globs     []dirscan.Glob
	finder    *dirscan.Finder

	mu sync.Mutex
	// held has all that was ever matched and still exists, so that it stays hidden after a rename.
	// It is held open, or a new file could get its inode number.
	held map[fileID]*os.File
	// ids has all that was hidden at the last search, which began at searched and is good until expires.
	ids               map[fileID]bool
	searched, expires time.Time
}

type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is an int32 on macOS
}

// Hide makes what the globs match unreadable and unwritable through w and its stand-ins. It must come before any
// other use.
func (w *Workspace) Hide(globs []string) error {
	if len(globs) == 0 {
		return nil
	}
	h := &hiddenSet{workspace: w, held: map[fileID]*os.File{}}
	for _, text := range globs {
		// A shell completes a path from the root, and the model names one from /workspace.
		inside := text
		if rel, err := w.Clean(text); err == nil && path.IsAbs(text) {
			inside = "/" + rel
		}
		glob, err := dirscan.ParseGlob(inside)
		if err != nil {
			return fmt.Errorf("cannot hide %q: %w", text, err)
		}
		h.globs = append(h.globs, glob)
		if dir, err := w.resolve(glob.Folder()); err == nil && dir != glob.Folder() {
			h.globs = append(h.globs, glob.In(dir))
		}
	}
	h.finder = dirscan.New(w.dir, func(rel string, _ fs.DirEntry) dirscan.Choice {
		if h.matches(rel) {
			return dirscan.Take
		}
		return dirscan.Pass
	})
	w.hidden = h
	_, err := w.HiddenPaths()
	return err
}

// HidesAny reports whether Hide was given a glob.
func (w *Workspace) HidesAny() bool { return w.hidden != nil }

// HiddenPaths searches for the files and folders that are hidden now, under all their names but symlinks.
func (w *Workspace) HiddenPaths() ([]string, error) {
	if w.hidden == nil {
		return nil, nil
	}
	w.hidden.mu.Lock()
	defer w.hidden.mu.Unlock()
	return w.hidden.search()
}

// Hides reports whether a clean path, which need not exist, is hidden or lies in a hidden folder. It follows no
// symlink.
func (w *Workspace) Hides(rel string) bool {
	for ; w.hidden != nil && rel != "."; rel = path.Dir(rel) {
		if w.hidden.has(rel) {
			return true
		}
	}
	return false
}

func (w *Workspace) checkNotHidden(name string, rels ...string) error {
	if slices.ContainsFunc(rels, w.Hides) {
		const why = " is hidden by the user, so it cannot be read or changed; do without it, or ask the user"
		return &pathError{name + why, fs.ErrPermission}
	}
	return nil
}

func (h *hiddenSet) matches(rel string) bool {
	return slices.ContainsFunc(h.globs, func(glob dirscan.Glob) bool { return glob.Matches(rel) })
}

// has is Hides without a look at the folders above. There may be no set.
func (h *hiddenSet) has(rel string) bool {
	if h == nil {
		return false
	}
	if h.matches(rel) {
		return true
	}
	info, err := h.workspace.root.Lstat(rel)
	if err != nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	newlyLinked := !info.IsDir() && namesOf(info) > 1 && StampOf(info).Time().After(h.searched.Add(-hiddenMaxAge))
	if newlyLinked || time.Now().After(h.expires) {
		if _, err := h.search(); err != nil {
			return true
		}
	}
	return h.ids[idOf(info)]
}

// search needs the lock.
func (h *hiddenSet) search() ([]string, error) {
	w, began := h.workspace, time.Now()
	found, err := h.finder.Find(context.Background())
	if err == nil && slices.Contains(found.Closed, ".") {
		err = errors.New("the workspace cannot be listed; check its permissions")
	}
	if err != nil {
		return nil, fmt.Errorf("find the files to hide: %w", err)
	}
	names := hiddenNames{workspace: w, paths: map[string]bool{}, unseen: map[fileID]int{}}
	// A folder that cannot be listed may hold a match, and a call could open it again.
	for _, name := range slices.Concat(found.Paths, found.Closed) {
		// What lies outside the workspace is out of reach anyway.
		if rel, err := w.resolve(name); err == nil && rel != "." && !names.paths[rel] {
			if info, err := w.root.Lstat(rel); err == nil {
				names.add(rel, info)
				h.hold(rel, info)
			}
		}
	}
	for id, file := range h.held {
		if info, err := file.Stat(); err == nil && namesOf(info) > 0 {
			names.expect(info)
			continue
		}
		file.Close()
		delete(h.held, id)
	}
	names.findOthers()
	h.ids = map[fileID]bool{}
	for id := range names.unseen {
		h.ids[id] = true
	}
	h.searched, h.expires = began, time.Now().Add(max(hiddenMaxAge, 10*time.Since(began)))
	return slices.Sorted(maps.Keys(names.paths)), nil
}

func (h *hiddenSet) hold(rel string, info fs.FileInfo) {
	if h.held[idOf(info)] != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return
	}
	if file, err := h.workspace.root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		h.held[idOf(info)] = file
	}
}

func (h *hiddenSet) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, file := range h.held {
		file.Close()
	}
	clear(h.held)
}

// hiddenNames gathers the result of one search.
type hiddenNames struct {
	workspace *Workspace
	paths     map[string]bool
	// unseen counts, for each hidden file, the names that it has and that have not been found yet.
	unseen map[fileID]int
}

func (n hiddenNames) expect(info fs.FileInfo) {
	if _, known := n.unseen[idOf(info)]; known {
		return
	}
	n.unseen[idOf(info)] = 1
	if !info.IsDir() {
		n.unseen[idOf(info)] = namesOf(info)
	}
}

// add also notes the files in a folder that have hard links, which may lie outside it.
func (n hiddenNames) add(rel string, info fs.FileInfo) {
	n.paths[rel] = true
	n.expect(info)
	n.unseen[idOf(info)]--
	if !info.IsDir() {
		return
	}
	n.walk(rel, func(_ string, info fs.FileInfo) {
		if !info.IsDir() && namesOf(info) > 1 {
			n.expect(info)
			n.unseen[idOf(info)]--
		}
	})
}

// findOthers looks at every file of the workspace, but only if a hidden one has been renamed or has a hard link.
// A folder that it finds may hold further hard links.
func (n hiddenNames) findOthers() {
	for before := -1; before != len(n.paths); {
		before = len(n.paths)
		if !slices.ContainsFunc(slices.Collect(maps.Values(n.unseen)), func(count int) bool { return count > 0 }) {
			return
		}
		n.walk(".", func(rel string, info fs.FileInfo) {
			if _, isHidden := n.unseen[idOf(info)]; isHidden {
				n.add(rel, info)
			}
		})
	}
}

// walk visits what lies below dir, apart from the paths that have been added and all that they hold.
func (n hiddenNames) walk(dir string, visit func(rel string, info fs.FileInfo)) {
	entries, _ := lister{n.workspace}.readDir(dir) // a folder that cannot be listed is hidden as a whole
	for _, entry := range entries {
		rel := path.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && !n.paths[rel] {
			visit(rel, info)
		}
		if entry.IsDir() && !n.paths[rel] {
			n.walk(rel, visit)
		}
	}
}

// hidingFS refuses the hidden paths.
type hidingFS struct{ workspace *Workspace }

func (h hidingFS) Open(name string) (fs.File, error) {
	if _, err := h.workspace.locate(name); err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return h.workspace.root.FS().Open(name)
}
