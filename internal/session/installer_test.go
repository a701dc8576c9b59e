package session

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

// visit is a session with a scripted model, and a user who answers questions by their keys.
type visit struct {
	agreeable
	*Session
	t       *testing.T
	options Options
	server  *llmtest.Server
	quit    func()
	keys    chan rune

	mu            sync.Mutex
	asked, shown  []string
	latestOutcome conversation.Result
	receipt       conversation.Receipt
	cards         int
}

func newVisit(t *testing.T, steps ...llmtest.Step) *visit {
	v := &visit{t: t, server: llmtest.Start(t, llmtest.Ollama, steps...), keys: make(chan rune, 10)}
	v.options = newOptions(t, v.server.URL)
	v.options.Config.Approve, v.options.Config.Timeout = "all", 30*time.Second
	return v
}

// open starts a run, after ending the one before it. keys answer its first questions.
func (v *visit) open(keys string) {
	if v.quit != nil {
		v.quit()
	}
	v.press(keys)
	v.Session, v.quit = startWith(v.t, v.options, v)
}

func (v *visit) press(keys string) {
	for _, key := range keys {
		v.keys <- key
	}
}

func (v *visit) Ask(ctx context.Context, question conversation.Question) (int, error) {
	text, _ := json.Marshal(question.Body)
	v.mu.Lock()
	v.asked = append(v.asked, question.Title+string(text))
	v.mu.Unlock()
	select {
	case key := <-v.keys:
		for i, choice := range question.Choices {
			if choice.Key == key {
				return i, nil
			}
		}
	case <-ctx.Done():
	case <-time.After(time.Minute):
		v.t.Errorf("no answer to %q", question.Title)
	}
	return conversation.Dismissed, ctx.Err()
}

func (v *visit) Show(event conversation.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e := event.(type) {
	case conversation.Notice:
		v.shown = append(v.shown, e.Text)
	case conversation.Waiting:
		v.shown = append(v.shown, "waiting for "+e.For)
	case conversation.Progress:
		v.shown = append(v.shown, e.Doing)
	case conversation.CallFinished:
		v.latestOutcome = e.Result
	case conversation.TurnEnded:
		v.receipt = e.Receipt
	}
}

func (v *visit) Approve(ctx context.Context, offer conversation.Offer) (conversation.Decision, error) {
	v.cards++
	return v.agreeable.Approve(ctx, offer)
}

func (v *visit) say(text string) {
	v.t.Helper()
	if err := v.Submit(v.t.Context(), text); err != nil {
		v.t.Fatal(text, err)
	}
}

func (v *visit) shell(command string) string {
	v.t.Helper()
	v.say("!" + command)
	return v.latestOutcome.Output + strings.Join(v.latestOutcome.Notes, "\n")
}

func (v *visit) write(name, text string) {
	name = filepath.Join(v.options.Workspace.Dir(), name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		v.t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		v.t.Fatal(err)
	}
}

func (v *visit) read(list *[]string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return strings.Join(*list, "\n")
}

// await returns once the list holds text.
func (v *visit) await(list *[]string, text string) {
	v.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !strings.Contains(v.read(list), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatalf("no %q in:\n%s\n%s", text, v.read(&v.asked), v.read(&v.shown))
		}
	}
}

// heard is all that the latest request held, from its nth message on.
func (v *visit) heard(n int) (text string) {
	requests := v.server.Requests()
	for _, message := range requests[len(requests)-1].Messages[n:] {
		text += message.Content + "\n"
	}
	return text
}

