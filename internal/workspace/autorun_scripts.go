package workspace

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// installScripts are those that a package tool runs by itself, for each manifest.
var installScripts = map[string][]string{
	"package.json": {
		"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare",
		"dependencies", "pnpm:devPreinstall",
	},
	"composer.json": {
		"pre-install-cmd", "post-install-cmd", "pre-update-cmd", "post-update-cmd", "pre-autoload-dump",
		"post-autoload-dump", "pre-command-run",
	},
}

// hookKeys are where hook managers keep their commands in a package.json.
var hookKeys = []string{"husky", "simple-git-hooks", "gitHooks", "pre-commit", "lint-staged", "nano-staged"}

// MayHaveScripts reports whether a file is of a kind that NewScripts judges.
func MayHaveScripts(name string) bool { return installScripts[fold(path.Base(name))] != nil }

// NewScripts says what a manifest has gained, or has changed, that runs on the host unasked. It returns "" if nothing.
func NewScripts(name string, before, after []byte) string {
	name = fold(path.Base(name))
	old, now := scripts(name, before), scripts(name, after)
	maps.DeleteFunc(now, func(key, command string) bool { return old[key] == command })
	if len(now) == 0 {
		return ""
	}
	return "package tools or git hooks run this on the host: " + strings.Join(slices.Sorted(maps.Keys(now)), ", ")
}

// scripts returns the commands of a manifest that run unasked, with the scripts that those start.
func scripts(name string, manifest []byte) map[string]string {
	if installScripts[name] == nil {
		return nil
	}
	var fields, all map[string]json.RawMessage
	err := json.Unmarshal(bytes.TrimPrefix(manifest, []byte("\ufeff")), &fields)
	if err != nil && strings.Contains(err.Error(), "depth") {
		return map[string]string{"scripts nested too deeply to be read": string(manifest)} // npm has no such limit
	}
	_ = json.Unmarshal(fields["scripts"], &all) // what is not JSON, no tool runs
	found, queue := map[string]string{}, slices.Clone(installScripts[name])
	add := func(key string, value json.RawMessage) {
		var command any
		if _, done := found[key]; done || json.Unmarshal(value, &command) != nil {
			return
		}
		var text strings.Builder // the same for every layout and escape
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(command)
		found[key] = text.String()
		for _, word := range strings.FieldsFunc(found[key],
			func(r rune) bool { return strings.ContainsRune(" \"';&|@", r) }) {
			queue = append(queue, word, "pre"+word, "post"+word)
		}
	}
	for _, key := range hookKeys {
		add(key, fields[key])
	}
	for ; len(queue) > 0; queue = queue[1:] {
		add(queue[0], all[queue[0]])
	}
	return found
}
