package llm

import (
	"cmp"
	"context"
	"slices"
)

// RenameTools returns a Provider whose model knows some tools by other names: names maps the caller's to the model's.
// It goes around RecoverCalls and PromptTools, which must see the names that the model writes.
func RenameTools(p Provider, names map[string]string) Provider {
	r := renaming{Provider: p, out: map[string]string{}, back: map[string]string{}}
	for ours, theirs := range names {
		r.out[ours], r.back[theirs] = theirs, ours
	}
	return r
}

type renaming struct {
	Provider
	out, back map[string]string
}

func (r renaming) Chat(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error) {
	req.Tools, req.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i, t := range req.Tools {
		req.Tools[i].Name = cmp.Or(r.out[t.Name], t.Name)
	}
	for i, m := range req.Messages {
		req.Messages[i] = renamed(m, r.out)
	}
	reply, err := r.Provider.Chat(ctx, req, onDelta)
	reply.Message = renamed(reply.Message, r.back)
	return reply, err
}

func renamed(m Message, names map[string]string) Message {
	m.ToolName, m.Calls = cmp.Or(names[m.ToolName], m.ToolName), slices.Clone(m.Calls)
	for i, c := range m.Calls {
		m.Calls[i].Name = cmp.Or(names[c.Name], c.Name)
	}
	return m
}
