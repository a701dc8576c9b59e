package conversation

import (
	"slices"
	"time"
)

// Fork returns a conversation that goes on from here on its own, and stores nothing. Its calls keep their long outputs
// beside c's.
func (c *Conversation) Fork() *Conversation {
	fork := &Conversation{log: c.log, forked: true}
	for _, event := range c.events {
		fork.apply(event, time.Time{})
	}
	return fork
}

// EmptyFork is Fork with none of c's events.
func (c *Conversation) EmptyFork() *Conversation { return &Conversation{log: c.log, forked: true} }

// IsStored reports whether events of this type belong in the log.
func IsStored(event Event) bool {
	return slices.ContainsFunc(storedTypes, func(t storedType) bool { return t.name == event.Type() })
}
