package ui

import (
	"context"
	"os"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/terminal"
)

// program joins the model to Bubble Tea, which reads keys and runs the loop.
// Commands run on our goroutines, so that they are awaited and their panics are caught, and frames go to our own
// painter.
type program struct {
	model    *model
	all      *goroutines
	keyboard *keyboard
	tea      *tea.Program
	frames   chan terminal.Frame // holds the latest only, so a slow terminal skips frames and never delays keys
}

func (p *program) Init() tea.Cmd {
	p.run(p.model.Init())
	return nil
}

func (p *program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	p.all.guard(func() {
		p.run(p.model.Update(p.keyboard.Fill(msg)))
		frame := p.model.layout.View()
		p.run(p.model.calls.LoadFigures())
		select {
		case <-p.frames:
		default:
		}
		p.frames <- frame
	})
	return p, nil
}

func (p *program) View() string { return "" }

func (p *program) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	p.all.start(func() {
		switch msg := cmd().(type) {
		case nil:
		case tea.BatchMsg:
			for _, cmd := range msg {
				p.run(cmd)
			}
		default:
			p.tea.Send(msg)
		}
	})
}

func (p *program) paint(term *terminal.Terminal) {
	for {
		select {
		case frame := <-p.frames:
			term.Paint(frame)
		case <-p.all.ctx.Done():
			return
		}
	}
}

func (p *program) handleSignals(signals <-chan os.Signal, outside *realHost) {
	for {
		select {
		case <-p.all.ctx.Done():
			return
		case s := <-signals:
			switch {
			case s == syscall.SIGWINCH || s == syscall.SIGCONT:
				// Queued, as the loop stands still while an editor runs, and SIGTERM must get through.
				p.model.inbox.Post(outside.Resized())
			case s == syscall.SIGINT && outside.HandedOver.Load(): // Ctrl+C was meant for the editor
			default:
				p.all.cancel()
			}
		}
	}
}

type realClock struct{ ctx context.Context }

func (realClock) Now() time.Time { return time.Now() }

func (c realClock) After(d time.Duration, msg tea.Msg) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-time.After(d):
			return msg
		case <-c.ctx.Done():
			return nil
		}
	}
}
