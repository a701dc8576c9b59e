package state

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// nameLength is how much of its digest a copy is named after.
const nameLength = 32

// claims holds each copy that this process uses open, under a shared lock which ends with the process.
var claims sync.Map

// claim does nothing where the file system has no locks; Collect then removes nothing either.
func claim(dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_SH)
	if earlier, found := claims.Swap(dir, folder); found {
		earlier.(*os.File).Close()
	}
}

// CollectFiles removes the copies in each of cache's folders, but for those in keep and those that a process has claimed.
func CollectFiles(cache string, keep []string) (removed []string, err error) {
	// The only error is for a bad pattern.
	names, _ := fs.Glob(os.DirFS(cache), "*/*")
	for _, name := range names {
		dir, base := filepath.Join(cache, name), filepath.Base(name)
		if _, notHex := hex.DecodeString(base); notHex != nil || len(base) != nameLength || slices.Contains(keep, dir) {
			continue
		}
		gone, failure := removeUnclaimed(dir)
		if err = errors.Join(err, failure); gone {
			removed = append(removed, dir)
		}
	}
	return removed, err
}

func removeUnclaimed(dir string) (gone bool, err error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false, nil
	}
	defer folder.Close()
	if syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return false, nil
	}
	err = os.RemoveAll(dir)
	return err == nil, err
}
