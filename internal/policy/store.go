package policy

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"sandpiper/internal/config"
	"sandpiper/internal/state"
)

// store keeps one project's rules where no call can reach. Every use goes to the file, so that a rule revoked in
// one terminal no longer counts in another.
type store struct {
	file      state.File[storedRules]
	workspace string
}

type storedRules struct {
	Workspace string   `json:"workspace"`
	Allow     []string `json:"allow"`
}

func openStore(stateDir, workspace string) store {
	sum := sha256.Sum256([]byte(workspace))
	path := filepath.Join(stateDir, "rules", fmt.Sprintf("%x.json", sum[:16]))
	return store{state.File[storedRules]{Path: path, Version: 1}, workspace}
}

func (s store) read() ([]config.Rule, error) {
	stored, err := s.file.Read()
	if err != nil {
		return nil, err
	}
	return s.parse(stored.Allow)
}

func (s store) parse(texts []string) (rules []config.Rule, err error) {
	for _, text := range texts {
		rule, err := config.ParseRule(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %q: %w", s.file.Path, text, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// update leaves a file that it cannot read as it is.
func (s store) update(change func([]config.Rule) []config.Rule) error {
	return s.file.Update(func(stored *storedRules) error {
		rules, err := s.parse(stored.Allow)
		if err != nil {
			return err
		}
		*stored = storedRules{Workspace: s.workspace, Allow: []string{}}
		for _, rule := range change(rules) {
			stored.Allow = append(stored.Allow, rule.String())
		}
		return nil
	})
}
