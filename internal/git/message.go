package git

import (
	"context"
	"fmt"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

const (
	messageInstructions = "You write git commit messages. Reply with the message alone: " +
		"one line of at most 60 characters "
	verbFirst  = "that starts with a verb, such as Fix or Add, and says what the change does."
	likeTheLog = "that says what the change does, " +
		"in the language and the form of the repository's earlier messages."
	shownSubjects = 8
	subjectBytes  = 72
)

// askModel returns the model's message for the changes, or "".
func askModel(ctx context.Context, w *agent.Window, changes []workspace.Change, subjects []string) string {
	if w.Model.Server.Provider == nil {
		return ""
	}
	w.Recorder.Show(conversation.Waiting{For: "a commit message"})
	// Allow one byte for each token of the window. That leaves room for text that tokenizes badly, and keeps it quick.
	budget, hide := min(w.Model.Window, 8192), w.Recorder.Redactor.Text
	var requests, diffs strings.Builder
	for _, turn := range w.Recorder.Turns() {
		fmt.Fprintln(&requests, tools.Clip(turn.Text, 400))
	}
	for _, c := range changes {
		diff := tools.Head(hide(c.Diff.String()), max(budget/2/len(changes), 300))
		fmt.Fprintf(&diffs, "%s %s\n%s\n", c.Kind, hide(c.Path), diff)
	}
	text := fmt.Sprintf("The user asked:\n%s\nThe change:\n%s\nWrite the commit message now.",
		tools.Clip(requests.String(), budget/4), tools.Clip(diffs.String(), budget*3/4))
	instructions := messageInstructions + verbFirst
	if len(subjects) >= minSubjects {
		instructions = messageInstructions + likeTheLog
		var examples strings.Builder
		for _, subject := range subjects[:min(len(subjects), shownSubjects)] {
			fmt.Fprintln(&examples, tools.Head(hide(subject), 100))
		}
		text = "Earlier messages in this repository:\n" + examples.String() + "\n" + text
	}
	request := w.Model.Request(instructions, []llm.Message{{Role: llm.RoleUser, Content: text}}, nil)
	request.MaxTokens = 200
	if w.Model.Thinking {
		request.Think = "off"
	}
	reply, err := llm.RecoverCalls(w.Model.Server.Provider).Chat(ctx, request, nil)
	if err != nil || reply.CutOff {
		return ""
	}
	return unwrap(reply.Message.Content)
}

// unwrap takes a message out of what small models put around it: a lead-in, a fence, a label, quotes.
func unwrap(reply string) string {
	if _, fenced, ok := strings.Cut(reply, "```"); ok {
		fenced, _, _ = strings.Cut(fenced, "```")
		if language, rest, ok := strings.Cut(fenced, "\n"); ok && !strings.Contains(strings.TrimSpace(language), " ") {
			fenced = rest
		}
		reply = fenced
	}
	reply = strings.TrimSpace(reply)
	label, rest, ok := strings.Cut(reply, ":")
	if ok && strings.HasSuffix(strings.ToLower(strings.Trim(label, "* ")), "commit message") {
		reply = strings.TrimLeft(rest, "* \n")
	}
	subject, body, _ := strings.Cut(reply, "\n")
	subject = strings.TrimSpace(subject)
	for _, mark := range []string{"**", `"`, "'", "`"} {
		inner := strings.TrimSuffix(strings.TrimPrefix(subject, mark), mark)
		if len(inner) == len(subject)-2*len(mark) && !strings.Contains(inner, mark) {
			subject = inner
		}
	}
	// What the card shows as text must not act on the terminal of whoever reads the log.
	return strings.TrimSpace(textutil.Reveal(strings.ToValidUTF8(subject+"\n\n"+strings.TrimSpace(body), "")))
}

// plainMessage names the files, for when no model has written a message.
func plainMessage(lines []line) string {
	var names []string
	for _, l := range lines {
		names = append(names, quoteName(l.path))
	}
	if message := "Change " + strings.Join(names, ", "); len(message) <= subjectBytes || len(names) == 1 {
		return message
	}
	return fmt.Sprintf("Change %s and %d more", names[0], len(names)-1)
}
