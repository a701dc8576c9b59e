package workspace

import "golang.org/x/sys/unix"

// remote reports whether dir is on a file system where kqueue misses what other machines write.
func remote(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Flags&unix.MNT_LOCAL == 0
}
