package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/llm"
)

// Compactor shortens the model's view of a conversation.
type Compactor struct{ *Window }

// compaction says why the conversation is shortened.
type compaction struct {
	// force has half of what is in use go, however much room is left.
	force bool
	// focus is what the user wants the summary to keep.
	focus string
}

// MakeRoom compacts when the next request would leave too little for the reply.
func (w Compactor) MakeRoom(ctx context.Context) error {
	if w.tokens(w.Recorder.View.Next()) <= w.ceiling() {
		return nil
	}
	_, err := w.compact(ctx, compaction{})
	return err
}

// Overflowed compacts after the server found a request too large, which shows that the estimate was too low.
func (w Compactor) Overflowed(ctx context.Context) error {
	w.Recorder.Notice(conversation.Warning, "The server says that the conversation does not fit the window.")
	compacted, err := w.compact(ctx, compaction{force: true})
	if err == nil && !compacted {
		err = w.TooLarge(fmt.Errorf("%w, and nothing is left to compact", llm.ErrOverflow))
	}
	return err
}

// TooLarge adds to a server's overflow error what fills the window, and how to get more room.
func (w Compactor) TooLarge(err error) error {
	return fmt.Errorf("%w\n%s\n%s", err, w.Context(), moreRoom)
}

// Compact shortens the model's view of the conversation now. focus, if given, tells the summariser what to keep.
func (w Compactor) Compact(ctx context.Context, focus string) error {
	w.Recorder.ClearFault()
	w.Prompt.Build()
	compacted, err := w.compact(ctx, compaction{force: true, focus: strings.TrimSpace(focus)})
	if err == nil && !compacted {
		w.Recorder.Tell(conversation.Info, "There is nothing to compact yet.")
	}
	return errors.Join(err, w.Recorder.Fault())
}

// compact frees half the room or more in one step, so that the server's cache holds for a long while after.
// It drops the output of finished turns if that is enough, and otherwise summarises.
func (w Compactor) compact(ctx context.Context, c compaction) (bool, error) {
	view := w.Recorder.View
	before, floor := w.tokens(view.Next()), w.floor()
	room := max(w.ceiling()-floor, w.Model.Window/32)
	goal := room / 2
	if c.force {
		goal = min(room, max(before-floor, w.Model.Window/8)) / 2
	}
	after := func(compacted conversation.Compacted) int {
		trial := view
		trial.Compact(compacted)
		return w.tokens(trial.Next())
	}
	compacted := conversation.Compacted{Cleared: answeredOutputs(view)}
	what := "dropped the output of " + textutil.Count(len(compacted.Cleared), "earlier call")
	if c.focus != "" || len(compacted.Cleared) == 0 || after(compacted) > floor+goal {
		kept := w.tailThatFits(view, goal*2/3)
		old := view.Messages[:len(view.Messages)-kept]
		if len(old) <= 1 && c.focus != "" {
			kept, old = 0, view.Messages
		}
		if len(old) > 1 {
			summary, err := w.summarise(ctx, old, room, c.focus)
			if err != nil {
				return false, err
			}
			compacted.Summary, compacted.Kept = summary, kept
			what = fmt.Sprintf("replaced %d earlier messages with a summary", len(old))
		}
	}
	askedFor := c.focus != "" && compacted.Summary != ""
	if after(compacted) >= before && !askedFor {
		return false, nil
	}
	w.Recorder.Record(compacted)
	w.Prompt.Set.ForgetAllBut(allText(w.Recorder.View.Messages))
	if view.InTurn && !strings.Contains(view.Request.Content, view.Surroundings) {
		w.Prompt.Update(ctx)
	}
	measured := w.Measure()
	notice := fmt.Sprintf("To make room in the window, %s (%d → %d tokens).", what, before, measured.Tokens)
	if lost := CountImages(view.Messages) - CountImages(w.Recorder.View.Messages); lost > 0 {
		notice += " The model no longer sees " + textutil.Count(lost, "earlier image") + "."
	}
	w.Recorder.Notice(conversation.Info, "%s", notice)
	w.Recorder.Show(measured)
	return true, nil
}

// answeredOutputs lists the long results of the turns that ended in an answer, which says what was learned from them.
// Skills are instructions, and stay.
func answeredOutputs(view conversation.Transcript) (ids []string) {
	messages := view.Messages
	if view.InTurn {
		messages = messages[:min(view.TurnStart, len(messages))]
	}
	var pending []string
	for _, m := range messages {
		isLong := len(m.Content) > 3*len(conversation.ClearedOutput) || len(m.Images) > 0
		switch {
		case m.Role == llm.RoleTool && m.ToolName != "load_skill" && isLong:
			pending = append(pending, m.CallID)
		case m.Role != llm.RoleAssistant || len(m.Calls) > 0 || m.Content == conversation.Paused:
		case m.Content == conversation.Stopped:
			pending = nil
		default:
			ids, pending = append(ids, pending...), nil
		}
	}
	return ids
}

// tailThatFits counts the latest messages of the turn, from a reply on, that fit in so many tokens.
// Results that the model has not seen yet may take twice that.
func (w Compactor) tailThatFits(view conversation.Transcript, tokens int) (kept int) {
	for i := len(view.Messages) - 1; i > view.TurnStart; i-- {
		if view.Messages[i].Role != llm.RoleAssistant {
			continue
		}
		size := w.scaled(guessMessages(view.Messages[i:]...))
		if size > 2*tokens || size > tokens && kept > 0 {
			break
		}
		kept = len(view.Messages) - i
	}
	return kept
}

// allText has what the messages say, and what their calls wrote.
func allText(messages []llm.Message) string {
	var texts []string
	for _, message := range messages {
		texts = append(texts, message.Content)
		for _, call := range message.Calls {
			var arguments map[string]any
			_ = json.Unmarshal(call.Arguments, &arguments) // always an object
			for _, value := range arguments {
				texts = append(texts, fmt.Sprint(value))
			}
		}
	}
	return strings.Join(texts, "\n")
}
