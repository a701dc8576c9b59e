package session

// Steer gives the running turn a message for the model's next step, and reports whether there is such a turn.
// events.Steered says that the model has it. If the turn ends without that event, the message is still the caller's.
// Like StopCall, it never blocks, and may be called from any goroutine.
func (s *Session) Steer(text string) bool {
	return len(text) <= MaxPromptBytes && s.steering.Send(text)
}

// StopCall stops the running call, and reports whether there was one. The model is told, and the turn goes on.
func (s *Session) StopCall() bool { return s.stopper.Stop() }

// SwitchReads goes from asking for every call to allowing reads, and from any other mode to asking. It returns the new one.
func (s *Session) SwitchReads() (approve string) { return s.approvals.switchReads() }

// RunsAtOnce reports whether a command may be submitted while another line is being worked on.
func (s *Session) RunsAtOnce(name string) bool {
	return name == "rules" || name == "jobs" || name == "publish"
}
