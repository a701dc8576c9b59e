// Package config reads config.toml and checks settings, whether they came from that file or from flags.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sandpiper/internal/textutil"
)

// version is the newest format of config.toml that this program reads.
const version = 1

// Config holds every setting. A zero limit means the default of the package that enforces it.
// A field tagged "-" has several spellings in the file, and is read through [file].
type Config struct {
	Server   string        `toml:"server"`
	Model    string        `toml:"model"`
	Approve  string        `toml:"approve"`
	Context  int           `toml:"context"`
	MaxSteps int           `toml:"max_steps"`
	Think    string        `toml:"-"`
	Timeout  time.Duration `toml:"-"`
	// TimeoutGiven is set when the user chose Timeout, so that it holds in a project too.
	TimeoutGiven bool     `toml:"-"`
	Sandbox      string   `toml:"sandbox"`
	ComposeFile  string   `toml:"compose_file"`
	Fresh        bool     `toml:"fresh"`
	KeepState    bool     `toml:"keep_state"`
	Mounts       []string `toml:"mounts"`
	// Fetch gives the model the tool of that name.
	Fetch bool `toml:"fetch"`
	// Allow holds the file's rules, and AllowFlags those of --allow, which add to them.
	Allow      []string `toml:"allow"`
	AllowFlags []string `toml:"-"`
	// Hide holds the file's globs, and HideFlags those of --hide, which add to them.
	Hide      []string `toml:"hide"`
	HideFlags []string `toml:"-"`
	// Env holds the file's variables, and EnvFlags those of --env as NAME=VALUE, which add to them.
	Env      map[string]string `toml:"-"`
	EnvFlags []string          `toml:"-"`
	// Services are those of --service. They belong to a project, so the file has no key for them.
	Services []string `toml:"-"`
	// Check is the command that says whether the work is done, or "off". Empty means the one that is detected.
	Check string `toml:"-"`
	// Profile names a model profile. Empty means the one that is detected.
	Profile string `toml:"profile"`
	// Screen and Redact are empty when unset, since their defaults differ from command to command.
	Screen        string               `toml:"screen"`
	Redact        string               `toml:"redact"`
	AllowHosts    []string             `toml:"allow_hosts"`
	AllowImports  []string             `toml:"allow_imports"`
	AllowCommands []string             `toml:"allow_commands"`
	Limits        Limits               `toml:"-"`
	Checkpoints   Checkpoints          `toml:"-"`
	Hooks         Hooks                `toml:"hooks"`
	UI            UI                   `toml:"ui"`
	MCP           map[string]MCPServer `toml:"-"`
}

// HideGlobs returns all the globs of paths to hide.
func (c Config) HideGlobs() []string { return slices.Concat(c.Hide, c.HideFlags) }

// Limits bound each call.
type Limits struct {
	CPUSeconds             int
	DiskBytes, OutputBytes int64
}

// Checkpoints bounds the store behind undo.
type Checkpoints struct{ QuotaBytes, MaxFileBytes int64 }

// UI holds the settings of the screen.
type UI struct {
	Theme  string `toml:"theme"`
	Mouse  bool   `toml:"mouse"`
	Notify string `toml:"notify"`
	Images string `toml:"images"`
}

// MCPServer is either a command that speaks over stdio or the URL of a streamable HTTP server.
type MCPServer struct {
	Command string            `toml:"command"`
	Args    []string          `toml:"args"`
	Env     map[string]string `toml:"env"`
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`
	// TokenEnv names the environment variable that holds a bearer token.
	TokenEnv string `toml:"token_env"`
	// Tools limits the server to these tools; empty means all.
	Tools []string `toml:"tools"`
	// Timeout bounds the start and each call; 0 means the default.
	Timeout time.Duration `toml:"-"`
}

// Default returns the settings of a user with no config.toml.
func Default() Config {
	return Config{
		Approve: "ask", MaxSteps: 40, Timeout: 30 * time.Second, Sandbox: "auto",
		Fetch: true, Hooks: Hooks{Lint: true},
		UI: UI{Theme: "auto", Mouse: true, Notify: "auto", Images: "auto"},
	}
}

// Load reads the file at path over the defaults; a missing file gives the defaults.
// Each line of the error names a mistake, with the file, line and key.
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	if err != nil {
		return Default(), fmt.Errorf("cannot read the configuration: %w", err)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return Default(), err
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return Default(), fmt.Errorf("%s: %w", path, err)
	}
	c, err := decode(path, []byte(text))
	if err != nil {
		return Default(), err
	}
	c.resolvePaths(filepath.Dir(path))
	return c, nil
}
