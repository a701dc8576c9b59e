package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/state"
)

// checkCanHide refuses a service whose calls could get past a mount.
func (s *Service) checkCanHide() error {
	for _, name := range s.Config.CapAdd {
		capability := strings.TrimPrefix(strings.ToUpper(name), "CAP_")
		if slices.Contains([]string{"ALL", "SYS_ADMIN", "DAC_READ_SEARCH", "SYS_MODULE", "SYS_RAWIO"}, capability) {
			return fmt.Errorf("files cannot be hidden from calls that have the capability %s; "+
				"remove it from cap_add in the compose file, or hide nothing", name)
		}
	}
	return nil
}

// hide covers the named paths of the workspace in each of the binds that reaches them.
func (s *Service) hide(binds []Bind, names []string) ([]Bind, error) {
	if len(names) == 0 {
		return binds, nil
	}
	covers, err := makeCovers()
	if err != nil {
		return nil, fmt.Errorf("prepare to hide files: %w", err)
	}
	var masks, parents []Bind
	for _, full := range s.hiddenSources(names) {
		info, err := os.Lstat(full)
		// A link holds nothing, and what it leads to has an entry of its own.
		if errors.Is(err, fs.ErrNotExist) || err == nil && resolve(full) != full {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot hide %s: %w", full, err)
		}
		cover := filepath.Join(covers, "file")
		if info.IsDir() {
			cover = filepath.Join(covers, "folder")
		}
		for _, bind := range binds {
			if _, inside := within(full, bind.Source); inside && !bind.derived {
				return nil, fmt.Errorf("cannot mount %s at %s, since it is hidden; remove the mount", bind.Source,
					bind.Target)
			}
			rel, holds := within(bind.Source, full)
			if !holds {
				continue
			}
			masks = append(masks, Bind{Source: cover, Target: path.Join(bind.Target, rel), ReadOnly: true})
			if !bind.ReadOnly {
				parents = append(parents, parentMounts(binds, bind, rel)...)
			}
		}
	}
	// Of two binds at one target, the first counts. Nothing can be mounted inside a cover.
	covered := map[string]bool{}
	for _, mask := range masks {
		covered[mask.Target] = true
	}
	return slices.DeleteFunc(slices.Concat(masks, binds, parents), func(bind Bind) bool {
		for dir := path.Dir(bind.Target); dir != "/"; dir = path.Dir(dir) {
			if covered[dir] {
				return true
			}
		}
		return false
	}), nil
}

// hiddenSources has each name in the workspace and, for a copy, in the original too.
func (s *Service) hiddenSources(names []string) (sources []string) {
	for _, top := range slices.Compact([]string{resolve(s.workspace), resolve(s.original)}) {
		for _, name := range names {
			sources = append(sources, filepath.Join(top, name))
		}
	}
	return sources
}

// parentMounts mounts each folder above rel on itself, since a mount point cannot be renamed.
// A call could otherwise move a hidden file to a path that is not hidden.
func parentMounts(all []Bind, bind Bind, rel string) (parents []Bind) {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		parent := Bind{Source: filepath.Join(bind.Source, dir), Target: path.Join(bind.Target, dir)}
		// Below another mount, such as a read-only .git, that one decides.
		if !slices.ContainsFunc(all, func(other Bind) bool {
			_, holds := within(other.Target, parent.Target)
			return holds && len(other.Target) > len(bind.Target)
		}) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// makeCovers returns a folder with a file that nobody may read, and an empty folder.
// That one can be listed, because pytest and many other tools stop at a folder that they cannot list.
func makeCovers() (string, error) {
	dir := filepath.Join(state.CacheDir(), "covers")
	folder := filepath.Join(dir, "folder")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := errors.Join(os.MkdirAll(folder, 0o555), os.Chmod(folder, 0o555)); err != nil {
		return "", err
	}
	file, err := os.OpenFile(filepath.Join(dir, "file"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0)
	if errors.Is(err, fs.ErrExist) {
		return dir, nil
	}
	if err != nil {
		return "", err
	}
	return dir, file.Close()
}
