package agent

import "sync"

// Steering carries the user's messages into a turn that is under way. It is safe for concurrent use.
type Steering struct {
	mu       sync.Mutex
	open     bool
	messages []string
}

// Send reports whether a turn is there to take the message. One that then stops or fails first drops it: until
// its Steered event, a message is still the sender's to keep.
func (s *Steering) Send(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open {
		s.messages = append(s.messages, text)
	}
	return s.open
}

// Open starts to take messages. It comes before TurnStarted, on which a sender may act.
func (s *Steering) Open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = true
}

// Close takes no more, and drops those that wait.
func (s *Steering) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.messages = false, nil
}

func (s *Steering) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.messages) > 0
}

func (s *Steering) take() (messages []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages, s.messages = s.messages, nil
	return messages
}

// closeIfEmpty is one step, so that no message slips in between the last look and the end of the turn.
func (s *Steering) closeIfEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = len(s.messages) > 0
	return !s.open
}
