package policy

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandpiper/internal/config"
	"sandpiper/internal/textutil"
	"sandpiper/internal/trust"
)

const storeVersion = 1

// store keeps one project's rules where no call can reach. Every use goes to the file, so that a rule revoked in
// one terminal no longer counts in another.
type store struct{ path, workspace string }

type storedRules struct {
	Version   int      `json:"version"`
	Workspace string   `json:"workspace"`
	Allow     []string `json:"allow"`
}

func openStore(stateDir, workspace string) store {
	sum := sha256.Sum256([]byte(workspace))
	return store{filepath.Join(stateDir, "rules", fmt.Sprintf("%x.json", sum[:16])), workspace}
}

func (s store) read() ([]config.Rule, error) {
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var stored storedRules
	text, err := textutil.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(text), &stored)
	}
	switch {
	case stored.Version > storeVersion:
		return nil, fmt.Errorf("%s has format %d, and this Sandpiper reads up to %d; upgrade Sandpiper", s.path, stored.Version, storeVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w); mend or delete it", s.path, err)
	}
	rules := make([]config.Rule, len(stored.Allow))
	for i, text := range stored.Allow {
		rules[i], err = config.ParseRule(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %q: %w", s.path, text, err)
		}
	}
	return rules, nil
}

// update leaves a file that it cannot read as it is.
func (s store) update(change func([]config.Rule) []config.Rule) error {
	return trust.Replace(s.path, func() (any, error) {
		rules, err := s.read()
		stored := storedRules{Version: storeVersion, Workspace: s.workspace, Allow: []string{}}
		for _, r := range change(rules) {
			stored.Allow = append(stored.Allow, r.String())
		}
		return stored, err
	})
}
