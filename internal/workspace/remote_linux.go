package workspace

import "golang.org/x/sys/unix"

// watchBudget is unlimited, since inotify needs no descriptor for a file.
const watchBudget = 0

// remote reports whether dir is on a file system where inotify misses what other machines write.
func remote(dir string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return false
	}
	switch stat.Type {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return true
	}
	return false
}
