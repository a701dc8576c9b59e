// Package review is the view of a net change, in which hunks and files are taken back or commented on.
package review

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation/events"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/editor"
	"sandpiper/ui/internal/pager"
	"sandpiper/ui/internal/pane"
	"sandpiper/ui/internal/pane/keys"
	"sandpiper/ui/internal/scroll"
)

// Pane takes the whole screen, as a pager does.
type Pane struct {
	painter *draw.Painter
	review  events.Review
	// list has a block for each of stops.
	list    scroll.List
	stops   []*stop
	comment *editor.Editor // nil unless one is being written
}

// Keys are the review's.
var Keys = keys.Table[*Pane]{
	{Keys: "n space", Hint: "next", Help: "the next hunk, through all files", When: (*Pane).hasStops, Do: keys.Run(func(v *Pane) { v.move(1) })},
	{Keys: "p", Help: "the hunk before", When: (*Pane).hasStops, Do: keys.Run(func(v *Pane) { v.move(-1) })},
	{Keys: "x", Hint: "take back", Help: "take the hunk back", When: (*Pane).hasStops, Do: func(v *Pane, _ string) tea.Msg { return send("back " + v.selected().id) }},
	{Keys: "X", Hint: "file", Help: "take the whole file back", When: (*Pane).hasStops, Do: func(v *Pane, _ string) tea.Msg { return send("back " + v.selected().file.ID) }},
	{Keys: "u", Hint: "undo", Help: "bring back what was last taken back", When: func(v *Pane) bool { return v.review.CanUndo }, Sends: send("undo")},
	{Keys: "c", Hint: "comment", Help: "send the model a comment on the hunk", When: (*Pane).hasStops, Do: keys.Run((*Pane).beginComment)},
	{Keys: "q", Hint: "close", Help: "close", Sends: pager.Close{}},
	{Keys: "a", Hint: "all turns", Help: "switch between the turn and the whole conversation", When: func(v *Pane) bool { return !v.review.All }, Sends: send("all")},
	{Keys: "a", Hint: "this turn", When: func(v *Pane) bool { return v.review.All }, Sends: send("")},
	{Keys: "tab shift+tab", Hint: "next file", Help: "the next file, the one before", When: (*Pane).hasStops, Do: (*Pane).moveFile},
	{Keys: "up down k j", Help: "select, and scroll through what is tall", Do: func(v *Pane, key string) tea.Msg { v.list.Step(pane.Direction(key)); return nil }},
	{Keys: "pgup pgdown g G", Help: "by pages, to the start, to the end", Do: (*Pane).page},
	{Keys: "home end", Do: (*Pane).page},
	{Keys: "/", Hint: "search", Help: "search", Do: func(v *Pane, _ string) tea.Msg { return pane.Find{List: &v.list, Direction: 1} }},
	{Keys: "? f1", Sends: pane.Help{}},
}

var commentKeys = keys.Table[*Pane]{
	{Keys: "enter", Hint: "send to the model", Do: (*Pane).sendComment},
	{Keys: "esc ctrl+c", Hint: "cancel", Do: keys.Run(func(v *Pane) { v.comment = nil })},
}

func send(args string) pane.Send { return pane.Send{Text: strings.TrimSpace("/review " + args)} }

// New returns a view with nothing in it yet.
func New(p *draw.Painter) *Pane { return &Pane{painter: p} }

// Show replaces the review. It selects what has come back, if anything has, and else keeps the reader's place.
func (v *Pane) Show(review events.Review) {
	known := map[string]bool{}
	for _, s := range v.stops {
		known[s.id] = true
	}
	at, id := 0, ""
	if v.hasStops() {
		at, id = v.list.Selected(), v.selected().id
	}
	sameScope := review.All == v.review.All
	// A take-back of a whole file also removes the hunks above the selected one.
	following := v.stops[min(at, len(v.stops)):]
	v.review, v.stops, v.list.Blocks, v.comment = review, stops(v.painter, review.Files), nil, nil
	v.list.ForgetMatch()
	index := map[string]int{}
	for i, s := range v.stops {
		v.list.Blocks, index[s.id] = append(v.list.Blocks, s), i
	}
	fresh := slices.IndexFunc(v.stops, func(s *stop) bool { return !known[s.id] })
	next := slices.IndexFunc(following, func(s *stop) bool { _, stays := index[s.id]; return stays })
	switch {
	case !sameScope:
		at = index[id]
	case fresh >= 0:
		at = fresh
	case next >= 0:
		at = index[following[next].id]
	}
	v.list.Select(max(min(at, len(v.stops)-1), 0))
}

func (v *Pane) hasStops() bool  { return len(v.stops) > 0 }
func (v *Pane) selected() *stop { return v.stops[v.list.Selected()] }

func (v *Pane) move(by int) { v.list.Select(min(max(v.list.Selected()+by, 0), len(v.stops)-1)) }

func (v *Pane) moveFile(key string) tea.Msg {
	files := len(v.review.Files)
	wanted := (v.selected().number + pane.Direction(key) + files) % files
	v.list.Select(slices.IndexFunc(v.stops, func(s *stop) bool { return s.number == wanted }))
	return nil
}

// page always leaves a hunk chosen, since a key may take it back.
func (v *Pane) page(key string) tea.Msg {
	if key == "G" || key == "end" {
		v.list.Select(max(len(v.stops)-1, 0))
		v.list.Page(1 << 20)
		return nil
	}
	return pane.Scroll(&v.list, key)
}

// Scroll moves the view.
func (v *Pane) Scroll(lines int) { v.list.Scroll(lines) }

// Keys are those that apply now.
func (v *Pane) Keys() keys.Set {
	if v.Typing() {
		return commentKeys.For(v)
	}
	return Keys.For(v)
}

func (v *Pane) beginComment() {
	v.comment = editor.New(v.painter.Theme)
	v.comment.SetPlaceholder("What should the model know or change here?")
}

// Typing reports whether a comment has the keys.
func (v *Pane) Typing() bool { return v.comment != nil }

// Type takes a key for the comment.
func (v *Pane) Type(k tea.KeyMsg) tea.Msg {
	msg, taken := v.Keys().Press(k)
	if !taken {
		v.comment.Update(k)
	}
	return msg
}

func (v *Pane) sendComment(string) tea.Msg {
	text := strings.TrimSpace(v.comment.Value())
	if v.comment = nil; text == "" {
		return nil
	}
	return []tea.Msg{pager.Close{}, send("comment " + v.selected().id + " " + text)}
}
