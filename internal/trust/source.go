package trust

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// This file keeps calls from changing, unseen, what Sandpiper loads or runs on the host.
//
// A read-only mount cannot do that: a call could rename the folder above it, replace a link on the way to it, or
// create a file that was missing. So what lies within reach of calls is recorded while Sandpiper runs there, and
// if it changes in that time, no Sandpiper uses it, from any workspace, until the user has accepted the change.

const (
	// maxLoadedEntries ends the walk of a folder in which a call has linked to the whole disk.
	maxLoadedEntries = 200_000
	// hashedBytes is how much of a source is known by content.
	// The rest is known by its change time, which no call can set.
	hashedBytes = 8 << 20
)

// SourceKind says which files belong to a source.
type SourceKind string

// The kinds.
const (
	FileSource SourceKind = "file"
	// Tree is a file, or a folder with all that is in it.
	Tree SourceKind = "tree"
	// Glob is a Tree for each match of a pattern.
	Glob SourceKind = "glob"
	// Code is the files in a folder that a program started from there could load.
	Code SourceKind = "code"
)

// Source is something that Sandpiper loads, by its absolute path. It need not exist.
type Source struct {
	Kind SourceKind `json:"kind"`
	Path string     `json:"path"`
}

// IsCode reports whether an interpreter or a launcher could load a file of this name.
func IsCode(name string) bool {
	return slices.Contains(codeExtensions, filepath.Ext(name)) || slices.Contains(manifestNames, filepath.Base(name))
}

var (
	codeExtensions = []string{
		".py", ".pyc", ".pyz", ".pth", ".so", ".dylib", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx",
		".node", ".wasm", ".sh", ".rb", ".pl", ".php", ".lua", ".go", ".rs", ".jar",
	}
	manifestNames = []string{
		"package.json", ".npmrc", "deno.json", "bunfig.toml", "pyproject.toml", "uv.toml", "uv.lock",
		"pyvenv.cfg", ".python-version", "go.mod", "Cargo.toml", "Gemfile",
	}
)

func (s Source) same(other Source) bool {
	return s.Kind == other.Kind && (s.Path == other.Path || RealPath(s.Path) == RealPath(other.Path))
}

// walk visits all but the plain folders of the source, and follows links. It reports whether it came to the end.
func (s Source) walk(visit func(name string, isLink bool)) (whole bool) {
	seen, entries := map[string]bool{}, 0
	var step func(name string)
	step = func(name string) {
		info, err := os.Lstat(name)
		entries++
		if err != nil || entries > maxLoadedEntries {
			return
		}
		if !info.IsDir() {
			visit(name, info.Mode()&fs.ModeSymlink != 0)
		}
		if info.Mode().IsRegular() || s.Kind == FileSource {
			return
		}
		folder := RealPath(name)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || seen[folder] {
			return
		}
		seen[folder] = true
		children, _ := os.ReadDir(name) // what cannot be listed is missing from the survey, which is a change too
		for _, child := range children {
			isData := child.Type().IsRegular() && !IsCode(child.Name()) || child.Name() == "__pycache__"
			if child.Name() != ".git" && (s.Kind != Code || !isData) {
				step(filepath.Join(name, child.Name()))
			}
		}
	}
	roots := []string{s.Path}
	if s.Kind == Glob {
		roots, _ = filepath.Glob(s.Path) // a bad pattern matches nothing in a build either
	}
	for _, root := range roots {
		step(root)
	}
	return entries <= maxLoadedEntries
}

// survey maps each file of the source to a mark that changes when the file does.
func (s Source) survey() map[string]string {
	marks, room := map[string]string{}, int64(hashedBytes)
	if !s.walk(func(name string, _ bool) { marks[name] = mark(name, &room) }) {
		marks[s.Path] = "too large to compare " + rand.Text()
	}
	return marks
}

func mark(name string, room *int64) string {
	target := RealPath(name)
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return "leads to " + target
	}
	sum := sha256.New()
	fmt.Fprintln(sum, target, stat.Mode&0o100)
	if stat.Size > *room {
		fmt.Fprintln(sum, stat.Ino, stat.Size, stat.Ctim)
	} else {
		*room -= stat.Size
		data, err := HeadOf(name, stat.Size)
		fmt.Fprintf(sum, "%t %s", err == nil, data)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// HeadOf reads at most limit bytes of a file, and never waits on a FIFO that a call has left in its place.
func HeadOf(name string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return io.ReadAll(io.LimitReader(file, limit))
}
