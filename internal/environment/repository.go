package environment

import (
	"sandpiper/internal/trust"
	"sandpiper/sandbox"
)

// Reach lists what calls can write on the host, as far as the settings can be read.
func (s Setup) Reach() trust.Reach {
	box, _ := s.userSandbox() // settings that cannot be read open no sandbox
	if frozen := s.trusted(sandboxTopic()); frozen != "" {
		box = s.withProjectFiles(box, frozen)
	}
	footprint, _ := sandbox.FootprintOf(box)
	return footprint.Writes
}
