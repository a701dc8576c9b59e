package state

import (
	"os"
	"path/filepath"
)

// ConfigDir is the folder of config.toml, skills and the user's compose file.
func ConfigDir() string { return folder("XDG_CONFIG_HOME", ".config") }

// Dir is the folder of conversations, checkpoints and trust.
func Dir() string { return folder("XDG_STATE_HOME", ".local/state") }

// CacheDir is the folder of what can be made again.
func CacheDir() string { return folder("XDG_CACHE_HOME", ".cache") }

func folder(variable, underHome string) string {
	// The specification says to ignore a relative path, which would otherwise land in the workspace.
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "sandpiper")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		home = os.TempDir()
	}
	return filepath.Join(home, underHome, "sandpiper")
}
