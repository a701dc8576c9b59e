package testkit

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// TerminalOption changes how the terminal behaves.
type TerminalOption func(*Terminal)

// Mute makes a terminal that answers no queries.
func Mute() TerminalOption { return func(t *Terminal) { t.mute = true } }

// Patience sets how long to wait for a screen or an exit, in place of a minute.
func Patience(d time.Duration) TerminalOption { return func(t *Terminal) { t.patience = d } }

// Terminal is a terminal with one program in it. Call its methods from the test's goroutine.
type Terminal struct {
	test          testing.TB
	cmd           *exec.Cmd
	master, slave *os.File
	mute          bool
	patience      time.Duration
	initial       *term.State

	exited, drained chan struct{}
	// drawn holds a token whenever the screen changed since a waiter last looked.
	drawn chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
	raw    []byte
	modes  map[ansi.Mode]bool
}

// StartTerminal runs cmd as the session leader of a new terminal, and kills it when the test ends.
// Standard streams that cmd already has are kept. TERM is xterm-256color unless cmd.Env gives one other than our own.
// CI is dropped, since it makes programs doubt that they have a terminal.
func StartTerminal(test testing.TB, cmd *exec.Cmd, cols, rows int, options ...TerminalOption) *Terminal {
	test.Helper()
	t := &Terminal{
		test: test, cmd: cmd, patience: time.Minute, screen: vt.NewEmulator(cols, rows), modes: map[ansi.Mode]bool{},
		exited: make(chan struct{}), drained: make(chan struct{}), drawn: make(chan struct{}, 1),
	}
	for _, option := range options {
		option(t)
	}
	t.screen.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { t.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { t.modes[mode] = false },
	})
	var err error
	t.master, t.slave, err = pty.Open()
	t.must(err)
	t.must(pty.Setsize(t.master, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}))
	t.initial, err = term.GetState(t.master.Fd())
	t.must(err)
	t.attach()
	if err := cmd.Start(); err != nil {
		t.master.Close()
		t.slave.Close()
		t.must(err)
	}
	go t.draw()
	go t.answer()
	go func() {
		_ = cmd.Wait()
		close(t.exited)
	}()
	test.Cleanup(t.close)
	return t
}

func (t *Terminal) attach() {
	cmd := t.cmd
	inherited := "TERM=" + os.Getenv("TERM")
	cmd.Env = append([]string{"TERM=xterm-256color"}, slices.DeleteFunc(cmd.Environ(), func(pair string) bool {
		return pair == inherited || strings.HasPrefix(pair, "CI=")
	})...)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	controls := func(fd int) { cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = true, fd }
	if cmd.Stderr == nil {
		cmd.Stderr = t.slave
		controls(2)
	}
	if cmd.Stdout == nil {
		cmd.Stdout = t.slave
		controls(1)
	}
	if cmd.Stdin == nil {
		cmd.Stdin = t.slave
		controls(0)
	}
}

func (t *Terminal) draw() {
	defer close(t.drained)
	defer t.screen.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.master.Read(buffer)
		t.mu.Lock()
		t.raw = append(t.raw, buffer[:n]...)
		_, _ = t.screen.Write(buffer[:n])
		t.mu.Unlock()
		select {
		case t.drawn <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

// answer passes on the emulator's replies to queries. They must always be read, or the emulator would block.
func (t *Terminal) answer() {
	if !t.mute {
		_, _ = io.Copy(t.master, t.screen)
	}
	_, _ = io.Copy(io.Discard, t.screen)
}

func (t *Terminal) close() {
	if t.running() {
		_ = syscall.Kill(-t.Pid(), syscall.SIGKILL)
	}
	<-t.exited
	t.drain()
	t.master.Close()
}

func (t *Terminal) running() bool {
	select {
	case <-t.exited:
		return false
	default:
		return true
	}
}

// drain waits for the last output of a program that has exited. A child of it may keep the terminal open for ever.
func (t *Terminal) drain() {
	t.slave.Close()
	select {
	case <-t.drained:
	case <-time.After(5 * time.Second):
	}
}

func (t *Terminal) must(err error) {
	t.test.Helper()
	if err != nil {
		t.test.Fatalf("terminal: %v", err)
	}
}

// Screen returns the text in view, without colours or trailing blanks.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

// Styled returns the screen with its colours, as escape sequences.
func (t *Terminal) Styled() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Render()
}

// Raw returns every byte that the program has written.
func (t *Terminal) Raw() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.raw)
}

// Shows waits until the screen holds all the texts at once.
func (t *Terminal) Shows(texts ...string) {
	t.test.Helper()
	t.Until("the screen to show «"+strings.Join(texts, "» and «")+"»", func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// Hides waits until the screen does not hold text.
func (t *Terminal) Hides(text string) {
	t.test.Helper()
	t.Until("«"+text+"» to leave the screen", func(screen string) bool { return !strings.Contains(screen, text) })
}

// Until waits for a condition, which it tries after every write of the program.
// It fails the test, with the screen, once patience runs out or the program has ended.
func (t *Terminal) Until(what string, holds func(screen string) bool) {
	t.test.Helper()
	deadline := time.After(t.patience)
	for over := ""; !holds(t.Screen()); {
		if over != "" {
			t.test.Fatalf("waited for %s, but %s:\n%s", what, over, t.Screen())
		}
		select {
		case <-t.drawn:
		case <-time.After(50 * time.Millisecond): // the condition may be about more than the screen
		case <-deadline:
			over = "time ran out"
		case <-t.exited:
			t.drain()
			over = "the program ended (" + t.cmd.ProcessState.String() + ")"
		}
	}
}

// Resize changes the size of the terminal, which signals the program.
func (t *Terminal) Resize(cols, rows int) {
	t.test.Helper()
	t.mu.Lock()
	t.screen.Resize(cols, rows)
	t.mu.Unlock()
	t.must(pty.Setsize(t.master, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}))
}

// Pid returns the program's process id.
func (t *Terminal) Pid() int { return t.cmd.Process.Pid }

// Signal sends the program a signal.
func (t *Terminal) Signal(signal os.Signal) {
	t.test.Helper()
	t.must(t.cmd.Process.Signal(signal))
}

// Wait waits for the program's end and last output. Like a shell, it reports death by a signal as 128 plus its number.
func (t *Terminal) Wait() int {
	t.test.Helper()
	select {
	case <-t.exited:
	case <-time.After(t.patience):
		t.test.Fatalf("the program did not end:\n%s", t.Screen())
	}
	t.drain()
	if status := t.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return t.cmd.ProcessState.ExitCode()
}

// Restored reports whether the terminal is as the program found it, and logs what is not.
func (t *Terminal) Restored() bool {
	t.test.Helper()
	state, err := term.GetState(t.master.Fd())
	t.must(err)
	t.mu.Lock()
	defer t.mu.Unlock()
	restored := true
	for what, left := range map[string]bool{
		"changed line settings": *state != *t.initial,
		"the alternate screen":  t.screen.IsAltScreen(),
		"a hidden cursor":       t.screen.CursorHidden(),
		"bracketed paste":       t.modes[ansi.ModeBracketedPaste],
		"focus reports":         t.modes[ansi.ModeFocusEvent],
		"mouse reports":         t.reportsMouse() || t.modes[ansi.ModeMouseExtSgr],
	} {
		if left {
			t.test.Logf("the terminal is left with %s", what)
			restored = false
		}
	}
	return restored
}

func (t *Terminal) reportsMouse() bool {
	return t.modes[ansi.ModeMouseNormal] || t.modes[ansi.ModeMouseButtonEvent] || t.modes[ansi.ModeMouseAnyEvent]
}
