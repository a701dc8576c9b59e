package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FrozenFile is a regular file at a slash-separated relative path.
type FrozenFile struct {
	Path       string
	Data       []byte
	Executable bool
}

// DigestFiles identifies files by their paths, content and executable bits, in any order. Stored trust depends on it.
func DigestFiles(files []FrozenFile) string {
	sum := sha256.New()
	for _, f := range slices.SortedFunc(slices.Values(files),
		func(a, b FrozenFile) int { return strings.Compare(a.Path, b.Path) }) {
		fmt.Fprintf(sum, "%d:%s %t %d:", len(f.Path), f.Path, f.Executable, len(f.Data))
		sum.Write(f.Data)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Freeze returns a folder under parent that holds just these files. The folder itself gets the mode perm;
// all within it is world-readable whatever the umask, since a container may read it as another user.
// CollectFiles leaves it alone for as long as this process runs.
func Freeze(parent string, files []FrozenFile, perm fs.FileMode) (string, error) {
	dir := filepath.Join(parent, DigestFiles(files)[:nameLength])
	// Claimed before it is checked, so that it cannot go in between, and again in case it is new.
	claim(dir)
	defer claim(dir)
	if holds(dir, files) {
		return dir, nil
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(parent, ".new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	fresh := filepath.Join(staging, "files")
	if err := fill(fresh, files, perm); err != nil {
		return "", err
	}
	// WriteFile replaces one file, and this is a whole folder.
	// A rename fails when the folder is there: either another instance was quicker, or the copy is damaged.
	if os.Rename(fresh, dir) == nil || holds(dir, files) {
		return dir, nil
	}
	_ = os.Rename(dir, filepath.Join(staging, "damaged"))
	if err := os.Rename(fresh, dir); err != nil && !holds(dir, files) {
		return "", err
	}
	return dir, nil
}

func fill(dir string, files []FrozenFile, perm fs.FileMode) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, f := range files {
		if !filepath.IsLocal(f.Path) {
			return fmt.Errorf("%q leads out of its folder", f.Path)
		}
		path, mode := filepath.Join(dir, f.Path), fs.FileMode(0o644)
		if f.Executable {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.Data, mode); err != nil {
			return err
		}
		for ; path != dir; path, mode = filepath.Dir(path), 0o755 {
			if err := os.Chmod(path, mode); err != nil {
				return err
			}
		}
	}
	return os.Chmod(dir, perm)
}

func holds(dir string, files []FrozenFile) bool {
	for _, f := range files {
		if data, err := os.ReadFile(filepath.Join(dir, f.Path)); err != nil || !bytes.Equal(data, f.Data) {
			return false
		}
	}
	count := 0
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		return err
	})
	return err == nil && count == len(files)
}
