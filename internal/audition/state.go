package audition

import "sandpiper/internal/state"

// progress is what is remembered about one repository, so that no test and no model does the same work twice.
type progress struct {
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

// file is disposable: losing it only means that the work is done again.
func (s store) file() state.File[progress] {
	return state.File[progress]{Path: s.path, Version: 1, Disposable: true}
}

func (s store) read() (progress, error) { return s.file().Read() }

func (s store) update(change func(*progress)) error {
	return s.file().Update(func(known *progress) error {
		if known.Commits == nil || known.Results == nil {
			*known = progress{Commits: map[string]verdict{}, Results: map[string]map[string]Result{}}
		}
		change(known)
		return nil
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
