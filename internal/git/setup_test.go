package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/assistant"
	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

// world is a conversation in a real repository, with a scripted user.
type world struct {
	testkit.Repository
	t *testing.T
	a *assistant.Assistant
	// decide answers cards; it allows them unless set.
	decide func(conversation.Offer) conversation.Decision
	offers []conversation.Offer
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start commits the given files, if any.
func start(t *testing.T, pairs ...string) *world {
	r := testkit.NewRepository(t)
	if len(pairs) > 0 {
		r.Commit(pairs...)
	}
	return startIn(t, r)
}

func startIn(t *testing.T, r testkit.Repository) *world {
	w := &world{Repository: r, t: t}
	folder := must(workspace.Open(r.Dir))
	checkpoints := must(checkpoint.Open(folder, t.TempDir(), checkpoint.StoreOptions{MaxFileBytes: 1 << 16}))
	w.a = assistant.New(w, assistant.Options{Approve: "all", Tools: &tools.Set{
		Site: tools.Site{Workspace: folder, Checkpoints: checkpoints}, Redactor: must(redact.New(redact.Secrets, "")),
	}})
	w.a.Open(t.Context(), conversation.New(conversation.Store{Dir: t.TempDir()}, r.Dir))
	t.Cleanup(func() { w.a.Close(); checkpoints.Close(); folder.Close() })
	return w
}

func (w *world) Show(conversation.Event)                                 {}
func (w *world) Ask(context.Context, conversation.Question) (int, error) { return 0, nil }

func (w *world) Approve(_ context.Context, offer conversation.Offer) (conversation.Decision, error) {
	w.offers = append(w.offers, offer)
	if w.decide != nil {
		return w.decide(offer), nil
	}
	return conversation.Decision{Verdict: conversation.Allow}, nil
}

// user runs a script of the test's own in the workspace.
func (w *world) user(script string) {
	w.t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = w.Dir
	if out, err := shell.CombinedOutput(); err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// call is user between two checkpoints, and on record as a call of the model.
func (w *world) call(script string) {
	w.t.Helper()
	w.callAs(tools.Card{}, script)
}

func (w *world) callAs(card tools.Card, script string) {
	w.t.Helper()
	before := must(w.a.Tools.Checkpoints.Begin(w.t.Context()))
	w.user(script)
	card.ID, card.Tool, card.Place, card.Source = call.NewID(), "bash", tools.InSandbox, script
	w.a.Recorder.Record(conversation.CallProposed{Card: card})
	w.a.Recorder.Record(conversation.CallFinished{ID: card.ID, Result: conversation.Result{
		Outcome: conversation.Succeeded, Checkpoint: before.ID(), Changes: must(before.End(w.t.Context())),
	}})
}

// commit fails the test unless a commit is made, and the repository is sound.
func (w *world) commit(request CommitRequest) tools.Card {
	w.t.Helper()
	if request.Message == "" {
		request.Message = "Mend it"
	}
	made, err := ProposeCommit(w.t.Context(), w.a.Calls, &w.a.Window, request)
	if err != nil || made.Result.Outcome != conversation.Succeeded {
		w.t.Fatalf("no commit: %v %+v", err, made)
	}
	return made.Card
}

// refused expects an error or a failure with these words, and no change to the references or the index.
func (w *world) refused(request CommitRequest, words string) {
	w.t.Helper()
	request.Message = "Mend it"
	made, err := ProposeCommit(w.t.Context(), w.a.Calls, &w.a.Window, request)
	if err != nil {
		contains(w.t, err.Error(), words)
	} else if contains(w.t, made.Result.Output, words); made.Result.Outcome != conversation.Failed {
		w.t.Errorf("the commit ended as %s", made.Result.Outcome)
	}
	if log := w.Git("log", "--all", "--format=%s"); strings.Contains(log, "Mend it") {
		w.t.Errorf("a commit was made:\n%s", log)
	}
}

func (w *world) shows(want string, args ...string) {
	w.t.Helper()
	if got := w.Git(args...); got != want {
		w.t.Errorf("git %s prints\n%q, want\n%q", strings.Join(args, " "), got, want)
	}
}

func (w *world) status(want string) { w.t.Helper(); w.shows(want, "status", "--porcelain") }

func (w *world) committed(want string) {
	w.t.Helper()
	w.shows(want, "show", "--format=", "--name-status", "--no-renames")
}

// trap returns a program outside the workspace, and a function that fails the test if it has run.
func (w *world) trap() (program string, unsprung func()) {
	program = filepath.Join(w.t.TempDir(), "trap")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"$0 $*\" >>"+program+".ran\ncat\n"), 0o755); err != nil {
		w.t.Fatal(err)
	}
	return program, func() {
		w.t.Helper()
		if ran, err := os.ReadFile(program + ".ran"); err == nil {
			w.t.Fatalf("a program ran on the host: %s", ran)
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}
