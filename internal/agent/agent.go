// Package agent is the loop: it asks the model, has each call decided and run, and records it all.
// It also builds the prompt and keeps the conversation within the model's window. It knows no UI.
package agent

import (
	"context"
	"errors"
	"fmt"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/llm"
)

// Agent works on one turn at a time.
type Agent struct {
	Recorder *conversation.Recorder
	Replies  *Requester
	Calls    *call.Runner
	Steering *Steering
	// MaxSteps is how many replies a turn gets before the user is asked whether to go on.
	MaxSteps int
}

// Helpers are the loop's hooks for one turn. Package assistant picks them.
type Helpers struct {
	// Brief, when set, runs before the first request.
	Brief func(context.Context, *Turn) error
	// Compose attaches files to a message that the user sent during the turn. It fails if that would not fit.
	Compose func(text string) (conversation.Steered, error)
	// WhileThinking, when set, runs before each request, and may start background work.
	WhileThinking func(context.Context, *Turn)
	// Enough, when set, ends a streaming reply early by returning true for its text so far.
	Enough func(text string) bool
	// AfterCalls, when set, runs once the calls of a reply have their results.
	AfterCalls func(context.Context, *Turn) error
	// Reviewers see each reply that has no call, in this order, until one objects.
	Reviewers []Reviewer
	// Installer, when set, runs before and after each call, and offers to install missing dependencies.
	Installer Installer
	// Receipt sums up the turn's changes and its check. Run requires it.
	Receipt func(context.Context, *Turn) conversation.Receipt
}

// A Reviewer may keep a turn open. The check, the nudges and the reader of code blocks are each one.
type Reviewer interface {
	// BeforeFinish returns nil to let the turn end.
	BeforeFinish(context.Context, *Turn) (*Objection, error)
}

// Objection says how a turn goes on. An empty one just asks the model again.
type Objection struct {
	// Tell, when set, goes to the model.
	Tell string
	// Afresh drops all that followed the user's request from the model's view, the brief included.
	Afresh bool
	// Next shapes the next request.
	Next RequestOptions
}

// Stop is the error that ends a turn early. Reason goes into TurnEnded, and Text is shown to the user.
type Stop struct{ Reason, Text string }

func (s Stop) Error() string { return s.Text }

// Run works on one message of the user, and returns how that ended.
func (a *Agent) Run(ctx context.Context, request string, helpers Helpers) conversation.TurnEnded {
	turn, err := a.Work(ctx, request, helpers)
	return a.End(ctx, err, func(ctx context.Context) conversation.Receipt { return helpers.Receipt(ctx, turn) })
}

// Work runs the loop, and leaves it to the caller to close the turn with End.
func (a *Agent) Work(ctx context.Context, request string, helpers Helpers) (*Turn, error) {
	turn := &Turn{Request: request, FirstCall: len(a.Recorder.Calls.All), agent: a, installer: helpers.Installer}
	return turn, a.loop(ctx, turn, helpers)
}

// End closes a turn whose work ended with err.
func (a *Agent) End(
	ctx context.Context, err error, receipt func(context.Context) conversation.Receipt,
) conversation.TurnEnded {
	a.Steering.Close()
	a.Calls.CloseAll(ctx, conversation.Cancelled)
	ended := conversation.TurnEnded{Reason: a.explain(ctx, err), Receipt: receipt(context.WithoutCancel(ctx))}
	a.Recorder.Record(ended)
	return ended
}

func (a *Agent) loop(ctx context.Context, turn *Turn, helpers Helpers) error {
	if helpers.Brief != nil {
		if err := helpers.Brief(ctx, turn); err != nil {
			return err
		}
	}
	var next RequestOptions
	for step := 0; ; step++ {
		err := a.checkStepLimit(ctx, step)
		if err != nil {
			return err
		}
		if a.steer(helpers) {
			next.RequireCall = false // the user may want no call at all
		}
		if helpers.WhileThinking != nil {
			helpers.WhileThinking(ctx, turn)
		}
		next.Enough = helpers.Enough
		turn.Reply, err = a.Replies.Get(ctx, next)
		if err != nil {
			return err
		}
		turn.Handled = false
		if calls := turn.Reply.Message.Calls; len(calls) > 0 {
			next, err = turn.runCalls(ctx, calls)
			if err == nil && helpers.AfterCalls != nil {
				err = helpers.AfterCalls(ctx, turn)
			}
			if err != nil {
				return err
			}
			continue
		}
		objection, err := review(ctx, turn, helpers.Reviewers)
		if objection == nil && err == nil && !a.Steering.closeIfEmpty() {
			objection = &Objection{}
		}
		if objection == nil || err != nil {
			return errors.Join(err, a.Recorder.Fault())
		}
		if objection.Afresh {
			a.Recorder.Record(conversation.Restarted{Bare: true})
		}
		if objection.Tell != "" {
			a.Recorder.Record(conversation.Told{Text: objection.Tell, Plain: true})
		}
		next = objection.Next
	}
}

// steer records the messages that the user has sent since the last step, and reports whether there were any.
func (a *Agent) steer(helpers Helpers) bool {
	messages := a.Steering.take()
	for _, text := range messages {
		steered, err := helpers.Compose(text)
		if err != nil {
			// The sender still has the message. Refuse later ones too, so that they stay in order.
			a.Steering.Close()
			a.Recorder.Notice(conversation.Warning, "Your message could not be added to this turn: %v", err)
			break
		}
		a.Recorder.Record(steered)
	}
	return len(messages) > 0
}

func review(ctx context.Context, turn *Turn, reviewers []Reviewer) (*Objection, error) {
	for _, reviewer := range reviewers {
		if objection, err := reviewer.BeforeFinish(ctx, turn); objection != nil || err != nil {
			return objection, err
		}
	}
	return nil, ctx.Err()
}

func (a *Agent) checkStepLimit(ctx context.Context, steps int) error {
	if err := errors.Join(ctx.Err(), a.Recorder.Fault()); err != nil || steps == 0 || steps%a.MaxSteps != 0 {
		return err
	}
	answer, err := a.Recorder.Ask(ctx, conversation.Question{
		Title: fmt.Sprintf("The model has taken %d steps. Go on?", steps),
		Choices: []conversation.Choice{
			{Key: 'y', Label: fmt.Sprintf("%d more", a.MaxSteps)}, {Key: 'n', Label: "stop"},
		},
	})
	const goOn = 0
	if err != nil || answer == goOn {
		return err
	}
	return Stop{
		"step_limit",
		fmt.Sprintf("Stopped after %d steps. Send a message to go on; --max-steps sets the limit.", steps),
	}
}

// explain tells the user why a turn ended early, and returns the reason.
func (a *Agent) explain(ctx context.Context, err error) (reason string) {
	var stop Stop
	switch {
	case err == nil:
		return "done"
	case ctx.Err() != nil:
		a.Recorder.Notice(conversation.Info, "Stopped.")
		return "cancelled"
	case errors.Is(err, llm.ErrRepeating):
		stop = Stop{
			"repeating", "The model keeps repeating the same words, so the turn was stopped. Rephrase, " +
				"or try another model with /model.",
		}
	case !errors.As(err, &stop):
		a.Recorder.Notice(conversation.Error, "%v", err)
		return "error"
	}
	a.Recorder.Notice(conversation.Warning, "%s", stop.Text)
	return stop.Reason
}
