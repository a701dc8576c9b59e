package ui

import (
	"context"
	"path/filepath"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/chat"
	"sandpiper/ui/internal/files"
	"sandpiper/ui/internal/widget"
)

// place is where the focus can be.
type place int

const (
	inComposer place = iota
	inConversation
	inCalls
	inTree
	inPrompt
)

// column is a pane in its place.
type column struct {
	widget.Pane
	title string
}

// panes is all that is on the screen, and which part has the focus.
type panes struct {
	painter      *widget.Painter
	conversation *chat.Pane
	calls        *calls.Pane
	tree         *files.TreePane
	composer     *chat.Composer
	prompts      *calls.Queue
	status       *chat.Status
	turn         *chat.Activity
	controls     controls
	search       *widget.Search
	pager        widget.Page // nil when closed
	underHelp    widget.Page // a review to go back to
	columns      map[place]column

	focus              place
	before             place // where the focus goes back to after a prompt
	shown              place // the column in view when only one fits
	zoomed, treeHidden bool
}

func newPanes(ctx context.Context, options Options, s dependencies) *panes {
	painter := widget.NewPainter(s.theme)
	find := widget.NewSearch(painter)
	ps := &panes{
		painter: painter, search: find, shown: inConversation, controls: controlsOf(s.session),
		conversation: chat.New(painter, find, filepath.Base(options.Workspace.Dir())),
		calls:        calls.New(painter, find, s.clock),
		tree:         files.NewTreePane(painter, options.Workspace, s.inbox.Post),
		composer:     chat.NewComposer(ctx, painter, options.Workspace, commands{s.session}.list, options.HistoryFile),
		prompts:      calls.NewQueue(painter, s.clock),
		status:       chat.NewStatus(painter),
		turn:         chat.NewActivity(ctx, commands{s.session}.submit, s.inbox.Post, s.clock),
	}
	ps.columns = map[place]column{
		inConversation: {ps.conversation, "Conversation"}, inCalls: {ps.calls, "Tool calls"},
		inTree: {ps.tree, "Workspace"},
	}
	ps.composer.Busy, ps.composer.CardWaits = ps.turn.Busy, ps.prompts.Any
	ps.conversation.Footer, ps.conversation.Activity = ps.status.FirstToken, func() string {
		if ps.prompts.Blocking() {
			return ""
		}
		return ps.turn.Activity()
	}
	return ps
}

// visible lists the columns from left to right.
func (ps *panes) visible() []place {
	if ps.treeHidden {
		return []place{inConversation, inCalls}
	}
	return []place{inConversation, inCalls, inTree}
}

func (ps *panes) inColumn() bool { return ps.columns[ps.focus].Pane != nil }

func (ps *panes) setFocus(to place) {
	if to != ps.focus {
		ps.search.Close()
	}
	if to == inPrompt && ps.focus != inPrompt {
		ps.before, ps.prompts.HadFocus = ps.focus, true
	}
	ps.focus = to
	if ps.inColumn() {
		ps.shown = to
	}
}

func (ps *panes) cycleFocus(key string) tea.Msg {
	order := []place{inComposer}
	if ps.prompts.Any() {
		order = append(order, inPrompt)
	}
	order = append(order, ps.visible()...)
	ps.setFocus(order[(slices.Index(order, ps.focus)+widget.Direction(key)+len(order))%len(order)])
	return nil
}

func (ps *panes) zoom() { ps.zoomed = !ps.zoomed }

func (ps *panes) toggleTree() {
	ps.treeHidden = !ps.treeHidden
	if ps.shown == inTree {
		ps.shown = inConversation
	}
	if ps.focus == inTree {
		ps.setFocus(inComposer)
	}
}

// setPager opens a pager, or with nil closes it.
func (ps *panes) setPager(p widget.Page) {
	ps.search.Close()
	if p == nil {
		p, ps.underHelp = ps.underHelp, nil
	}
	ps.pager = p
	if p != nil {
		ps.prompts.Disarm()
	}
}
