package assistant

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// startsJob listens, so that its call returns at once, and then runs each line that is written to /tmp/orders.
func startsJob() llmtest.Step {
	return llmtest.Calls(calling("bash", "background", true, "command",
		`mkfifo /tmp/orders; echo first >by-job; echo hello; python3 -m http.server 8000 &>/dev/null & while :; do eval "$(cat /tmp/orders)"; done`))
}

func shell(command string) llmtest.Step { return llmtest.Calls(calling("bash", "command", command)) }

// order has the job do something while no call of the conversation runs.
func (w *world) order(command string) {
	w.t.Helper()
	result, err := w.Tools.Sandbox.Run(w.t.Context(), sandbox.Call{
		Language: sandbox.Bash, Args: []string{command}, Code: `echo "$1; touch /tmp/did" >/tmp/orders; until rm /tmp/did; do sleep .02; done`,
	})
	if err != nil || !result.Success {
		w.t.Fatal(err, result.Error)
	}
}

func (w *world) awaitNoJobs() {
	for len(w.Jobs.Running()) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

func (w *world) changedBy() (list string) {
	for _, c := range w.Recorder.Calls.All {
		if c.HasActiveChanges() {
			list += c.Card.Tool + ": " + workspace.Summarize(c.Result.Changes) + "\n"
		}
	}
	return list
}

func TestTheModelStartsReadsAndStopsAJob(t *testing.T) {
	var w *world
	var kill string
	w = start(t, startsJob(),
		llmtest.Func(func(r llmtest.Request) llmtest.Step {
			kill = regexp.MustCompile(`kill \d+`).FindString(r.Last().Content)
			return shell(`exec 3<>/dev/tcp/localhost/8000; printf 'GET /by-job HTTP/1.0\n\n' >&3; tail -1 <&3`)
		}),
		llmtest.Func(func(llmtest.Request) llmtest.Step {
			w.order("echo GITHUB_TOKEN=ghp_" + strings.Repeat("a1B2", 9))
			return reads("/jobs/1")
		}),
		reads("/jobs/1"), reads("/jobs/2"),
		llmtest.Func(func(llmtest.Request) llmtest.Step { return shell(kill) }),
		llmtest.Func(func(llmtest.Request) llmtest.Step { w.awaitNoJobs(); return shell("sleep 999 &") }), done())
	w.turn("serve it", "done")
	if first := w.offers[0]; !first.Card.Job || first.CanTry || w.offers[1].Card.Job {
		t.Errorf("the offers are %+v", w.offers[:2])
	}
	results := all[conversation.CallFinished](w)
	contains(t, results[0].ModelText, "hello", "Job 1 is running, and listens on localhost:8000.", `"/jobs/1"`, "added by-job")
	contains(t, results[1].ModelText, "first")
	contains(t, results[2].ModelText, "GITHUB_TOKEN=", "Job 1 is running")
	lacks(t, results[2].ModelText, "hello")
	contains(t, results[3].ModelText, "nothing new")
	contains(t, results[4].ModelText, "there is no job 2")
	contains(t, w.heard(), "is over. Stopped by a signal", "background set to true")
	lacks(t, w.heard(), "ghp_a1B2")
	if ended := all[conversation.JobEnded](w); len(ended) != 1 || ended[0].Outcome != conversation.Cancelled || results[0].ExitCode != nil {
		t.Errorf("it ended as %+v", ended)
	}
}

func TestWhatAJobChangesIsListedInOrderAndUndone(t *testing.T) {
	var w *world
	w = start(t, startsJob(),
		llmtest.Func(func(llmtest.Request) llmtest.Step {
			w.order("mkdir out; echo 1 >out/a")
			return writes("out/b", "call\n")
		}),
		llmtest.Func(func(llmtest.Request) llmtest.Step { w.order("echo 2 >out/a"); return shell("echo 3 >out/a") }), done(), done())
	w.turn("go", "done")
	w.order("echo 4 >out/c")
	w.Jobs.Settle(t.Context())
	const listed = "bash: added by-job\njob: added out/, out/a\nwrite_file: added out/b\njob: modified out/a (+1 -1)\nbash: modified out/a (+1 -1)\n"
	if got := w.changedBy(); got != listed+"job: added out/c\n" {
		t.Fatal(got)
	}
	// An undo is not the job's doing.
	w.answers = []int{yes}
	if err := w.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	w.Jobs.Settle(t.Context())
	if w.changedBy() != listed {
		t.Fatal(w.changedBy())
	}
	w.answers = []int{yes, yes, overwrite}
	if err := errors.Join(w.Undoer.Undo(t.Context(), ""), w.Undoer.Undo(t.Context(), w.offers[0].Card.ID)); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"by-job": missing, "out/a": missing, "out/b": "call\n", "out/c": missing} {
		w.holds(name, text)
	}
	w.order("echo oops; (sleep .1; kill 0) & :")
	w.awaitNoJobs()
	w.Jobs.Settle(t.Context())
	w.turn("and now?", "done")
	contains(t, w.heard(), "While job 1 ran: added out/c", "failed with exit code 143", "oops")
	if w.Jobs.PollInterval() != 0 {
		t.Error("the workspace is still watched")
	}
}

