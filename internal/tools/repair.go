package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fold makes readFile, read-file and functions.read_file the same word.
func fold(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "functions.")
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(name)
}

func matches(word, name string, aliases []string) bool {
	word = fold(word)
	return word == fold(name) || slices.Contains(aliases, word)
}

// guessTool finds the tool that a model obviously meant, or returns nil.
func (s *Set) guessTool(name string, raw json.RawMessage) (*builtIn, json.RawMessage) {
	for _, t := range s.callable() {
		if !matches(name, t.name, t.aliases) {
			continue
		}
		lists := fold(name) == "ls" || strings.HasPrefix(fold(name), "list")
		if args, err := decodeArguments(raw); err == nil && len(args) == 0 && lists {
			raw = marshal(arguments{"path": "."})
		}
		return t, raw
	}
	for _, skill := range s.Skills.List() {
		if matches(name, skill.Name, nil) && !skill.UserOnly && !s.onlyOffered {
			return loadSkill, marshal(arguments{"name": skill.Name})
		}
	}
	return nil, raw
}

// repair fixes obvious mistakes in args, and returns a note for each.
func (t *builtIn) repair(args arguments) (notes []string) {
	// Some models wrap the arguments once more.
	for _, wrapper := range []string{"arguments", "parameters", "args"} {
		object, _ := args[wrapper].(json.RawMessage)
		if inner, err := decodeArguments(object); err == nil && len(args) == 1 {
			clear(args)
			maps.Copy(args, inner)
			notes = append(notes, "repaired: unwrapped "+wrapper)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if t.has(name) {
			continue
		}
		i := slices.IndexFunc(t.params, func(p param) bool {
			return args[p.name] == nil && matches(name, p.name, p.aliases)
		})
		switch {
		case i >= 0:
			args[t.params[i].name] = args[name]
			notes = append(notes, fmt.Sprintf("repaired: %s → %s", name, t.params[i].name))
		case name == "description" || name == "explanation" || name == "reason":
			notes = append(notes, "ignored: "+name)
		default:
			continue // it might have been meant to change what the call does, so the model must hear of it
		}
		delete(args, name)
	}
	for _, p := range t.params {
		if value, changed := p.coerce(args[p.name]); changed {
			args[p.name] = value
			notes = append(notes, fmt.Sprintf("repaired: %s read as %s", p.name, p.kind()))
		}
	}
	if code, ok := unfence(args.text(t.source)); ok && t.place == InSandbox {
		args[t.source] = code
		notes = append(notes, "repaired: Markdown fence removed")
	}
	return notes
}

func (p param) coerce(value any) (any, bool) {
	if value == nil || p.check(value) == "" {
		return value, false
	}
	if p.boolean {
		flag, err := strconv.ParseBool(fmt.Sprint(value))
		return flag, err == nil
	}
	if p.integer {
		text := strings.TrimSuffix(strings.TrimSpace(fmt.Sprint(value)), "s")
		if text == "" || text == "null" || text == "None" {
			return nil, true
		}
		n, err := strconv.ParseFloat(text, 64)
		return json.Number(strconv.FormatFloat(math.Ceil(n), 'f', 0, 64)), err == nil
	}
	switch value := value.(type) {
	case json.Number, bool:
		return fmt.Sprint(value), true
	case json.RawMessage:
		return indent(value) + "\n", p.name == "content"
	case []any:
		return p.join(value)
	}
	return value, false
}

// join reads a list as the lines of some code, or the words of a command. A list given as
// content could be lines or JSON, so it is left for the model to say.
func (p param) join(list []any) (string, bool) {
	var parts []string
	for _, item := range list {
		text, ok := item.(string)
		if !ok {
			return "", false
		}
		parts = append(parts, text)
	}
	switch {
	case len(parts) == 0 || p.name == "content":
		return "", false
	case p.list:
		return strings.Join(parts, ","), true
	case p.name == "command" && !strings.Contains(parts[0], " "):
		for i, word := range parts {
			quoted, err := syntax.Quote(word, syntax.LangBash)
			if err != nil {
				return "", false
			}
			parts[i] = quoted
		}
		return strings.Join(parts, " "), true
	}
	return strings.Join(parts, "\n"), len(parts) == 1 || p.name == "code" || p.name == "command"
}

func unfence(code string) (string, bool) {
	code = strings.TrimSpace(code)
	opener, rest, _ := strings.Cut(code, "\n")
	inner, closed := strings.CutSuffix(rest, "\n```")
	return inner, closed && strings.HasPrefix(opener, "```") && !strings.Contains(inner, "\n```")
}
