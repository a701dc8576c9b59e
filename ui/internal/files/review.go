package files

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/widget"
)

// ReviewPane takes the whole screen, as a pager does.
type ReviewPane struct {
	painter *widget.Painter
	review  conversation.Review
	// list has a block for each of stops.
	list    widget.List
	stops   []*stop
	comment *widget.Editor // nil unless one is being written
}

// ReviewKeys are the review's.
var ReviewKeys = widget.KeyTable[*ReviewPane]{
	{
		Keys: []string{"n", "space"}, Hint: "next", Help: "the next hunk, through all files",
		When: (*ReviewPane).hasStops,
		Do:   widget.RunKey(func(v *ReviewPane) { v.move(1) }),
	},
	{
		Keys: []string{"p"}, Help: "the hunk before", When: (*ReviewPane).hasStops,
		Do: widget.RunKey(func(v *ReviewPane) { v.move(-1) }),
	},
	{
		Keys: []string{"x"}, Hint: "take back", Help: "take the hunk back", When: (*ReviewPane).hasStops,
		Do: func(v *ReviewPane, _ string) tea.Msg { return revertHunk(v.selected().id) },
	},
	{
		Keys: []string{"X"}, Hint: "file", Help: "take the whole file back", When: (*ReviewPane).hasStops,
		Do: func(v *ReviewPane, _ string) tea.Msg { return revertHunk(v.selected().file.ID) },
	},
	{
		Keys: []string{"u"}, Hint: "undo", Help: "bring back what was last taken back",
		When: func(v *ReviewPane) bool { return v.review.CanUndo }, Sends: undoRevert(),
	},
	{
		Keys: []string{"c"}, Hint: "comment", Help: "send the model a comment on the hunk",
		When: (*ReviewPane).hasStops,
		Do:   widget.RunKey((*ReviewPane).beginComment),
	},
	{Keys: []string{"q"}, Hint: "close", Help: "close", Sends: widget.ClosePager{}},
	{
		Keys: []string{"a"}, Hint: "all turns", Help: "switch between the turn and the whole conversation",
		When: func(v *ReviewPane) bool { return !v.review.All }, Sends: showReview(true),
	},
	{
		Keys: []string{"a"}, Hint: "this turn", When: func(v *ReviewPane) bool { return v.review.All },
		Sends: showReview(false),
	},
	{
		Keys: []string{"tab", "shift+tab"}, Hint: "next file", Help: "the next file, the one before",
		When: (*ReviewPane).hasStops,
		Do:   (*ReviewPane).moveFile,
	},
	{
		Keys: []string{"up", "down", "k", "j"}, Help: "select, or scroll a long entry",
		Do: func(v *ReviewPane, key string) tea.Msg { v.list.Step(widget.Direction(key)); return nil },
	},
	{Keys: []string{"pgup", "pgdown", "g", "G"}, Help: "by pages, to the start, to the end", Do: (*ReviewPane).page},
	{Keys: []string{"home", "end"}, Do: (*ReviewPane).page},
	{
		Keys: []string{"/"}, Hint: "search", Help: "search",
		Do: func(v *ReviewPane, _ string) tea.Msg { return widget.Find{List: &v.list, Direction: 1} },
	},
	{Keys: []string{"?", "f1"}, Sends: widget.Help{}},
}

var commentKeys = widget.KeyTable[*ReviewPane]{
	{Keys: []string{"enter"}, Hint: "send to the model", Do: (*ReviewPane).sendComment},
	{Keys: []string{"esc", "ctrl+c"}, Hint: "cancel", Do: widget.RunKey(func(v *ReviewPane) { v.comment = nil })},
}

// NewReviewPane returns a view with nothing in it yet.
func NewReviewPane(p *widget.Painter) *ReviewPane { return &ReviewPane{painter: p} }

// Show replaces the review. It selects what has come back, if anything has, and else keeps the reader's place.
func (v *ReviewPane) Show(review conversation.Review) {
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

func (v *ReviewPane) hasStops() bool  { return len(v.stops) > 0 }
func (v *ReviewPane) selected() *stop { return v.stops[v.list.Selected()] }

func (v *ReviewPane) move(by int) { v.list.Select(min(max(v.list.Selected()+by, 0), len(v.stops)-1)) }

func (v *ReviewPane) moveFile(key string) tea.Msg {
	files := len(v.review.Files)
	wanted := (v.selected().number + widget.Direction(key) + files) % files
	v.list.Select(slices.IndexFunc(v.stops, func(s *stop) bool { return s.number == wanted }))
	return nil
}

// page always leaves a hunk chosen, since a key may take it back.
func (v *ReviewPane) page(key string) tea.Msg {
	if key == "G" || key == "end" {
		v.list.Select(max(len(v.stops)-1, 0))
		v.list.Page(1 << 20)
		return nil
	}
	return widget.Scroll(&v.list, key)
}

// Scroll moves the view.
func (v *ReviewPane) Scroll(lines int) { v.list.Scroll(lines) }

// Keys are those that apply now.
func (v *ReviewPane) Keys() widget.KeySet {
	if v.Typing() {
		return commentKeys.For(v)
	}
	return ReviewKeys.For(v)
}

func (v *ReviewPane) beginComment() {
	v.comment = widget.NewEditor(v.painter.Theme)
	v.comment.SetPlaceholder("What should the model know or change here?")
}

// Typing reports whether a comment has the keys.
func (v *ReviewPane) Typing() bool { return v.comment != nil }

// Type takes a key for the comment.
func (v *ReviewPane) Type(k tea.KeyMsg) tea.Msg {
	msg, taken := v.Keys().Press(k)
	if !taken {
		v.comment.Update(k)
	}
	return msg
}

func (v *ReviewPane) sendComment(string) tea.Msg {
	text := strings.TrimSpace(v.comment.Value())
	v.comment = nil
	if text == "" {
		return nil
	}
	return []tea.Msg{widget.ClosePager{}, commentOn(v.selected().id, text)}
}
