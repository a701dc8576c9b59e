package audition

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// TimeLimit is the ending of work that was stopped because its time was up.
const TimeLimit = "time_limit"

// transcriptName is the file of a folder that holds the events of Sandpiper's turn.
const transcriptName = "events.jsonl"

// Work is what a program did with a task, by its own account.
type Work struct {
	// Answer is its last words. Ending is why it stopped: a reason of turn_ended, or TimeLimit.
	Answer, Ending string
	// Claimed is set if it reported that the tests pass.
	Claimed bool
	// Edits are all its changes, also those that it took back.
	Edits                     []workspace.Change
	PromptTokens, ReplyTokens int
	Took                      time.Duration
}

// Solver works on the task in a folder until it is done or ctx ends. Work that fails is no error.
type Solver func(ctx context.Context, f *Folder) (Work, error)

// Within runs the solver for at most limit, and times it.
func (solve Solver) Within(ctx context.Context, f *Folder, limit time.Duration) (Work, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	start := time.Now()
	work, err := solve(limited, f)
	work.Took = time.Since(start)
	if ctx.Err() != nil {
		return work, ctx.Err()
	}
	if limited.Err() != nil {
		work.Ending, work.Claimed = TimeLimit, false
	}
	return work, err
}

// Turn gives a request to `sandpiper run`, with these further flags and every call approved.
func Turn(request string, flags ...string) Solver {
	return func(ctx context.Context, f *Folder) (Work, error) {
		transcript, err := os.Create(filepath.Join(f.Dir, transcriptName))
		if err != nil {
			return Work{}, err
		}
		defer transcript.Close()
		var stderr strings.Builder
		// With fetch, a model could look the fix up.
		args := slices.Concat([]string{"--json", "--approve", "all", "--fetch=false"}, flags, []string{"-"})
		command := f.Sandpiper(ctx, "run", args...)
		command.Stdin, command.Stdout, command.Stderr = strings.NewReader(request), transcript, &stderr
		runErr := command.Run() // a turn that ends badly is a result too
		out, err := os.ReadFile(transcript.Name())
		if err != nil {
			return Work{}, err
		}
		work, problem := readTurn(out)
		// A server that is down, or a turn that someone else stopped, says nothing about the model.
		neverAnswered := work.Ending == "error" && work.Answer == "" && work.ReplyTokens == 0
		if ctx.Err() == nil && (work.Ending == "" || work.Ending == "cancelled" || neverAnswered) {
			return work, errors.New("the turn did not finish: " + cmp.Or(problem, stderr.String(), fmt.Sprint(runErr)))
		}
		return work, nil
	}
}

// readTurn sums up the output of `run --json`, and returns its last error message too.
func readTurn(out []byte) (work Work, problem string) {
	for line := range bytes.Lines(out) {
		var event struct {
			Type, Text, Level, Reason, Check string
			Usage                            llm.Usage
			Changes                          []workspace.Change
		}
		if json.Unmarshal(line, &event) != nil {
			continue // the last line of a program that was killed, or an event whose fields mean other things
		}
		work.Edits = append(work.Edits, event.Changes...)
		switch event.Type {
		case conversation.Replied{}.Type():
			work.Answer = event.Text
			work.PromptTokens += event.Usage.PromptTokens
			work.ReplyTokens += event.Usage.ReplyTokens
		case conversation.Notice{}.Type():
			if event.Level == string(conversation.Error) {
				problem = event.Text
			}
		case conversation.TurnEnded{}.Type():
			work.Ending, work.Claimed = event.Reason, event.Check == conversation.CheckPassed
		}
	}
	return work, problem
}
