package tools

import (
	"context"
	"encoding/json"

	"sandpiper/internal/textutil"
)

var hitReadOnly = textutil.Pattern(`(?i)read-only file system|EROFS`)

// prepareReadOnly returns a shell call that always runs in the read-only sandbox. A job stays an ordinary call.
func prepareReadOnly(ctx context.Context, s *Set, raw json.RawMessage) (*Call, error) {
	confined, box := *s, s.ReadOnly()
	confined.Sandbox = box
	call, err := bash.Prepare(ctx, &confined, raw)
	if err != nil || call.Card.Tool != bash.name || call.Card.Job {
		return call, err
	}
	call.Card.ReadOnly = true
	call.Card.Notes = append(call.Card.Notes, "plan mode: the workspace is mounted read-only")
	run := call.run
	call.run = func(ctx context.Context, env Env) Output {
		env.Sandbox = box
		out := run(ctx, env)
		if out.Failed && hitReadOnly().MatchString(out.Shown) {
			out.Advice = "The workspace is read-only until the user accepts your plan. " +
				"Only look, then answer with the plan."
		}
		return out
	}
	return call, nil
}
