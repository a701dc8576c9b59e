package conversation

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const logExtension = ".jsonl"

// Store is a folder of conversations.
type Store struct{ Dir string }

// StoreEntry is a conversation in a list.
type StoreEntry struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Title     string    `json:"title"`
	Updated   time.Time `json:"updated"`
}

// New starts a conversation. Set its Title before the first record.
func (s Store) New(workspace string) *Log {
	id := strings.ToLower(rand.Text()[:10])
	return &Log{LogHeader: LogHeader{Format: LogFormat, ID: id, Workspace: workspace}, path: s.path(id)}
}

// Open takes a conversation for writing. Here and below, id may be the start of one.
func (s Store) Open(id string) (*Log, StoredLog, error) {
	id, err := s.resolve(id)
	if err != nil {
		return nil, StoredLog{}, err
	}
	file, err := openLocked(s.path(id), 0)
	if err != nil {
		return nil, StoredLog{}, cannotOpen(id, err)
	}
	stored, size, err := readAndMend(file)
	if err != nil {
		file.Close()
		return nil, StoredLog{}, cannotOpen(id, err)
	}
	stored.ID = id
	return &Log{LogHeader: stored.LogHeader, path: s.path(id), file: file, size: size}, stored, nil
}

// readAndMend leaves the file ending in a whole line.
func readAndMend(file *os.File) (StoredLog, int64, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return StoredLog{}, 0, err
	}
	stored, whole, err := parse(data)
	switch {
	case err != nil:
	case whole < len(data):
		err = file.Truncate(int64(whole))
	case data[whole-1] != '\n':
		_, err = file.WriteString("\n")
		whole++
	}
	return stored, int64(whole), err
}

// Read returns a conversation without taking or changing it.
func (s Store) Read(id string) (StoredLog, error) {
	id, err := s.resolve(id)
	if err != nil {
		return StoredLog{}, err
	}
	data, err := os.ReadFile(s.path(id))
	if err != nil {
		return StoredLog{}, cannotOpen(id, err)
	}
	stored, _, err := parse(data)
	if err != nil {
		return StoredLog{}, cannotOpen(id, err)
	}
	stored.ID = id
	return stored, nil
}

// Remove deletes a conversation with its outputs and figures, and returns its whole id.
func (s Store) Remove(id string) (string, error) {
	id, err := s.resolve(id)
	if err != nil {
		return "", err
	}
	file, err := openLocked(s.path(id), 0)
	if err != nil {
		return "", fmt.Errorf("cannot remove conversation %s: %w", id, err)
	}
	defer file.Close()
	return id, errors.Join(os.RemoveAll(folderOf(s.path(id))), os.Remove(s.path(id)))
}

// List returns the conversations of a workspace, or of all when it is empty, latest first.
// Those that cannot be opened are listed too, so that opening one can say why.
func (s Store) List(workspace string) ([]StoreEntry, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	entries := []StoreEntry{}
	for _, id := range ids {
		if entry, err := s.entry(id); err == nil && (workspace == "" || entry.Workspace == workspace) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b StoreEntry) int { return b.Updated.Compare(a.Updated) })
	return entries, nil
}

func (s Store) entry(id string) (StoreEntry, error) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return StoreEntry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return StoreEntry{}, err
	}
	line, _ := bufio.NewReader(file).ReadBytes('\n')
	header, err := parseHeader(line)
	if err != nil {
		header.Title = "(" + err.Error() + ")"
	}
	return StoreEntry{ID: id, Workspace: header.Workspace, Title: header.Title, Updated: info.ModTime()}, nil
}

func (s Store) ids() ([]string, error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), logExtension); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (s Store) resolve(start string) (string, error) {
	// A whole id needs no listing, which would make reading all conversations quadratic.
	if _, err := os.Lstat(s.path(start)); err == nil && start == filepath.Base(start) {
		return start, nil
	}
	ids, err := s.ids()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return start == "" || !strings.HasPrefix(id, start) })
	switch {
	case len(ids) == 0:
		return "", fmt.Errorf("there is no conversation %q; `sandpiper history` lists them", start)
	case len(ids) > 1:
		return "", fmt.Errorf("%q starts several conversations (%s); give more of the id", start,
			strings.Join(ids, ", "))
	}
	return ids[0], nil
}

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+logExtension) }

func folderOf(path string) string { return strings.TrimSuffix(path, logExtension) + ".files" }

func cannotOpen(id string, err error) error {
	return fmt.Errorf("cannot open conversation %s: %w", id, err)
}
