package smallmodel

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

var (
	keyPattern = textutil.Pattern(`^\s*(?:(?:export|const|let|var)\s+)*("[^"]+"|'[^']+'|[\pL\d_.$@/-]+)\s*` +
		`(?:[<>~]?=|:(?:$|[^/]))`)
	sectionPattern = textutil.Pattern(`^\[+[^\[\],]+\]+\s*(?:#.*)?$`)
)

// keyOf returns the key of a line such as `port = 80` or `"port": 80`.
func keyOf(line string) string {
	match := keyPattern().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return strings.Trim(match[1], `"'`)
}

func isSection(line string) bool { return sectionPattern().MatchString(line) }

// isEntry reports whether a line starts a setting, a section or a comment.
func isEntry(line string) bool {
	text := strings.TrimSpace(line)
	return keyOf(line) != "" || isSection(line) || strings.HasPrefix(text, "#") || strings.HasPrefix(text, ";")
}

func isBrackets(line string) bool { return strings.Trim(line, "{}[](),;` \t") == "" }

// opensValue reports whether a setting's value goes on in the lines below.
func opensValue(line string) bool {
	line = strings.TrimSpace(line)
	return strings.Count(line, `"""`) == 1 || line != "" && strings.ContainsAny(line[len(line)-1:], `[{(:|>=\`)
}

// isSettings reports whether all that stands at the margin of a text is settings.
func isSettings(text source) bool {
	hasKey := slices.ContainsFunc(text, func(line string) bool { return keyOf(line) != "" })
	return hasKey && !slices.ContainsFunc(text, func(line string) bool {
		return outline.Indent(line) == "" && !isEntry(line) && !isBrackets(line) && line[0] != '-'
	})
}

// keyPaths returns for each line its key with the section and the keys above it, such as "/web/tls/port".
// A line that is no setting or section gets "".
func keyPaths(text source) []string {
	type parent struct {
		indent int
		path   string
	}
	paths, parents := make([]string, len(text)), []parent{{indent: -1}}
	for i, line := range text {
		key, indent := keyOf(line), len(outline.Indent(line))
		switch {
		case isSection(line):
			name, _, _ := strings.Cut(strings.TrimLeft(line, "["), "]")
			paths[i] = "/[" + name + "]"
			parents = []parent{{-1, paths[i]}}
		case key != "":
			for parents[len(parents)-1].indent >= indent {
				parents = parents[:len(parents)-1]
			}
			paths[i] = parents[len(parents)-1].path + "/" + key
			parents = append(parents, parent{indent, paths[i]})
		}
	}
	return paths
}

func hasEveryKey(text, old source) bool {
	return hasAll(nonBlank(keyPaths(text)), nonBlank(keyPaths(old)))
}

// replaceSetting keeps a setting's indentation, and its comma and comment unless the new line has its own.
// ok is false if the rest of the old value would be left over in the lines below.
func replaceSetting(old, line string) (_ string, ok bool) {
	ok = opensValue(line) || !opensValue(old)
	line = outline.Indent(old) + strings.TrimSpace(line)
	if strings.HasSuffix(old, ",") && !strings.HasSuffix(line, ",") {
		line += ","
	}
	comment := strings.Index(old, " # ")
	if comment >= 0 && !strings.Contains(line, "#") && !strings.ContainsAny(old[comment:], `"'`) {
		line += old[len(strings.TrimRight(old[:comment], " ")):]
	}
	return line, ok
}

// placeForSettings picks the first of the places in file at which new settings keep their paths in the block,
// and leave those of the file's as they are. It returns -1 if there is none.
func placeForSettings(file source, places []int, lines, paths []string) int {
	for _, at := range places {
		below := slices.IndexFunc(file[at:], func(line string) bool { return strings.TrimSpace(line) != "" })
		if below >= 0 && !isEntry(file[at+below]) && !strings.HasPrefix(strings.TrimSpace(file[at+below]), "}") {
			continue // inside a value
		}
		merged := slices.Concat(file[:at], lines, file[at:])
		if slices.EqualFunc(keyPaths(merged)[at:at+len(lines)], paths, strings.HasSuffix) && hasEveryKey(merged, file) {
			return at
		}
	}
	return -1
}

// mergeJSON puts a block into a valid JSON file. ok is false unless the result is valid and has every key and item.
func mergeJSON(old, code string) (text string, whole, ok bool) {
	if keepsJSON(code, old) {
		return code, true, true
	}
	file := sourceOf(old)
	var spread bytes.Buffer
	isCompact := len(file) > 1 && len(sourceOf(code)) == 1
	if isCompact && json.Indent(&spread, []byte(code), "", outline.Indent(file[1])) == nil {
		code = spread.String()
	}
	merged, ok := lineMerger{file: file, given: sourceOf(code), keyed: true}.merge()
	last := -1
	for i, line := range merged {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if last >= 0 && !opensValue(merged[last]) && line[0] != ',' {
			merged[last] = strings.TrimSuffix(merged[last], ",")
			if line[0] != '}' && line[0] != ']' {
				merged[last] += ","
			}
		}
		last = i
	}
	return merged.String(), false, ok && keepsJSON(merged.String(), old)
}

// keepsJSON reports whether text is JSON that has every key of old, and lists that are no shorter.
func keepsJSON(text, old string) bool {
	var before, after any
	return json.Unmarshal([]byte(old), &before) == nil && json.Unmarshal([]byte(text), &after) == nil &&
		keepsValue(after, before)
}

func keepsValue(value, old any) bool {
	switch old := old.(type) {
	case map[string]any:
		object, _ := value.(map[string]any)
		for key, member := range old {
			now, has := object[key]
			if !has || !keepsValue(now, member) {
				return false
			}
		}
	case []any:
		list, _ := value.([]any)
		return len(list) >= len(old)
	}
	return true
}
