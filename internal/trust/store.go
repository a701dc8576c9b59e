package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandpiper/internal/state"
)

// Store is what is remembered about one workspace.
type Store struct {
	file      state.File[record]
	workspace string
}

type record struct {
	Workspace string `json:"workspace"`
	// Trusted maps a topic to the digest of the content last accepted for it.
	Trusted map[string]string `json:"trusted"`
	Values  map[string]string `json:"values"`
}

// recordFile is disposable: a damaged record trusts nothing, so the user is asked again.
func recordFile(path string) state.File[record] {
	return state.File[record]{Path: path, Version: 1, Disposable: true}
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
	path := filepath.Join(stateDir, "trust", hex.EncodeToString(sum[:16])+".json")
	return &Store{file: recordFile(path), workspace: workspaceDir}
}

// Trusted reports whether exactly this content is what the user last accepted for the topic.
func (s *Store) Trusted(topic string, content Content) bool {
	r, err := s.file.Read()
	return err == nil && r.Trusted[topic] == state.DigestFiles(content.Files)
}

// Trust records that the user accepts this content, in place of any earlier one for the topic.
func (s *Store) Trust(topic string, content Content) error {
	return s.update(func(r *record) { r.Trusted[topic] = state.DigestFiles(content.Files) })
}

// Get returns a remembered value, or "".
func (s *Store) Get(key string) string {
	r, _ := s.file.Read()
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
		r, err := recordFile(filepath.Join(folder, entry.Name())).Read()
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

func (s *Store) update(change func(*record)) error {
	err := s.file.Update(func(r *record) error {
		if r.Trusted == nil || r.Values == nil {
			*r = record{Trusted: map[string]string{}, Values: map[string]string{}}
		}
		r.Workspace = s.workspace
		change(r)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot remember this for the workspace: %w", err)
	}
	return nil
}
