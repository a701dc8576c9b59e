package llm

import (
	"regexp"
	"slices"
	"strings"

	"sandpiper/llm/internal/textcall"
)

// markupCleaner deals with pieces of a call's own syntax that a parser, ours or a server's, left inside the call.
type markupCleaner struct {
	schemas  map[string]textcall.Value
	messages []Message
}

var (
	nameWord     = regexp.MustCompile(`[\w-]+`)
	gluedChannel = regexp.MustCompile(`(commentary|analysis)(json)?$`)
	// A call's end or the next argument's start, as each reads inside a value whose own closer was dropped.
	callEnd      = regexp.MustCompile(`</function>\s*(</tool_call>|<function=)`)
	nextArgument = regexp.MustCompile(`(<(?:｜DSML｜)?parameter(?:=| name=")|<arg_key>)([\w-]+)` +
		`("?(?: string="\w+")?>|</arg_key>)?`)
	argumentEnd = regexp.MustCompile(`</(?:｜DSML｜)?parameter>|</arg_value>`)
	quotes      = []string{`<|"|>`, "<escape>"}
	closers     = map[string]string{
		"</parameter>": "<parameter", "</function>": "<function", "</tool_call>": "<tool_call>",
		"</arg_value>": "<arg_value>",
		"<tool_call|>": "<|tool_call>", "<|call|>": "<|message|>",
	}
)

// clean strips markup whose meaning is certain, and makes a call Malformed where a value's end would be a guess.
func (m markupCleaner) clean(c *Call) {
	name := m.name(c.Name)
	if name != c.Name {
		c.Name, c.Recovered = name, true
	}
	arguments, _ := textcall.ParseJSON(string(c.Arguments))
	before := arguments.JSON()
	m.unquote(&arguments)
	leaks := func(v textcall.Value) bool { return m.leaks(v.Text, c.Name, arguments) }
	if slices.ContainsFunc(arguments.Items, leaks) {
		c.Arguments, c.Malformed = []byte("{}"), string(before)
	} else if !slices.Equal(before, arguments.JSON()) {
		c.Arguments, c.Recovered = arguments.JSON(), true
	}
}

// name returns the one known tool in a name that has markup around it.
func (m markupCleaner) name(written string) string {
	if _, ok := m.schemas[written]; ok {
		return written
	}
	bare := gluedChannel.ReplaceAllString(strings.TrimPrefix(strings.TrimSpace(written), "functions."), "")
	words := []string{bare}
	if strings.ContainsAny(bare, "<[") {
		words = nameWord.FindAllString(bare, -1)
	}
	words = slices.DeleteFunc(words, func(word string) bool { _, known := m.schemas[word]; return !known })
	words = slices.Compact(words)
	if len(words) == 1 {
		return words[0]
	}
	return written
}

// unquote takes off a pair of Gemma's quotes that holds a whole key or string.
func (m markupCleaner) unquote(v *textcall.Value) {
	bare := func(text string) string {
		for _, quote := range quotes {
			parts := strings.Split(text, quote)
			if len(parts) == 3 && parts[0]+parts[2] == "" && !m.shown(quote) {
				return parts[1]
			}
		}
		return text
	}
	v.Text = bare(v.Text)
	for i, key := range v.Keys {
		key = bare(key)
		if !slices.Contains(v.Keys, key) {
			v.Keys[i] = key
		}
	}
	for i := range v.Items {
		m.unquote(&v.Items[i])
	}
}

// leaks reports whether a value runs on into the markup that should have ended it.
func (m markupCleaner) leaks(text, tool string, arguments textcall.Value) bool {
	quote := quotes[0]
	if (strings.HasPrefix(text, quote) || strings.HasSuffix(text, quote)) && strings.Count(text, quote) == 1 &&
		!m.shown(quote) {
		return true
	}
	for closer, opener := range closers {
		if strings.HasSuffix(text, closer) && !strings.Contains(text, opener) && !m.shown(closer) {
			return true
		}
	}
	end := callEnd.FindStringIndex(text)
	if end != nil && !strings.Contains(text[:end[0]], "<function") && !m.shown("</function>") {
		return true
	}
	// A text that shows a whole call has that call's start before its first argument.
	own, _, _ := strings.Cut(text, "<function")
	own, _, _ = strings.Cut(own, "<tool_call>")
	for _, at := range nextArgument.FindAllStringSubmatchIndex(own, -1) {
		opener, key, wholeTag := own[at[2]:at[3]], own[at[4]:at[5]], at[6] >= 0
		declared := m.schemas[tool].Get("properties").Get(key).Kind != textcall.Missing
		missing := declared && arguments.Get(key).Kind == textcall.Missing
		// Whatever its name, an argument that was swallowed has lost its closer to the value around it.
		quoted := at[0] > 0 && strings.IndexByte("\"'`", own[at[0]-1]) >= 0
		unclosed := wholeTag && !quoted && !argumentEnd.MatchString(text[at[1]:])
		if (missing || unclosed) && !m.shown(opener) {
			return true
		}
	}
	return false
}

// shown reports whether the user or a tool has shown the model this markup, which makes it the subject of the work.
// The answer to a Malformed call does not count, since it may quote the call.
func (m markupCleaner) shown(markup string) bool {
	quoting := false
	for _, message := range m.messages {
		switch message.Role {
		case RoleAssistant:
			quoting = slices.ContainsFunc(message.Calls, func(c Call) bool { return c.Malformed != "" })
		case RoleUser, RoleTool:
			if (message.Role == RoleUser || !quoting) && strings.Contains(message.Content, markup) {
				return true
			}
		}
	}
	return false
}
