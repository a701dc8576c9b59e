package workspace

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// fileWriter puts content on the disk, at a path that has been checked. old is the file that is there, or nil.
// It cannot use state.WriteFile: it must stay inside the workspace, and keep the owner and extended attributes.
type fileWriter struct{ root *os.Root }

// replace writes a new file beside the old one, and renames it into place.
func (w fileWriter) replace(rel string, data []byte, old fs.FileInfo, attributes Attributes) error {
	top, err := w.root.Stat(".")
	if err != nil {
		return err
	}
	if err := w.makeFolders(path.Dir(rel), top); err != nil {
		return err
	}
	temp := path.Join(path.Dir(rel), TempPrefix+rand.Text())
	err = w.create(temp, data, old, top, attributes)
	if err == nil {
		err = w.root.Rename(temp, rel)
	}
	if err != nil {
		_ = w.root.Remove(temp)
	}
	return err
}

func (w fileWriter) overwrite(rel string, data []byte, old fs.FileInfo) error {
	file, err := w.root.OpenFile(rel, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || !os.SameFile(now, old) {
		return errors.New("it was replaced just now; read it again")
	}
	// The part that needs new space goes first, so that a full disk leaves the old content whole.
	shared := min(old.Size(), int64(len(data)))
	if _, err := file.WriteAt(data[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(old.Size()))
	}
	if _, err := file.WriteAt(data[:shared], 0); err != nil {
		return err
	}
	_ = file.Chmod(old.Mode().Perm()) // a write by root would keep setuid and setgid
	return errors.Join(file.Truncate(int64(len(data))), file.Close())
}

func (w fileWriter) create(rel string, data []byte, old, top fs.FileInfo, attributes Attributes) error {
	perm, owner := fs.FileMode(0o666), top
	if old != nil {
		perm, owner = 0o600, old
	}
	file, err := w.root.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := WriteAttributes(int(file.Fd()), attributes); err != nil {
		return err
	}
	// Only root may give a file away; for anyone else it stays their own, as with any editor.
	_ = file.Chown(ownerOf(owner))
	if old != nil {
		// Like a write in place, new content loses setuid and setgid.
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	return file.Close()
}

func (w fileWriter) makeFolders(dir string, top fs.FileInfo) error {
	if _, err := w.root.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == "." {
		return err
	}
	if err := w.makeFolders(path.Dir(dir), top); err != nil {
		return err
	}
	if err := w.root.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	uid, gid := ownerOf(top)
	_ = w.root.Lchown(dir, uid, gid)
	return nil
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}
