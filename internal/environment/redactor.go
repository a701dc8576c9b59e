package environment

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"

	"sandpiper/internal/state"
	"sandpiper/sandbox/redact"
)

// Redactor redacts at the configured level, or else at the command's own default. It knows the workspace's secrets.
func (s Setup) Redactor(otherwise redact.Level) (*redact.Redactor, error) {
	home, _ := os.UserHomeDir()
	redactor, err := redact.New(cmp.Or(redact.Level(s.Config.Redact), otherwise), home)
	redactor.Learn(s.variables())
	if s.Workspace != nil {
		redactor = redactor.WithWorkspace(s.Workspace.Dir())
	}
	return redactor.WithKey(placeholderKey()), err
}

// placeholderKey keeps a model's provider from checking guesses at a password against its placeholder.
// It is stored, so that the placeholders of a resumed conversation still hold. If that fails, it lasts for this run.
func placeholderKey() []byte {
	name := filepath.Join(state.Dir(), "placeholder-key")
	if key, _ := os.ReadFile(name); len(key) > 0 {
		return key
	}
	key := []byte(rand.Text())
	_ = state.WriteFile(name, key)
	return key
}
