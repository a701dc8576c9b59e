package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandpiper/internal/state"
)

// storeFolder is a store's own files; see version.
type storeFolder struct {
	dir      string
	objects  *objects
	lockFile *os.File
}

func (f *storeFolder) create(dir, workspaceDir string) (err error) {
	f.dir = dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	dir, err = filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	if within(workspaceDir, dir) {
		return errors.New("they would lie inside the workspace; set XDG_STATE_HOME to a folder outside it")
	}
	f.dir = filepath.Join(dir, storeName(workspaceDir))
	f.objects = &objects{
		dir: f.path("objects"), drafts: drafts{sync: defaultSync}, intercept: func() error { return nil },
	}
	var stored format
	_ = readJSON(f.path("format"), &stored) // a missing or damaged one is written again below
	if err := state.CheckVersion(f.path("format"), stored.Version, version); err != nil {
		return err
	}
	for _, folder := range []string{"checkpoints", "pending", "writes", "objects"} {
		if err := os.MkdirAll(f.path(folder), 0o700); err != nil {
			return err
		}
	}
	if err := os.Chmod(f.dir, 0o700); err != nil {
		return err
	}
	if stored.Version != version {
		for _, shard := range shards {
			if err := os.MkdirAll(f.path("objects", string(shard)), 0o700); err != nil {
				return err
			}
		}
		if err := f.objects.flush(f.objects.dir, dir); err != nil {
			return err
		}
		if err := f.writeJSON(f.path("format"), format{version, raw(workspaceDir)}); err != nil {
			return err
		}
	}
	f.lockFile, err = os.OpenFile(f.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

func (f *storeFolder) path(names ...string) string {
	return filepath.Join(append([]string{f.dir}, names...)...)
}

func readJSON(name string, v any) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, errDamaged)
	}
	return nil
}

// writeJSON draws on the reserve if the disk is full.
func (f *storeFolder) writeJSON(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	err = f.objects.writeFile(name, data)
	if full(err) && os.Remove(f.path("reserve")) == nil {
		err = f.objects.writeFile(name, data)
	}
	return err
}

func (f *storeFolder) explain(action string, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, ErrExpired):
		return err
	case full(err):
		return fmt.Errorf("cannot %s: the disk is full (%w); "+
			"free some space for the workspace and for %s, and try again", action, err, f.dir)
	}
	return fmt.Errorf("cannot %s in %s: %w", action, f.dir, err)
}

func (f *storeFolder) reserve() error {
	if _, err := os.Lstat(f.path("reserve")); err == nil {
		return nil
	}
	filler := make([]byte, reserveBytes)
	rand.Read(filler) // zeros take no room where the file system compresses
	return f.objects.writeFile(f.path("reserve"), filler)
}

// pendingTrees returns the trees of all open checkpoints, other processes' too.
func (f *storeFolder) pendingTrees() (trees []*node, err error) {
	entries, err := os.ReadDir(f.path("pending"))
	for _, entry := range entries {
		var p pending
		var tree *node
		err := readJSON(f.path("pending", entry.Name()), &p)
		if err == nil {
			tree, err = f.objects.loadTree(p.Tree)
		}
		if err == nil {
			trees = append(trees, tree)
		} else if !errors.Is(err, errDamaged) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return trees, err
}
