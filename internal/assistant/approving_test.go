package assistant

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/policy"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

func shellCall(command string) llm.Call { return calling("bash", "command", command) }

func editing(path, old, new string) llm.Call {
	return calling("edit_file", "path", path, "old", old, "new", new)
}

func (w *world) allow(texts ...string) {
	for _, text := range texts {
		if err := w.Policy.Rules.Add(policy.Standing{Rule: must(config.ParseRule(text)), Scope: policy.Run}); err != nil {
			w.t.Fatal(err)
		}
	}
}

// answerFirst gives the first card this verdict, and denies all others.
func (w *world) answerFirst(verdict conversation.Verdict) {
	w.decide = func(conversation.Offer) (d conversation.Decision) {
		d.Verdict, verdict = verdict, conversation.Deny
		return d
	}
}

// once acts at the first event that matches.
func (w *world) once(matches func(conversation.Event) bool, act func()) {
	w.onEvent = func(event conversation.Event) {
		if matches(event) {
			w.onEvent = nil
			act()
		}
	}
}

func (w *world) steerOn(matches func(conversation.Event) bool, text string) {
	w.once(matches, func() {
		if !w.Steering.Send(text) {
			w.t.Error("the turn did not take the message")
		}
	})
}

func TestAlwaysGrantsOneCommandAndNotTheShell(t *testing.T) {
	w := start(t, llmtest.Calls(shellCall("ls")), llmtest.Calls(shellCall("ls -l 2>&1"), shellCall("rm -rf a"), shellCall("ls; rm a"), shellCall("ls $(rm a)"), shellCall("ls > a")), done())
	w.write("a", "kept")
	w.answerFirst(conversation.AllowForRun)
	w.turn("look", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Denied, conversation.Denied, conversation.Denied, conversation.Denied)
	w.holds("a", "kept")
	decided := all[conversation.CallDecided](w)
	if w.offers[0].Rule != "`ls …`" || w.offers[1].Rule != "" || !slices.Equal(decided[0].Granted, []string{"bash:ls *"}) || decided[1].By != "rule bash:ls *" {
		t.Errorf("%q %q %+v", w.offers[0].Rule, w.offers[1].Rule, decided)
	}
	contains(t, w.notices(), "Allowed for this run: `ls …`")
}

func TestPathRulesHoldAgainstClimbingLinksAndWhatTheHostRuns(t *testing.T) {
	w := start(t, llmtest.Calls(
		writing("src/a", "1"), editing("/workspace/src/a", "1", "2"), calling("read_file", "path", "src/a"),
		writing("src/../secret", "x"), writing("src/up/secret", "x"), writing("src/twin", "y"), writing("src/.envrc", "x"),
		calling("read_file", "path", "src/up/secret"), calling("search", "pattern", "s", "path", "src/up"), calling("read_file", "path", "/etc/passwd"),
	), done())
	w.write("secret", "s")
	w.write("src/b", "")
	if os.Symlink("..", filepath.Join(w.dir, "src/up")) != nil || os.Link(filepath.Join(w.dir, "secret"), filepath.Join(w.dir, "src/twin")) != nil {
		t.Fatal("no links")
	}
	w.allow("write_file:src/**", "reads:src/**")
	w.answerFirst(conversation.Deny)
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Succeeded, conversation.Denied, conversation.Invalid, conversation.Denied, conversation.Denied, conversation.Denied, conversation.Denied, conversation.Denied)
	w.holds("secret", "s")
	if flagged := w.offers[2]; flagged.Card.Summary != "src/.envrc" || flagged.Rule != "" {
		t.Errorf("%+v", flagged)
	}
}

func TestRevokingAndSwitchingTheModeCountFromTheNextCall(t *testing.T) {
	w := start(t, writes("a", "1"), reads("a"), writes("a", "2"), done())
	w.allow("write_file:*")
	w.answerFirst(conversation.Deny)
	w.once(is[conversation.CallFinished], func() {
		w.Policy.Rules.SetApprove("reads")
		if err := w.Policy.Rules.Revoke(must(w.Policy.Rules.List())[0]); err != nil {
			t.Error(err)
		}
	})
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Denied)
}

func TestBatchIsReadAndAllowedTogether(t *testing.T) {
	w := start(t, llmtest.Replies(llm.Message{Content: "Plan.\n\nFirst the top.", Calls: []llm.Call{
		editing("a", "one", "1\n1"), editing("a", "two", "2"), calling("read_file", "path", "a", "limit", 80),
	}}), writes("b", "x"), done())
	w.write("a", "one\ntwo\n")
	w.answerFirst(conversation.AllowBatch)
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Succeeded, conversation.Denied)
	w.holds("a", "1\n1\n2\n")
	first := w.offers[0]
	if len(w.offers) != 2 || first.Why != "First the top." || !strings.Contains(first.Later[0].Diff.String(), "+2") || first.Later[1].Words() != "read a, lines 1 to 80" {
		t.Errorf("%+v", w.offers)
	}
	if d := all[conversation.CallDecided](w)[2]; d.By != "user" || !d.Batch {
		t.Error(d)
	}
}

