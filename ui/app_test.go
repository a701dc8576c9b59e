package ui

import (
	"context"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

const patience = 30 * time.Second

// app drives the model through keys and reads its frames. The loop runs on the test's goroutine, commands run on their
// own, and time moves only in Wait.
type app struct {
	t      testing.TB
	ctx    context.Context
	m      *model
	inbox  *widget.Inbox
	dir    string
	frame  []string
	cursor image.Point
	turns  chan *played
	all    sync.WaitGroup
	close  func()
	quit   bool
	time   time.Time
	timers []timer

	copied, alerts []string
	shown          []image.Image
	editor         func(string) string
}

type timer struct {
	at  time.Time
	msg tea.Msg
}

// played is a submission that the test has received, and ends when it likes.
type played struct {
	ctx  context.Context
	text string
	end  chan error
}

// effect is something that the fake host did.
type effect func()

func start(t testing.TB, width, height int, configure ...func(*Options, *render.Theme)) *app {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "calc")
	if err := sampleFiles(dir); err != nil {
		t.Fatal(err)
	}
	w, err := workspace.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	a := &app{t: t, ctx: ctx, inbox: widget.NewInbox(), dir: dir, turns: make(chan *played, 100), time: time.Unix(0, 0)}
	session := &script{user: a.inbox, submit: func(turn context.Context, _ conversation.User, text string) error {
		p := &played{turn, text, make(chan error, 1)}
		select {
		case a.turns <- p:
		default: // a test that presses keys at random takes none
		}
		a.inbox.Post(effect(func() {}))
		select {
		case err := <-p.end:
			return err
		case <-turn.Done():
			return turn.Err()
		}
	}}
	options, th := Options{Workspace: w, Images: "blocks", Mouse: true}, render.NewTheme("dark", termenv.TrueColor)
	for _, f := range configure {
		f(&options, th)
	}
	a.m = newModel(ctx, options, dependencies{session: session, inbox: a.inbox, host: fakeHost{a}, clock: a, theme: th})
	a.close = sync.OnceFunc(func() {
		cancel()
		a.m.tree.Close()
		a.all.Wait()
		w.Close()
	})
	t.Cleanup(a.close)
	a.run(a.m.Init())
	a.Resize(width, height)
	a.Show(ready...)
	return a
}

func (a *app) Now() time.Time { return a.time }

func (a *app) After(d time.Duration, msg tea.Msg) tea.Cmd {
	a.timers = append(a.timers, timer{a.time.Add(d), msg})
	return nil
}

// fakeHost notes on the app what the screen does.
type fakeHost struct{ *app }

func (h fakeHost) Copy(text string) tea.Cmd     { h.copied = append(h.copied, text); return nil }
func (h fakeHost) Alert(message string) tea.Cmd { h.alerts = append(h.alerts, message); return nil }
func (fakeHost) Mouse(bool) tea.Cmd             { return nil }
func (fakeHost) PastePicture() tea.Cmd {
	return func() tea.Msg { return widget.Mention("/cache/a b.png") }
}
func (fakeHost) Redraw() tea.Cmd                { return nil }
func (fakeHost) Suspend() tea.Cmd               { return nil }
func (h fakeHost) Show(img image.Image) tea.Cmd { h.shown = append(h.shown, img); return nil }

func (h fakeHost) Edit(e widget.Edit) tea.Cmd {
	if h.editor != nil {
		e.Text = h.editor(e.Text)
	}
	return func() tea.Msg { return e.Done(e.Text) }
}

func (a *app) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	a.all.Go(func() {
		switch msg := cmd().(type) {
		case nil:
		case tea.BatchMsg:
			for _, cmd := range msg {
				a.run(cmd)
			}
		case tea.QuitMsg:
			a.inbox.Post(effect(func() { a.quit = true }))
		default:
			a.inbox.Post(msg)
		}
	})
}

func (a *app) update(msg tea.Msg) {
	a.run(a.m.Update(msg))
	frame := a.m.layout.View()
	a.frame, a.cursor = frame.Lines, frame.Cursor
	a.run(a.m.calls.LoadFigures())
}

func (a *app) drain() {
	all := slices.DeleteFunc(a.inbox.Take(), func(msg tea.Msg) bool {
		f, is := msg.(effect)
		if is {
			f()
		}
		return is
	})
	if len(all) > 0 {
		a.update(all)
	}
}

