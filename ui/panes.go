package ui

import (
	"context"
	"path/filepath"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/card"
	"sandpiper/ui/internal/composer"
	"sandpiper/ui/internal/conversation"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/pager"
	"sandpiper/ui/internal/pane"
	"sandpiper/ui/internal/search"
	"sandpiper/ui/internal/status"
	"sandpiper/ui/internal/tree"
	"sandpiper/ui/internal/turn"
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
	pane.Pane
	title string
}

// panes is all that is on the screen, and which part has the focus.
type panes struct {
	painter      *draw.Painter
	conversation *conversation.Pane
	calls        *calls.Pane
	tree         *tree.Pane
	composer     *composer.Composer
	prompts      *card.Queue
	status       *status.Status
	turn         *turn.Turn
	controls     controls
	search       *search.Search
	pager        pager.Page // nil when closed
	underHelp    pager.Page // a review to go back to
	columns      map[place]column

	focus              place
	before             place // where the focus goes back to after a prompt
	shown              place // the column in view when only one fits
	zoomed, treeHidden bool
}

func newPanes(ctx context.Context, options Options, s surroundings) *panes {
	painter := draw.New(s.theme)
	find := search.New(painter)
	ps := &panes{
		painter: painter, search: find, shown: inConversation, controls: controlsOf(s.session),
		conversation: conversation.New(painter, find, filepath.Base(options.Workspace.Dir())),
		calls:        calls.New(painter, find, s.clock),
		tree:         tree.NewPane(painter, options.Workspace, s.inbox.Post),
		composer:     composer.New(ctx, painter, options.Workspace, commands{s.session}.list, options.HistoryFile),
		prompts:      card.NewQueue(painter, s.clock),
		status:       status.New(painter),
		turn:         turn.New(ctx, commands{s.session}.submit, s.inbox.Post, s.clock),
	}
	ps.columns = map[place]column{
		inConversation: {ps.conversation, "Conversation"}, inCalls: {ps.calls, "Tool calls"}, inTree: {ps.tree, "Workspace"},
	}
	ps.composer.Busy, ps.composer.CardWaits = ps.turn.Busy, ps.prompts.Any
	ps.conversation.Footer, ps.conversation.Activity = ps.status.FirstToken, func() string {
		if ps.prompts.Pressing() {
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
		ps.before, ps.prompts.Invited = ps.focus, true
	}
	if ps.focus = to; ps.inColumn() {
		ps.shown = to
	}
}

func (ps *panes) cycleFocus(key string) tea.Msg {
	order := []place{inComposer}
	if ps.prompts.Any() {
		order = append(order, inPrompt)
	}
	order = append(order, ps.visible()...)
	ps.setFocus(order[(slices.Index(order, ps.focus)+pane.Direction(key)+len(order))%len(order)])
	return nil
}

func (ps *panes) zoom() { ps.zoomed = !ps.zoomed }

func (ps *panes) toggleTree() {
	if ps.treeHidden = !ps.treeHidden; ps.shown == inTree {
		ps.shown = inConversation
	}
	if ps.focus == inTree {
		ps.setFocus(inComposer)
	}
}

// setPager opens a pager, or with nil closes it.
func (ps *panes) setPager(p pager.Page) {
	ps.search.Close()
	if p == nil {
		p, ps.underHelp = ps.underHelp, nil
	}
	if ps.pager = p; p != nil {
		ps.prompts.Disarm()
	}
}
