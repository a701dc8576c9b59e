package call_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/policy"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

// world has real file tools and checkpoints, and a user who gives the listed decisions in order.
type world struct {
	*call.Runner
	t         *testing.T
	policy    policy.Policy
	decisions []conversation.Decision
	offers    []conversation.Offer
	// dismisses is set for a user who closes every question.
	dismisses bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, decisions ...conversation.Decision) *world {
	w := &world{t: t, decisions: decisions, policy: policy.Policy{Approve: "ask"}}
	folder := must(workspace.Open(t.TempDir()))
	checkpoints := must(checkpoint.Open(folder, t.TempDir(), checkpoint.StoreOptions{}))
	set := &tools.Set{
		Site: tools.Site{Workspace: folder, Checkpoints: checkpoints}, Redactor: must(redact.New(redact.Secrets, "")),
	}
	recorder := &conversation.Recorder{User: w, Redactor: set.Redactor}
	recorder.Open(conversation.New(conversation.Store{Dir: t.TempDir()}, folder.Dir()))
	w.Runner = &call.Runner{
		Recorder: recorder, Tools: set, Policy: &w.policy, Reader: plainReader{}, Stopper: &call.Stopper{},
	}
	t.Cleanup(func() { recorder.Close(); checkpoints.Close(); folder.Close() })
	return w
}

type plainReader struct{}

func (plainReader) ResultBudget(int) int                                  { return 4000 }
func (plainReader) Fit(_ string, budget int) int                          { return budget }
func (plainReader) SeesImages() bool                                      { return false }
func (plainReader) AddFolderRules(tools.Card, *conversation.CallFinished) {}

func (w *world) Show(conversation.Event) {}

func (w *world) Ask(context.Context, conversation.Question) (int, error) {
	if w.dismisses {
		return conversation.Dismissed, nil
	}
	return 0, nil
}

func (w *world) Approve(_ context.Context, offer conversation.Offer) (conversation.Decision, error) {
	if len(w.offers) == len(w.decisions) {
		return conversation.Decision{}, errors.New("one card too many")
	}
	w.offers = append(w.offers, offer)
	return w.decisions[len(w.offers)-1], nil
}

// run expects the outcome, and returns the call as the log has it.
func (w *world) run(p call.Proposal, want conversation.Outcome) *conversation.Call {
	w.t.Helper()
	finished, err := w.Run(w.t.Context(), p)
	if err != nil || finished.Outcome != want {
		w.t.Fatalf("the call ended as %q, want %q: %v %v", finished.Outcome, want, err, finished.Notes)
	}
	return w.Recorder.Calls.ByID(finished.ID)
}

func (w *world) path(name string) string { return filepath.Join(w.Tools.Workspace.Dir(), name) }

