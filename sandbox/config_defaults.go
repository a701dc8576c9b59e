package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	defaultCPUSeconds  = 600
	defaultDiskBytes   = 1 << 30
	defaultOutputBytes = 1 << 20
)

var errFreshState = errors.New("--fresh and --keep-state cannot be used together: a new container has no state to keep")

// resolved checks c, and returns it with its defaults filled in.
func (c Config) resolved() (Config, error) {
	limits := &c.Limits
	c.Engine = cmp.Or(c.Engine, "auto")
	switch {
	case c.Engine != "auto" && c.Engine != "docker" && c.Engine != "bubblewrap" && c.Engine != "kubernetes":
		return c, fmt.Errorf("unknown sandbox engine %q; "+
			"use auto, docker or bubblewrap, or kubernetes with no workspace", c.Engine)
	case len(c.Services) > 0 && CanRunServices(c.Engine) != nil:
		return c, CanRunServices(c.Engine)
	case c.Fresh && c.KeepState:
		return c, errFreshState
	case c.Trial != "" && c.Workspace == "":
		return c, errors.New("Config.Trial is set without Config.Workspace; name the workspace that it is a copy of")
	case c.Hidden != nil && c.Workspace == "":
		return c, errors.New("paths can be hidden only in a workspace on this machine")
	case limits.Timeout < 0 || limits.CPUSeconds < 0 || limits.DiskBytes < 0 || limits.OutputBytes < 0:
		return c, errors.New("a sandbox limit is negative; use 0 for its default")
	}
	for name, value := range c.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return c, fmt.Errorf("the variable %q cannot be set: "+
				"a name must not be empty or contain =, and neither name nor value may contain NUL", name)
		}
	}
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	limits.CPUSeconds = cmp.Or(limits.CPUSeconds, defaultCPUSeconds)
	limits.DiskBytes = cmp.Or(limits.DiskBytes, defaultDiskBytes)
	limits.OutputBytes = cmp.Or(limits.OutputBytes, defaultOutputBytes)
	var err error
	if c.Workspace != "" {
		c.Workspace, err = filepath.Abs(c.Workspace)
	}
	if c.Trial != "" && err == nil {
		c.Trial, err = filepath.Abs(c.Trial)
	}
	return c, err
}

func makeWorkspace(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the workspace: %w", err)
	}
	return nil
}

// ParseMount reads HOST:INSIDE, HOST:INSIDE:ro or HOST:INSIDE:rw. HOST must exist, and may be relative or start with ~.
func ParseMount(text string) (Mount, error) {
	fail := func(why string) (Mount, error) { return Mount{}, fmt.Errorf("mount %q: %s", text, why) }
	parts := strings.Split(text, ":")
	switch {
	case len(parts) < 2 || len(parts) > 3 || parts[0] == "":
		return fail("write it as HOST:INSIDE or HOST:INSIDE:rw, such as ~/datasets:/data")
	case len(parts) == 3 && parts[2] != "rw" && parts[2] != "ro":
		return fail("it may end in :rw or :ro, and is read-only without either")
	case !path.IsAbs(parts[1]):
		return fail("the path inside must be absolute, such as /data")
	}
	host, inside := parts[0], path.Clean(parts[1])
	if inside == "/" || inside == "/workspace" {
		return fail("it would hide " + inside + "; choose another path inside, such as /data")
	}
	if host == "~" || strings.HasPrefix(host, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return fail(err.Error())
		}
		host = home + host[1:]
	}
	host, err := filepath.Abs(host)
	if err == nil {
		_, err = os.Stat(host)
	}
	if err != nil {
		return fail(err.Error())
	}
	return Mount{Host: host, Inside: inside, Writable: len(parts) == 3 && parts[2] == "rw"}, nil
}
