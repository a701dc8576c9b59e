package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"sandpiper/internal/state"
)

// mountPoint is where the sandbox, and so the model, sees the workspace.
const mountPoint = "/workspace"

// maxLinks bounds a chain of symlinks, as the kernel does.
const maxLinks = 40

// Workspace is the user's folder.
// Its methods stay inside it, except to read git's ignore rules and the repository's AGENTS.md.
// It is safe for concurrent use.
type Workspace struct {
	dir string
	// place is dir, or for a copy from OpenStandIn the original's dir.
	// Host paths, the repository and what is ignored go by it.
	place string
	root  *os.Root
	// hidden is nil when nothing is. A stand-in shares its original's.
	hidden *hiddenSet
}

// Open opens dir, creating it if it is missing. It refuses a folder that would hand the model
// the whole machine, the user's home, or Sandpiper's own files.
func Open(dir string) (*Workspace, error) {
	dir = canonical(dir)
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot use %s as the workspace: %w; name a folder with --workdir", dir, cause(err))
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace %s: %w; name another folder with --workdir", dir, cause(err))
	}
	return &Workspace{dir: dir, place: dir, root: root}, nil
}

func checkFolder(dir string) error {
	refuse := func(why string) error {
		return fmt.Errorf("%s cannot be the workspace: %s; start in a project's folder, or name one with --workdir",
			dir, why)
	}
	if dir == "/" {
		return refuse("it is the whole file system")
	}
	if home, err := os.UserHomeDir(); err == nil && holds(dir, canonical(home)) {
		return refuse("the model could change everything in your home folder")
	}
	for _, own := range []string{state.ConfigDir(), state.Dir()} {
		own = canonical(own)
		if holds(dir, own) || holds(own, dir) {
			return refuse("the model could change Sandpiper's own files in " + own)
		}
	}
	return nil
}

// canonical returns p absolute and with symlinks resolved, as far as it exists.
func canonical(p string) string {
	if abs, err := filepath.Abs(p); err == nil {
		p = abs
	}
	if resolved, err := filepath.EvalSymlinks(p); err == nil {
		return resolved
	}
	if parent := filepath.Dir(p); parent != p {
		return filepath.Join(canonical(parent), filepath.Base(p))
	}
	return p
}

// holds reports whether p is dir or lies in it. Identity is compared too, for file systems that fold case.
func holds(dir, p string) bool {
	info, err := os.Stat(dir)
	for ; p != dir; p = filepath.Dir(p) {
		if other, otherErr := os.Stat(p); err == nil && otherErr == nil && os.SameFile(info, other) {
			return true
		}
		if p == filepath.Dir(p) {
			return false
		}
	}
	return true
}

// Dir returns the workspace's absolute path, with symlinks resolved.
func (w *Workspace) Dir() string { return w.dir }

// FS reads the workspace's files. No path or link leads out of it.
func (w *Workspace) FS() fs.FS {
	if w.hidden != nil {
		return hidingFS{w}
	}
	return w.root.FS()
}

// Close releases the folder.
func (w *Workspace) Close() error {
	if w.hidden != nil && w.hidden.workspace == w {
		w.hidden.close()
	}
	return w.root.Close()
}

// Clean returns name relative to the workspace, "." for the workspace itself. It reads nothing.
func (w *Workspace) Clean(name string) (string, error) {
	if strings.ContainsRune(name, 0) {
		return "", errors.New("the path holds a NUL character; give a plain path such as src/main.py")
	}
	rel := path.Clean(name)
	for _, top := range []string{w.place, mountPoint} {
		if rel == top {
			return ".", nil
		}
		if rest, ok := strings.CutPrefix(rel, top+"/"); ok {
			return rest, nil
		}
	}
	if !filepath.IsLocal(rel) || strings.HasPrefix(name, "~/") {
		return "", fmt.Errorf("%s is outside the workspace; give a path relative to it, such as src/main.py", name)
	}
	return rel, nil
}

// resolve follows the symlinks in rel, as far as it exists. The root confines the later open on its own;
// this is here to give a clear refusal, and to follow links that were made under /workspace.
func (w *Workspace) resolve(rel string) (string, error) {
	done, rest := ".", rel
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, name)
		target, err := w.root.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s is a loop of symlinks; use another path", rel)
		}
		if !path.IsAbs(target) {
			target = "./" + path.Join(done, target)
		}
		target, err = w.Clean(target)
		if err != nil {
			return "", fmt.Errorf("%s is a symlink that leads outside the workspace; only files inside it can be used",
				next)
		}
		done, rest = ".", path.Join(target, rest)
	}
	return done, nil
}

// locate cleans and resolves a path that is to be read.
func (w *Workspace) locate(name string) (string, error) {
	rel, err := w.Clean(name)
	if err != nil {
		return "", err
	}
	resolved, err := w.resolve(rel)
	if err == nil {
		err = w.checkNotHidden(name, rel, resolved)
	}
	if err != nil {
		return "", err
	}
	return resolved, nil
}

// Open opens a regular file for reading. Symlinks are followed while they stay inside the workspace.
func (w *Workspace) Open(name string) (*os.File, error) {
	rel, err := w.locate(name)
	if err != nil {
		return nil, err
	}
	// Looked at before opening, because opening a device or a FIFO can itself have effects.
	info, err := w.root.Stat(rel)
	if err != nil {
		return nil, explain(name, err)
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(name, info.Mode())
	}
	file, _, err := w.openRegular(rel)
	return file, err
}

// openRegular never blocks, even if a FIFO has just taken the file's place.
func (w *Workspace) openRegular(rel string) (*os.File, fs.FileInfo, error) {
	file, err := w.root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, explain(rel, err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(rel, info.Mode())
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// ReadFile returns the first limit bytes of a regular file, and its whole size.
func (w *Workspace) ReadFile(name string, limit int64) (data []byte, size int64, err error) {
	file, err := w.Open(name)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, explain(name, err)
	}
	data, err = io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil, 0, explain(name, err)
	}
	return data, max(info.Size(), int64(len(data))), nil
}

func notRegular(name string, mode fs.FileMode) error {
	if mode.IsDir() {
		return &pathError{name + " is a folder; name a file in it", syscall.EISDIR}
	}
	return fmt.Errorf("%s is a pipe, socket or device, not a regular file; use another path", name)
}

// pathError has a message for the model, with no host path in it, and a cause for errors.Is.
type pathError struct {
	text string
	err  error
}

func (e *pathError) Error() string { return e.text }
func (e *pathError) Unwrap() error { return e.err }

func explain(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &pathError{name + " does not exist; search for its name, or list its folder", err}
	case errors.Is(err, syscall.ENOTDIR):
		return &pathError{name + ": a part of this path is a file, not a folder; check the path", err}
	case errors.Is(err, fs.ErrPermission):
		return &pathError{name + ": permission denied; use another file, or ask the user", err}
	}
	return &pathError{name + ": " + cause(err).Error(), err}
}

// cause strips the operation and path from a system error.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
