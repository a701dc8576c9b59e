package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/llm"
)

const summaryInstructions = "You write notes for a coding assistant that is about to lose its memory. " +
	"In a few short lines, say what the user asked for, what was done and found (exact file names and values), and what is left to do."

// Compactor shortens the model's view of a conversation.
type Compactor struct{ *Window }

// MakeRoom compacts when the next request would leave too little for the reply.
func (w Compactor) MakeRoom(ctx context.Context) error {
	if w.tokens(w.Recorder.View.Next()) <= w.ceiling() {
		return nil
	}
	_, err := w.compact(ctx, false)
	return err
}

// Overflowed answers a server that found the request too large, which shows that the estimate was too low.
func (w Compactor) Overflowed(ctx context.Context) error {
	w.Recorder.Record(conversation.Notice{Level: conversation.Warning, Text: "The server says that the conversation does not fit the window."})
	compacted, err := w.compact(ctx, true)
	if err == nil && !compacted {
		err = w.TooLarge(fmt.Errorf("%w, and nothing is left to compact", llm.ErrOverflow))
	}
	return err
}

// TooLarge adds to a server's overflow error what fills the window, and the way out.
func (w Compactor) TooLarge(err error) error {
	return fmt.Errorf("%w\n%s\n%s", err, w.Context(), moreRoom)
}

// Compact shortens the model's view of the conversation now.
func (w Compactor) Compact(ctx context.Context) error {
	w.Recorder.ClearFault()
	w.Prompt.Build()
	compacted, err := w.compact(ctx, true)
	if err == nil && !compacted {
		w.Recorder.Tell(conversation.Info, "There is nothing to compact yet.")
	}
	return errors.Join(err, w.Recorder.Fault())
}

// compact frees half the room or more in one step, so that the server's cache holds for a long while after.
// It drops old output, and summarises only if that is not enough. When forced, half of what is in use must go.
func (w Compactor) compact(ctx context.Context, force bool) (bool, error) {
	t := w.Recorder.View
	before, floor := w.tokens(t.Next()), w.floor()
	room := max(w.ceiling()-floor, w.Model.Window/32)
	if force {
		room = min(room, max(before-floor, w.Model.Window/8))
	}
	after := func(c conversation.Compacted) int {
		trial := t
		trial.Compact(c)
		return w.tokens(trial.Next())
	}
	compacted := conversation.Compacted{Cleared: oldOutputs(t.Messages)}
	what := "dropped the output of " + textutil.Count(len(compacted.Cleared), "earlier call")
	if len(compacted.Cleared) == 0 || after(compacted) > floor+room/2 {
		kept := w.tailThatFits(t, room/3)
		if old := t.Messages[:len(t.Messages)-kept]; len(old) > 1 {
			summary, err := w.summarise(ctx, old, room/5)
			if err != nil {
				return false, err
			}
			compacted.Summary, compacted.Kept = textutil.JoinLines(summary, w.loadedSkills(old, room/4)), kept
			what = fmt.Sprintf("replaced %d earlier messages with a summary", len(old))
		}
	}
	if after(compacted) >= before {
		return false, nil
	}
	w.Recorder.Record(compacted)
	measured := w.Measure()
	w.Recorder.Record(conversation.Notice{Level: conversation.Info, Text: fmt.Sprintf("To fit the window, %s (%d → %d tokens).", what, before, measured.Tokens)})
	w.Recorder.Show(measured)
	return true, nil
}

// oldOutputs lists the long results that the model has already answered. Skills are instructions, and stay.
func oldOutputs(messages []llm.Message) (ids []string) {
	if n := len(messages) - 2; n >= 0 && messages[n].Content == conversation.Paused {
		messages = messages[:n]
	}
	for len(messages) > 0 && messages[len(messages)-1].Role == llm.RoleTool {
		messages = messages[:len(messages)-1]
	}
	for _, m := range messages {
		if m.Role == llm.RoleTool && m.ToolName != "load_skill" && (len(m.Content) > 3*len(conversation.ClearedOutput) || len(m.Images) > 0) {
			ids = append(ids, m.CallID)
		}
	}
	return ids
}

