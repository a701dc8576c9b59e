package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

const (
	noReply = "(no reply)"
	// summarised stands in the assistant's place when a summary has taken in its answer.
	summarised = "(answered; see the summary)"
	// refusedImage follows the text of a message that has lost its images.
	refusedImage = "\n\n[The server refused the image, so you cannot see it.]"
	// Paused stands in the assistant's place between a result and a message that the user sent meanwhile.
	Paused = "(paused)"
	// Stopped stands in the assistant's place after a turn that ended with no answer.
	Stopped = "(stopped)"
	// ClearedOutput stands for a result that compaction dropped.
	ClearedOutput = "[old output dropped to save room; call again if you need it]"
)

// Transcript is the model's view of a conversation, without the system message.
//
// Only compaction and a fresh attempt change a message once it is here, so each request extends the one before it.
// It is well formed for strict chat templates: a user message always follows an assistant's answer.
type Transcript struct {
	Messages []llm.Message
	// Request is the user's current request, and TurnStart its place in Messages.
	Request   llm.Message
	TurnStart int
	// bare is the message at TurnStart before any note of the turn joined it.
	bare llm.Message
	// notes wait for the next user message.
	notes []string
	// steered is what the user has added to the current request, which outlasts a fresh attempt.
	steered []string
	// Unanswered are the calls of the last reply that have no result yet.
	Unanswered    []llm.Call
	Began, InTurn bool
	// Surroundings is what the model was last told of them.
	Surroundings string
}

func (t *Transcript) apply(event Event) {
	switch event := event.(type) {
	case Began:
		t.Began = true
		t.note(event.Files, event.Plain)
		t.told(Told{Text: event.Surroundings, Plain: event.Plain, Surroundings: true})
	case TurnStarted:
		t.startTurn(event)
	case Steered:
		t.steer(event)
	case TurnEnded:
		t.InTurn = false
	case Replied:
		t.reply(event)
	case CallFinished:
		t.answer(event)
	case Told:
		t.told(event)
	case Restarted:
		t.restart(event)
	case Undone:
		t.undone(event)
	case Compacted:
		t.Compact(event)
	}
}

func (t *Transcript) restart(restarted Restarted) {
	t.Messages, t.notes = slices.Clone(t.Messages[:min(t.TurnStart+1, len(t.Messages))]), slices.Clone(t.steered)
	if restarted.Bare && t.TurnStart < len(t.Messages) {
		t.Messages[t.TurnStart] = t.bare
	}
}

func (t *Transcript) told(told Told) {
	if told.Surroundings {
		t.Surroundings = told.Text
	}
	if told.Now && t.InTurn && t.endsWith(llm.RoleTool) {
		t.Messages = t.extended("["+told.Text+"]", nil)
		return
	}
	t.note(told.Text, told.Plain)
}

func (t *Transcript) note(text string, plain bool) {
	if text == "" {
		return
	}
	if !plain {
		text = "[" + text + "]"
	}
	t.notes = append(t.notes, text)
}

func (t *Transcript) startTurn(turn TurnStarted) {
	if len(t.Messages) > 0 && !t.answered() {
		t.Messages = append(t.Messages, llm.Message{Role: llm.RoleAssistant, Content: Stopped})
	}
	content := strings.Join(append(t.notes, cmp.Or(turn.Content, turn.Text)), "\n\n")
	t.Request = llm.Message{Role: llm.RoleUser, Content: content, Images: turn.Images}
	t.TurnStart, t.notes, t.steered, t.InTurn = len(t.Messages), nil, nil, true
	t.Messages, t.bare = append(t.Messages, t.Request), t.Request
}

// steer gives the model the user's words as the user's. Inside a result they could not be told from a tool's.
func (t *Transcript) steer(steered Steered) {
	// Request is what a summary keeps word for word.
	t.Request.Content += "\n\n" + steered.Text
	t.steered = append(t.steered, steered.Text)
	content := strings.Join(append(t.notes, cmp.Or(steered.Content, steered.Text)), "\n\n")
	t.notes = nil
	switch {
	case t.endsWith(llm.RoleUser):
		t.Messages = t.extended(content, steered.Images)
		return
	case t.endsWith(llm.RoleTool):
		t.Messages = append(t.Messages, llm.Message{Role: llm.RoleAssistant, Content: Paused})
		content = "[Sent while you worked. Heed it in what is left of the request.]\n" + content
	}
	t.Messages = append(t.Messages, llm.Message{Role: llm.RoleUser, Content: content, Images: steered.Images})
}

// extended returns a copy of the messages, with more in the last.
func (t *Transcript) extended(text string, images []llm.Image) []llm.Message {
	messages := slices.Clone(t.Messages)
	last := &messages[len(messages)-1]
	last.Content, last.Images = last.Content+"\n\n"+text, append(slices.Clip(last.Images), images...)
	return messages
}

