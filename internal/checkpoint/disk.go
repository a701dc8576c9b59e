package checkpoint

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sandpiper/internal/workspace"
)

// The owner's permissions that each use of a path needs.
const (
	toRead   = 0o400
	toWrite  = 0o200
	toList   = 0o500
	toChange = 0o700
)

var self = sync.OnceValue(func() uint32 { return uint32(os.Geteuid()) })

// disk is a folder that untrusted code writes to: the workspace or a copy. Everything in it is reached
// one name at a time from an open parent, and no symlink is followed, not even one that stays inside.
type disk struct {
	top *os.File
	fd  int
	// stampsFolders tells that a folder's stamp changes whenever its names do, so that it need not be listed again.
	stampsFolders bool
	// onWiden is told before a mode is changed for a moment.
	onWiden func(rel string, from, to uint32) error
}

func openDisk(dir string) (*disk, error) {
	top, err := openAt(unix.AT_FDCWD, dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	fd := int(top.Fd())
	return &disk{top, fd, stampsFolders(fd), func(string, uint32, uint32) error { return nil }}, nil
}

// retry repeats a call that a signal interrupted, as happens on network and FUSE file systems.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func openFD(dir int, name string, flags int) (fd int, err error) {
	err = retry(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		return err
	})
	return fd, err
}

