package checkpoint

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	canMakeFIFO = true
	zfsMagic    = 0x2fc12fc1
)

func modeOf(st *unix.Stat_t) uint32 { return st.Mode }

func makeFIFO(dir int, name string) error { return unix.Mkfifoat(dir, name, 0o600) }

func stampsFolders(fd int) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) != nil {
		return false
	}
	switch fs.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

func chmodNoFollow(dir int, name string, perm uint32) error {
	if unix.Fchmodat(dir, name, perm, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return nil
	}
	// Before Linux 6.6 the flag is refused, and the way to pin a path without opening it is through /proc.
	fd, err := openFD(dir, name, unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if s, err := statAt(fd, "."); err != nil || s.isLink() {
		return unix.ELOOP
	}
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), perm)
}

// cloneFile copies src to a new file, sharing its blocks where the file system can.
func cloneFile(src *os.File, dir int, name string) error {
	return createFile(dir, name, func(dst *os.File) error {
		if unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())) == nil {
			return nil
		}
		_, err := io.Copy(dst, src)
		return err
	})
}

const canSyncFileSystem = true

func syncFileSystem(fd int) error { return unix.Syncfs(fd) }

// emptyDriveCache has nothing to do, since fsync does it here.
func emptyDriveCache(string) error { return nil }
