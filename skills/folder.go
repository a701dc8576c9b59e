package skills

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

const (
	manifest    = "SKILL.md"
	maxManifest = 1 << 20
	maxResource = 8 << 20
	// maxFiles and maxTotal bound one skill's share of an export.
	maxFiles = 1000
	maxTotal = 32 << 20
	// maxListed keeps a skill with many files from filling the window.
	maxListed = 40
)

// folder holds one skill, on disk or in the binary.
type folder struct {
	path     string
	embedded bool
}

type entry struct {
	path                 string
	executable, tooLarge bool
}

// confined is a folder that no link leads out of, and where opening a FIFO does not wait.
type confined struct{ root *os.Root }

func (c confined) Open(name string) (fs.File, error) {
	return c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

func (f folder) with(use func(fs.FS) error) error {
	if f.embedded {
		files, err := fs.Sub(builtin, f.path)
		if err != nil {
			return err
		}
		return use(files)
	}
	root, err := os.OpenRoot(f.path)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(confined{root})
}

func (f folder) read(name string, limit int64) (data []byte, err error) {
	err = f.with(func(files fs.FS) error {
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return errors.Join(err, fmt.Errorf("%s is not a regular file", name))
		}
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
		if int64(len(data)) > limit {
			return fmt.Errorf("%s is larger than %d MB", name, limit>>20)
		}
		return err
	})
	return data, err
}

// files lists the regular files that can be read. Hidden ones stay out, so that a skill's .env or .git
// never reaches the sandbox.
func (f folder) files() (list []entry, more bool) {
	total := int64(0)
	_ = f.with(func(files fs.FS) error {
		return fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return nil
			}
			if hidden(name) || clutter(d.Name()) {
				if d.IsDir() {
					return fs.SkipDir
				}
				return nil
			}
			info, err := fs.Stat(files, name)
			if err != nil || !info.Mode().IsRegular() {
				return nil
			}
			more = len(list) == maxFiles
			if more {
				return fs.SkipAll
			}
			file := entry{path: name, executable: info.Mode()&0o100 != 0}
			file.tooLarge = info.Size() > maxResource || total+info.Size() > maxTotal
			if !file.tooLarge {
				total += info.Size()
			}
			list = append(list, file)
			return nil
		})
	})
	return list, more
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

func clutter(name string) bool { return name == "__pycache__" || name == "node_modules" }

// Export copies every skill to NAME/ in a world-readable folder under cacheDir, for mounting at /skills.
// The folder is named after its content, so a running sandbox never sees it change.
func (s *Set) Export(cacheDir string) (string, error) {
	var all []state.FrozenFile
	for name, skill := range s.skills {
		files, _ := skill.folder.files()
		for _, f := range files {
			if f.tooLarge {
				continue
			}
			data, err := skill.folder.read(f.path, maxResource)
			if err != nil {
				return "", fmt.Errorf("copy %s of the skill %s: %w", f.path, name, cause(err))
			}
			all = append(all, state.FrozenFile{Path: path.Join(name, f.path), Data: data, Executable: f.executable})
		}
	}
	dir, err := state.Freeze(filepath.Join(cacheDir, "skills"), all, 0o755)
	if err != nil {
		return "", fmt.Errorf("copy the skills for the sandbox: %w", err)
	}
	return dir, nil
}
