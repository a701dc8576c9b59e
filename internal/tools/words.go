package tools

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// maxWordedBytes bounds the arguments that are put into words, which happens for every frame.
const maxWordedBytes = 4 << 10

// Words says in one line what the call does: "read src/a.py, lines 1 to 80". It is as untrusted as the card.
func (c Card) Words() string {
	verb, object := c.Phrase()
	return strings.TrimSpace(verb + " " + object)
}

// IsPlainRead reports whether the call only reads a file, a folder or a skill. A task also asks the model.
func (c Card) IsPlainRead() bool { return c.Place == HostReads && c.Tool != task.name }

// SaidInWords reports whether Words says all about the call, as it does of a read that names what it reads.
func (c Card) SaidInWords() bool { return c.IsPlainRead() && c.Tool != brief.name }

// Phrase is Words in two parts. Nothing of it is stored, so that old conversations get words too.
func (c Card) Phrase() (verb, object string) {
	verb, object = c.phrase()
	if c.Task != "" {
		verb = "↳ " + verb // every list has these calls right below their task
	}
	return verb, object
}

func (c Card) phrase() (verb, object string) {
	switch {
	case c.Place == "" || c.Place == MCP:
		return c.Tool, c.namedValues()
	case c.Job:
		return "start job", c.Summary
	case c.Purpose != "":
		return purposeVerbs[c.Purpose], c.Summary
	case c.Tool == hook.name:
		return "after edits:", c.Summary
	case c.Tool == brief.name:
		return "send", c.Summary
	case c.Tool == bash.name:
		return "run", c.Summary
	case c.Tool == writeFile.name:
		return "write", c.Summary
	case c.Tool == editFile.name:
		return "edit", c.Summary
	case c.Tool == loadSkill.name:
		return "load", "the skill " + c.Summary
	case !c.IsPlainRead():
		return strings.ReplaceAll(c.Tool, "_", " "), c.Summary
	}
	args, err := decodeArguments(c.Arguments)
	switch {
	case err != nil || len(args) == 0:
		return strings.TrimSuffix(c.Tool, "_file"), c.Summary
	case c.Tool == search.name:
		return searchPhrase(args)
	case c.Tool == readResource.name:
		return "read", args.text("path") + " of the skill " + args.text("skill")
	}
	return readPhrase(args)
}

func readPhrase(args arguments) (verb, object string) {
	name, first, limit := args.text("path"), max(args.integer("offset"), 1), args.integer("limit")
	switch {
	case name == ".":
		return "list", "the workspace"
	case limit == 1:
		return "read", fmt.Sprintf("%s, line %d", name, first)
	case limit > 1:
		return "read", fmt.Sprintf("%s, lines %d to %d", name, first, first+limit-1)
	case first > 1:
		return "read", fmt.Sprintf("%s, from line %d", name, first)
	}
	return "read", name
}

func searchPhrase(args arguments) (verb, object string) {
	var within string
	if name := args.text("path"); name != "" && name != "." {
		within = " in " + name
	}
	pattern, glob := args.text("pattern"), args.text("glob")
	switch {
	case pattern == "" && glob == "":
		return "find", "files" + within
	case pattern == "":
		return "find", "files named " + glob + within
	case glob != "":
		within += ", in files named " + glob
	}
	if around := min(args.integer("context"), maxContext); around > 0 {
		within += ", with " + textutil.Count(around, "line") + " around"
	}
	return "search", `for "` + pattern + `"` + within
}

// namedValues words the arguments of a tool that we know nothing about.
func (c Card) namedValues() string {
	if len(c.Arguments) == 0 || len(c.Arguments) > maxWordedBytes || c.Language != "json" {
		return c.Summary
	}
	args, ok := decodeValue(c.Arguments).(map[string]any)
	if !ok || len(args) == 0 && c.Place == "" {
		return c.Summary
	}
	var values []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		text, isText := args[name].(string)
		if !isText {
			text = string(marshal(args[name]))
		}
		values = append(values, name+": "+head(strings.Join(strings.Fields(text), " "), 80))
	}
	return strings.Join(values, ", ")
}
