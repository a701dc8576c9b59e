package ui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/card"
	"sandpiper/ui/internal/host"
	"sandpiper/ui/internal/inbox"
	"sandpiper/ui/internal/pager"
	"sandpiper/ui/internal/pane"
	"sandpiper/ui/internal/picture"
	"sandpiper/ui/internal/review"
	"sandpiper/ui/internal/search"
	"sandpiper/ui/internal/theme"
	"sandpiper/ui/internal/tree"
	"sandpiper/ui/internal/turn"
)

// surroundings is all that the model reaches outside itself.
type surroundings struct {
	session Session
	inbox   *inbox.Inbox
	host    host.Host
	clock   pane.Clock
	theme   *theme.Theme
}

// background is the terminal's answer about its colour, which may come at any time or never.
type background struct{ dark bool }

// model routes messages to the panes, and what the panes ask for to each other or to the host. It does no I/O.
type model struct {
	surroundings
	*panes
	layout  *layout
	version string
	mouseOn bool
	away    bool // the terminal is not focused
	opened  bool // the session has shown a conversation
}

func newModel(ctx context.Context, options Options, s surroundings) *model {
	ps := newPanes(ctx, options, s)
	return &model{
		surroundings: s, panes: ps, layout: &layout{panes: ps, graphics: picture.Detect(options.Images)},
		version: options.Version, mouseOn: options.Mouse,
	}
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.tree.Init(), m.composer.LoadHistory()) }

func (m *model) Update(msg tea.Msg) tea.Cmd {
	return tea.Batch(m.route(msg), m.presentPrompt(), m.turn.Tick(!m.prompts.Pressing()))
}

// route takes what comes from outside: the session, the terminal, timers and commands.
func (m *model) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case []tea.Msg:
		var cmds []tea.Cmd
		for _, msg := range msg {
			if cmd := m.route(msg); cmd != nil {
				cmds = append(cmds, cmd)
			}
		}
		return tea.Batch(cmds...)
	case events.Event:
		return m.event(msg)
	case *inbox.Printed:
		m.calls.Print(msg)
	case inbox.Offered:
		m.calls.Offer(msg.Card.ID)
		m.prompts.Offer(msg)
	case inbox.Asked:
		m.prompts.Ask(msg)
	case inbox.Withdrawn:
		m.prompts.Remove(msg.Reply)
	case card.Edited:
		m.prompts.Edited(msg)
	case card.Stillness:
		m.offerFocus(msg)
	case turn.Ended:
		return m.finish(msg)
	case turn.Ticked:
		m.turn.Ticking = false
	case tea.KeyMsg:
		return m.key(msg)
	case tea.MouseMsg:
		return m.route(m.layout.mouse(msg))
	case tea.WindowSizeMsg:
		if m.layout.width, m.layout.height = msg.Width, msg.Height; m.layout.tooSmall() {
			m.prompts.Disarm()
		}
		return m.prompts.AwaitStillness()
	case background:
		if msg.dark != m.painter.Dark {
			m.painter.SwitchTheme("")
		}
	case tea.FocusMsg:
		m.away = false
	case tea.BlurMsg:
		m.away = true
	case tree.Msg:
		return m.tree.Update(msg)
	case calls.LoadedFigure:
		m.calls.Loaded(msg)
	default:
		return m.request(msg)
	}
	return nil
}

// request takes what a pane asks for.
func (m *model) request(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.Cmd:
		return msg
	case pane.Send:
		return m.send(msg)
	case pane.Flash:
		m.status.Flash = string(msg)
	case pane.Failure:
		m.record(events.Notice{Level: events.Error, Text: msg.Err.Error()})
	case pane.Copy:
		if m.status.Flash = "Nothing to copy here"; msg.Text != "" {
			m.status.Flash = "Copied " + msg.What
			return m.host.Copy(host.PasteSafe(msg.Text))
		}
	case pane.Edit:
		return m.host.Edit(msg)
	case pane.Show:
		return m.host.Show(msg.Image)
	case pane.Find:
		m.search.Find(msg)
	case search.Filtered:
		m.search.Filter(msg)
	case pane.Mention:
		m.composer.Mention(string(msg))
		m.setFocus(inComposer)
	case pane.Page:
		if m.shown == inCalls && !m.layout.sideBySide() {
			m.calls.List.Page(int(msg))
		} else {
			m.conversation.List.Page(int(msg))
		}
	case pane.Help:
		if open, ok := m.pager.(*review.Pane); ok {
			m.underHelp = open
		}
		m.setPager(helpPage(m.painter, m.version, m.status.Problems(), commands{m.session}.list()))
	case *pager.Pager:
		m.setPager(msg)
	case pager.Close:
		m.setPager(nil)
	case tree.Open:
		return m.tree.Preview(msg.Path)
	default:
		return m.composer.Receive(msg)
	}
	return nil
}

func (m *model) event(event events.Event) tea.Cmd {
	m.turn.Event(event)
	m.status.Event(event)
	m.record(event)
	switch e := event.(type) {
	case events.Opened:
		// Before the first, there is only what the user was told of their own early lines.
		if m.opened {
			m.calls.Clear()
			m.conversation.Clear()
		}
		m.opened = true
		for _, stored := range e.Events {
			m.record(stored)
		}
		return m.refreshMarks()
	case events.TurnStarted:
		m.steer()
	case events.Document:
		m.showDocument(e)
	case events.Draft:
		m.composer.Restore(e.Text)
	case events.CallFinished:
		return m.tree.Mark(e.Changes)
	case events.Undone:
		return m.refreshMarks(e.Changes...)
	}
	return nil
}

func (m *model) record(event events.Event) { m.conversation.Event(event, m.calls.Event(event)) }

// refreshMarks makes the tree mark just the changes that still stand.
func (m *model) refreshMarks(recent ...workspace.Change) tea.Cmd {
	m.tree.ClearMarks(recent...)
	return m.tree.Mark(m.calls.StandingChanges())
}

// presentPrompt starts the guard whenever another prompt has come to the front.
func (m *model) presentPrompt() tea.Cmd {
	if !m.prompts.Advance() {
		return nil
	}
	if m.focus == inPrompt {
		m.setFocus(m.before)
	}
	if !m.prompts.Pressing() {
		return m.prompts.AwaitStillness()
	}
	return tea.Batch(m.prompts.AwaitStillness(), m.alertIfAway("waiting for your decision"))
}

// offerFocus gives the focus to a prompt that has been in view while the keyboard was still.
func (m *model) offerFocus(s card.Stillness) {
	if m.pager != nil || m.layout.tooSmall() || !m.prompts.Arm(s) {
		return
	}
	if m.prompts.Pressing() && !m.prompts.Invited && m.composer.Empty() && !m.search.Active() {
		m.setFocus(inPrompt)
	}
}

func (m *model) alertIfAway(message string) tea.Cmd {
	if !m.away {
		return nil
	}
	return m.host.Alert(message)
}
