package tools

import "context"

// A Helper answers a question in a conversation of its own, with the given tools. id is that of the task's call.
type Helper func(ctx context.Context, id, question string, set *Set) (answer string, err error)

var task = &builtIn{
	name:        "task",
	description: "Have a read-only helper answer a question that takes much reading. It sees only your prompt.",
	place:       HostReads, source: "prompt", prepare: prepareTask,
	params:    []param{{name: "prompt", aliases: []string{"question", "task", "query"}}},
	aliases:   []string{"agent", "subagent"},
	available: func(s *Set) bool { return s.Helper != nil },
}

func prepareTask(_ context.Context, s *Set, args arguments) (*Call, error) {
	question := args.text("prompt")
	call := &Call{Card: Card{Summary: headline(question), Language: "markdown"}}
	call.run = func(ctx context.Context, env Env) Output {
		answer, err := s.Helper(ctx, call.Card.ID, question, s.forHelper())
		if err != nil {
			return failure(err)
		}
		return s.fitOutput(call.Card.ID, answer, env)
	}
	return call, nil
}

// forHelper returns a set that can only read and search, whatever its model asks for.
func (s *Set) forHelper() *Set {
	return &Set{
		Site:   Site{Workspace: s.Workspace, Sandbox: s.Sandbox, Checkpoints: s.Checkpoints},
		Skills: s.Skills, Redactor: s.Redactor, Exact: s.Exact, definitions: s.Definitions(),
		Offered: []string{"read_file", "search"}, onlyOffered: true,
	}
}
