package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sandpiper/internal/state"
)

// mountPoints are the folders in the workspace that Project.Folders are mounted on. A mount needs one, and ends if it
// is removed, so an empty one is made where there is none. The sticky bit marks it as Sandpiper's: checkpoints pass
// over it, and whichever sandbox is the last to use it removes it, also after another was killed.
type mountPoints struct {
	workspace string
	wanted    []string
	held      map[string]*mountPoint
	// isCopy keeps the folders after the sandbox has closed. A copy's owner remembers what it holds between runs.
	isCopy bool
	// warnings say which of the folders could not be claimed.
	warnings []string
}

type mountPoint struct {
	// parent stays open, since a call may rename it. folder holds a shared lock.
	parent *os.Root
	folder *os.File
}

func newMountPoints(config Config) *mountPoints {
	m := &mountPoints{workspace: cmp.Or(config.Trial, config.Workspace), held: map[string]*mountPoint{}}
	m.isCopy = config.Trial != ""
	hasImage := config.Engine == "auto" || config.Engine == "docker"
	if config.Project != nil && m.workspace != "" && hasImage {
		m.wanted = config.Project.Folders
	}
	return m
}

// claim returns the folders that can be mounted now. changed says that a running container has others.
func (m *mountPoints) claim(hidden []string) (folders []string, changed bool) {
	m.warnings = nil
	for _, name := range m.wanted {
		isHidden := slices.ContainsFunc(hidden, func(above string) bool {
			return strings.HasPrefix(name+"/", above+"/")
		})
		held := m.held[name]
		if held != nil && !isHidden && held.isAt(filepath.Join(m.workspace, name)) {
			continue
		}
		if held != nil {
			held.release(path.Base(name), m.isCopy)
			delete(m.held, name)
			changed = true
		}
		if isHidden {
			continue
		}
		point, err := claimMountPoint(m.workspace, name)
		switch {
		case err == nil:
			m.held[name], changed = point, true
		case !errors.Is(err, fs.ErrNotExist):
			m.warnings = append(m.warnings, fmt.Sprintf("the image's packages cannot appear in %s: %v", name, err))
		}
	}
	return slices.Sorted(maps.Keys(m.held)), changed
}

func claimMountPoint(workspace, name string) (*mountPoint, error) {
	parent, err := openWithoutLinks(workspace, path.Dir(name))
	if err != nil {
		return nil, err
	}
	folder, err := makeMountPoint(parent, path.Base(name))
	if err != nil {
		parent.Close()
		return nil, err
	}
	_ = state.TryShareOpen(folder) // some file systems have no locks
	return &mountPoint{parent, folder}, nil
}

// openWithoutLinks refuses a link, which a call could have pointed at any folder of the image.
func openWithoutLinks(workspace, dir string) (*os.Root, error) {
	top, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	for above := dir; above != "."; above = path.Dir(above) {
		if err := requireFolder(top, above); err != nil {
			return nil, err
		}
	}
	return top.OpenRoot(dir)
}

func requireFolder(root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link or a file; remove it, or make it a folder", name)
	}
	return err
}

func makeMountPoint(parent *os.Root, name string) (*os.File, error) {
	err := parent.Mkdir(name, 0o755)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	isNew := err == nil
	if err := requireFolder(parent, name); err != nil {
		return nil, err
	}
	folder, err := parent.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil || !isNew {
		return folder, err
	}
	// The workspace's owner may want to install into it meanwhile, also if Sandpiper runs as root.
	if info, err := parent.Stat("."); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = folder.Chown(int(owner.Uid), int(owner.Gid))
	}
	_ = folder.Chmod(fs.ModeSticky | 0o755) // where modes are not kept, the empty folder stays
	return folder, nil
}

func (p *mountPoint) isAt(name string) bool {
	now, err := os.Lstat(name)
	held, heldErr := p.folder.Stat()
	return err == nil && heldErr == nil && os.SameFile(now, held)
}

func (p *mountPoint) release(name string, keep bool) {
	defer p.parent.Close()
	defer p.folder.Close()
	if keep {
		return
	}
	now, err := p.parent.Lstat(name)
	held, heldErr := p.folder.Stat()
	if err != nil || heldErr != nil || !os.SameFile(now, held) || held.Mode()&fs.ModeSticky == 0 {
		return
	}
	if errors.Is(state.TryLockOpen(p.folder), state.ErrLocked) {
		return
	}
	if p.parent.Remove(name) != nil {
		// The user has installed into it, so it is theirs.
		_ = p.folder.Chmod(held.Mode().Perm())
	}
}

func (m *mountPoints) release() {
	for name, point := range m.held {
		point.release(path.Base(name), m.isCopy)
	}
	clear(m.held)
}