func openAt(dir int, name string, flags int) (*os.File, error) {
	fd, err := openFD(dir, name, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// statAt takes "." for dir itself, which then needs no permission.
func statAt(dir int, name string) (fileState, error) {
	var st unix.Stat_t
	err := retry(func() error {
		if name == "." {
			return unix.Fstat(dir, &st)
		}
		return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return fileState{}, err
	}
	s := fileState{
		Mode: modeOf(&st), UID: st.Uid, GID: st.Gid, stamp: stamp{st.Size, st.Ino, st.Mtim.Nano(), st.Ctim.Nano()},
	}
	s.Shared = s.isFile() && st.Nlink > 1
	if s.isLink() {
		s.Mode |= 0o777 // means nothing, and on macOS follows the umask
	}
	return s, nil
}

func readLink(dir int, name string) (raw, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, target[:])
	return raw(target[:max(n, 0)]), err
}

func readNames(dir int) ([]string, error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	var names []string
	for {
		var n int
		err := retry(func() (err error) { n, err = unix.ReadDirent(dir, buffer[:]); return err })
		if err != nil || n == 0 {
			slices.Sort(names)
			return slices.Compact(names), err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func chmodAt(dir int, name string, perm uint32) error {
	if name == "." {
		return unix.Fchmod(dir, perm)
	}
	return chmodNoFollow(dir, name, perm)
}

// absent reports whether err says that a path is gone, or is not the kind of thing that it was.
func absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// widen adds the permissions in need to a path that the user owns, until restore is called.
// Without it, a call could hide what it did behind chmod 000.
func (d *disk) widen(dir int, name, rel string, s fileState, need uint32) (restore func()) {
	if self() == 0 || s.UID != self() || s.perm()&need == need ||
		d.onWiden(rel, s.perm(), s.perm()|need) != nil || chmodAt(dir, name, s.perm()|need) != nil {
		return func() {}
	}
	return func() { _ = chmodAt(dir, name, s.perm()) }
}

// enter calls use with the folder name open.
func (d *disk) enter(dir int, name, rel string, s fileState, need uint32, use func(fd int) error) error {
	if !s.isDir() {
		return unix.ENOTDIR
	}
	defer d.widen(dir, name, rel, s, need)()
	fd, err := openFD(dir, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

// open opens a regular file. It does not block if a FIFO has taken its place.
func (d *disk) open(dir int, name, rel string, s fileState) (*os.File, error) {
	defer d.widen(dir, name, rel, s, toRead)()
	fd, err := openFD(dir, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	if now, err := statAt(fd, "."); err != nil || !now.isFile() {
		unix.Close(fd)
		return nil, unix.ENOENT
	}
	return os.NewFile(uintptr(fd), name), nil
}

// at calls use with the open parent of rel, on which it has the permissions in need, and rel's last name.
func (d *disk) at(rel raw, need uint32, use func(dir int, name string) error) error {
	if rel == "." {
		return use(d.fd, ".")
	}
	var descend func(dir int, name, done, rest string) error
	descend = func(dir int, name, done, rest string) error {
		s, err := statAt(dir, name)
		if err != nil {
			return err
		}
		next, rest, deeper := strings.Cut(rest, "/")
		switch {
		case next == "..":
			return unix.EINVAL
		case deeper:
			return d.enter(dir, name, done, s, toList, func(fd int) error {
				return descend(fd, next, join(done, next), rest)
			})
		}
		return d.enter(dir, name, done, s, need, func(fd int) error { return use(fd, next) })
	}
	return descend(d.fd, ".", ".", string(rel))
}

// read calls use with the regular file at rel.
func (d *disk) read(rel raw, use func(*os.File, fileState) error) error {
	return d.at(rel, toList, func(dir int, name string) error {
		s, err := statAt(dir, name)
		if err != nil || !s.isFile() {
			return unix.ENOENT
		}
		file, err := d.open(dir, name, string(rel), s)
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file, s)
	})
}

// names lists the folder at rel.
func (d *disk) names(rel raw) (names []string, err error) {
	err = d.at(raw(join(string(rel), "*")), toList, func(dir int, _ string) error {
		names, err = readNames(dir)
		return err
	})
	return names, err
}

// observe returns what is at rel now, with the hash of a file of up to limit bytes.
func (d *disk) observe(rel raw, limit int64) (s fileState) {
	err := d.at(rel, toList, func(dir int, name string) (err error) {
		s, err = statAt(dir, name)
		switch {
		case s.isLink():
			s.Link, err = readLink(dir, name)
		case s.isFile() && s.Size > limit:
			s.Skip = tooLarge
		case s.isFile():
			var file *os.File
			file, err = d.open(dir, name, string(rel), s)
			if err == nil {
				defer file.Close()
				s.Hash, _, err = copyHashed(io.Discard, io.LimitReader(file, limit+1))
			}
		}
		if s.Hash != "" || s.isDir() && limit >= 0 {
			s.Attrs = d.attrs(dir, name, string(rel), s)
		}
		return err
	})
	if absent(err) {
		return fileState{}
	}
	if err != nil {
		s.Mode, s.Skip, s.Hash = max(s.Mode, 1), unreadable, ""
	}
	return s
}

// attrs reads the extended attributes of a file or folder.
func (d *disk) attrs(dir int, name, rel string, s fileState) workspace.Attributes {
	need := uint32(toRead)
	if s.isDir() {
		need = toList
	}
	defer d.widen(dir, name, rel, s, need)()
	return attrsAt(dir, name)
}

func attrsAt(dir int, name string) workspace.Attributes {
	fd, err := openFD(dir, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return workspace.UnknownAttributes
	}
	defer unix.Close(fd)
	return workspace.ReadAttributes(fd)
}

// setAttributes gives a path the owner, mode and extended attributes of s, as far as this user may give things away.
func setAttributes(dir int, name string, s fileState) error {
	now, err := statAt(dir, name)
	otherAttrs := err == nil && s.Attrs != workspace.UnknownAttributes && now.kind() == s.kind() &&
		attrsAt(dir, name) != s.Attrs
	if err != nil || now.sameAttributes(s) && !otherAttrs {
		return err
	}
	if otherAttrs {
		// Writing them takes the permission to write.
		if err := errors.Join(chmodAt(dir, name, now.perm()|toChange), setAttrsAt(dir, name, s.Attrs)); err != nil {
			return errors.Join(err, chmodAt(dir, name, now.perm()))
		}
	}
	if now.UID != s.UID || now.GID != s.GID {
		if unix.Fchownat(dir, name, int(s.UID), int(s.GID), unix.AT_SYMLINK_NOFOLLOW) != nil && s.isFile() {
			s.Mode &^= unix.S_ISUID | unix.S_ISGID // or it would run as this user instead
		}
	}
	if s.isLink() {
		return nil
	}
	return chmodAt(dir, name, s.perm())
}

func setAttrsAt(dir int, name string, attrs workspace.Attributes) error {
	fd, err := openFD(dir, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return workspace.WriteAttributes(fd, attrs)
}

func setMtime(dir int, name string, mtime int64) error {
	t := unix.NsecToTimespec(mtime)
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
}

// removeAll removes name and all below it, whatever their modes.
func removeAll(dir int, name string) error {
	s, err := statAt(dir, name)
	if absent(err) {
		return nil
	}
	if !s.isDir() {
		return unix.Unlinkat(dir, name, 0)
	}
	_ = chmodAt(dir, name, toChange)
	fd, err := openFD(dir, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	names, err := readNames(fd)
	for _, inner := range names {
		err = errors.Join(err, removeAll(fd, inner))
	}
	if err != nil {
		return err
	}
	return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
}

// createFile makes a new file with what fill writes.
func createFile(dir int, name string, fill func(*os.File) error) error {
	file, err := openAt(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
