// Package calls is the pane that lists every call with what it did.
package calls

import (
	"cmp"
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// Pane lists the calls. Their state comes from conversation.Calls; the pane adds only how they are displayed.
type Pane struct {
	painter *widget.Painter
	search  *widget.Search
	clock   widget.Clock

	List    widget.List
	fold    conversation.Calls
	entries map[string]*Entry
	figures figures
	Jobs    Jobs
}

// Keys act on a selected call, here and in the conversation.
var Keys = widget.KeyTable[*Entry]{
	{
		Keys: []string{"enter"}, Hint: "open", Help: "open the whole call",
		Do: func(c *Entry, _ string) tea.Msg { return c.Open() },
	},
	{
		Keys: []string{"u"}, Hint: "undo", Help: "undo the call",
		When: func(c *Entry) bool { return c.WhyNoUndo() == "" },
		Do:   undoCall,
	},
	{Keys: []string{"u"}, Do: func(c *Entry, _ string) tea.Msg { return widget.Flash("No undo: " + c.WhyNoUndo()) }},
	{Keys: []string{"s"}, Hint: "stop job", Help: "stop the call's job", When: (*Entry).runsAsJob, Do: stopJob},
	{Keys: []string{"c"}, Hint: "copy output", Help: "copy the call's output", Do: func(c *Entry, _ string) tea.Msg {
		return widget.Copy{Text: textutil.Collapse(c.output()), What: "the output"}
	}},
	{
		Keys: []string{"b"}, Hint: "copy code", Help: "copy the call's code",
		Do: func(c *Entry, _ string) tea.Msg { return widget.Copy{Text: c.Card.Source, What: "the code"} },
	},
	{
		Keys: []string{"v", "o"}, When: func(c *Entry) bool { return len(c.result().Figures) == 0 },
		Sends: widget.Flash("This call drew no figure"),
	},
	{
		Keys: []string{"v"}, Help: "view the call's figure",
		Do: func(c *Entry, _ string) tea.Msg { return widget.PreviewFigure(c.pane.painter, c.nextFigure()) },
	},
	{
		Keys: []string{"o"}, Help: "open it outside",
		Do: func(c *Entry, _ string) tea.Msg { return widget.ShowFigures(c.result().Figures) },
	},
}

// New returns a pane with no calls.
func New(p *widget.Painter, s *widget.Search, clock widget.Clock) *Pane {
	cs := &Pane{painter: p, search: s, clock: clock, Jobs: Jobs{painter: p, published: map[int]string{}}}
	cs.Clear()
	return cs
}

// Clear forgets every call.
func (cs *Pane) Clear() {
	cs.List, cs.fold, cs.entries = widget.List{Sticky: true}, conversation.Calls{}, map[string]*Entry{}
	cs.figures = figures{waiting: map[string][]func(){}}
}

// Event updates the entry that an event concerns, and returns it if it is new.
func (cs *Pane) Event(event conversation.Event) (opened *Entry) {
	switch e := event.(type) {
	case conversation.Published:
		cs.Jobs.publish(e)
	case conversation.JobStatus:
		printed := ""
		if c := cs.entries[e.ID]; c != nil {
			printed, c.jobEnded = c.live.String(), e.Ended
			c.Invalidate()
		}
		cs.Jobs.update(e, printed)
	}
	call := cs.fold.Apply(event, cs.clock.Now())
	if call == nil {
		return nil
	}
	if job := cs.entries[cmp.Or(call.Card.During, call.Card.ID)]; job != nil && job.Job != nil {
		cs.updateJob(job)
		return nil
	}
	c := cs.entries[call.Card.ID]
	if _, proposed := event.(conversation.CallProposed); proposed && c == nil {
		c = &Entry{Call: call, pane: cs, first: len(cs.List.Blocks) == 0}
		c.Block = cs.painter.Block("", c.lines)
		cs.entries[call.Card.ID], cs.List.Blocks = c, append(cs.List.Blocks, c)
		return c
	}
	if c == nil {
		return nil
	}
	switch event.(type) {
	case conversation.CallDecided:
		c.waiting = false
	case conversation.CallStarted, conversation.CallFinished:
		c.waiting, c.live, c.started = false, widget.Tail{}, cs.clock.Now()
	}
	c.Invalidate()
	return nil
}

// updateJob follows an event of a job's call, or of the changes that the job made between other calls.
func (cs *Pane) updateJob(job *Entry) {
	job.changes = job.JobChanges()
	if job.Job.Result != nil {
		job.live = widget.Tail{}
	}
	if running := cs.Jobs.find(job.Card.ID); running != nil {
		running.changed = len(job.changes.Net)
		if job.changes.Undone {
			running.changed = 0
		}
	}
	job.Invalidate()
}

// Print adds to the output of a running call or job.
func (cs *Pane) Print(printed *widget.Printed) {
	if cs.Jobs.find(printed.ID) != nil {
		cs.Jobs.print(printed.ID, printed.String())
	}
	if c := cs.entries[printed.ID]; c != nil && (c.Result == nil || c.Job != nil && c.Job.Result == nil) {
		c.live.Join(printed.Tail)
		c.Invalidate()
	}
}

// Offer notes that a call waits for the user.
func (cs *Pane) Offer(id string) {
	if c := cs.entries[id]; c != nil {
		c.waiting, c.live = true, widget.Tail{}
		c.Invalidate()
	}
}

// LoadFigures reads the figures that the last frame lacked.
func (cs *Pane) LoadFigures() tea.Cmd { return cs.figures.load() }

// Loaded takes one of them.
func (cs *Pane) Loaded(figure LoadedFigure) { cs.figures.loaded(figure) }

// StandingChanges are those that no undo took back, oldest first.
func (cs *Pane) StandingChanges() (standing []workspace.Change) {
	for _, c := range cs.fold.All {
		standing = append(standing, c.ActiveChanges()...)
	}
	return standing
}

func (cs *Pane) Keys() widget.KeySet {
	if i := cs.List.Selected(); i >= 0 {
		return cs.List.Blocks[i].(*Entry).Keys(&cs.List)
	}
	return slices.Concat(widget.ListKeys.For(&cs.List), widget.FindKeys.For(&cs.List))
}

func (cs *Pane) Scroll(lines int) { cs.List.Scroll(lines) }

func (cs *Pane) Click(row int) tea.Msg {
	if !cs.List.Click(row) {
		return nil
	}
	return cs.List.Blocks[cs.List.Selected()].(*Entry).Open()
}

func (cs *Pane) View(width, height int, focused bool) widget.Box {
	p, width := cs.painter, width-widget.Chrome
	b := cs.search.Rows(&cs.List, width, height-2, focused)
	if len(cs.List.Blocks) == 0 {
		b.Lines = append([]string{""}, p.Wrap(p.Muted, "",
			"No calls yet.\n\nEach one waits here for your decision, "+
				"then shows its output and the files that it changed.", width)...)
	}
	return b
}

func undoCall(c *Entry, _ string) tea.Msg {
	id := c.Card.ID
	return widget.Send{Text: "undo a call", Action: func(ctx context.Context, session widget.Actions) error {
		return session.Undo(ctx, id)
	}}
}

func stopJob(c *Entry, _ string) tea.Msg {
	number := c.Job.Number
	return widget.Send{Text: "stop a job", AtOnce: true, Action: func(_ context.Context, session widget.Actions) error {
		return session.StopJob(number)
	}}
}
