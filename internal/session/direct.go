package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"sandpiper/internal/assistant"
	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/locate"
	"sandpiper/internal/tools"
	"sandpiper/llm"
	"sandpiper/sandbox/redact"
)

// inUseTimeout is how long a call waits for a conversation that another Sandpiper has open.
const inUseTimeout = 2 * time.Second

// Direct is a session with no model, for another agent that makes the calls and does the asking.
// It holds its conversation only during a call, so that `sandpiper undo` works beside it.
type Direct struct{ session *Session }

// Done is the outcome of a direct call or undo.
type Done struct {
	// Finished is the result of a call, and Undone that of an undo.
	Finished conversation.CallFinished
	Undone   conversation.Undone
	// Partly is set when an undo left something.
	Partly bool
	// Notices include what the user has undone since the call before.
	Notices []string
}

// NewDirect returns a session that starts with RunWhile. The user is shown all that happens outside a call.
func NewDirect(options Options, user conversation.User) Direct {
	// The caller has shown its own user the code, so a repair would run what nobody saw.
	options.Exact, options.Config.Approve, options.direct = true, "all", true
	return Direct{New(options, user)}
}

// RunWhile runs the session for as long as work takes.
func (d Direct) RunWhile(ctx context.Context, work func(context.Context) error) error {
	return d.session.RunWhile(ctx, work)
}

// Redactor is the session's own, which also knows the secrets of the services.
func (d Direct) Redactor(ctx context.Context) (redactor *redact.Redactor, err error) {
	err = d.session.lock.with(ctx, func(_ context.Context, a *assistant.Assistant) error {
		redactor = a.Tools.Redactor
		return nil
	})
	return redactor, err
}

// Why traces the check on a copy. It stores no conversation, since nothing changes.
func (d Direct) Why(ctx context.Context) (evidence *locate.Evidence, err error) {
	err = d.session.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		stored := a.Recorder.Conversation
		a.Recorder.Conversation = stored.Fork()
		defer func() { a.Recorder.Conversation = stored }()
		evidence, err = locate.Why(ctx, a.Calls, &a.Check)
		return err
	})
	return evidence, err
}

// Call runs a tool for the named caller.
func (d Direct) Call(ctx context.Context, caller, tool string, arguments json.RawMessage) (Done, error) {
	return d.do(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		a.Recorder.Name("Calls from " + caller)
		runner := *a.Calls
		runner.Policy = callerPolicy{runner.Policy, caller}
		_, err := runner.Run(ctx, call.Proposal{Call: llm.Call{Name: tool, Arguments: arguments}})
		runner.CloseAll(ctx, conversation.Cancelled)
		return errors.Join(err, a.Recorder.Fault())
	})
}

// Undo takes back a call, or with an empty id the latest. It keeps what has been changed since.
func (d Direct) Undo(ctx context.Context, id string) (Done, error) {
	var outcome changes.UndoOutcome
	done, err := d.do(ctx, func(ctx context.Context, a *assistant.Assistant) (err error) {
		outcome, err = a.Undoer.UndoCall(ctx, id)
		return err
	})
	done.Partly = outcome == changes.Partly
	return done, err
}

func (d Direct) do(ctx context.Context, work assistantWork) (done Done, err error) {
	err = d.session.lock.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		recorder := a.Recorder
		defer func(user conversation.User) { recorder.User = user }(recorder.User)
		recorder.User = directUser{recorder.User, &done}
		if err := d.retake(ctx, a); err != nil {
			return err
		}
		defer recorder.Close()
		recorder.ClearFault()
		return work(ctx, a)
	})
	return done, err
}

// retake opens the conversation again, with what others have added. If that fails, it starts a new one.
func (d Direct) retake(ctx context.Context, a *assistant.Assistant) error {
	dir := d.session.options.Workspace.Dir()
	was := a.Recorder.Conversation
	if was.Retake() {
		return nil
	}
	now, err := conversation.Resume(environment.History(), was.ID(), dir)
	for start := time.Now(); errors.Is(err, conversation.ErrInUse) && time.Since(start) < inUseTimeout; {
		select {
		case <-time.After(inUseTimeout / 40):
			now, err = conversation.Resume(environment.History(), was.ID(), dir)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err != nil {
		now = conversation.New(environment.History(), dir)
		a.Recorder.Tell(conversation.Warning, "Earlier calls can no longer be undone from here: %v.", err)
	}
	a.Open(ctx, now)
	for _, c := range now.Calls.All {
		if before := was.Calls.ByID(c.Card.ID); before != nil && before.Undone != c.Undone {
			verb := map[bool]string{true: "undone", false: "redone"}[c.Undone]
			a.Recorder.Tell(conversation.Info, "The user has %s the %s call %s.", verb, c.Card.Tool, c.Card.ID)
		}
	}
	return nil
}

// callerPolicy records the caller as the one who allowed a call.
type callerPolicy struct {
	call.Policy
	caller string
}

func (p callerPolicy) Decide(c *tools.Call) (conversation.CallDecided, bool) {
	decided, ok := p.Policy.Decide(c)
	if decided.Decision == string(conversation.Allow) {
		decided.By = p.caller
	}
	return decided, ok
}

// directUser gathers the outcome of one call or undo.
type directUser struct {
	conversation.User
	done *Done
}

// Ask answers as `sandpiper undo --yes` does: the first choice goes ahead with an undo, and keeps a changed file.
func (directUser) Ask(context.Context, conversation.Question) (int, error) { return 0, nil }

func (u directUser) Show(event conversation.Event) {
	switch e := event.(type) {
	case conversation.CallFinished:
		u.done.Finished = e
	case conversation.Undone:
		u.done.Undone = e
	case conversation.Notice:
		u.done.Notices = append(u.done.Notices, e.Text)
	}
}
