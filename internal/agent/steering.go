package agent

import "sync"

// Steering carries the user's messages into a turn that is under way. It is safe for concurrent use.
type Steering struct {
	mu       sync.Mutex
	open     bool
	messages []string
}

// Send queues a message, and reports whether a turn is running. A turn that stops or fails drops its queue,
// so the sender must keep the message until it sees the Steered event.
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

// closeIfEmpty checks and closes under one lock, so that no message is lost just as the turn ends.
func (s *Steering) closeIfEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = len(s.messages) > 0
	return !s.open
}
