package tools

import (
	"context"
	"encoding/json"
)

// builtIns has the file tools first: small models lean on what they read first, and would do all in Python.
var builtIns = []*builtIn{readFile, search, writeFile, editFile, python, bash, loadSkill, readResource, task, fetch}

// BuiltInNames lists the built-in tools that a model can be offered.
func BuiltInNames() (names []string) {
	for _, t := range builtIns {
		names = append(names, t.name)
	}
	return names
}

// builtIn is a tool whose arguments are checked and repaired from a list of its parameters.
type builtIn struct {
	// description is terse because every request carries it.
	name, description string
	place             Place
	params            []param
	// source names the argument that the user edits; empty means all of them, as JSON.
	source string
	// aliases are other names that models use, as fold spells them.
	aliases []string
	// available, if set, reports whether a set has what the tool needs.
	// Such a tool cannot be called unless it is offered.
	available func(*Set) bool
	// prepare gets arguments that fit params. The card shows any change that it makes to them.
	prepare func(context.Context, *Set, arguments) (*Call, error)
}

type param struct {
	name, description string
	integer, boolean  bool
	optional          bool
	// list is set where several values may be given in one string, with commas.
	list bool
	// blankOK is set where an empty string means something.
	blankOK bool
	aliases []string
}

var (
	pathParam = param{
		name: "path", aliases: []string{
			"file", "filepath", "filename", "dir", "directory", "folder", "targetfile", "absolutepath",
		},
	}
	timeoutParam = param{
		name: "timeout", description: "seconds; only for slow work", integer: true, optional: true,
		aliases: []string{"timeoutseconds", "timeoutsecs"},
	}
)

func (t *builtIn) Describe() Spec {
	return Spec{Name: t.name, Description: t.description, Schema: t.schema()}
}

func (t *builtIn) Prepare(ctx context.Context, s *Set, raw json.RawMessage) (*Call, error) {
	args, err := decodeArguments(raw)
	if err != nil {
		return nil, err
	}
	var notes []string
	if !s.Exact {
		notes = t.repair(args)
	}
	if err := t.check(args); err != nil {
		return nil, err
	}
	call, err := t.prepare(ctx, s, args)
	if err != nil {
		return nil, err
	}
	card := &call.Card
	card.Notes = append(notes, card.Notes...)
	if call.tool != nil { // it was handed to another tool
		return call, nil
	}
	call.tool, card.Tool, card.Place, card.Arguments = t, t.name, t.place, t.encode(args)
	if t.source == "" {
		card.Source, card.Language = indent(card.Arguments), "json"
	} else {
		card.Source = args.text(t.source)
	}
	return call, nil
}