func TestBatchCoversOnlyWhatWasShown(t *testing.T) {
	w := start(t, llmtest.Calls(writing("a", "1"), writing("a", "2"), editing("a", "1", "3"), writing("b", "x")), done())
	w.answerFirst(conversation.AllowBatch)
	w.turn("go", "done")
	w.outcomes(conversation.Succeeded, conversation.Denied, conversation.Denied, conversation.Denied)
	w.holds("a", "1")
	contains(t, w.offers[1].Problem, "changed since you allowed its batch")
	if len(w.offers[0].Later) != 2 {
		t.Error(w.offers[0].Later)
	}
}

func TestDenyingWithAReasonReturnsTheRestUnrun(t *testing.T) {
	w := start(t, llmtest.Calls(writing("a", "1"), writing("src/b", "2"), writing("c", "3")), writes("src/b", "2"), done())
	w.allow("write_file:src/**")
	w.decide = inOrder(conversation.Decision{Reason: "wrong place"})
	w.turn("go", "done")
	w.outcomes(conversation.Denied, conversation.Cancelled, conversation.Cancelled, conversation.Succeeded)
	contains(t, w.heard(), "wrong place", "Not run: the user denied an earlier call")
	lacks(t, w.heard(), "same call")
}

func TestSteeringReachesTheNextStepAndResumesAsTheSameBytes(t *testing.T) {
	for _, native := range []bool{true, false} {
		t.Run(fmt.Sprint("native tools ", native), func(t *testing.T) {
			w := start(t, llmtest.Calls(writing("a", "1"), calling("read_file", "path", "a"), writing("docs/b", "2")), done())
			w.Model.Tools, w.Policy.Approve = native, "all"
			w.write("notes", "Attached text.")
			w.steerOn(is[conversation.CallStarted], "Stop, don't touch the docs. See @notes")
			w.turn("go", "done")
			w.outcomes(conversation.Succeeded, conversation.Succeeded, conversation.Cancelled)
			if last := w.lastRequest().Last(); last.Role != llm.RoleUser || !strings.Contains(last.Content, "don't touch") || !strings.Contains(last.Content, "Attached text.") {
				t.Errorf("%+v", last)
			}
			live := w.Recorder.View.Messages
			w.Recorder.Close()
			w.Open(t.Context(), must(conversation.Resume(w.store, w.Recorder.ID(), w.dir)))
			if resumed := w.Recorder.View.Messages; !reflect.DeepEqual(live, resumed) {
				t.Errorf("live %+v\nresumed %+v", live, resumed)
			}
		})
	}
}

func TestMessageIsHeardWheneverTheTurnTakesIt(t *testing.T) {
	w := start(t, llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		if len(r.Messages) == 2 {
			return reads(".")
		}
		return done()
	})))
	for at, taken := 1, true; taken; at++ {
		seen, text := 0, fmt.Sprintf("message %d.", at)
		w.once(func(conversation.Event) bool { seen++; return seen == at }, func() { taken = w.Steering.Send(text) })
		w.turn("look", "done") // the server checks each history
		if n := strings.Count(w.heard(), text); n != map[bool]int{true: 1}[taken] || !taken && at < 10 {
			t.Fatalf("sent at event %d: taken %v, heard %d times", at, taken, n)
		}
		w.Open(t.Context(), conversation.New(w.store, w.dir))
	}
}

func TestSteeringOutlastsASummaryAndAFreshAttempt(t *testing.T) {
	w := start(t, writes("a", strings.Repeat("word ", 1500)), done(), llmtest.Says("Notes."))
	w.steerOn(is[conversation.CallStarted], "Spare the docs.")
	w.turn("go", "done")
	afresh := w.Recorder.Fork()
	w.compact("")
	contains(t, w.Recorder.View.Messages[0].Content, "Summary", "go\n\nSpare the docs.")
	w.Recorder.Close()
	w.Recorder.Conversation = afresh
	w.Recorder.Record(conversation.Restarted{})
	afresh.View.InTurn = true
	if next := afresh.View.Next(); len(next) != 1 || !strings.HasSuffix(next[0].Content, "Spare the docs.") {
		t.Errorf("%+v", next)
	}
}

func TestMessageTooLongForTheTurnStaysWithItsSender(t *testing.T) {
	w := start(t, reads("."), done())
	w.steerOn(is[conversation.CallStarted], strings.Repeat("long ", 20000))
	w.turn("go", "done")
	contains(t, w.notices(), "could not be added to this turn")
	if len(all[conversation.Steered](w)) != 0 {
		t.Error("it was recorded")
	}
}

func TestStoppingACallLetsTheTurnGoOn(t *testing.T) {
	w := start(t, llmtest.Calls(shellCall("touch a; echo began; sleep 600"), shellCall("echo next")), done())
	w.once(is[conversation.CallOutput], func() { w.Calls.Stopper.Stop() })
	w.turn("go", "done")
	w.outcomes(conversation.Cancelled, conversation.Succeeded)
	contains(t, w.heard(), "began", "cancelled this call", "added", "next")
	if w.Calls.Stopper.Stop() {
		t.Error("a call is still running")
	}
}
