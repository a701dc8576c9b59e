package tools

import (
	"context"
	"fmt"
	"strings"
)

var loadSkill = &builtIn{
	name:        "load_skill",
	description: "Get the instructions of a skill.",
	place:       HostReads, prepare: prepareSkill,
	params:  []param{{name: "name", aliases: []string{"skill", "skillname"}}},
	aliases: []string{"skill", "useskill", "activateskill"},
}

func prepareSkill(_ context.Context, s *Set, args arguments) (*Call, error) {
	name := args.text("name")
	if err := checkSkill(s, name); err != nil {
		return nil, err
	}
	return reading(s, name, func() (string, error) { return s.Skills.Body(name) }), nil
}

func reading(s *Set, summary string, read func() (string, error)) *Call {
	call := &Call{Card: Card{Summary: summary}}
	call.run = func(_ context.Context, env Env) Output {
		text, err := read()
		if err != nil {
			return failure(err)
		}
		return s.fitOutput(call.Card.ID, text, env)
	}
	return call
}

// checkSkill refuses skills that are kept for the user to start.
func checkSkill(s *Set, name string) error {
	var names []string
	for _, skill := range s.Skills.List() {
		if skill.UserOnly {
			continue
		}
		if skill.Name == name {
			return nil
		}
		names = append(names, skill.Name)
	}
	return fmt.Errorf("there is no skill %q for you to load; use one of: %s", name, strings.Join(names, ", "))
}
