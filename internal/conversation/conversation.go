// Package conversation stores events, and folds them into the state of each call and into the model's messages.
package conversation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"sandpiper/internal/tools"
)

// Conversation is all that follows from a log of events.
type Conversation struct {
	log *Log
	// forked is set when the log is another conversation's.
	forked bool
	// View is the conversation as the model sees it.
	View  Transcript
	Calls Calls
	// events are those that still count after any rewind.
	events  []Event
	turns   []TurnMark
	model   ModelChosen
	notices []string
}

// TurnMark is where a turn began.
type TurnMark struct {
	// Text is what the user typed.
	Text string
	// Calls is how many calls came before the turn.
	Calls int
	event int
}

// New starts a conversation, which is stored from its first event on.
func New(store Store, workspace string) *Conversation {
	return &Conversation{log: store.New(workspace)}
}

// Resume takes a stored conversation to continue. If its folder is gone, workspace is that folder's new name.
func Resume(store Store, id, workspace string) (*Conversation, error) {
	log, stored, err := store.Open(id)
	if err != nil {
		return nil, err
	}
	if !stored.OpensIn(workspace) {
		log.Close()
		return nil, fmt.Errorf("conversation %s belongs to the workspace %s; resume it with --workdir %[2]s", stored.ID,
			stored.Workspace)
	}
	if stored.Workspace != workspace {
		if err := log.Move(workspace); err != nil {
			log.Close()
			return nil, fmt.Errorf("cannot move conversation %s to %s: %w", stored.ID, workspace, err)
		}
		stored.Notices = append(stored.Notices,
			fmt.Sprintf("%s no longer exists, so this conversation goes on in %s.", stored.Workspace, workspace))
	}
	c := Replay(stored)
	c.log = log
	return c, nil
}

// Replay folds a stored conversation, to be read only.
func Replay(stored StoredLog) *Conversation {
	c := &Conversation{notices: stored.Notices}
	for _, record := range stored.Records {
		event, err := decode(record)
		if err != nil {
			c.notices = append(c.notices, err.Error())
			continue
		}
		c.apply(event, record.Time)
	}
	return c
}

// ID names the conversation in the history.
func (c *Conversation) ID() string { return c.log.ID }

// MovedFrom is the path that the workspace had before it was renamed, or "".
func (c *Conversation) MovedFrom() string {
	if c.forked {
		return "" // it works on a copy
	}
	return c.log.MovedFrom
}

// Model is the model that answered last, if any did.
func (c *Conversation) Model() ModelChosen { return c.model }

// Events returns the stored events that still count, in order.
func (c *Conversation) Events() []Event { return slices.Clone(c.events) }

// Turns returns the turns that still count.
func (c *Conversation) Turns() []TurnMark { return c.turns }

// Folder keeps the long outputs and figures of calls.
func (c *Conversation) Folder() string { return c.log.Folder() }

// Sync waits until all events are on the disk.
func (c *Conversation) Sync() error { return c.log.Sync() }

// Close lets another process take the conversation.
func (c *Conversation) Close() { c.log.Close() }

// Retake takes the conversation again after Close, and reports whether it could, and found it unchanged.
func (c *Conversation) Retake() bool { return c.log.Retake() }

// Name titles a conversation that has no title yet.
func (c *Conversation) Name(text string) {
	if c.log.Title == "" {
		c.log.Title = tools.Head(text, 200)
	}
}

// append applies the event even when it cannot be stored, so that the model's view stays well formed.
func (c *Conversation) append(event Event) error {
	c.apply(event, time.Now())
	if c.forked {
		return nil
	}
	return c.log.Append(event.Type(), event)
}

func (c *Conversation) apply(event Event, at time.Time) {
	c.Calls.Apply(event, at)
	switch event := event.(type) {
	case Rewound:
		c.rewind(event.Turn)
		return
	case TurnStarted:
		c.turns = append(c.turns, TurnMark{Text: event.Text, Calls: len(c.Calls.All), event: len(c.events)})
	case ModelChosen:
		c.model = event
	}
	c.events = append(c.events, event)
	c.View.apply(event)
}

// rewind forgets a turn and all after it. Their calls are kept, whose changes may still be there to undo.
func (c *Conversation) rewind(turn int) {
	if turn < 1 || turn > len(c.turns) {
		return
	}
	mark := c.turns[turn-1]
	kept := slices.Clone(c.events[:mark.event])
	for _, event := range c.events[mark.event:] {
		// What became of an earlier call stays true.
		var id string
		switch event := event.(type) {
		case Undone:
			id = event.ID
		case JobEnded:
			id = event.ID
		}
		if id != "" && slices.Index(c.Calls.All, c.Calls.ByID(id)) < mark.Calls {
			kept = append(kept, event)
		}
	}
	c.events, c.turns, c.View = kept, c.turns[:turn-1], Transcript{}
	for _, event := range kept {
		c.View.apply(event)
	}
}

// storedType reads the records of one type of event.
type storedType struct {
	name   string
	decode func(line []byte) (Event, error)
}

var storedTypes = []storedType{
	stored[Began](), stored[TurnStarted](), stored[Replied](), stored[CallProposed](),
	stored[CallDecided](), stored[CallStarted](), stored[CallFinished](), stored[Undone](),
	stored[Told](), stored[Restarted](), stored[Compacted](), stored[Rewound](),
	stored[ModelChosen](), stored[Notice](), stored[TurnEnded](),
	stored[JobRunning](), stored[JobEnded](), stored[Steered](),
}

func stored[E Event]() storedType {
	var zero E
	return storedType{zero.Type(), func(line []byte) (Event, error) {
		var event E
		err := json.Unmarshal(line, &event)
		return event, err
	}}
}

func decode(record LogRecord) (Event, error) {
	i := slices.IndexFunc(storedTypes, func(t storedType) bool { return t.name == record.Type })
	if i < 0 {
		return nil, fmt.Errorf("a record of the unknown type %q was skipped", record.Type)
	}
	event, err := storedTypes[i].decode(record.Line)
	if err != nil {
		return nil, fmt.Errorf("a damaged %s record was skipped: %w", record.Type, err)
	}
	return event, nil
}
