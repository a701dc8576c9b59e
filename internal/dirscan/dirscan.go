// Package dirscan finds paths by name in a large tree, again and again. After the first search it lists only the
// folders that have changed, so a search costs one stat for each folder.
package dirscan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Choice says what a search does with an entry of a folder.
type Choice int

// The choices. A symlink is never followed.
const (
	// Pass leaves out a file, and searches a folder.
	Pass Choice = iota
	// Skip leaves out a file, or a folder with all that it holds.
	Skip
	// Take reports a file or a folder, and does not search the folder.
	Take
)

// Finder searches one tree. It is safe for concurrent use.
type Finder struct {
	top    string
	choose func(rel string, entry fs.DirEntry) Choice

	mu   sync.Mutex
	root folder
}

// Found has slash-separated paths from the top.
type Found struct {
	Paths []string
	// Closed lists the folders that the tree's owner has made unreadable, and could open again.
	Closed []string
}

// folder is what the last listing of a folder gave.
type folder struct {
	stamp   Stamp
	taken   []string
	folders []*folder
	rel     string
}

// New reads nothing yet. The answer of choose must depend only on an entry's path and type.
func New(top string, choose func(rel string, entry fs.DirEntry) Choice) *Finder {
	return &Finder{top: top, choose: choose, root: folder{rel: "."}}
}

// Find searches the tree as it is now, level by level. If ctx ends first, it returns what it has with the error,
// and the next search does not repeat that work.
func (f *Finder) Find(ctx context.Context) (found Found, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var top unix.Stat_t
	if err := unix.Stat(f.top, &top); err != nil {
		return found, nil // there is nothing to find
	}
	for queue := []*folder{&f.root}; len(queue) > 0; queue = queue[1:] {
		if err := ctx.Err(); err != nil {
			return found, err
		}
		dir := queue[0]
		owner, err := f.update(dir)
		switch {
		case err == nil:
			found.Paths = append(found.Paths, dir.taken...)
			queue = append(queue, dir.folders...)
		case errors.Is(err, fs.ErrPermission) && owner == top.Uid:
			found.Closed = append(found.Closed, dir.rel)
		case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
			return found, err
		}
	}
	return found, nil
}

// update lists a folder again if it may have changed.
func (f *Finder) update(dir *folder) (owner uint32, err error) {
	full := f.top + "/" + dir.rel
	var stat unix.Stat_t
	if err := unix.Lstat(full, &stat); err != nil {
		return 0, err
	}
	stamp := stampOf(&stat)
	if stamp.Matches(dir.stamp) {
		return stat.Uid, nil
	}
	// A folder can be open to listing and closed to all else.
	if err := unix.Access(full, unix.X_OK); err != nil {
		return stat.Uid, err
	}
	file, err := os.OpenFile(full, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return stat.Uid, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if err != nil {
		return stat.Uid, err
	}
	known := make(map[string]*folder, len(dir.folders))
	for _, inner := range dir.folders {
		known[inner.rel] = inner
	}
	*dir = folder{rel: dir.rel, stamp: stamp}
	for _, entry := range entries {
		rel := path.Join(dir.rel, entry.Name())
		switch choice := f.choose(rel, entry); {
		case choice == Take:
			dir.taken = append(dir.taken, rel)
		case choice == Skip || !entry.IsDir():
		case known[rel] != nil:
			dir.folders = append(dir.folders, known[rel])
		default:
			dir.folders = append(dir.folders, &folder{rel: rel})
		}
	}
	return stat.Uid, nil
}

// Stamp tells whether a file or a folder may have changed. The zero value matches no other.
type Stamp struct {
	inode         uint64
	size, changed int64
	// settled is set if the clock had moved on since the last change, so that the next one gives another stamp.
	settled bool
}

// Stamp returns that of a path in the tree, or of what it links to.
func (f *Finder) Stamp(rel string) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(filepath.Join(f.top, rel), &stat)
	return stampOf(&stat), err
}

func stampOf(stat *unix.Stat_t) Stamp {
	changed := stat.Ctim.Nano()
	tick := 20 * time.Millisecond
	if changed%int64(10*time.Millisecond) == 0 {
		tick += 2 * time.Second // this disk keeps no fractions
	}
	return Stamp{stat.Ino, stat.Size, changed, time.Since(time.Unix(0, changed)) > tick}
}

// Matches reports that nothing has changed since the earlier stamp was taken.
func (s Stamp) Matches(earlier Stamp) bool { return earlier.settled && s == earlier }
