package skills

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"sandpiper/internal/textutil"
)

const (
	maxName        = 64
	maxDescription = 1024
)

// parse reads a SKILL.md. Skills are written for many programs, so whatever can still be understood only warns.
func parse(data []byte, folderName string) (loaded, error) {
	text, err := textutil.Decode(data)
	if err != nil {
		return loaded{}, fmt.Errorf("%s: %w", manifest, err)
	}
	head, body, err := split(text)
	if err != nil {
		return loaded{}, err
	}
	// Text pasted from a web page has no-break spaces, which YAML does not count as blanks.
	head = strings.ReplaceAll(head, "\u00a0", " ")
	fields := map[string]yaml.Node{}
	if err := yaml.Unmarshal([]byte(head), &fields); err != nil {
		clear(fields)
		if yaml.Unmarshal([]byte(quoteColons(head)), &fields) != nil {
			detail := strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())
			return loaded{}, fmt.Errorf("the frontmatter of %s is not valid YAML: %s", manifest, oneLine(detail))
		}
	}
	field := func(key string) string {
		node := fields[key]
		if node.Alias != nil {
			node = *node.Alias
		}
		if node.Tag == "!!null" {
			return ""
		}
		return oneLine(node.Value)
	}

	s := loaded{body: strings.TrimSpace(body)}
	warn := func(format string, args ...any) { s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...)) }
	s.Description = field("description")
	if s.Description == "" {
		return loaded{}, fmt.Errorf("%s has no description; add a line `description: what it does, and when to use it`",
			manifest)
	}
	if node := fields["description"]; node.Style == 0 && node.LineComment != "" {
		warn("the description ends at its #, which starts a comment; put it in quotes to keep the rest")
	}
	if utf8.RuneCountInString(s.Description) > maxDescription {
		s.Description = string([]rune(s.Description)[:maxDescription-1]) + "…"
		warn("the description is cut to %d characters", maxDescription)
	}

	// The name becomes a command and a folder, so a bad one is put right rather than kept.
	written := field("name")
	s.Name = slug(written)
	if s.Name == "" {
		s.Name = slug(folderName)
	}
	switch {
	case s.Name == "":
		return loaded{}, errors.New("it has no usable name; add a line such as `name: release-notes`")
	case written == "":
		warn("no name is given, so it is called %q", s.Name)
	case written != s.Name:
		warn("the name %q is not 1 to %d lowercase letters, digits and single hyphens, so it is called %q",
			written, maxName, s.Name)
	case written != folderName:
		warn("the name differs from its folder, %q", folderName)
	}

	switch value := strings.ToLower(field("disable-model-invocation")); value {
	case "", "false", "no", "off", "0":
	case "true", "yes", "on", "1":
		s.UserOnly = true
	default:
		s.UserOnly = true
		warn("disable-model-invocation is %q, taken as true", value)
	}
	if field("allowed-tools") != "" || len(fields["allowed-tools"].Content) > 0 {
		warn("allowed-tools has no effect: a skill cannot approve calls")
	}
	if s.body == "" {
		s.body = s.Description
		warn("it has no instructions after the frontmatter")
	}
	return s, nil
}

// split separates the frontmatter from the body. The head keeps its place in the file, so YAML errors name true lines.
func split(text string) (head, body string, err error) {
	lines := strings.Split(text, "\n")
	first := 0
	for first < len(lines)-1 && strings.TrimSpace(lines[first]) == "" {
		first++
	}
	if strings.TrimSpace(lines[first]) != "---" {
		return "", "", fmt.Errorf("%s must start with a name and a description between two lines of ---", manifest)
	}
	for last := first + 1; last < len(lines); last++ {
		if strings.TrimRightFunc(lines[last], unicode.IsSpace) == "---" {
			return strings.Repeat("\n", first+1) + strings.Join(lines[first+1:last], "\n"),
				strings.Join(lines[last+1:], "\n"), nil
		}
	}
	return "", "", fmt.Errorf("the frontmatter of %s never ends; close it with a line of ---", manifest)
}

// quoteColons quotes values such as `Use when: asked`, which other programs accept though YAML does not.
func quoteColons(head string) string {
	lines := strings.Split(head, "\n")
	for i, line := range lines {
		key, value, _ := strings.Cut(line, ": ")
		value = strings.TrimSpace(value)
		if value == "" || strings.ContainsAny(key, " \t#") || strings.ContainsAny(value[:1], `"'|>[{`) {
			continue
		}
		end := i + 1
		for ; end < len(lines) && strings.HasPrefix(lines[end], " "); end++ {
			value += lines[end]
		}
		if strings.Contains(value+" ", ": ") || strings.ContainsAny(value[:1], "`@*") {
			lines[i] = key + ": " + strconv.Quote(value)
			clear(lines[i+1 : end])
		}
	}
	return strings.Join(lines, "\n")
}

func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	runes := []rune(strings.Join(words, "-"))
	return strings.TrimRight(string(runes[:min(len(runes), maxName)]), "-")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
