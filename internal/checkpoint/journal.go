package checkpoint

import (
	"fmt"
	"os"
	"strconv"
)

// journal is a plan under way. With no steps it is rolled back after a kill; with steps it is finished.
type journal struct {
	// Staging is the folder that holds new files, each named by its step's index.
	Staging raw    `json:"staging"`
	Steps   []step `json:"steps,omitempty"`
}

func (j journal) staged(i int) raw { return j.Staging + "/" + raw(strconv.Itoa(i)) }

// close removes the journal, and what is left of its staging folder.
func (j journal) close(s *Store) error {
	if err := s.disk.at(j.Staging, toChange, removeAll); err != nil {
		return fmt.Errorf("remove %s from the workspace: %w", j.Staging, err)
	}
	s.widened.forget()
	return ignoreMissing(os.Remove(s.path("journal")))
}
