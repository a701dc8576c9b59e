package tools

import (
	"context"
	"encoding/json"

	"sandpiper/internal/workspace"
)

// InRepository is the place of a commit: the host's git writes in .git, and the workspace stays as it is.
const InRepository Place = "repository"

// Commit is what the card of a commit shows in place of its Source.
type Commit struct {
	Message string             `json:"message"`
	Changes []workspace.Change `json:"changes,omitempty"`
	// LeftOut has a sentence for each changed file that cannot go in as the conversation changed it.
	LeftOut []string `json:"left_out,omitempty"`
}

// CommitTool reads a commit from the text that the user edits. No set lists it, so the model cannot call it.
type CommitTool func(ctx context.Context, source string) (_ Card, run func(context.Context) (string, error), _ error)

// PrepareCommit returns the call that t makes of source. It has no id yet.
func (s *Set) PrepareCommit(ctx context.Context, t CommitTool, source string) (*Call, error) {
	return t.Prepare(ctx, s, json.RawMessage(source))
}

// Describe gives only the name.
func (t CommitTool) Describe() Spec { return Spec{Name: "commit"} }

// Prepare takes the source itself, not JSON.
func (t CommitTool) Prepare(ctx context.Context, _ *Set, source json.RawMessage) (*Call, error) {
	card, run, err := t(ctx, string(source))
	if err != nil {
		return nil, err
	}
	card.Tool, card.Place = t.Describe().Name, InRepository
	return &Call{Card: card, tool: t, run: func(ctx context.Context, _ Env) Output {
		said, err := run(ctx)
		if err != nil {
			return failure(err)
		}
		return Output{Shown: said, ModelText: said}
	}}, nil
}
