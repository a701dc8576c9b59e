package audition

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sandpiper/internal/workspace"
)

// mostSourceBytes bounds a file that is taken from a model's workspace.
const mostSourceBytes = 8 << 20

// hidesRunner matches a new module that Python would import in place of pytest.
var hidesRunner = regexp.MustCompile(`^(_?pytest|pluggy|unittest)(\.py$|/)`)

// Judge says whether the work in a folder found the task's fault, and whether it fixed it. Only its changes to source
// files count: they are made on a new copy of the task, with the task's own tests and settings, and tested there.
func (r *Repository) Judge(ctx context.Context, task Task, f *Folder, work Work) (found, fixed bool, err error) {
	dir, remove, err := r.scratchCopy(ctx, task)
	if err != nil {
		return false, false, err
	}
	defer remove()
	changes, err := copySources(f.Workspace(), dir)
	if err != nil {
		return false, false, err
	}
	found = slices.ContainsFunc(slices.Concat(changes, work.Edits), task.Fault.FoundBy)
	if len(changes) == 0 {
		return found, false, nil
	}
	result, err := r.runCheck(ctx, task.Check, dir, "")
	return found, result.Success, err
}

// copySources makes the source files in to the same as those in from, and returns the changes.
func copySources(from, to string) (changes []workspace.Change, err error) {
	after, err := readSources(from)
	if err != nil {
		return nil, err
	}
	before, err := readSources(to)
	if err != nil {
		return nil, err
	}
	for name := range before {
		if _, kept := after[name]; !kept {
			changes = append(changes, workspace.Change{Path: name, Kind: workspace.Deleted})
			if err := os.Remove(filepath.Join(to, name)); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, existed := before[name]
		if existed && bytes.Equal(old, after[name]) || !existed && hidesRunner.MatchString(name) {
			continue
		}
		// This fails where the model put a folder in place of a file or a link. The tests then run without that file.
		if writeIn(to, name, after[name]) == nil {
			diff, _, _ := workspace.Diff(string(old), string(after[name]))
			changes = append(changes, workspace.Change{Path: name, Kind: workspace.Modified, Diff: diff})
		}
	}
	return changes, nil
}

// readSources follows no link, and passes over what a call made unreadable.
func readSources(dir string) (map[string][]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	sources := map[string][]byte{}
	return sources, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !isSource(name):
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Size() <= mostSourceBytes {
			if data, err := root.ReadFile(name); err == nil {
				sources[name] = data
			}
		}
		return nil
	})
}
