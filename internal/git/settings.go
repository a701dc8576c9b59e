package git

import (
	"slices"
	"strings"
)

// settings has the last value of each of git's settings. Section and name are in lower case.
type settings map[string]string

// isOn reads a setting as git reads a boolean.
func (s settings) isOn(key string, otherwise bool) bool {
	value, isSet := s[key]
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return !isSet && otherwise
	}
	return true
}

// namedHooks are those that settings define.
func (s settings) namedHooks() (hooks []string) {
	for key := range s {
		rest, isHook := strings.CutPrefix(key, "hook.")
		if name, isCommand := strings.CutSuffix(rest, ".command"); isHook && isCommand {
			hooks = append(hooks, name)
		}
	}
	slices.Sort(hooks)
	return hooks
}
