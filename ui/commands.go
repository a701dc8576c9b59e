package ui

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/ui/internal/widget"
)

// screenCommand concerns only the screen, so it runs at once, even during a turn.
type screenCommand struct {
	session.Command
	run func(m *model, args string) tea.Msg
}

var screenCommands = []screenCommand{
	{
		session.Command{Name: "help", Description: "Show the keys and commands"},
		func(*model, string) tea.Msg { return widget.Help{} },
	},
	{session.Command{Name: "theme", Args: "[dark|light]", Description: "Switch the colours"}, switchTheme},
	{
		session.Command{Name: "mouse", Description: "Switch between the mouse and the terminal's own selection"},
		switchMouse,
	},
	{
		session.Command{Name: "quit", Description: "Leave Sandpiper"},
		func(*model, string) tea.Msg { return tea.Cmd(tea.Quit) },
	},
}

func switchTheme(m *model, name string) tea.Msg {
	if name != "" && name != "dark" && name != "light" {
		return conversation.Notice{
			Level: conversation.Error, Text: "There is no theme " + name + "; use /theme dark or /theme light.",
		}
	}
	return widget.Flash("Theme: " + m.painter.SwitchTheme(name))
}

func switchMouse(m *model, _ string) tea.Msg {
	flash := widget.Flash("Mouse off: drag to select text; /mouse turns it back on")
	m.mouseOn = !m.mouseOn
	if m.mouseOn {
		flash = "Mouse on: the wheel scrolls and a click selects"
	}
	return []tea.Msg{flash, m.host.Mouse(m.mouseOn)}
}

// commands is the one list that the menu, the help and "did you mean" draw on: the session's, then the screen's.
type commands struct{ session Session }

func (cs commands) list() []session.Command {
	list := slices.Clone(cs.session.Commands())
	for _, own := range screenCommands {
		list = append(slices.DeleteFunc(list, func(c session.Command) bool { return c.Name == own.Name }), own.Command)
	}
	return list
}

// submit looks a command up just before it runs, since an earlier one in the queue may add skills.
func (cs commands) submit(ctx context.Context, s widget.Send) error {
	if s.Action != nil {
		return s.Action(ctx, cs.session)
	}
	if name, _, isCommand := session.ParseCommand(s.Text); isCommand {
		if _, err := session.FindCommand(cs.list(), name); err != nil {
			return err
		}
	}
	return cs.session.Submit(ctx, s.Text)
}
