package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/textutil"
)

// FlagVariables returns those of --env. Of two with one name the later counts.
func (c Config) FlagVariables() map[string]string {
	variables := map[string]string{}
	for _, text := range c.EnvFlags {
		name, value, _ := strings.Cut(text, "=")
		variables[name] = value
	}
	return variables
}

// LoadProjectEnv reads a project's own config.toml, which may hold only [env]. Errors call the file name.
func LoadProjectEnv(path, name string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	c, err := decode(name, []byte(text))
	if err != nil {
		return nil, err
	}
	var tables map[string]any
	_ = toml.Unmarshal([]byte(text), &tables) // it was decoded above
	for _, key := range slices.Sorted(maps.Keys(tables)) {
		if !strings.EqualFold(key, "env") && key != "version" {
			return nil, fmt.Errorf("%s: a project cannot set %s, only [env]; move it to your own config.toml",
				name, key)
		}
	}
	return c.Env, nil
}

// variables takes whole numbers and switches as they are written. It refuses 3.10, which TOML reads as 3.1.
func (c *checker) variables(table map[string]any) map[string]string {
	if table == nil {
		return nil
	}
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		switch value := table[name].(type) {
		case string, int64, bool:
			variables[name] = fmt.Sprint(value)
		default:
			c.that(false, join("env", name), "must be text in quotes")
		}
	}
	return variables
}

// environment never repeats a value, which may be a secret.
func (c *checker) environment(settings Config) {
	const badName = "a variable's name has letters, digits and underscores, and does not start with a digit"
	for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
		c.that(isVariableName(name), join("env", name), badName)
		c.that(!strings.ContainsRune(settings.Env[name], 0), join("env", name), "cannot hold a NUL character")
	}
	for _, text := range settings.EnvFlags {
		name, _, hasValue := strings.Cut(text, "=")
		c.that(hasValue, "env", `write NAME=VALUE; to pass on a variable of your shell, write NAME="$NAME"`)
		c.that(!hasValue || isVariableName(name), "env", fmt.Sprintf("%q: %s", name, badName))
	}
}

func isVariableName(name string) bool {
	isOther := func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}
	return name != "" && !strings.ContainsFunc(name, isOther) && (name[0] < '0' || name[0] > '9')
}