func (t *Transcript) endsWith(role llm.Role) bool {
	return len(t.Messages) > 0 && t.Messages[len(t.Messages)-1].Role == role
}

// answered reports whether the assistant had the last word.
func (t *Transcript) answered() bool { return t.endsWith(llm.RoleAssistant) }

// Next returns the messages of the next request. In mid-turn, notes take the user's place, or join
// a message of the user that has no reply yet.
func (t *Transcript) Next() []llm.Message {
	switch notes := strings.Join(t.notes, "\n"); {
	case notes == "":
	case t.answered():
		return append(slices.Clip(t.Messages), llm.Message{Role: llm.RoleUser, Content: notes})
	case t.InTurn && t.endsWith(llm.RoleUser):
		return t.extended(notes, nil)
	}
	return t.Messages
}

// Opening returns the messages of a next turn, as far as they are known before the user has typed it.
func (t Transcript) Opening(began Began) []llm.Message {
	t.Messages, t.notes = slices.Clip(t.Messages), slices.Clip(t.notes)
	if !t.Began {
		t.apply(began)
	}
	t.startTurn(TurnStarted{Text: "…"})
	return t.Messages
}

func (t *Transcript) reply(reply Replied) {
	if reply.Dropped {
		return
	}
	if sent := t.Next(); len(sent) > 0 && sent[len(sent)-1].Role == llm.RoleUser {
		t.Messages, t.notes = sent, nil
	}
	message := llm.Message{Role: llm.RoleAssistant, Content: reply.Text, Thinking: reply.Thinking, Calls: reply.Calls}
	if strings.TrimSpace(message.Content) == "" && len(reply.Calls) == 0 {
		message.Content = noReply
	}
	t.Messages = append(t.Messages, message)
	t.Unanswered = slices.Clone(reply.Calls)
}

func (t *Transcript) answer(result CallFinished) {
	i := slices.IndexFunc(t.Unanswered, func(call llm.Call) bool { return call.ID == result.ID })
	if i < 0 {
		// A call that the user or Sandpiper made.
		t.note(result.ModelText, result.Plain)
		return
	}
	t.Messages = append(t.Messages, llm.Message{
		Role: llm.RoleTool, CallID: result.ID, ToolName: t.Unanswered[i].Name, Content: result.ModelText,
		Images: result.Images,
	})
	t.Unanswered = slices.Delete(t.Unanswered, i, i+1)
}

func (t *Transcript) undone(undone Undone) {
	if len(undone.Changes) == 0 {
		return
	}
	if undone.Failed {
		t.note("That did not fix it, and was taken back. "+workspace.Summarize(undone.Changes), true)
		return
	}
	verb := "undid"
	if undone.Redo {
		verb = "brought back"
	}
	t.notes = append(t.notes, fmt.Sprintf("[The user %s earlier changes. %s]", verb,
		workspace.Summarize(undone.Changes)))
}

// Compact never writes into the old messages, so that a copy of a transcript can try a compaction out.
func (t *Transcript) Compact(compacted Compacted) {
	t.Messages = slices.Clone(t.Messages)
	for i, message := range t.Messages {
		if message.Role == llm.RoleTool && slices.Contains(compacted.Cleared, message.CallID) {
			t.Messages[i].Content, t.Messages[i].Images = ClearedOutput, nil
		}
	}
	t.dropLatestImages(compacted.RefusedImages)
	if compacted.Summary == "" {
		return
	}
	t.Surroundings = "" // the next turn tells them again
	first := t.Request
	first.Content = fmt.Sprintf("[Summary of the conversation so far:\n%s]\n\n%s", compacted.Summary, first.Content)
	kept := t.Messages[len(t.Messages)-min(max(compacted.Kept, 0), len(t.Messages)):]
	if len(kept) == 0 && !t.InTurn && t.answered() {
		// Otherwise the request would look as if it had been stopped, and the model might do it again.
		kept = []llm.Message{{Role: llm.RoleAssistant, Content: summarised}}
	}
	t.Messages, t.TurnStart, t.bare = append([]llm.Message{first}, kept...), 0, first
}

func (t *Transcript) dropLatestImages(n int) {
	for i := len(t.Messages) - 1; i >= 0 && n > 0; i-- {
		message := &t.Messages[i]
		if len(message.Images) == 0 {
			continue
		}
		n -= len(message.Images)
		message.Content, message.Images = message.Content+refusedImage, nil
		if i == t.TurnStart {
			// A summary or a fresh attempt would bring them back.
			t.Request.Images, t.bare.Images = nil, nil
		}
	}
}
