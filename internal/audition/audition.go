package audition

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sandpiper/internal/state"
)

// Entrant is a model, with the settings that affect its score.
type Entrant struct {
	// Profile is the text of the model's profile.
	Model, Profile string
	// Binary is the sandpiper program, of this Version. Flags go to its `run`.
	Binary, Version string
	Flags           []string
	// Limit is the time for one task.
	Limit time.Duration
}

// key is what an entrant's results are kept under.
func (e Entrant) key() string {
	settings := fmt.Appendf(nil, "%q %q %q %q %d", e.Model, e.Profile, e.Version, e.Flags, e.Limit)
	return fmt.Sprintf("%.8x", sha256.Sum256(settings))
}

// Result is how a model did on a task.
type Result struct {
	// Found is set if it edited the function or the lines that the real fix did, and Fixed if the task's tests pass.
	Found        bool    `json:"found"`
	Fixed        bool    `json:"fixed"`
	Seconds      float64 `json:"seconds"`
	PromptTokens int     `json:"prompt_tokens"`
	ReplyTokens  int     `json:"reply_tokens"`
	// Ending is as in Work.
	Ending string `json:"ending"`
	// Check is the test command by which it was judged.
	Check string `json:"check"`
	// Transcript is a file with the turn's events.
	Transcript string `json:"transcript"`
}

// Transcripts is the folder that holds those of all results.
func (r *Repository) Transcripts() string { return filepath.Dir(r.store.path) }

// Forget drops an entrant's results, so that it tries the tasks again.
func (r *Repository) Forget(e Entrant) error {
	return r.store.update(func(s *progress) { delete(s.Results, e.key()) })
}

// Try returns the entrant's result for a task: the one from an earlier run, or else a new one.
func (r *Repository) Try(ctx context.Context, e Entrant, task Task) (Result, error) {
	known, err := r.store.read()
	if err != nil {
		return Result{}, err
	}
	result, isKnown := known.Results[e.key()][task.Commit]
	if isKnown && result.Check == task.Check {
		return result, nil
	}
	result, err = r.tryNow(ctx, e, task)
	if err != nil {
		return result, err
	}
	return result, r.store.update(func(s *progress) {
		if s.Results[e.key()] == nil {
			s.Results[e.key()] = map[string]Result{}
		}
		s.Results[e.key()][task.Commit] = result
	})
}

func (r *Repository) tryNow(ctx context.Context, e Entrant, task Task) (result Result, err error) {
	// Always the same folder: the engine keeps a name for the image of each workspace that it has seen.
	f := &Folder{Dir: filepath.Join(r.copies, "task"), Binary: e.Binary}
	lock, err := state.TryLock(f.Dir + ".lock")
	if errors.Is(err, state.ErrLocked) {
		return result, errors.New("another audition of this repository is running; let it finish first")
	}
	if err != nil {
		return result, err
	}
	defer lock.Close()
	defer func() { err = errors.Join(err, removeAll(f.Dir)) }()
	if err := r.LayOut(ctx, task, f); err != nil {
		return result, err
	}
	if err := f.copyProfiles(); err != nil {
		return result, err
	}
	flags := slices.Concat([]string{"--model", e.Model, "--check", task.Check}, e.Flags)
	work, err := Turn(Request, flags...).Within(ctx, f, e.Limit)
	if err != nil {
		return result, err
	}
	result = Result{
		Seconds: work.Took.Round(time.Millisecond).Seconds(), Ending: work.Ending, Check: task.Check,
		PromptTokens: work.PromptTokens, ReplyTokens: work.ReplyTokens,
		Transcript: filepath.Join(r.Transcripts(), task.ShortCommit()+"-"+e.key()+".jsonl"),
	}
	result.Found, result.Fixed, err = r.Judge(ctx, task, f, work)
	if err != nil {
		return result, err
	}
	transcript, err := os.ReadFile(filepath.Join(f.Dir, transcriptName))
	return result, errors.Join(err, os.WriteFile(result.Transcript, transcript, 0o600))
}
