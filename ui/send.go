package ui

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/session"
	"sandpiper/ui/internal/chat"
	"sandpiper/ui/internal/widget"
)

// send takes a line or an action from the user: to the screen's own commands, to the session, or to the queue.
func (m *model) send(s widget.Send) tea.Cmd {
	name, args, _ := session.ParseCommand(s.Text)
	if i := slices.IndexFunc(screenCommands, func(c screenCommand) bool { return c.Name == name }); i >= 0 {
		return m.route(screenCommands[i].run(m, args))
	}
	if s.Typed() {
		m.conversation.List.End()
		m.calls.List.End()
	}
	if m.turn.Busy() && (s.AtOnce || m.controls.RunsAtOnce(name)) {
		return m.turn.SubmitNow(s)
	}
	if m.turn.Busy() {
		m.turn.Queue = append(m.turn.Queue, s)
		m.steer()
		return nil
	}
	m.prompts.Postpone()
	return m.begin(s)
}

func (m *model) begin(s widget.Send) tea.Cmd {
	if isMessage(s) {
		m.conversation.Expect(s.Text)
	}
	return m.turn.Begin(s)
}

func (m *model) finish(done chat.Ended) tea.Cmd {
	m.conversation.EndTurn()
	stopped, wasTurn := m.turn.End()
	refused := done.Err != nil && (!stopped || !errors.Is(done.Err, context.Canceled))
	// A command does not come back, or it would swallow what is typed next. Up recalls it.
	giveBack := isMessage(done.Send) && m.composer.Empty() && (refused || stopped && !wasTurn)
	if refused {
		m.request(widget.Failure{Err: done.Err})
		m.composer.Restore(m.turn.Unqueue()) // the queued lines may depend on the one that failed
	}
	if giveBack {
		m.composer.Restore(done.Text)
	}
	if next, ok := m.turn.Next(); ok {
		return m.begin(next)
	}
	if wasTurn && !stopped {
		return m.alertIfAway("the turn has ended")
	}
	return nil
}

func (ps *panes) stop() {
	ps.turn.Stop()
	ps.composer.Restore(ps.turn.Unqueue())
	ps.prompts.RemoveCards()
}

// isMessage tells a line for the model from a command, a shell line and the action of a key.
func isMessage(s widget.Send) bool {
	_, _, isCommand := session.ParseCommand(s.Text)
	return s.Typed() && !isCommand && !strings.HasPrefix(strings.TrimSpace(s.Text), "!")
}
