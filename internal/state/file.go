package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"sandpiper/internal/textutil"
)

// File is a small JSON file that all running Sandpipers share. It holds the fields of the struct T and a "version".
// Nothing is cached, so one instance sees another's change at once.
type File[T any] struct {
	Path string
	// Version is the format that is written. Older ones must decode into T, and newer ones are refused.
	Version int
	// Disposable makes a damaged file count as a missing one. Otherwise it is an error, and the file is kept.
	Disposable bool
	// Advice tells the user what to do about a damaged file.
	Advice string
}

// Read returns the content. For a missing or empty file, and with an error, that is the zero T.
func (f File[T]) Read() (T, error) {
	var none, content T
	data, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return none, nil
	}
	if err != nil || len(data) == 0 {
		return none, err
	}
	text, err := textutil.Decode(data) // the user's editor may have added a byte order mark
	var header struct {
		Version int `json:"version"`
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &header)
	}
	if err := CheckVersion(f.Path, header.Version, f.Version); err != nil {
		return none, err
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &content)
	}
	switch {
	case err == nil:
		return content, nil
	case f.Disposable:
		return none, nil
	}
	return none, fmt.Errorf("%s is damaged (%w); %s", f.Path, err, cmp.Or(f.Advice, "repair or remove it"))
}

// Update reads, changes and writes the file under a lock. After any error the file is as it was.
func (f File[T]) Update(change func(*T) error) error {
	dir := filepath.Dir(f.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The lock is a file of its own, because each write replaces the state file.
	lock := lockFile(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", f.Path, err)
	}
	defer lock.Close()
	content, err := f.Read()
	if err != nil {
		return err
	}
	if err := change(&content); err != nil {
		return err
	}
	data, err := f.encode(content)
	if err != nil {
		return err
	}
	return WriteFile(f.Path, data)
}

// encode puts the version before T's own fields.
func (f File[T]) encode(content T) ([]byte, error) {
	object, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	fields := object[1 : len(object)-1]
	if len(fields) > 0 {
		fields = append([]byte{','}, fields...)
	}
	var out bytes.Buffer
	err = json.Indent(&out, fmt.Appendf(nil, `{"version":%d%s}`+"\n", f.Version, fields), "", "  ")
	return out.Bytes(), err
}

// CheckVersion refuses what a newer Sandpiper has stored. The subject, such as a path, starts the message.
func CheckVersion(subject string, found, supported int) error {
	if found > supported {
		return fmt.Errorf("%s has the newer format %d, and this version reads up to %d; upgrade Sandpiper",
			subject, found, supported)
	}
	return nil
}

// WriteFile writes a private file, whole or not at all, even if the power fails. It creates the folder if need be.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Not renameio.WriteFile, which would keep the mode of a file that others can read.
	next, err := renameio.TempFile(dir, path)
	if err != nil {
		return err
	}
	defer func() { _ = next.Cleanup() }()
	if _, err := next.Write(data); err != nil {
		return err
	}
	return next.CloseAtomicallyReplace()
}
