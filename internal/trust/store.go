package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sandpiper/internal/state"
)

const version = 1

// Store is what is remembered about one workspace. Every call goes to the file, so instances see each other's answers.
type Store struct{ path, workspace string }

type record struct {
	Version   int    `json:"version"`
	Workspace string `json:"workspace"`
	// Trusted maps a topic to the digest of the content last accepted for it.
	Trusted map[string]string `json:"trusted"`
	Values  map[string]string `json:"values"`
}

// Open names the store of a workspace; nothing is written until there is something to remember.
func Open(stateDir, workspaceDir string) *Store {
	if abs, err := filepath.Abs(workspaceDir); err == nil {
		workspaceDir = abs
	}
	if real, err := filepath.EvalSymlinks(workspaceDir); err == nil {
		workspaceDir = real
	}
	sum := sha256.Sum256([]byte(workspaceDir))
	return &Store{path: filepath.Join(stateDir, "trust", hex.EncodeToString(sum[:16])+".json"), workspace: workspaceDir}
}

// Trusted reports whether exactly this content is what the user last accepted for the topic.
func (s *Store) Trusted(topic string, content Content) bool {
	r, err := s.read()
	return err == nil && r.Trusted[topic] == state.DigestFiles(content.Files)
}

// Trust records that the user accepts this content, in place of any earlier one for the topic.
func (s *Store) Trust(topic string, content Content) error {
	return s.update(func(r *record) { r.Trusted[topic] = state.DigestFiles(content.Files) })
}

// Get returns a remembered value, or "".
func (s *Store) Get(key string) string {
	r, _ := s.read()
	return r.Values[key]
}

// Values returns what each workspace remembers under key.
func Values(stateDir, key string) (values []string, err error) {
	folder := filepath.Join(stateDir, "trust")
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		r, err := (&Store{path: filepath.Join(folder, entry.Name())}).read()
		if err != nil {
			return nil, err
		}
		if value := r.Values[key]; value != "" {
			values = append(values, value)
		}
	}
	return values, nil
}

// Set remembers a value; "" forgets it.
func (s *Store) Set(key, value string) error {
	return s.update(func(r *record) {
		r.Values[key] = value
		if value == "" {
			delete(r.Values, key)
		}
	})
}

func (s *Store) read() (record, error) {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if r.Version > version {
		return record{}, fmt.Errorf("%s has format %d, and this Sandpiper reads up to %d; upgrade Sandpiper", s.path, r.Version, version)
	}
	// A missing or damaged record trusts nothing, so the user is asked again.
	if err != nil || r.Trusted == nil || r.Values == nil {
		r = record{Trusted: map[string]string{}, Values: map[string]string{}}
	}
	r.Version, r.Workspace = version, s.workspace
	return r, nil
}

func (s *Store) update(change func(*record)) error {
	err := Replace(s.path, func() (any, error) {
		r, err := s.read()
		if err == nil {
			change(&r)
		}
		return r, err
	})
	if err != nil {
		return fmt.Errorf("cannot remember this for the workspace: %w", err)
	}
	return nil
}

// Replace writes what content returns to path as JSON, whole or not at all, and under a lock that content runs in too.
func Replace(path string, content func() (any, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The lock is a file of its own because the record is replaced on every write.
	lock, err := os.OpenFile(filepath.Join(filepath.Dir(path), "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	r, err := content()
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	next, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(append(data, '\n'))
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
