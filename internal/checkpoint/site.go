package checkpoint

import (
	"context"
	"errors"
	"path/filepath"

	"sandpiper/internal/workspace"
)

// Open makes the mirror a workspace with checkpoints of its own, which go when the mirror does. The caller closes both.
func (m *Mirror) Open() (*workspace.Workspace, *Store, error) {
	folder, err := m.store.workspace.OpenStandIn(m.Dir())
	if err != nil {
		return nil, nil, err
	}
	store, err := Open(folder, filepath.Join(m.slot, "checkpoints"), m.store.options)
	if err != nil {
		return nil, nil, errors.Join(err, folder.Close())
	}
	store.private = true
	return folder, store, nil
}

// Behind reports whether the workspace has changed since Sync, by anyone's hand.
func (m *Mirror) Behind(ctx context.Context) (behind bool, err error) {
	s := m.store
	err = s.locked(ctx, func() error {
		now, err := s.refresh(ctx, s.scanner())
		behind = err != nil || len(compare(m.source, now)) > 0
		return err
	})
	return behind, s.explain("compare the workspace with its copy", err)
}