// tailThatFits counts the latest messages of the turn, from a reply on, that fit in so many tokens.
// Results that the model has not seen yet may take twice that.
func (w Compactor) tailThatFits(t conversation.Transcript, tokens int) (kept int) {
	for i := len(t.Messages) - 1; i > t.TurnStart; i-- {
		if t.Messages[i].Role != llm.RoleAssistant {
			continue
		}
		if size := w.scaled(guessMessages(t.Messages[i:]...)); size > 2*tokens || size > tokens && kept > 0 {
			break
		}
		kept = len(t.Messages) - i
	}
	return kept
}

// summarise asks the model for notes on messages. A small model may give none, so a plain list of the last calls goes with them.
func (w Compactor) summarise(ctx context.Context, messages []llm.Message, tokens int) (string, error) {
	w.Recorder.Show(conversation.Waiting{For: "a summary of the conversation"})
	// Two bytes a token leaves room for most text that tokenizes badly.
	budget := min(w.limit()-tokens, 8192)*2 - len(summaryInstructions)
	text := digest(messages, 400, budget)
	if GuessTokens(text) > budget/2 {
		text = digest(messages, 400, budget/2)
	}
	request := w.Model.Request(summaryInstructions, []llm.Message{{Role: llm.RoleUser, Content: text + "\n\nWrite the notes now."}}, nil)
	request.MaxTokens = min(tokens*2/3, 1024)
	if w.Model.Thinking {
		request.Think = "off"
	}
	reply, err := llm.RecoverCalls(w.Model.Server.Provider).Chat(ctx, request, nil)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	notes := strings.TrimSpace(reply.Message.Content)
	// A model that thinks whatever it is told can run out of room there, and leave thoughts that look like text.
	if err != nil || notes == "" || reply.CutOff && w.Model.Thinking && reply.Message.Thinking == "" {
		w.Recorder.Record(conversation.Notice{Level: conversation.Warning, Text: "The model wrote no summary, so a shortened record stands in for one."})
		return digest(messages, 120, tokens*2), nil
	}
	return textutil.JoinLines(tools.Clip(notes, tokens*bytesPerToken), "Latest steps:", digest(messages[max(len(messages)-6, 1):], 100, tokens*2/3)), nil
}

// digest retells messages as plain text within budget bytes. It keeps the first, which holds the task or an earlier summary, and the latest.
func digest(messages []llm.Message, each, budget int) string {
	retell := func(m llm.Message, each int) string {
		var parts []string
		if m.Content != "" {
			parts = append(parts, fmt.Sprintf("%s: %s", m.Role, tools.Clip(m.Content, each)))
		}
		for _, call := range m.Calls {
			parts = append(parts, fmt.Sprintf("called %s %s", call.Name, tools.Clip(string(call.Arguments), each)))
		}
		return textutil.JoinLines(parts...)
	}
	first := retell(messages[0], budget/3)
	budget -= len(first)
	var latest []string
	for i, m := range slices.Backward(messages[1:]) {
		size := each
		if m.Role == llm.RoleUser {
			size *= 4
		}
		text := retell(m, size)
		budget -= len(text) + 1
		if budget < 0 {
			latest = append(latest, fmt.Sprintf("[%d messages left out]", i+1))
			break
		}
		latest = append(latest, text)
	}
	slices.Reverse(latest)
	return textutil.JoinLines(first, textutil.JoinLines(latest...))
}

// loadedSkills carries the skills that the model loaded past a summary, or names those that do not fit.
func (w Compactor) loadedSkills(summarised []llm.Message, tokens int) string {
	var texts, seen []string
	for _, e := range slices.Backward(w.Recorder.Calls.All) {
		name := e.Card.Summary
		if e.Card.Tool != "load_skill" || e.Result == nil || e.Result.Outcome != conversation.Succeeded || slices.Contains(seen, name) {
			continue
		}
		seen = append(seen, name)
		mark := "Skill " + name + ", loaded earlier:"
		if !slices.ContainsFunc(summarised, func(m llm.Message) bool { return m.CallID == e.Card.ID || strings.Contains(m.Content, mark) }) {
			continue
		}
		body := e.Result.Output
		tokens -= w.scaled(GuessTokens(body))
		if tokens < 0 {
			body = "(no room; load it again if you need it)"
		}
		texts = append(texts, mark, body)
	}
	return textutil.JoinLines(texts...)
}
