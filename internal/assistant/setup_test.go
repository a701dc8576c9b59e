package assistant

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/internal/policy"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
	"sandpiper/sandbox/redact"
	"sandpiper/skills"
)

// world is an agent with real parts, a scripted model and a scripted user.
type world struct {
	*Assistant
	t      *testing.T
	server *llmtest.Server
	store  conversation.Store
	dir    string

	place *place
	// endedCopies are the folders whose sandboxes a session would have ended.
	endedCopies []string

	// decide answers cards; it allows everything unless set. answers are taken by questions, in order.
	decide  func(conversation.Offer) conversation.Decision
	answers []int
	// answer, if set, takes the place of answers.
	answer  func(conversation.Question) int
	onEvent func(conversation.Event)

	mu        sync.Mutex
	shown     []conversation.Event
	offers    []conversation.Offer
	questions []conversation.Question
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, steps ...llmtest.Step) *world { return startOn(t, llmtest.Ollama, steps...) }

func startOn(t *testing.T, protocol llmtest.Protocol, steps ...llmtest.Step) *world {
	t.Parallel()
	return startIn(t, "", protocol, steps...)
}

// startIn works in dir, or in an empty workspace if that is "".
func startIn(t *testing.T, dir string, protocol llmtest.Protocol, steps ...llmtest.Step) *world {
	w := &world{t: t, server: llmtest.Start(t, protocol, steps...), store: conversation.Store{Dir: t.TempDir()}}
	w.place = takePlace(t, dir)
	folder := must(workspace.Open(w.place.workspace))
	w.dir = folder.Dir()
	w.assemble(folder, w.place.box(t, w.dir))
	w.Open(t.Context(), conversation.New(w.store, w.dir))
	t.Cleanup(func() { w.Close(); w.Tools.Checkpoints.Close(); folder.Close() })
	return w
}

// assemble makes a new assistant, as a start of the program does.
func (w *world) assemble(folder *workspace.Workspace, box box) {
	t := w.t
	checkpoints := must(checkpoint.Open(folder, w.place.checkpoints, checkpoint.StoreOptions{}))
	server := must(models.Find(t.Context(), w.server.URL, ""))
	w.Assistant = New(w, Options{
		Jobs: call.JobOptions{Run: box.RunJob, Watched: true},
		Tools: &tools.Set{
			Site:   tools.Site{Workspace: folder, Sandbox: box, Checkpoints: checkpoints},
			Skills: skills.Load(), Redactor: must(redact.New(redact.Secrets, "")), Screen: "advise",
		},
		Approve: "ask", MaxSteps: 100, Rules: policy.NewRules(t.TempDir(), w.dir, func() {}),
		CopySandbox:    w.place.copyBoxes(t),
		EndCopySandbox: func(dir string) { w.endedCopies = append(w.endedCopies, dir) },
	})
	w.Model = models.Model{Model: llm.Model{Name: llmtest.Model, Window: 8192, Tools: true}, Server: server}
	w.profile("full")
}

func (w *world) profile(name string) {
	model := w.Model
	model.Profile = must(must(models.LoadProfiles(filepath.Join(w.store.Dir, "none"))).Named(name))
	w.Use(model)
}

func (w *world) Approve(_ context.Context, offer conversation.Offer) (conversation.Decision, error) {
	w.offers = append(w.offers, offer)
	if w.decide == nil {
		return conversation.Decision{Verdict: conversation.Allow}, nil
	}
	return w.decide(offer), nil
}

func (w *world) Ask(_ context.Context, question conversation.Question) (int, error) {
	w.questions = append(w.questions, question)
	if w.answer != nil {
		return w.answer(question), nil
	}
	if len(w.answers) == 0 {
		w.t.Errorf("unexpected question: %s", question.Title)
		return conversation.Dismissed, nil
	}
	answer := w.answers[0]
	w.answers = w.answers[1:]
	return answer, nil
}

func (w *world) Show(event conversation.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.shown = append(w.shown, event)
	if w.onEvent != nil {
		w.onEvent(event)
	}
}

func inOrder(decisions ...conversation.Decision) func(conversation.Offer) conversation.Decision {
	return func(conversation.Offer) (next conversation.Decision) {
		next, decisions = decisions[0], decisions[1:]
		return next
	}
}

func (w *world) limitWindow(tokens int) {
	w.Model.Window = tokens
	w.server.Configure(func(o *llmtest.Options) { o.Window, o.EnforceWindow = tokens, true })
}

// turn runs a turn and checks why it ended.
func (w *world) turn(text, reason string) {
	w.t.Helper()
	w.turnIn(w.t.Context(), text, reason)
}

func (w *world) turnIn(ctx context.Context, text, reason string) {
	w.t.Helper()
	if got, err := w.Turn(ctx, text); got.Reason != reason || err != nil {
		w.t.Fatalf("the turn ended as %q (%v), want %q; notices: %s", got.Reason, err, reason, w.notices())
	}
}

// cancelOn returns a context that ends at the first event that matches.
func (w *world) cancelOn(matches func(conversation.Event) bool) context.Context {
	ctx, cancel := context.WithCancel(w.t.Context())
	w.t.Cleanup(cancel)
	w.onEvent = func(event conversation.Event) {
		if matches(event) {
			cancel()
		}
	}
	return ctx
}

func is[E conversation.Event](event conversation.Event) bool { _, ok := event.(E); return ok }

func all[E conversation.Event](w *world) (found []E) {
	for _, event := range w.shown {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func (w *world) notices() (text string) {
	for _, notice := range all[conversation.Notice](w) {
		text += notice.Text + "\n"
	}
	return text
}

func (w *world) outcomes(want ...conversation.Outcome) {
	w.t.Helper()
	finished := all[conversation.CallFinished](w)
	for i, f := range finished {
		if i >= len(want) || f.Outcome != want[i] {
			w.t.Fatalf("call %d ended as %s (%s), want %v", i+1, f.Outcome, f.ModelText, want)
		}
	}
	if len(finished) != len(want) {
		w.t.Fatalf("%d results, want %v", len(finished), want)
	}
}

func (w *world) lastRequest() llmtest.Request {
	requests := w.server.Requests()
	return requests[len(requests)-1]
}

// heard is all the text of the last request but the system message.
func (w *world) heard() (text string) {
	for _, message := range w.lastRequest().Messages[1:] {
		text += message.Content + "\n"
	}
	return text
}

func (w *world) write(name, text string) {
	w.t.Helper()
	if err := w.Tools.Workspace.WriteFile(name, []byte(text)); err != nil {
		w.t.Fatal(err)
	}
}

const missing = "(missing)"

func (w *world) holds(name, want string) {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		data = []byte(missing)
	}
	if string(data) != want {
		w.t.Fatalf("%s holds %q, want %q", name, data, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("missing %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("found %q in:\n%s", part, text)
	}
}

func calling(name string, pairs ...any) llm.Call {
	args := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i].(string)] = pairs[i+1]
	}
	return llmtest.Call(name, args)
}

func writing(path, content string) llm.Call {
	return calling("write_file", "path", path, "content", content)
}

func writes(path, content string) llmtest.Step { return llmtest.Calls(writing(path, content)) }

func reads(path string) llmtest.Step { return llmtest.Calls(calling("read_file", "path", path)) }

func python(code string) llmtest.Step { return llmtest.Calls(calling("python", "code", code)) }

func done() llmtest.Step { return llmtest.Says("Done.") }
