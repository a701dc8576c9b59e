package checkpoint

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// maxParallelSyncs is how many files are synced side by side, which lets the file system serve them with one commit.
const maxParallelSyncs = 32

// defaultSync is a variable for the tests, which make thousands of checkpoints.
var defaultSync = syncAll

// drafts are files that are written but not yet synced. Each gets its name only once its content is on the disk,
// so that after a power cut a copy that exists is whole. state.WriteFile would wait for the disk once for each file.
type drafts struct {
	mu    sync.Mutex
	temps map[string]string // by the name to come
	// sync returns when the files and folders are on the disk.
	sync func(names []string) error
}

func (d *drafts) add(name, temp string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if twin, ok := d.temps[name]; ok {
		_ = os.Remove(twin)
	}
	if d.temps == nil {
		d.temps = map[string]string{}
	}
	d.temps[name] = temp
}

// where returns the present name of a file.
func (d *drafts) where(name string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if temp, ok := d.temps[name]; ok {
		return temp
	}
	return name
}

func (d *drafts) take() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	temps := d.temps
	d.temps = nil
	return temps
}

// flush puts all drafts on the disk under their names, together with the files and folders in also.
// With nothing to write it costs nothing.
func (o *objects) flush(also ...string) error {
	temps, folders := o.drafts.take(), map[string]bool{}
	err := o.drafts.sync(slices.AppendSeq(also, maps.Values(temps)))
	// Copies go first, so that a kill leaves no checkpoint that names a missing one.
	for _, copies := range []bool{true, false} {
		for name, temp := range temps {
			if err == nil && within(o.dir, name) == copies {
				folders[filepath.Dir(name)] = true
				err = inFolder(filepath.Dir(name), func() error { return unix.Rename(temp, name) })
			}
		}
	}
	if err == nil {
		err = o.drafts.sync(slices.Collect(maps.Keys(folders)))
	}
	if err != nil {
		o.damaged.Store(true)
		for _, temp := range temps {
			_ = os.Remove(temp)
		}
	}
	return err
}

// abandon forgets the drafts of work that failed. The next listing removes them.
func (o *objects) abandon() {
	if len(o.drafts.take()) > 0 {
		o.damaged.Store(true)
	}
}

// syncAll returns when the files and folders, which are all on one file system, are on the disk.
func syncAll(names []string) error {
	if len(names) == 0 {
		return nil
	}
	folder := filepath.Dir(names[0])
	if len(names) > maxParallelSyncs && canSyncFileSystem {
		return withOpen(folder, syncFileSystem)
	}
	var goroutines sync.WaitGroup
	failures := make([]error, min(len(names), maxParallelSyncs))
	for first := range failures {
		goroutines.Go(func() {
			for i := first; i < len(names) && failures[first] == nil; i += len(failures) {
				failures[first] = withOpen(names[i], unix.Fsync)
			}
		})
	}
	goroutines.Wait()
	return errors.Join(errors.Join(failures...), emptyDriveCache(folder))
}

// withOpen passes over what cannot be synced: a file closed to its owner, a folder on some network file systems.
func withOpen(name string, sync func(fd int) error) error {
	fd, err := openFD(unix.AT_FDCWD, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err == nil {
		defer unix.Close(fd)
		err = retry(func() error { return sync(fd) })
	}
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
