package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"sandpiper/internal/dirscan"
	"sandpiper/sandbox/internal/engine"
)

// maxHidden bounds the hidden paths, since each is a mount.
const maxHidden = 1000

// guard finds the paths that a container must make read-only or hide. Mounts are fixed at a container's start,
// so a path that appears later needs a new container.
type guard struct {
	// workspace is the copy in a trial. Another mount may then lead to the original.
	workspace, original string
	protected           []string
	// repositories is nil unless .git is protected.
	repositories *dirscan.Finder
	hidden       func() ([]string, error)
	// latest is what the newest container was started with.
	latest atomic.Pointer[engine.Guarded]
}

func newGuard(config Config) *guard {
	g := &guard{workspace: cmp.Or(config.Trial, config.Workspace), original: config.Workspace, hidden: config.Hidden}
	if g.workspace == "" {
		return g
	}
	g.protected = config.Protected
	if slices.Contains(g.protected, ".git") && !slices.Contains(g.protected, ".") {
		g.repositories = dirscan.New(g.workspace, chooseRepositories)
	}
	return g
}

func chooseRepositories(_ string, entry fs.DirEntry) dirscan.Choice {
	// Where the disk ignores case, .GIT is .git. HEAD may be that of a bare repository.
	isGit := strings.EqualFold(entry.Name(), ".git") && entry.Type()&fs.ModeSymlink == 0
	if isGit || entry.Name() == "HEAD" && !entry.IsDir() {
		return dirscan.Take
	}
	return dirscan.Pass
}

// find looks at the workspace as it is now. If ctx ends first, it returns with the error what it has found.
func (g *guard) find(ctx context.Context) (paths engine.Guarded, err error) {
	paths.Protected = slices.Clone(g.protected)
	if g.hidden != nil {
		paths.Hidden, err = g.hidden()
		if err != nil {
			return paths, err
		}
	}
	if len(paths.Hidden) > maxHidden {
		return paths, fmt.Errorf("%d paths are to be hidden, and the limit is %d; hide their folders instead",
			len(paths.Hidden), maxHidden)
	}
	if g.repositories == nil {
		return paths, nil
	}
	found, err := g.repositories.Find(ctx)
	// A folder that cannot be listed may hold a repository.
	nested := found.Closed
	for _, name := range found.Paths {
		dir := path.Dir(name)
		if path.Base(name) != "HEAD" {
			nested = append(nested, name)
		} else if dir != "." && g.has(dir+"/objects") && g.has(dir+"/refs") {
			nested = append(nested, dir)
		}
	}
	slices.Sort(nested)
	nested = slices.DeleteFunc(nested, func(name string) bool { return slices.Contains(g.protected, name) })
	paths.Protected = append(paths.Protected, nested...)
	return paths, err
}

func (g *guard) has(name string) bool {
	_, err := os.Lstat(filepath.Join(g.workspace, name))
	return err == nil
}

// caseVariants has each read-only name in upper case too. Where the disk ignores case, that is another way to it,
// which its mount may not cover.
func (g *guard) caseVariants() []string {
	protected := g.latest.Load().Protected
	names := append([]string{}, protected...)
	for _, name := range protected {
		dir, base := path.Split(name)
		if upper := dir + strings.ToUpper(base); !slices.Contains(names, upper) {
			names = append(names, upper)
		}
	}
	return names
}

// guardedPath is one place on the host.
type guardedPath struct {
	top, name string
	hidden    bool
}

func (p guardedPath) full() string { return filepath.Join(p.top, p.name) }

func (g *guard) places(paths engine.Guarded) (places []guardedPath) {
	for _, name := range paths.Protected {
		places = append(places, guardedPath{g.workspace, name, false})
	}
	for _, name := range paths.Hidden {
		for _, top := range slices.Compact([]string{g.workspace, g.original}) {
			places = append(places, guardedPath{top, name, true})
		}
	}
	return places
}

// mounts records which files were at the guarded paths when a container started.
// It does not change, so jobs can share it.
type mounts struct {
	paths engine.Guarded
	infos map[guardedPath]os.FileInfo
	// files are held open. Otherwise a new file at the same path could get the same inode number, and pass for the old.
	files []*os.File
}

// prepare is called before a container's start, so a path that appears during the start counts as new.
func (g *guard) prepare(paths engine.Guarded) mounts {
	m := mounts{paths: paths, infos: map[guardedPath]os.FileInfo{}}
	for _, place := range g.places(paths) {
		info, err := os.Lstat(place.full())
		if err != nil {
			continue
		}
		m.infos[place] = info
		if !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.OpenFile(place.full(), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0); err == nil {
			m.files = append(m.files, file)
		}
	}
	g.latest.Store(&paths)
	return m
}

func (m mounts) release() {
	for _, file := range m.files {
		file.Close()
	}
}

// uncovered names those of the paths that have appeared or were replaced since m was made.
func (g *guard) uncovered(m mounts, paths engine.Guarded) (names []string) {
	for _, place := range g.places(paths) {
		now, err := os.Lstat(place.full())
		if then := m.infos[place]; err == nil && (then == nil || !os.SameFile(now, then)) {
			names = append(names, place.name)
		}
	}
	return slices.Compact(names)
}
