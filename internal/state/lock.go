package state

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("another Sandpiper holds the lock")

// lockPollInterval is how often WaitForLock tries again. It polls because a blocking flock cannot be cancelled.
const lockPollInterval = 100 * time.Millisecond

// Lock is a lock between processes. Close releases it, and so does the death of its process.
type Lock interface{ Close() error }

// TryLock locks a lock file, which it creates if need be, or returns ErrLocked.
func TryLock(path string) (Lock, error) { return tryLock(lockFile(path)) }

// WaitForLock is TryLock that waits until the lock is free, or until ctx ends.
func WaitForLock(ctx context.Context, path string) (Lock, error) {
	lock := lockFile(path)
	_, err := lock.TryLockContext(ctx, lockPollInterval)
	return lock, err
}

// lockFile follows no link, since the file may lie in a folder that other users can write.
func lockFile(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR|unix.O_NOFOLLOW))
}

func lockFolder(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY|unix.O_DIRECTORY))
}

func tryLock(lock *flock.Flock) (Lock, error) {
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	return lock, err
}

// ignoreNoLocks drops the errors of a file system that cannot lock a folder, such as NFS.
func ignoreNoLocks(err error) error {
	for _, noLocks := range []error{errors.ErrUnsupported, unix.ENOLCK, unix.EBADF, unix.EISDIR, unix.EINVAL} {
		if errors.Is(err, noLocks) {
			return nil
		}
	}
	return err
}

// The functions below lock a file that is open already, which the library cannot. They are for callers that write
// to the file that they lock, or that must not look up its path again. Closing the file releases the lock.

// TryLockOpen locks an open file or folder, or returns ErrLocked.
func TryLockOpen(file *os.File) error { return flockOpen(file, unix.LOCK_EX) }

// TryShareOpen is TryLockOpen for a lock that several processes may hold at once.
func TryShareOpen(file *os.File) error { return flockOpen(file, unix.LOCK_SH) }

// UnlockOpen releases the lock at once, even if a child that is just being started shares the descriptor.
func UnlockOpen(file *os.File) error { return flockOpen(file, unix.LOCK_UN) }

func flockOpen(file *os.File, how int) error {
	for {
		err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return ErrLocked
		}
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
