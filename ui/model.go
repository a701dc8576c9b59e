package ui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/chat"
	"sandpiper/ui/internal/files"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

// dependencies are what the screen needs from outside. Tests replace them.
type dependencies struct {
	session Session
	inbox   *widget.Inbox
	host    host
	clock   widget.Clock
	theme   *render.Theme
}

// background is the terminal's answer about its colour, which may come at any time or never.
type background struct{ dark bool }

// model routes messages to the panes, and what the panes ask for to each other or to the host. It does no I/O.
type model struct {
	dependencies
	*panes
	layout  *layout
	version string
	mouseOn bool
	away    bool // the terminal is not focused
	opened  bool // the session has shown a conversation
	// conversationID names the open conversation, and resumable is set once that is stored.
	conversationID string
	resumable      bool
}

func newModel(ctx context.Context, options Options, s dependencies) *model {
	ps := newPanes(ctx, options, s)
	return &model{
		dependencies: s, panes: ps, layout: &layout{panes: ps, graphics: terminal.DetectProtocol(options.Images)},
		version: options.Version, mouseOn: options.Mouse,
	}
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.tree.Init(), m.composer.LoadHistory()) }

func (m *model) Update(msg tea.Msg) tea.Cmd {
	return tea.Batch(m.route(msg), m.presentPrompt(), m.turn.Tick(!m.prompts.Blocking()))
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
	case conversation.Event:
		return m.event(msg)
	case *widget.Printed:
		m.calls.Print(msg)
	case widget.Offered:
		m.calls.Offer(msg.Card.ID)
		m.prompts.Offer(msg)
	case widget.Asked:
		m.prompts.Ask(msg)
	case widget.Withdrawn:
		m.prompts.Remove(msg.Reply)
	case calls.Edited:
		m.prompts.Edited(msg)
	case calls.KeysPaused:
		m.offerFocus(msg)
	case chat.Ended:
		return m.finish(msg)
	case chat.Ticked:
		m.turn.Ticking = false
	case tea.KeyMsg:
		return m.key(msg)
	case tea.MouseMsg:
		return m.route(m.layout.mouse(msg))
	case tea.WindowSizeMsg:
		m.layout.width, m.layout.height = msg.Width, msg.Height
		if m.layout.tooSmall() {
			m.prompts.Disarm()
		}
		return m.prompts.AwaitPause()
	case background:
		if msg.dark != m.painter.Dark {
			m.painter.SwitchTheme("")
		}
	case tea.FocusMsg:
		m.away = false
	case tea.BlurMsg:
		m.away = true
	case files.TreeMsg:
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
	case widget.Send:
		return m.send(msg)
	case widget.Flash:
		m.status.Flash = string(msg)
	case widget.Failure:
		m.record(conversation.Notice{Level: conversation.Error, Text: msg.Err.Error()})
	case widget.Copy:
		m.status.Flash = "Nothing to copy here"
		if msg.Text != "" {
			m.status.Flash = "Copied " + msg.What
			return m.host.Copy(pasteSafe(msg.Text))
		}
	case widget.Edit:
		return m.host.Edit(msg)
	case widget.Show:
		return m.host.Show(msg.Image)
	case widget.PastePicture:
		return m.host.PastePicture()
	case widget.Find:
		m.search.Find(msg)
	case widget.Filtered:
		m.search.Filter(msg)
	case widget.Mention:
		m.composer.Mention(string(msg))
		m.setFocus(inComposer)
	case widget.PageMsg:
		if m.shown == inCalls && !m.layout.sideBySide() {
			m.calls.List.Page(int(msg))
		} else {
			m.conversation.List.Page(int(msg))
		}
	case widget.Help:
		if open, ok := m.pager.(*files.ReviewPane); ok {
			m.underHelp = open
		}
		m.setPager(helpPage(m.painter, m.version, m.status.Problems(), commands{m.session}.list()))
	case *widget.Pager:
		m.setPager(msg)
	case widget.ClosePager:
		m.setPager(nil)
	case files.OpenMsg:
		return m.tree.Preview(msg.Path)
	default:
		return m.composer.Receive(msg)
	}
	return nil
}

func (m *model) event(event conversation.Event) tea.Cmd {
	m.turn.Event(event)
	m.status.Event(event)
	m.record(event)
	switch e := event.(type) {
	case conversation.Opened:
		// Before the first, there is only what the user was told of their own early lines.
		if m.opened {
			m.calls.Clear()
			m.conversation.Clear()
		}
		m.opened, m.conversationID, m.resumable = true, e.ID, len(e.Events) > 0
		for _, stored := range e.Events {
			m.record(stored)
		}
		return m.refreshMarks()
	case conversation.TurnStarted:
		m.resumable = true
		m.steer()
	case conversation.Document:
		m.showDocument(e)
	case conversation.Draft:
		m.composer.Restore(e.Text)
	case conversation.CallFinished:
		return m.tree.Mark(e.Changes)
	case conversation.Undone:
		return m.refreshMarks(e.Changes...)
	}
	return nil
}

func (m *model) record(event conversation.Event) { m.conversation.Event(event, m.calls.Event(event)) }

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
	if !m.prompts.Blocking() {
		return m.prompts.AwaitPause()
	}
	return tea.Batch(m.prompts.AwaitPause(), m.alertIfAway("waiting for your decision"))
}

// offerFocus gives the focus to a prompt that has been in view while the keyboard was still.
func (m *model) offerFocus(s calls.KeysPaused) {
	if m.pager != nil || m.layout.tooSmall() || !m.prompts.Arm(s) {
		return
	}
	if m.prompts.Blocking() && !m.prompts.HadFocus && m.composer.Empty() && !m.search.Active() {
		m.setFocus(inPrompt)
	}
}

func (m *model) alertIfAway(message string) tea.Cmd {
	if !m.away {
		return nil
	}
	return m.host.Alert(message)
}
