package state

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// nameLength is how much of its digest a copy is named after.
const nameLength = 32

// claims holds each copy that this process uses open, under a shared lock which ends with the process.
var claims sync.Map

// claim does nothing where the file system has no locks; CollectFiles then removes nothing either.
func claim(dir string) {
	lock := lockFolder(dir)
	if lock.RLock() != nil {
		return
	}
	if earlier, found := claims.Swap(dir, lock); found {
		_ = earlier.(Lock).Close()
	}
}

// CollectFiles removes the copies in each of cache's folders, but for those in keep and those that a
// process has claimed.
func CollectFiles(cache string, keep []string) (removed []string, err error) {
	// The only error is for a bad pattern.
	names, _ := fs.Glob(os.DirFS(cache), "*/*")
	for _, name := range names {
		dir, base := filepath.Join(cache, name), filepath.Base(name)
		if _, notHex := hex.DecodeString(base); notHex != nil || len(base) != nameLength || slices.Contains(keep, dir) {
			continue
		}
		gone, failure := removeUnclaimed(dir)
		err = errors.Join(err, failure)
		if gone {
			removed = append(removed, dir)
		}
	}
	return removed, err
}

func removeUnclaimed(dir string) (gone bool, err error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return false, nil
	}
	lock := lockFolder(dir)
	if _, err := tryLock(lock); err != nil {
		return false, nil
	}
	defer lock.Close()
	err = os.RemoveAll(dir)
	return err == nil, err
}
