package checkpoint

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// shards spreads objects over folders by their first digit, so that parallel writers seldom share one.
const shards = "0123456789abcdef"

// objects holds content under its hash. What is put can be read at once, and is safe after flush.
// Every read checks the hash.
type objects struct {
	dir    string
	used   atomic.Int64
	drafts drafts
	// damaged tells that a copy was removed which the stat cache may count on.
	damaged atomic.Bool
	// intercept lets tests fail or kill the process at any write to the store or the workspace.
	intercept func() error
}

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func sum(data []byte) hash {
	s := sha256.Sum256(data)
	return hash(s[:])
}

// copyHashed copies r to w and returns the hash of what passed.
func copyHashed(w io.Writer, r io.Reader) (hash, int64, error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	h := sha256.New()
	n, err := io.CopyBuffer(io.MultiWriter(h, w), struct{ io.Reader }{r}, buffer[:])
	return hash(h.Sum(nil)), n, err
}

func (o *objects) path(h hash) string {
	name := h.String()
	return o.dir + "/" + name[:1] + "/" + name
}

func (o *objects) has(h hash, size int64) bool {
	var stat unix.Stat_t
	return unix.Stat(o.drafts.where(o.path(h)), &stat) == nil && stat.Size == size
}

func (o *objects) put(data []byte) (hash, error) {
	h := sum(data)
	if o.has(h, int64(len(data))) {
		return h, nil
	}
	err := o.write(filepath.Dir(o.path(h)), func(f *os.File) (string, error) {
		_, err := f.Write(data)
		return o.path(h), err
	})
	if err == nil {
		o.used.Add(int64(len(data)))
	}
	return h, err
}

// putFile stores a file that had size bytes and may be changing, and returns how many it stored.
func (o *objects) putFile(file *os.File, size int64) (h hash, n int64, err error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	if size <= int64(len(buffer)) {
		read, err := io.ReadFull(file, buffer[:size])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", 0, err
		}
		h, err = o.put(buffer[:read])
		return h, int64(read), err
	}
	h, n, err = copyHashed(io.Discard, io.NewSectionReader(file, 0, size))
	if err != nil || o.has(h, n) {
		return h, n, err
	}
	h, n, err = o.clone(file, filepath.Dir(o.path(h)))
	if err == nil {
		o.used.Add(n)
	}
	return h, n, err
}

// clone drafts a copy of a file in dir, which shares its blocks where the disk has reflinks.
// The hash is taken of the copy, since the file may be changing.
func (o *objects) clone(file *os.File, dir string) (h hash, n int64, err error) {
	temp := dir + "/tmp-" + rand.Text()
	err = errors.Join(inFolder(dir, func() error { return cloneFile(file, unix.AT_FDCWD, temp) }), o.intercept())
	var copied *os.File
	if err == nil {
		err = unix.Chmod(temp, 0o600) // on macOS, a clone has the mode of its source
	}
	if err == nil {
		copied, err = openAt(unix.AT_FDCWD, temp, unix.O_RDONLY)
	}
	if err == nil {
		defer copied.Close()
		h, n, err = copyHashed(io.Discard, copied)
	}
	if err != nil {
		_ = os.Remove(temp)
		return "", 0, err
	}
	o.drafts.add(o.path(h), temp)
	return h, n, nil
}

// write drafts a file, which flush gives the name that fill returns.
func (o *objects) write(dir string, fill func(*os.File) (string, error)) error {
	temp := dir + "/tmp-" + rand.Text()
	var name string
	err := inFolder(dir, func() error {
		return createFile(unix.AT_FDCWD, temp, func(file *os.File) (err error) {
			name, err = fill(file)
			return errors.Join(err, o.intercept())
		})
	})
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	o.drafts.add(name, temp)
	return nil
}

// inFolder runs do, making dir if do finds it missing.
func inFolder(dir string, do func() error) error {
	if err := do(); !errors.Is(err, unix.ENOENT) {
		return err
	}
	if err := unix.Mkdir(dir, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return do()
}

// writeFile puts a file on the disk whole or not at all, and with it all that was drafted before.
func (o *objects) writeFile(name string, data []byte) error {
	err := o.write(filepath.Dir(name), func(f *os.File) (string, error) {
		_, err := f.Write(data)
		return name, err
	})
	if err != nil {
		return err
	}
	return o.flush()
}

func (o *objects) copyTo(w io.Writer, h hash) error {
	if h == "" {
		return errDamaged
	}
	file, err := openAt(unix.AT_FDCWD, o.drafts.where(o.path(h)), unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	got, _, err := copyHashed(w, file)
	if err == nil && got != h {
		// Removed, so that it is stored afresh if the workspace still has it.
		o.damaged.Store(true)
		return errors.Join(errDamaged, os.Remove(o.path(h)))
	}
	return err
}

func (o *objects) get(h hash) ([]byte, error) {
	var data bytes.Buffer
	err := o.copyTo(&data, h)
	return data.Bytes(), err
}

// list returns the size of every object, and removes what killed writers left.
func (o *objects) list() (map[hash]int64, error) {
	if err := o.flush(); err != nil {
		return nil, err
	}
	sizes := map[hash]int64{}
	for _, shard := range shards {
		dir, err := openAt(unix.AT_FDCWD, o.dir+"/"+string(shard), unix.O_RDONLY|unix.O_DIRECTORY)
		if absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		fd := int(dir.Fd())
		names, err := readNames(fd)
		for _, name := range names {
			var h hash
			if h.UnmarshalText([]byte(name)) != nil {
				_ = unix.Unlinkat(fd, name, 0)
			} else if s, err := statAt(fd, name); err == nil {
				sizes[h] = s.Size
			}
		}
		err = errors.Join(err, dir.Close())
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func full(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
