package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	version    = 1
	maxEntries = 500
	maxBytes   = 1 << 20
)

type stored struct {
	Version int      `json:"version"`
	Entries []string `json:"entries"`
}

// LoadHistory returns the entries, oldest first. A missing or empty file has none.
func LoadHistory(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the composer's history: %w", err)
	}
	var s stored
	err = json.Unmarshal(data, &s)
	switch {
	case s.Version > version:
		return nil, fmt.Errorf("the composer's history in %s is from a newer Sandpiper; upgrade, or remove the file", path)
	case err != nil || s.Version != version:
		return nil, fmt.Errorf("the composer's history in %s is damaged; remove the file to start a new one", path)
	}
	return s.Entries, nil
}

// AddToHistory stores an entry, and drops the oldest past the bounds. It never replaces a file that it cannot read.
func AddToHistory(path, entry string) error {
	if len(entry) > maxBytes/4 {
		return nil // one huge paste must not push out all the rest; the conversation keeps it
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Several instances share the file. The lock is on the folder, as the file itself is replaced.
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // without locks, a race costs one entry

	entries, err := LoadHistory(path)
	if err != nil {
		return err
	}
	entries = append(slices.DeleteFunc(entries, func(e string) bool { return e == entry }), entry)
	first, size := len(entries), 0
	for first > 0 && len(entries)-first < maxEntries && size+len(entries[first-1]) <= maxBytes {
		first--
		size += len(entries[first])
	}
	file, err := os.CreateTemp(dir.Name(), ".recall-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(stored{version, entries[first:]}), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
