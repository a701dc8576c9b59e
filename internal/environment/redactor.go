package environment

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"

	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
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

type storedKey struct {
	Key string `json:"key"`
}

// bareKey matches version 1 of the key's file, which held only the key.
var bareKey = textutil.Pattern(`^[A-Z2-7]+$`)

// placeholderKey keeps a model's provider from checking guesses at a password against its placeholder.
// It is stored, so that the placeholders of a resumed conversation still hold. If that fails, it lasts for this run.
func placeholderKey() []byte {
	file := state.File[storedKey]{Path: filepath.Join(state.Dir(), "placeholder-key"), Version: 2, Disposable: true}
	if stored, _ := file.Read(); stored.Key != "" {
		return []byte(stored.Key)
	}
	if old, _ := os.ReadFile(file.Path); bareKey().Match(old) {
		return old
	}
	key := rand.Text()
	_ = file.Update(func(stored *storedKey) error {
		// Another Sandpiper may have stored one meanwhile.
		key = cmp.Or(stored.Key, key)
		stored.Key = key
		return nil
	})
	return []byte(key)
}
