package config

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ParseSize reads a size such as "512MB" or "1.5g". As in a compose file, each unit is 1024 of the one before.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(lower, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(lower, unit), 64)
	unit = strings.TrimSpace(unit)
	if err == nil && (unit == "" || unit == "b") && number < 1<<62 {
		return int64(number), nil
	}
	for i, letter := range []string{"k", "m", "g", "t"} {
		size := math.Ldexp(number, 10*(i+1))
		if err == nil && size < 1<<62 && (unit == letter || unit == letter+"b" || unit == letter+"ib") {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf(`%q is not a size; write a number and a unit, such as "512MB" or "1.5GB"`, text)
}

// resolvePaths anchors paths at the folder of config.toml: the current folder may be an untrusted workspace.
func (c *Config) resolvePaths(dir string) {
	resolve := func(path string) string {
		if path = expandHome(path); path == "" || filepath.IsAbs(path) {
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