// holds takes a missing file for an empty one.
func (w *world) holds(name, want string) {
	w.t.Helper()
	if got, _ := os.ReadFile(w.path(name)); string(got) != want {
		w.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func writes(name, text string) call.Proposal {
	return call.Proposal{Call: call.New("write_file", map[string]any{"path": name, "content": text})}
}

var allow, deny = conversation.Decision{Verdict: conversation.Allow}, conversation.Decision{}

func TestOnlyAnAllowedCallRuns(t *testing.T) {
	w := start(t, deny, allow)
	w.run(writes("a", "no\n"), conversation.Denied)
	w.holds("a", "")
	made := w.run(writes("a", "yes\n"), conversation.Succeeded)
	w.holds("a", "yes\n")
	if made.Card.Origin != tools.FromModel || made.Decision.By != "user" || !made.Undoable() {
		t.Errorf("the call is on record as %+v", made)
	}
	w.run(call.Proposal{Call: call.New("write_file", nil)}, conversation.Invalid) // with no third card
}

func TestTheOriginOutlastsAnEdit(t *testing.T) {
	w := start(t, conversation.Decision{Verdict: conversation.Edit, Source: "edited\n"}, allow)
	p := writes("a", "first\n")
	p.Origin = tools.FromHook
	made := w.run(p, conversation.Succeeded)
	w.holds("a", "edited\n")
	for _, card := range []tools.Card{w.offers[0].Card, w.offers[1].Card, made.Card} {
		if card.Origin != tools.FromHook {
			t.Errorf("a card has the origin %q", card.Origin)
		}
	}
}

func TestWhatTheUserChoseRunsWithNoCardAndCanBeUndone(t *testing.T) {
	w := start(t)
	w.policy.Plan = true // which blocks the model's writes
	p := writes("a", "mine\n")
	p.Origin, p.Approved = tools.FromUser, true
	if made := w.run(p, conversation.Succeeded); made.Decision.By != "user" || !made.Undoable() {
		t.Errorf("the call is on record as %+v", made)
	}
	p.Call = call.New("write_file", map[string]any{"path": "../outside", "content": "x"})
	if _, err := w.Run(t.Context(), p); err == nil || len(w.Recorder.Calls.All) != 1 {
		t.Errorf("a bad call gave %v, and left %d calls on record", err, len(w.Recorder.Calls.All))
	}
}

func TestABatchIsAllowedOrSentBackAsAWhole(t *testing.T) {
	w := start(t, conversation.Decision{Verdict: conversation.AllowBatch}, conversation.Decision{Reason: "not that"})
	for _, p := range call.NewBatch([]call.Proposal{writes("a", "a\n"), writes("b", "b\n")}) {
		w.run(p, conversation.Succeeded)
	}
	second := call.NewBatch([]call.Proposal{writes("c", "c\n"), writes("d", "d\n")})
	w.run(second[0], conversation.Denied)
	w.run(second[1], conversation.Cancelled)
	w.holds("b", "b\n")
	w.holds("d", "")
}

// tried returns the proposal for a copy on which the file a was written.
func (w *world) tried(unasked bool) call.Proposal {
	c := &call.CopyRunner{Copy: checkpoint.NewCopy(w.Tools.Checkpoints)}
	c.Sandbox = func(_ context.Context, dir string) (tools.Sandbox, error) {
		return nil, os.WriteFile(filepath.Join(dir, "a"), []byte("tried\n"), 0o644)
	}
	w.t.Cleanup(func() { c.Close() })
	must(c.Reset(w.t.Context()))
	w.Copy = c
	return call.Proposal{
		Prepare: call.Ready(tools.Card{Tool: "apply", Place: tools.HostWrites}), Tried: &call.Tried{Unasked: unasked},
	}
}

func TestWorkOnTheCopyIsAppliedByTheSameDecision(t *testing.T) {
	w := start(t, conversation.Decision{Verdict: conversation.AllowForRun}, allow)
	p := w.tried(true) // but --approve is not all
	w.run(p, conversation.Denied)
	w.holds("a", "")
	if made := w.run(p, conversation.Succeeded); !made.Undoable() || w.offers[1].Trial == nil || w.offers[1].CanTry {
		t.Errorf("%+v was offered as %+v", made, w.offers[1])
	}
	w.holds("a", "tried\n")
}

func TestUnaskedWorkGetsACardIfTheUserChangedTheSameFile(t *testing.T) {
	w := start(t, deny)
	w.policy.Approve, w.dismisses = "all", true
	p := w.tried(true)
	must(0, os.WriteFile(w.path("a"), []byte("mine\n"), 0o644))
	w.run(p, conversation.Denied)
	w.holds("a", "mine\n")
	if !strings.Contains(w.offers[0].Problem, "Nothing was applied") {
		t.Errorf("the card's problem is %q", w.offers[0].Problem)
	}
}

func TestEveryCallGetsAResult(t *testing.T) {
	w := start(t)
	if _, err := w.Run(t.Context(), writes("a", "a\n")); err == nil {
		t.Fatal("a card that could not be shown gave no error")
	}
	w.CloseAll(t.Context(), conversation.Cancelled)
	if slices.ContainsFunc(w.Recorder.Calls.All, func(c *conversation.Call) bool { return c.Result == nil }) {
		t.Error("a call has no result")
	}
	w.holds("a", "")
}
