package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// syntaxAdvice says how to correct a syntax error. It never repeats a value, which may be a secret.
func syntaxAdvice(line, reason string) string {
	key, value, assigns := strings.Cut(line, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		reason = `the line has typographic quotes; use plain ones (")`
	case strings.ContainsRune(line, '\u00a0'):
		reason = "the line has a no-break space; use a plain one"
	case strings.HasPrefix(key, ";") || strings.HasPrefix(key, "//"):
		return "a comment starts with #"
	case !assigns && !strings.HasPrefix(key, "["):
		reason += "; write a setting as key = value, with commas between the items of a list"
	case assigns && value == "":
		reason = "the value is missing"
	case assigns && !strings.ContainsAny(value[:1], `"'[{`):
		reason = `text needs quotes, as in "30s"; true, false and whole numbers go without`
	}
	if assigns && !strings.ContainsAny(key, `"'`) {
		return key + ": " + reason
	}
	return reason
}

// keysOf returns the keys of a table, and their types.
func keysOf(table reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			keys[name] = field.Type
		}
	}
	return keys
}

// keyMistake says what to write at a key that the decoder refused. The decoder's own error names Go types.
func keyMistake(path []string) mistake {
	t, key := reflect.TypeFor[file](), ""
	for _, name := range path {
		if t.Kind() == reflect.Map {
			t, key = t.Elem(), join(key, name)
		} else if t.Kind() == reflect.Struct {
			keys := keysOf(t)
			t, key = keys[strings.ToLower(name)], join(key, name)
			if t == nil {
				return mistake{key, "unknown key; " + redirect(name, slices.Sorted(maps.Keys(keys)))}
			}
		}
	}
	switch t.Kind() {
	case reflect.Bool:
		return mistake{key, "must be true or false, without quotes"}
	case reflect.Int, reflect.Uint:
		return mistake{key, "must be a whole number, without quotes"}
	case reflect.Slice:
		return mistake{key, `must be a list of text, such as ["a", "b"]`}
	case reflect.Struct, reflect.Map:
		if len(path) == 2 && path[0] == "mcp" {
			return mistake{key, "each server needs a heading of its own, such as [mcp.docs]"}
		}
		return mistake{key, fmt.Sprintf("must be a table; write its keys under the heading [%s]", key)}
	default:
		return mistake{key, "must be text in quotes"}
	}
}

// redirect says what the writer of an unknown key probably wanted.
func redirect(name string, valid []string) string {
	switch name {
	case "memory", "cpus", "pids", "network":
		return "this is set in the compose file; `sandpiper sandbox init` writes a copy to edit"
	case "api_key", "key", "token":
		return "secrets come from the environment: SANDPIPER_API_KEY for the model server, token_env for an MCP server"
	case "workdir":
		return "use --workdir or SANDBOX_WORKDIR"
	}
	top := keysOf(reflect.TypeFor[file]())
	if top[name] != nil {
		return "move it above the first [heading]"
	}
	for heading, table := range top {
		if table.Kind() == reflect.Struct && keysOf(table)[name] != nil {
			return "move it under [" + heading + "]"
		}
	}
	return suggest(name, valid)
}
