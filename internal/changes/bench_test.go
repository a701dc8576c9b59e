//go:build bench

package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
	"sandpiper/internal/workspace"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// firstChoice answers as --yes does.
type firstChoice struct{ conversation.User }

func (firstChoice) Ask(context.Context, conversation.Question) (int, error) { return 0, nil }
func (firstChoice) Show(conversation.Event)                                 {}

// growth alternates the two sizes, so that a busy machine slows both alike.
func growth(t *testing.T, name string, small, large func()) {
	var few, many []time.Duration
	for range 5 {
		few, many = append(few, testkit.Median(1, small)), append(many, testkit.Median(1, large))
	}
	a, b := testkit.Middle(many), testkit.Middle(few)
	testkit.AtMost(t, name, float64(a)/float64(b), 12, fmt.Sprintf("%v against %v", a, b))
}

func TestBenchUndoWithManyConflicts(t *testing.T) {
	undoOf := func(files int) func() {
		w := must(workspace.Open(t.TempDir()))
		store := must(checkpoint.Open(w, t.TempDir(), checkpoint.StoreOptions{}))
		recorder := &conversation.Recorder{User: firstChoice{}, Conversation: conversation.New(conversation.Store{Dir: t.TempDir()}, w.Dir())}
		t.Cleanup(func() { recorder.Close(); store.Close(); w.Close() })
		writeAll := func(text string) {
			for i := range files {
				check(os.WriteFile(filepath.Join(w.Dir(), fmt.Sprint(i)), []byte(text), 0o644))
			}
		}
		before := must(store.Begin(t.Context()))
		writeAll("the call's")
		recorder.Record(conversation.CallFinished{ID: "1", Result: conversation.Result{Changes: must(before.End(t.Context())), Checkpoint: before.ID()}})
		writeAll("the user's")
		return func() {
			check(Undoer{recorder, store}.Undo(t.Context(), ""))
			if skipped := len(recorder.Calls.ByID("1").Skipped); skipped != files {
				t.Fatalf("%d of %d conflicts were kept", skipped, files)
			}
		}
	}
	growth(t, "undo with 10,000 conflicts / with 1,000", undoOf(1000), undoOf(10_000))
}

func TestBenchUndoWithManyConversations(t *testing.T) {
	searchOf := func(conversations int) func() {
		store := conversation.Store{Dir: t.TempDir()}
		for range conversations {
			log := store.New("/project")
			check(errors.Join(log.Append(conversation.TurnStarted{}.Type(), conversation.TurnStarted{Text: "hello"}), log.Close()))
		}
		return func() {
			if _, err := FindLatest(store, "/project", false); !errors.Is(err, ErrNothingToUndo) {
				t.Fatal(err)
			}
		}
	}
	growth(t, "undo among 5,000 conversations / among 500", searchOf(500), searchOf(5000))
}
