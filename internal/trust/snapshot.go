package trust

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sandpiper/internal/state"
)

const (
	maxEntries = 4000
	maxBytes   = 32 << 20
	// maxDepth also ends a loop of links.
	maxDepth = 16
)

// File is one file of a snapshot, with its path in the workspace.
type File = state.FrozenFile

// Content is what some paths of a workspace held at one moment.
type Content struct {
	Files []File
	// Skipped names what was left out, each as "path: reason".
	Skipped []string
}

// Snapshot reads the given files and folders, which need not exist. Relative links that stay in the workspace
// are followed; other links, and all that is not a regular file, are left out and named.
func Snapshot(workspaceDir string, paths ...string) (Content, error) {
	root, err := os.OpenRoot(workspaceDir)
	if err != nil {
		return Content{}, err
	}
	defer root.Close()
	r := reader{root: root}
	for _, name := range paths {
		if rel, err := filepath.Rel(workspaceDir, name); err == nil && filepath.IsAbs(name) {
			name = rel
		}
		if !filepath.IsLocal(name) {
			return Content{}, fmt.Errorf("%s is outside the workspace", name)
		}
		if _, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err := r.add(path.Clean(name), 0); err != nil {
			return Content{}, fmt.Errorf("cannot review %s: %w", name, err)
		}
	}
	slices.SortFunc(r.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(r.Skipped)
	r.Files = slices.CompactFunc(r.Files, func(a, b File) bool { return a.Path == b.Path })
	return r.Content, nil
}

// Empty reports whether there is nothing to trust.
func (c Content) Empty() bool { return len(c.Files) == 0 }

// Export writes a private copy, laid out like the workspace. Loading from it means that what is loaded is
// what was trusted, whatever a call does to the workspace meanwhile.
func (c Content) Export(cacheDir string) (string, error) {
	dir, err := state.Freeze(filepath.Join(cacheDir, "trusted"), c.Files, 0o700)
	if err != nil {
		return "", fmt.Errorf("copy the trusted files: %w", err)
	}
	return dir, nil
}

type reader struct {
	Content
	root           *os.Root
	entries, bytes int
}

func (r *reader) add(name string, depth int) error {
	r.entries++
	if r.entries > maxEntries {
		return fmt.Errorf("it holds more than %d files and folders; move some elsewhere", maxEntries)
	}
	// O_NONBLOCK keeps a FIFO from holding up the open; the kind is checked on what was really opened.
	file, err := r.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		r.skip(name, errors.Unwrap(err))
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes-r.bytes+1)))
		r.bytes += len(data)
		if r.bytes > maxBytes {
			return fmt.Errorf("with %s it holds more than %d MB; move large files elsewhere", name, maxBytes>>20)
		}
		r.Files = append(r.Files, File{Path: name, Data: data, Executable: info.Mode()&0o100 != 0})
		return err
	case !info.IsDir():
		r.skip(name, "not a regular file")
		return nil
	case depth == maxDepth:
		r.skip(name, "nested too deeply")
		return nil
	}
	children, err := file.Readdirnames(maxEntries)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, child := range children {
		// Tools rewrite these as they run, which would ask for trust again and again. They are never exported.
		if child == ".git" || child == "__pycache__" || child == ".DS_Store" || child == "node_modules" {
			continue
		}
		if err := r.add(path.Join(name, child), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) skip(name string, reason any) {
	r.Skipped = append(r.Skipped, fmt.Sprintf("%s: %v", name, reason))
}