func (v *visit) has(text string, parts ...string) {
	v.t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "not "); strings.Contains(text, absent) == negated {
			v.t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func (v *visit) questions(want int) {
	v.t.Helper()
	if len(v.asked) != want {
		v.t.Fatalf("want %d questions, got:\n%s", want, v.read(&v.asked))
	}
}

func runs(command string) llmtest.Step {
	return llmtest.Calls(llmtest.Call("bash", map[string]any{"command": command}))
}

// smallManifest is also that of the end-to-end tests, so that one image serves both.
const (
	smallManifest = "iniparse==0.5\n"
	usesIt        = `python3 -c "import iniparse; print(6 * 111)"`
)

func TestTurnGoesOnInTheImageOfAManifestThatItWrote(t *testing.T) {
	v := newVisit(t, llmtest.Calls(llmtest.Call("write_file", map[string]any{"path": "requirements.txt", "content": smallManifest})), runs(usesIt), llmtest.Says("Done."))
	v.open("ddy")
	v.say("use iniparse")
	v.questions(3)
	v.has(v.asked[0], "+iniparse==0.5", "not FROM ")
	v.has(v.asked[1], "FROM ")
	v.has(v.server.Requests()[1].Last().Content, "has now installed the dependencies of requirements.txt", "A call may take", "not take 30 s")
	v.has(v.heard(0), "666")

	v.server.Add(llmtest.Says("Hello."), llmtest.Says("Hello."))
	v.write("requirements.txt", smallManifest+"six\n")
	v.press("n")
	v.say("hello")
	v.say("hello")
	v.questions(4)
	v.has(v.asked[3], "+six")
}

func TestOnlyTheTopFoldersDependenciesCanBeChosen(t *testing.T) {
	v := newVisit(t)
	v.write("requirements/local.txt", smallManifest)
	v.write("site/requirements.txt", "iniparse>1,<1\n")
	v.open("t")
	v.await(&v.shown, "The sandbox now has the dependencies of requirements/local.txt.")
	v.has(v.read(&v.shown), "not site/")

	v.open("n")
	v.has(v.shell(usesIt), "666")
	v.questions(1)
	v.say("/install")
	v.has(v.asked[1], "site/requirements.txt")
}

func TestCallsWaitForTheBuildThatIsOfferedAtTheStart(t *testing.T) {
	v := newVisit(t, runs(usesIt), llmtest.Says("Done."))
	v.write("requirements.txt", smallManifest)
	v.options.Config.TimeoutGiven = true
	v.open("")
	done := make(chan error)
	// The offer waits for the sandbox, so the turn starts first.
	go func() { done <- v.Prompt(t.Context(), "go") }()
	v.await(&v.shown, "waiting for the project's image")
	v.press("y")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	v.questions(1)
	v.has(v.heard(0), "666", "not ModuleNotFoundError", "A call may take 30 s")
}

func TestBuildCacheLastsButNotFromACopy(t *testing.T) {
	v := newVisit(t, runs("ls /cache; echo x > /cache/copied && echo wrote | tee out"), llmtest.Says("Done."))
	v.write("requirements.txt", smallManifest)
	v.open("y")
	v.await(&v.shown, "now has")
	v.shell("touch /cache/kept")
	v.say("/attempts 1 look")
	v.has(v.server.Requests()[1].Last().Content, "wrote", "not kept")
	if removed, err := environment.PruneCache(); err != nil || strings.Contains(fmt.Sprint(removed), "builds") {
		t.Error("a cache in use was pruned:", removed, err)
	}

	v.options.Config.Limits.DiskBytes = 1 << 20
	v.open("")
	v.has(v.shell("ls /cache"), "kept", "not copied")
	v.has(v.shell("for n in $(seq 20); do head -c 900K /dev/urandom > /cache/$n; done"), "8 MB", "was emptied")
	v.has(v.shell("ls /cache; touch /cache/kept"), "not kept")

	v.options.Config.Fresh = true
	v.open("")
	v.has(v.shell("ls /cache; touch /cache/new && echo wrote"), "wrote", "not kept")
	v.quit()
	removed, _ := environment.PruneCache()
	v.has(fmt.Sprint(removed), "builds")
}

func TestDeclinedPackageIsAskedAboutOnceAndNeverInAnAttempt(t *testing.T) {
	install := runs("pip install iniparse")
	v := newVisit(t, install, llmtest.Says("Done."), runs("python3 -c 'import shop'"), runs(usesIt), install, llmtest.Says("Done."))
	v.write("src/shop.py", "")
	v.open("n")
	v.say("/attempts 1 try it")
	v.questions(0)
	v.say("try it")
	v.questions(1)
	v.has(v.asked[0], "Install iniparse?", "can invent names")
	v.has(v.heard(0), "chose not to install iniparse")
	v.has(v.read(&v.shown), "/install iniparse")
}

func TestModelIsToldWhatItHasAndWhenThatChanges(t *testing.T) {
	v := newVisit(t, llmtest.Always(llmtest.Says("Hello.")))
	v.options.Config.Profile, v.options.Config.Check = "small", "off"
	v.open("")
	v.say("hi")
	if got := v.heard(1); got != "The workspace is empty.\n\nhi\n" {
		t.Errorf("a small model in a plain folder got %q", got)
	}

	repository := testkit.NewRepository(t)
	repository.Git("init", "-q", "-b", "first", v.options.Workspace.Dir())
	v.options.Config.Profile, v.options.Config.Check = "full", "true"
	v.open("")
	v.say("hi")
	v.has(v.heard(1), "Python 3", "30 s", "`true`", "`first`")
	before := v.heard(0)
	v.say("again")
	v.has(v.heard(2), "not The sandbox has")
	repository.Git("-C", v.options.Workspace.Dir(), "checkout", "-q", "-b", "second")
	v.say("and again")
	v.has(v.heard(2), "`second`")
	if !strings.HasPrefix(v.heard(0), before) {
		t.Error("what the server has cached was changed")
	}
}

func TestDevcontainerIsTheBaseOnlyAsTrustedAndStaysLockedDown(t *testing.T) {
	v := newVisit(t)
	v.write(".devcontainer/devcontainer.json", `{"build": {"dockerfile": "Dockerfile", "args": {"WORD": "a \"b\" $c"}}, // ours
		"runArgs": ["--privileged"], "postCreateCommand": "touch ran"}`)
	v.write(".devcontainer/Dockerfile", "FROM sandpiper-sandbox\nARG WORD=none\nENV WORD=$WORD\nCOPY word /\nUSER nobody\n")
	v.write(".devcontainer/word", "first")
	const look = `cat /word; echo "[$WORD]"; grep CapEff /proc/self/status; touch /x; ls ran`
	v.open("y")
	v.await(&v.asked, "devcontainer?")
	v.has(v.asked[0], "Not honoured: postCreateCommand, runArgs.", "sees .devcontainer/word")
	v.has(v.shell(look), `first[a "b" $c]`, "0000000000000000", "Read-only file system", "cannot access 'ran'")

	v.write(".devcontainer/word", "second")
	v.quit()
	if _, err := environment.PruneCache(); err != nil {
		t.Fatal(err)
	}
	v.asked = nil
	v.open("?") // dismissed
	v.await(&v.asked, "devcontainer?")
	v.has(v.shell(look), "first")

	v.write(".devcontainer/Dockerfile", "FROM sandpiper-sandbox\nRUN echo broken; false\n")
	v.press("y")
	v.has(fmt.Sprint(v.Submit(t.Context(), "/trust")), "keeps its present image", "broken")
	v.say("/reset")
	v.has(v.shell(look), "first")
	v.press("n")
	v.say("/trust")
	v.has(v.shell(look), "not first")
}

func TestDeclinedProjectIsOfferedAgainOnlyForTheModelsEdit(t *testing.T) {
	edit := llmtest.Calls(llmtest.Call("edit_file", map[string]any{"path": "requirements.txt", "old": "six", "new": "invented"}))
	v := newVisit(t, llmtest.Says("Hello."), edit, runs("pip install other"), llmtest.Says("Done."))
	v.write("requirements.txt", smallManifest)
	v.open("n")
	v.await(&v.shown, "/install builds")
	v.write("requirements.txt", smallManifest+"six\n")
	v.say("hello")
	v.questions(1)
	v.press("nn")
	v.say("edit it")
	v.questions(3)
	v.has(v.asked[1], "+invented")
	v.has(v.asked[2], "Install other?", "+invented")
}

func TestNewManifestIsOfferedAtTheNextTurnAndNothingInPlanMode(t *testing.T) {
	v := newVisit(t, runs("python3 -c 'import iniparse'"), llmtest.Always(llmtest.Says("Done.")))
	v.open("")
	if err := v.AwaitOffers(t.Context()); err != nil {
		t.Fatal(err)
	}
	v.write("requirements.txt", smallManifest)
	v.say("/plan")
	v.press("n")
	v.say("plan it")
	v.has(v.heard(0), "ModuleNotFoundError")
	v.has(v.read(&v.asked), "not Install")
	v.say("/plan")
	v.asked, v.keys = nil, make(chan rune, 1)
	v.press("n")
	v.say("hello")
	v.say("hello")
	v.questions(1)
	v.has(v.asked[0], "lacks the dependencies of requirements.txt")
}

func TestFailedBuildOfADevcontainerIsNoRefusal(t *testing.T) {
	v := newVisit(t)
	v.write(".devcontainer/devcontainer.json", `{"build": {"dockerfile": "Dockerfile"}}`)
	v.write(".devcontainer/Dockerfile", "FROM sandpiper-sandbox\nRUN false\n")
	v.open("y")
	v.await(&v.shown, "keeps its present image")
	if base, err := v.options.Images().Base(t.Context(), true); base == nil {
		t.Error("the next start would not offer it:", err)
	}
}