func (a *app) Until(what string, holds func() bool) {
	a.t.Helper()
	deadline := time.After(patience)
	for a.drain(); !holds(); a.drain() {
		select {
		case <-a.inbox.Arrived:
		case <-deadline:
			a.t.Fatalf("gave up waiting for %s:\n%s", what, a.Screen())
		}
	}
}

func (a *app) Screen() string {
	lines := make([]string, len(a.frame))
	for i, line := range a.frame {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (a *app) Shows(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		a.Until(text, func() bool { return strings.Contains(a.Screen(), text) })
	}
}

// Lacks looks at the screen as it is now.
func (a *app) Lacks(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.Screen(), text) {
			a.t.Fatalf("the screen shows %q:\n%s", text, a.Screen())
		}
	}
}

func (a *app) Hides(text string) {
	a.t.Helper()
	a.Until("the end of "+text, func() bool { return !strings.Contains(a.Screen(), text) })
}

func (a *app) Show(shown ...conversation.Event) {
	show(a.inbox, shown...)
	a.drain()
}

func (a *app) Resize(width, height int) { a.update(tea.WindowSizeMsg{Width: width, Height: height}) }

var keyTypes = sync.OnceValue(func() map[string]tea.KeyType {
	types := map[string]tea.KeyType{}
	for k := tea.KeyType(-100); k < 128; k++ {
		types[k.String()] = k
	}
	return types
})

func (a *app) Press(keys ...string) {
	for _, name := range keys {
		k := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)}
		if named, ok := keyTypes()[name]; ok {
			k = tea.KeyMsg{Type: named}
		}
		a.update(k)
	}
}

func (a *app) Type(text string) { a.Press(strings.Split(text, "")...) }

func (a *app) Burst(text string) { a.update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text)}) }

func (a *app) Paste(text string) {
	a.update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func (a *app) Mouse(button tea.MouseButton, x, y int) {
	a.update(tea.MouseMsg{Button: button, Action: tea.MouseActionPress, X: x, Y: y})
}

// Click clicks on the first place where text shows.
func (a *app) Click(text string) {
	a.t.Helper()
	a.Shows(text)
	for y, line := range strings.Split(a.Screen(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			a.Mouse(tea.MouseButtonLeft, ansi.StringWidth(before), y)
			return
		}
	}
}

// Wait lets time pass.
func (a *app) Wait(d time.Duration) {
	a.time = a.time.Add(d)
	timers := a.timers
	a.timers = nil
	for _, t := range timers {
		if t.at.After(a.time) {
			a.timers = append(a.timers, t)
		} else {
			a.update(t.msg)
		}
	}
}

// Submitted waits for the session's next submission.
func (a *app) Submitted(want string) *played {
	a.t.Helper()
	a.Until("a submission", func() bool { return len(a.turns) > 0 })
	p := <-a.turns
	equal(a.t, "the submission", p.text, want)
	return p
}

// Begin sends a message and starts its turn.
func (a *app) Begin(text string) *played {
	a.t.Helper()
	a.Burst(text)
	a.Press("enter")
	p := a.Submitted(text)
	a.Show(conversation.TurnStarted{Text: text})
	return p
}

// Offer puts a card on the screen. An answer is in the channel as soon as the key that gives it has been pressed.
func (a *app) Offer(offer conversation.Offer) chan conversation.Decision {
	reply := make(chan conversation.Decision, 1)
	a.inbox.Show(conversation.CallProposed{Card: offer.Card})
	a.inbox.Post(widget.Offered{Offer: offer, Reply: reply})
	a.drain()
	return reply
}

// Armed offers a card, and waits for it to take keys.
func (a *app) Armed(card tools.Card) chan conversation.Decision {
	reply := a.Offer(conversation.Offer{Card: card, CanTry: true})
	a.Wait(time.Second)
	return reply
}

func (a *app) Ask(q conversation.Question) chan int {
	reply := make(chan int, 1)
	a.inbox.Post(widget.Asked{Question: q, Reply: reply})
	a.drain()
	return reply
}

func answered[T comparable](t testing.TB, reply chan T, want T) {
	t.Helper()
	select {
	case got := <-reply:
		equal(t, "the answer", got, want)
	default:
		t.Fatalf("no answer, want %+v", want)
	}
}

func unanswered[T any](t testing.TB, reply chan T) {
	t.Helper()
	if len(reply) > 0 {
		t.Fatalf("answered with %+v", <-reply)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}
