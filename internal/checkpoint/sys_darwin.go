package checkpoint

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Here a FIFO can be made only by its whole path, which might lead through a symlink.
const canMakeFIFO = false

func modeOf(st *unix.Stat_t) uint32 { return uint32(st.Mode) }

func makeFIFO(int, string) error { return unix.ENOTSUP }

func stampsFolders(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && unix.ByteSliceToString(fs.Fstypename[:]) == "apfs"
}

func chmodNoFollow(dir int, name string, perm uint32) error {
	return unix.Fchmodat(dir, name, perm, unix.AT_SYMLINK_NOFOLLOW)
}

// cloneFile copies src to a new file, sharing its blocks where the file system can.
func cloneFile(src *os.File, dir int, name string) error {
	if unix.Fclonefileat(int(src.Fd()), dir, name, 0) == nil {
		return nil
	}
	return createFile(dir, name, func(dst *os.File) error {
		_, err := io.Copy(dst, src)
		return err
	})
}

const canSyncFileSystem = false

func syncFileSystem(int) error { return unix.ENOTSUP }

// emptyDriveCache is needed once after any number of fsyncs, which here only hand the data to the drive.
func emptyDriveCache(folder string) error {
	return withOpen(folder, func(fd int) error {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0) // not every file system has it
		return nil
	})
}
