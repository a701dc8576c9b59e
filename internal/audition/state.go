package audition

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sandpiper/internal/trust"
)

const stateVersion = 1

// progress is what is remembered about one repository, so that no test and no model does the same work twice.
type progress struct {
	Version int `json:"version"`
	// Environment stands for the dependencies and the check with which the Commits were tested.
	Environment string             `json:"environment"`
	Commits     map[string]verdict `json:"commits"`
	// Results are kept by the model with its settings, and then by commit.
	Results map[string]map[string]Result `json:"results"`
}

// verdict says whether a commit makes a task.
type verdict struct {
	Check string `json:"check,omitempty"`
	// Rejected says why it does not, and Output is the end of the run that showed it.
	Rejected string `json:"rejected,omitempty"`
	Output   string `json:"output,omitempty"`
}

type store struct{ path string }

func (s store) read() (progress, error) {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return progress{}, err
	}
	var known progress
	err = json.Unmarshal(data, &known)
	if known.Version > stateVersion {
		return progress{}, fmt.Errorf("%s has format %d, and this Sandpiper reads up to %d; upgrade Sandpiper",
			s.path, known.Version, stateVersion)
	}
	// A missing or damaged file only means that the work is done again.
	if err != nil || known.Commits == nil || known.Results == nil {
		known = progress{Commits: map[string]verdict{}, Results: map[string]map[string]Result{}}
	}
	known.Version = stateVersion
	return known, nil
}

func (s store) update(change func(*progress)) error {
	return trust.Replace(s.path, func() (any, error) {
		known, err := s.read()
		if err == nil {
			change(&known)
		}
		return known, err
	})
}

// useEnvironment forgets the verdicts that were reached in another.
func (s store) useEnvironment(environment string) error {
	return s.update(func(known *progress) {
		if known.Environment != environment {
			known.Environment = environment
			clear(known.Commits)
		}
	})
}