func TestUndoOfAJobLeavesTheUsersEditsAndAsksWhereBothWrote(t *testing.T) {
	w := start(t, startsJob(), done(), done())
	w.write("mine", "one\n")
	w.turn("go", "done")
	w.write("mine", "two\n")
	w.write("notes/new", "mine too\n")
	w.order("mkdir built; echo 1 >built/log; echo more >>by-job; echo job >both")
	w.write("both", "job\nand me\n")
	w.Jobs.Settle(t.Context())
	w.order("echo 2 >>built/log")
	w.Jobs.Settle(t.Context())
	w.answers = []int{yes, keep}
	if err := w.Undoer.Rewind(t.Context(), 1, true, false); err != nil {
		t.Fatal(err)
	}
	contains(t, w.questions[1].Title, "both may be yours")
	w.holds("both", "job\nand me\n")
	w.holds("mine", "two\n")
	w.holds("notes/new", "mine too\n")
	w.holds("built/log", missing)
	w.holds("by-job", missing)

	// A job that ended in a turn that is then forgotten has still ended.
	w.turn("again", "done")
	w.Jobs.End(t.Context(), "as the test says")
	if err := w.Undoer.Rewind(t.Context(), 2, false, true); err != nil {
		t.Fatal(err)
	}
	if opened := all[conversation.Opened](w); !slices.ContainsFunc(opened[len(opened)-1].Events, is[conversation.JobEnded]) {
		t.Error("the screen would show it as running")
	}
}

func TestAJobThatACrashEndedIsClosedOnResume(t *testing.T) {
	w := start(t, startsJob(), done(), done())
	w.turn("go", "done")
	w.order("echo 1 >late")
	// The log as a kill would leave it, and a checkpoint that is still open.
	id := w.Recorder.ID()
	log := must(filepath.Glob(filepath.Join(w.store.Dir, "*"+id+"*.jsonl")))
	before := must(os.ReadFile(log[0]))
	w.Open(t.Context(), conversation.New(w.store, w.dir))
	contains(t, w.notices(), "was stopped because its conversation was closed")
	if err := os.WriteFile(log[0], before, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		w.Open(t.Context(), conversation.New(w.store, w.dir))
		w.Open(t.Context(), must(conversation.Resume(w.store, id, w.dir)))
	}
	if got := w.changedBy(); got != "bash: added by-job\njob: added late\n" {
		t.Error(got)
	}
	w.turn("again", "done")
	if strings.Count(w.heard(), "ended with Sandpiper") != 1 {
		t.Error(w.heard())
	}
}

func TestAJobThatEndsAtOnceOrIsCancelledIsJustACall(t *testing.T) {
	w := start(t, llmtest.Calls(calling("bash", "command", "exit 3", "run_in_background", "true")), startsJob(), startsJob(), done())
	w.turnIn(w.cancelOn(is[conversation.CallOutput]), "go", "cancelled")
	w.outcomes(conversation.Failed, conversation.Cancelled)
	w.Policy.Plan = true
	w.turn("plan", "done")
	w.outcomes(conversation.Failed, conversation.Cancelled, conversation.Blocked)
	if len(all[conversation.JobRunning](w)) > 0 || !w.offers[0].Card.Job {
		t.Error(w.offers[0].Card, all[conversation.JobRunning](w))
	}
	other := New(w, Options{Tools: w.Tools.At(w.Tools.Site)})
	_, err := other.Tools.Prepare(context.Background(), "1", "bash", []byte(`{"command":"true","background":true}`))
	contains(t, fmt.Sprint(err), "no job can run on a copy", "without background")
}
