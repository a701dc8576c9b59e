package config

import (
	"os"
	"path/filepath"
	"strings"
)

// resolvePaths anchors paths at the folder of config.toml: the current folder may be an untrusted workspace.
func (c *Config) resolvePaths(dir string) {
	resolve := func(path string) string {
		path = expandHome(path)
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	c.ComposeFile = resolve(c.ComposeFile)
	for i, mount := range c.Mounts {
		if host, rest, ok := strings.Cut(mount, ":"); ok {
			c.Mounts[i] = resolve(host) + ":" + rest
		}
	}
	for name, server := range c.MCP {
		if program, _, _ := strings.Cut(server.Command, " "); strings.Contains(program, "/") {
			server.Command = resolve(server.Command)
		}
		for i, arg := range server.Args {
			server.Args[i] = expandHome(arg)
		}
		c.MCP[name] = server
	}
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
