// Package ui is Sandpiper's screen: the conversation, the calls and the workspace, and the cards on which the user
// decides.
package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

// Session does the work behind the screen, and reports on it to the conversation.User that it was started with.
type Session interface {
	// Run warms up the model and the sandbox. It returns when ctx ends, after cleaning up.
	// An error before that closes the screen.
	Run(ctx context.Context) error
	// Submit takes a prompt, "/command args" or "!shell", and blocks until it is done or ctx ends.
	// The screen submits one at a time, but for the commands that Sandpiper's own session takes during a turn.
	Submit(ctx context.Context, text string) error
	// Commands lists the entries of the / menu. It must be cheap.
	Commands() []session.Command
	widget.Actions
}

// Options configure the screen. Workspace and Start are required.
type Options struct {
	Workspace *workspace.Workspace
	// Start is called once, before the first frame, so slow work belongs in Session.Run.
	Start func(conversation.User) Session
	// Theme is "auto", "dark" or "light".
	Theme string
	// Notify says how to call a user who is in another window: "bell", "off", or by default a bell and a notification.
	Notify string
	// Images names the terminal's graphics protocol; by default it is detected.
	Images string
	Mouse  bool
	// HistoryFile keeps what was sent from the composer. When it is empty nothing is kept.
	HistoryFile string
	Version     string
}

// Run shows the screen on the standard input and output until the user quits, ctx ends or a signal arrives.
// Whatever the cause, it restores the terminal and awaits the session before it returns.
func Run(ctx context.Context, options Options) error {
	if options.Workspace == nil || options.Start == nil {
		return errors.New("ui.Run needs Options.Workspace and Options.Start")
	}
	term, err := terminal.New(os.Stdin, os.Stdout, options.Mouse)
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(signals)

	all := newGoroutines(ctx)
	defer all.cancel()
	in := widget.NewInbox()
	outside := newHost(all.ctx, term, in.Post, options.Notify)
	m := newModel(all.ctx, options, dependencies{
		session: options.Start(in), inbox: in, host: outside, clock: realClock{all.ctx},
		theme: render.DetectTheme(options.Theme),
	})
	m.layout.width, m.layout.height = term.Size()
	keyboard := &keyboard{ThemeInput: render.NewThemeInput(os.Stdin, func(dark bool) {
		in.Post(background{dark})
	}), Post: in.Post}
	p := &program{model: m, all: all, keyboard: keyboard, frames: make(chan terminal.Frame, 1)}
	// If its context ends, Bubble Tea closes its reader during a read.
	// So it is asked to quit instead, and this context only unblocks senders.
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	p.tea = tea.NewProgram(p, tea.WithContext(sending), tea.WithInput(keyboard),
		tea.WithoutRenderer(), tea.WithoutSignalHandler())

	if err := term.Enter(); err != nil {
		return err
	}
	dismissRescue := func() {}
	all.guard(func() {
		if options.Theme != "dark" && options.Theme != "light" {
			keyboard.Ask(os.Stdout)
		}
		term.Paint(m.layout.View())
		dismissRescue = term.Rescue()
		all.start(func() { <-all.ctx.Done(); p.tea.Quit() })
		all.start(func() { p.paint(term) })
		all.start(func() { p.handleSignals(signals, outside) })
		all.start(func() { in.Deliver(all.ctx, p.tea.Send) })
		all.start(func() { all.fail(m.session.Run(all.ctx)) })
		// A terminal that has gone away is a way to quit, not a failure.
		if _, err := p.tea.Run(); !errors.Is(err, syscall.EIO) {
			all.fail(err)
		}
	})
	all.cancel()
	stopSending()
	term.Leave()
	dismissRescue()
	m.tree.Close()
	err = all.wait()
	if m.resumable {
		fmt.Println("To go on with this conversation:", resumeCommand(options.Workspace.Dir(), m.conversationID))
	}
	return err
}

// resumeCommand names the workspace unless that is the current folder.
func resumeCommand(dir, id string) string {
	command := "sandpiper --resume " + id
	here, _ := os.Stat(".")
	if there, err := os.Stat(dir); err == nil && os.SameFile(here, there) {
		return command
	}
	quoted, err := syntax.Quote(dir, syntax.LangBash)
	if err != nil {
		return command
	}
	return command + " " + quoted
}
