package tools

import (
	"context"
	"fmt"
	"strings"
)

// skillsPath is where the sandbox has the skills, so models look there with read_file too.
const skillsPath = "/skills/"

func (s *Set) prepareSkill(_ context.Context, args arguments) (*Call, error) {
	name := args.text("name")
	if err := s.checkSkill(name); err != nil {
		return nil, err
	}
	return s.reading(name, func() (string, error) { return s.Skills.Body(name) }), nil
}

func (s *Set) prepareResource(_ context.Context, args arguments) (*Call, error) {
	skill := args.text("skill")
	file := strings.TrimPrefix(args.text("path"), skillsPath+skill+"/")
	return s.reading(skill+"/"+file, func() (string, error) { return s.resource(skill, file) }), nil
}

func (s *Set) reading(summary string, read func() (string, error)) *Call {
	call := &Call{Card: Card{Summary: summary}}
	call.run = func(_ context.Context, env Env) Output {
		text, err := read()
		if err != nil {
			return s.failure(err)
		}
		return s.long(call.Card.ID, text, env)
	}
	return call
}

func (s *Set) resource(skill, file string) (string, error) {
	data, err := s.Skills.Resource(skill, file)
	if err != nil {
		return "", err
	}
	return decode(file, data)
}

// checkSkill refuses skills that are kept for the user to start.
func (s *Set) checkSkill(name string) error {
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
