package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Entry is one name in a folder. A symlink is never Dir, whatever it points to.
type Entry struct {
	Name      string
	Dir, Link bool
	Size      int64
	ModTime   time.Time
}

// List returns what dir holds and no ignore file hides: folders first, then by name.
func (w *Workspace) List(dir string) ([]Entry, error) {
	rel, err := w.locate(dir)
	if err != nil {
		return nil, err
	}
	found, _, err := lister{w}.visible(rel, lister{w}.rulesAbove(rel))
	if err != nil {
		return nil, explain(dir, err)
	}
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		if info, err := entry.Info(); err == nil {
			entries = append(entries, Entry{
				entry.Name(), info.IsDir(), info.Mode()&fs.ModeSymlink != 0, info.Size(), info.ModTime(),
			})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		switch {
		case a.Dir == b.Dir:
			return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
		case a.Dir:
			return -1
		}
		return 1
	})
	return entries, nil
}

// lister reads the workspace's folders, and leaves out what is ignored.
type lister struct{ workspace *Workspace }

func (l lister) readDir(rel string) ([]fs.DirEntry, error) {
	folder, err := l.workspace.root.OpenFile(rel, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

// visible returns dir's entries that are not ignored, by name, and the rules in force in it.
func (l lister) visible(dir string, inherited IgnoreRules) ([]fs.DirEntry, IgnoreRules, error) {
	entries, err := l.readDir(dir)
	if err != nil {
		return nil, inherited, err
	}
	dir = path.Join(l.workspace.place, dir)
	inForce := inherited.In(dir, func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	})
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return alwaysHidden(e.Name()) || inForce.Hides(dir+"/"+e.Name(), e.IsDir())
	}), inForce, nil
}

func alwaysHidden(name string) bool {
	return strings.EqualFold(name, ".git") || strings.HasPrefix(name, TempPrefix)
}

func (l lister) rulesAbove(dir string) IgnoreRules {
	inherited, _ := IgnoreRulesAbove(l.workspace.place, path.Join(l.workspace.place, dir))
	return inherited
}

// IgnoresFolder reports whether dir, a clean path, is left out of its parent's listing.
func (w *Workspace) IgnoresFolder(dir string) bool {
	_, hidden := IgnoreRulesAbove(w.place, path.Join(w.place, dir))
	return hidden || alwaysHidden(path.Base(dir))
}

// walker is what a walk calls. Only visit has to be set.
type walker struct {
	// visit gets all but folders, and ends the walk by returning false.
	visit func(rel string, entry fs.DirEntry) bool
	// enter passes over a folder by returning false.
	enter      func(dir string) bool
	unreadable func(dir string)
}

// walk visits what is neither ignored nor hidden below dir.
// It goes level by level, so that a limit cuts off the deepest files. It follows no symlink.
func (l lister) walk(ctx context.Context, dir string, to walker) {
	type folder struct {
		rel       string
		inherited IgnoreRules
	}
	for queue := []folder{{dir, l.rulesAbove(dir)}}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		entries, inForce, err := l.visible(queue[0].rel, queue[0].inherited)
		if err != nil && to.unreadable != nil {
			to.unreadable(queue[0].rel)
		}
		for _, entry := range entries {
			switch rel := path.Join(queue[0].rel, entry.Name()); {
			case l.workspace.hidden.has(rel):
			case !entry.IsDir():
				if !to.visit(rel, entry) {
					return
				}
			case to.enter == nil || to.enter(rel):
				queue = append(queue, folder{rel, inForce})
			}
		}
	}
}

// Walk visits the files that are not ignored, shallowest first, until visit returns false.
// It looks only into the folders that enter takes.
func (w *Workspace) Walk(ctx context.Context, enter func(string) bool, visit func(string, fs.DirEntry) bool) {
	lister{w}.walk(ctx, ".", walker{enter: enter, visit: visit})
}

// Files returns the files that are not ignored, shallowest first. With a limit above zero it stops there.
func (w *Workspace) Files(ctx context.Context, limit int) (paths []string, more bool) {
	w.Walk(ctx, nil, func(rel string, _ fs.DirEntry) bool {
		more = limit > 0 && len(paths) == limit
		if !more {
			paths = append(paths, rel)
		}
		return !more
	})
	return paths, more || ctx.Err() != nil
}
