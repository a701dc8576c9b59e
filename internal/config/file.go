package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/state"
)

// file is config.toml. A key of type any has several spellings, such as 90 and "1m30s".
type file struct {
	Config
	Version uint `toml:"version"`
	Think   any  `toml:"think"`
	Check   any  `toml:"check"`
	Timeout any  `toml:"timeout"`
	Limits  struct {
		CPUSeconds int `toml:"cpu_seconds"`
		Disk       any `toml:"disk"`
		Output     any `toml:"output"`
	} `toml:"limits"`
	Checkpoints struct {
		Quota   any `toml:"quota"`
		MaxFile any `toml:"max_file"`
	} `toml:"checkpoints"`
	Env map[string]any `toml:"env"`
	MCP map[string]struct {
		MCPServer
		Timeout any `toml:"timeout"`
	} `toml:"mcp"`
}

func decode(path string, data []byte) (Config, error) {
	doc, err := parse(path, data)
	if err != nil {
		return Config{}, err
	}
	if err := state.CheckVersion("this file", int(doc.version), version); err != nil {
		return Config{}, doc.explain([]mistake{{"version", err.Error()}})
	}
	f := file{Config: Default()}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&f)
	c, mistakes := f.config()
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range unknown.Errors {
			mistakes = append(mistakes, keyMistake(doc.keyAt(e.Position())))
		}
	} else if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := e.Position()
		key := doc.keyAt(line, column)
		if line == 1 && column == 1 && doc.nested != nil {
			key = doc.nested
		}
		mistakes = append(mistakes, keyMistake(key))
	} else if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	if len(mistakes) == 0 {
		mistakes = c.mistakes()
	}
	return c, doc.explain(mistakes)
}

func (f file) config() (Config, []mistake) {
	var check checker
	c := f.Config
	c.Think = check.textOrSwitch("think", f.Think, "must be text in quotes")
	const command = `must be a command in quotes, or "off"`
	c.Check = check.textOrSwitch("check", f.Check, command)
	check.that(f.Check != true, "check", command)
	if f.Timeout != nil {
		c.Timeout, c.TimeoutGiven = check.duration("timeout", f.Timeout), true
	}
	c.Limits = Limits{
		f.Limits.CPUSeconds, check.size("limits.disk", f.Limits.Disk), check.size("limits.output", f.Limits.Output),
	}
	c.Checkpoints = Checkpoints{
		check.size("checkpoints.quota", f.Checkpoints.Quota), check.size("checkpoints.max_file", f.Checkpoints.MaxFile),
	}
	c.Env = check.variables(f.Env)
	if f.MCP != nil {
		c.MCP = map[string]MCPServer{}
	}
	for name, server := range f.MCP {
		if server.Timeout != nil {
			server.MCPServer.Timeout = check.duration("mcp."+name+".timeout", server.Timeout)
		}
		c.MCP[name] = server.MCPServer
	}
	return c, check
}

func (c *checker) textOrSwitch(key string, value any, otherwise string) string {
	switch value {
	case true:
		return "on"
	case false:
		return "off"
	}
	text, isText := value.(string)
	c.that(isText || value == nil, key, otherwise)
	return text
}

// duration takes a bare number as seconds.
func (c *checker) duration(key string, value any) time.Duration {
	text := strings.ReplaceAll(fmt.Sprint(value), " ", "")
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	c.that(err == nil && d >= 0, key, `must be a duration, such as "30s" or "2m"`)
	return d
}

// size reads "512MB" or "1.5g" as a compose file does: each unit is 1024 of the one before.
func (c *checker) size(key string, value any) int64 {
	text, isText := value.(string)
	if !isText {
		c.that(value == nil || value == int64(0), key, `must be a size with its unit, such as "512MB"`)
		return 0
	}
	n, err := units.RAMInBytes(strings.Join(strings.Fields(text), " "))
	c.that(err == nil && 0 <= n && n < 1<<62, key,
		fmt.Sprintf(`%q is not a size; write a number and a unit, such as "512MB" or "1.5GB"`, text))
	return n
}
