package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/llm"
)

// Turn is one message of the user and what has followed from it so far.
type Turn struct {
	// Request is what the user typed, and Reply the model's latest.
	Request string
	Reply   llm.Reply
	// Handled is set by a reviewer that has dealt with that reply, so that later ones do not judge its form.
	Handled bool
	// FirstCall is how many calls the conversation had before this turn.
	FirstCall int

	agent     *Agent
	installer Installer
	// seen counts the calls that came again and ended the same way, with nothing changed in between.
	seen map[[sha256.Size]byte]int
}

// Calls returns the turn's calls so far.
func (t *Turn) Calls() []*conversation.Call { return t.agent.Recorder.Calls.All[t.FirstCall:] }

func (t *Turn) run(ctx context.Context, p call.Proposal) (conversation.CallFinished, error) {
	var stop error // known only once the call has ended, and before its result is recorded
	if amend := p.Amend; !p.Bounded {
		p.Why, p.Outdated = lastWords(t.Reply.Message.Content), t.agent.Steering.waiting
		p.Amend = func(finished *conversation.CallFinished) {
			stop = t.countRepeat(p.Call, finished)
			if amend != nil {
				amend(finished)
			}
		}
	}
	finished, err := t.agent.Calls.Run(ctx, p)
	return finished, cmp.Or(err, stop)
}

// runCalls takes the calls of a reply one by one. After a malformed one, the server is asked to constrain the next.
func (t *Turn) runCalls(ctx context.Context, calls []llm.Call) (next RequestOptions, err error) {
	proposals := make([]call.Proposal, len(calls))
	for i, c := range calls {
		proposals[i].Call = c
	}
	for _, p := range call.NewBatch(proposals) {
		if _, err := t.Propose(ctx, p); err != nil {
			return next, err
		}
		next.RequireCall = next.RequireCall || p.Call.Malformed != ""
	}
	return next, nil
}

// lastWords returns the paragraph that leads up to a reply's calls, or to its first code block.
func lastWords(reply string) string {
	reply, _, _ = strings.Cut(reply, "```")
	paragraphs := strings.Split(strings.TrimSpace(reply), "\n\n")
	return paragraphs[len(paragraphs)-1]
}

// countRepeat warns the model of a call that it keeps making, and at last stops the turn.
func (t *Turn) countRepeat(c llm.Call, finished *conversation.CallFinished) error {
	if finished.Outcome == conversation.Cancelled && t.agent.Recorder.Calls.ByID(finished.ID).Running == nil {
		return nil // it never ran, so making it again is no repeat
	}
	failed := finished.Outcome != conversation.Succeeded
	if t.seen == nil || len(finished.Changes) > 0 && !failed {
		t.seen = map[[sha256.Size]byte]int{}
	}
	output, warnAt, stopAt := finished.Output, 3, 6
	if failed {
		// A failure's text may differ by a time or an address and still be the same failure.
		output, warnAt, stopAt = "", 2, 4
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", CallIdentity(c), finished.Outcome, output))
	t.seen[key]++
	times := t.seen[key]
	if times >= warnAt {
		finished.ModelText = textutil.JoinLines(finished.ModelText,
			fmt.Sprintf("You have made this same call %d times with the same result. "+
				"Do not repeat it: do something different, or answer the user.", times))
	}
	if times >= stopAt {
		return Stop{
			"repeating", fmt.Sprintf("The model made the same %s call %d times, so the turn was stopped. "+
				"Give it a hint, or try another model with /model.", c.Name, times),
		}
	}
	return nil
}
