package changes_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/policy"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

// world is a conversation with real file tools and checkpoints, and no sandbox. It also plays the user.
type world struct {
	changes.Undoer
	t      *testing.T
	runner *call.Runner
	// keys answer the next questions, and asked has the titles of those so far.
	keys  string
	asked []string
	draft string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t}
	folder := must(workspace.Open(t.TempDir()))
	w.Checkpoints = must(checkpoint.Open(folder, t.TempDir(), checkpoint.StoreOptions{}))
	redactor := must(redact.New(redact.Secrets, ""))
	w.Recorder = &conversation.Recorder{User: w, Redactor: redactor}
	w.Recorder.Open(conversation.New(conversation.Store{Dir: t.TempDir()}, folder.Dir()))
	w.runner = &call.Runner{
		Recorder: w.Recorder, Policy: &policy.Policy{Approve: "ask"}, Reader: plainReader{}, Stopper: &call.Stopper{},
		Tools: &tools.Set{Site: tools.Site{Workspace: folder, Checkpoints: w.Checkpoints}, Redactor: redactor},
	}
	t.Cleanup(func() { w.Recorder.Close(); w.Checkpoints.Close(); folder.Close() })
	return w
}

type plainReader struct{}

func (plainReader) ResultBudget(int) int                                  { return 4000 }
func (plainReader) Fit(_ string, budget int) int                          { return budget }
func (plainReader) SeesImages() bool                                      { return false }
func (plainReader) AddFolderRules(tools.Card, *conversation.CallFinished) {}

func (w *world) Show(event conversation.Event) {
	if draft, ok := event.(conversation.Draft); ok {
		w.draft = draft.Text
	}
}

func (w *world) Approve(context.Context, conversation.Offer) (conversation.Decision, error) {
	return conversation.Decision{Verdict: conversation.Allow}, nil
}

// Ask dismisses the question when no key is left.
func (w *world) Ask(_ context.Context, question conversation.Question) (int, error) {
	w.asked = append(w.asked, question.Title)
	for i, choice := range question.Choices {
		if strings.HasPrefix(w.keys, string(choice.Key)) {
			w.keys = w.keys[1:]
			return i, nil
		}
	}
	return conversation.Dismissed, nil
}

func (w *world) turn(text string) { w.Recorder.Record(conversation.TurnStarted{Text: text}) }

func (w *world) call(tool string, arguments map[string]any) {
	w.t.Helper()
	finished := must(w.runner.Run(w.t.Context(), call.Proposal{Call: call.New(tool, arguments)}))
	if finished.Outcome != conversation.Succeeded {
		w.t.Fatalf("%s ended as %+v", tool, finished)
	}
}

func (w *world) modelWrites(name, text string) {
	w.t.Helper()
	if _, err := os.Stat(w.path(name)); err == nil {
		w.call("read_file", map[string]any{"path": name})
	}
	w.call("write_file", map[string]any{"path": name, "content": text})
}

func (w *world) userWrites(text string) {
	const name = "a"
	w.t.Helper()
	w.ok(os.WriteFile(w.path(name), []byte(text), 0o644))
}

func (w *world) path(name string) string { return filepath.Join(w.runner.Tools.Workspace.Dir(), name) }

// missing stands for the content of a file that does not exist.
const missing = "(missing)"

func (w *world) holds(name, want string) {
	w.t.Helper()
	got, err := os.ReadFile(w.path(name))
	if os.IsNotExist(err) {
		got = []byte(missing)
	}
	if string(got) != want {
		w.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) fails(err error, want string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.t.Errorf("got the error %v, want %q", err, want)
	}
}
