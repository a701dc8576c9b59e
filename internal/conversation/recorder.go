package conversation

import (
	"fmt"
	"strings"

	"sandpiper/sandbox/redact"
)

// Recorder is the way into the open conversation: it stores each event, folds it in and shows it to the user.
// The model's messages are made from these events, so this is also the gate at which they are redacted.
type Recorder struct {
	User
	*Conversation
	Redactor *redact.Redactor
	fault    error
}

// Open puts the present conversation away and goes on with c.
func (r *Recorder) Open(c *Conversation) {
	r.Close()
	r.Conversation, r.fault = c, nil
	r.ShowAll()
	for _, text := range c.notices {
		r.Tell(Warning, "%s", text)
	}
}

// Close lets another process take the conversation.
func (r *Recorder) Close() {
	if r.Conversation != nil {
		r.Conversation.Close()
	}
}

// ShowAll replaces the conversation on display.
func (r *Recorder) ShowAll() { r.Show(Opened{ID: r.ID(), Events: r.Events()}) }

// Record stores an event, applies it and shows it.
func (r *Recorder) Record(event Event) {
	event = r.redacted(event)
	if err := r.append(event); err != nil && r.fault == nil {
		r.fault = fmt.Errorf("cannot store the conversation, so nothing more will run: %w; "+
			"free some disk space and try again", err)
	}
	r.Show(event)
}

// redacted hides secrets in the words that an event has for the model. Whoever cuts a text must redact it
// before that too, since half a secret no longer looks like one. What the user typed is sent as it is.
func (r *Recorder) redacted(event Event) Event {
	switch event.(type) {
	case Told, CallFinished:
		r.Redactor.Refresh() // a call may have written a secret and printed it
	}
	switch e := event.(type) {
	case Began:
		e.Files = r.Redactor.Text(e.Files)
		return e
	case Told:
		e.Text = r.Redactor.Text(e.Text)
		return e
	case CallProposed:
		e.Secrets = r.Redactor.Sightings(e.Source + "\n" + e.Diff.String())
		return e
	case CallFinished:
		e.ModelText = r.Redactor.Text(e.ModelText)
		e.Secrets = r.secretsIn(e.Result)
		return e
	case JobEnded:
		e.Secrets = r.secretsIn(e.Result)
		return e
	case Compacted:
		e.Summary = r.Redactor.Text(e.Summary)
		return e
	}
	return event
}

func (r *Recorder) secretsIn(result Result) []redact.Sighting {
	texts := append([]string{result.Output}, result.Notes...)
	for _, change := range result.Changes {
		texts = append(texts, change.Diff.String())
	}
	return r.Redactor.Sightings(strings.Join(texts, "\n"))
}

// Notice records words for the user.
func (r *Recorder) Notice(level Level, format string, args ...any) {
	r.Record(Notice{Level: level, Text: fmt.Sprintf(format, args...)})
}

// Tell shows a notice that is not worth storing.
func (r *Recorder) Tell(level Level, format string, args ...any) {
	r.Show(Notice{Level: level, Text: fmt.Sprintf(format, args...)})
}

// Note tells the model something with the next message, once the conversation has begun.
func (r *Recorder) Note(text string) {
	if r.View.Began {
		r.Record(Told{Text: text})
	}
}

// Fault is the first failure to store an event since ClearFault. Nothing may run after one.
func (r *Recorder) Fault() error { return r.fault }

// ClearFault lets a new turn or command try again.
func (r *Recorder) ClearFault() { r.fault = nil }
