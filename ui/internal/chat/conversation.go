package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/widget"
)

// Pane shows the messages, with a line for each call among them.
type Pane struct {
	painter *widget.Painter
	search  *widget.Search
	folder  string
	List    widget.List
	// Activity says what the session is doing, and Footer is for the border. Either may be empty.
	Activity, Footer func() string

	notices  int             // how many of the blocks are notices
	unfolded bool            // thinking and logs are shown in full
	thought  *fold           // being streamed, or nil
	reply    *reply          // being streamed, or nil
	expected widget.ListItem // a message that was sent, and that the session has not taken yet
}

// Keys act on a selected message.
var Keys = widget.KeyTable[*Pane]{
	{Keys: []string{"c"}, Hint: "copy", Help: "copy the message", Do: (*Pane).copyMessage},
	{Keys: []string{"b"}, Hint: "copy code", Help: "copy its code; again for its next block", Do: (*Pane).copyCode},
	{Keys: []string{"enter"}, Do: widget.RunKey((*Pane).ToggleFolds)},
}

var foldKeys = widget.KeyTable[*Pane]{{Keys: []string{"t"}, Do: widget.RunKey((*Pane).ToggleFolds)}}

// New returns a pane that welcomes the user to a folder.
func New(p *widget.Painter, s *widget.Search, folder string) *Pane {
	return &Pane{painter: p, search: s, folder: folder, List: widget.List{Sticky: true}}
}

func (c *Pane) Clear() {
	c.List, c.notices = widget.List{Sticky: true}, 0
	c.thought, c.reply, c.expected = nil, nil, nil
}

func (c *Pane) add(b widget.ListItem) { c.List.Blocks = append(c.List.Blocks, b) }

// margin is the blank line above a block, unless it opens the conversation.
func (c *Pane) margin() int { return min(len(c.List.Blocks), 1) }

// Event shows an event. opened is the call that it opened, if any.
func (c *Pane) Event(event conversation.Event, opened *calls.Entry) {
	switch e := event.(type) {
	case conversation.TurnStarted:
		c.EndTurn()
		c.add(c.message(e.Text))
		if len(e.Images) > 0 {
			c.add(c.painter.Words(&c.painter.Muted, "  ", "with "+textutil.Count(len(e.Images), "image")))
		}
	case conversation.Steered:
		c.Event(conversation.TurnStarted(e), nil)
	case conversation.Waiting:
		c.discardStream()
	case conversation.Streamed:
		c.stream(e.Thinking, e.Text)
	case conversation.Replied:
		c.replied(e)
	case conversation.CallProposed:
		if opened != nil {
			c.trace(opened)
		}
	case conversation.Notice:
		if e.Proof != nil {
			c.add(newProof(c.painter, *e.Proof, c.margin()))
		} else {
			c.notice(e.Level, e.Text)
		}
	case conversation.TurnEnded:
		c.EndTurn()
		if lines := conversation.ReceiptLines(e.Receipt); len(lines) > 0 {
			c.add(newReceipt(c.painter, "Sandpiper's receipt", lines, c.margin()))
		}
	}
}

func (c *Pane) message(text string) widget.ListItem {
	w := &words{painter: c.painter, style: &c.painter.User, prefix: "› ", above: c.margin()}
	w.append(text)
	return w
}

// Expect shows a message at once, though the session may still be starting.
func (c *Pane) Expect(text string) {
	c.expected = c.message(text)
	c.add(c.expected)
}

func (c *Pane) EndTurn() {
	if c.expected != nil {
		c.List.Remove(c.expected)
	}
	c.thought, c.reply, c.expected = nil, nil, nil
}

func (c *Pane) stream(thinking, text string) {
	if thinking != "" {
		if c.thought == nil {
			c.thought = c.newFold("thinking", c.margin())
			c.add(c.thought)
		}
		c.thought.append(thinking)
	}
	if c.reply == nil && strings.TrimSpace(text) != "" {
		c.reply = &reply{painter: c.painter, above: c.margin()}
		c.add(c.reply)
	}
	if c.reply != nil {
		c.reply.append(text)
	}
}

func (c *Pane) discardStream() {
	if c.thought != nil {
		c.List.Remove(c.thought)
	}
	if c.reply != nil {
		c.List.Remove(c.reply)
	}
	c.thought, c.reply = nil, nil
}

// replied corrects the streamed blocks where they stand, so that a reader in the middle of them stays there.
func (c *Pane) replied(e conversation.Replied) {
	thinking, text := strings.TrimSpace(e.Thinking) != "", strings.TrimSpace(e.Text) != ""
	if thinking != (c.thought != nil) || text != (c.reply != nil) {
		c.discardStream()
		if !thinking {
			e.Thinking = ""
		}
		c.stream(e.Thinking, e.Text)
	}
	if thinking {
		c.thought.replace(e.Thinking)
	}
	if text {
		c.reply.replace(e.Text)
		c.reply.unfinished = e.Unfinished && !e.Dropped
	}
	if e.Dropped && (thinking || text) {
		c.add(c.painter.Words(&c.painter.Warning, "⋯ ", "dropped: the model will not see this reply again"))
	}
	c.thought, c.reply = nil, nil
}

func (c *Pane) trace(call *calls.Entry) {
	t := &trace{call: call, above: c.margin()}
	if t.above > 0 {
		if _, follows := c.List.Blocks[len(c.List.Blocks)-1].(*trace); follows {
			t.above = 0
		}
	}
	c.add(t)
}

func (c *Pane) newFold(title string, above int) *fold {
	return &fold{
		words: words{painter: c.painter, style: &c.painter.Muted, prefix: "  ", above: above},
		title: title, unfolded: &c.unfolded,
	}
}

// notice shows a notice. In an error, a later paragraph of several lines is a program's log, and is folded away.
func (c *Pane) notice(level conversation.Level, text string) {
	cause, rest, _ := strings.Cut(text, "\n\n")
	log, advice, _ := strings.Cut(rest, "\n\n")
	if level != conversation.Error || strings.Count(log, "\n") < 3 {
		c.plainNotice(level, text)
		return
	}
	c.plainNotice(level, cause)
	folded := c.newFold("log", 0)
	folded.append(log)
	c.add(folded)
	c.notices++
	if advice != "" {
		c.plainNotice(conversation.Warning, advice)
	}
}

func (c *Pane) plainNotice(level conversation.Level, text string) {
	w := &words{painter: c.painter, style: &c.painter.Muted, prefix: "· ", above: c.margin()}
	switch level {
	case conversation.Error:
		w.style, w.prefix = &c.painter.Error, "✗ "
	case conversation.Warning:
		w.style, w.prefix = &c.painter.Warning, "▲ "
	}
	w.append(text)
	c.add(w)
	c.notices++
}

// ToggleFolds shows or hides all thinking and logs.
func (c *Pane) ToggleFolds() { c.unfolded = !c.unfolded }

func (c *Pane) selected() widget.ListItem {
	if i := c.List.Selected(); i >= 0 {
		return c.List.Blocks[i]
	}
	return nil
}

func (c *Pane) copyMessage(string) tea.Msg {
	switch b := c.selected().(type) {
	case nil:
		return widget.Copy{}
	case *fold:
		return widget.Copy{Text: b.text.String(), What: "the " + b.title}
	default:
		return widget.Copy{Text: b.Source(), What: "the message"}
	}
}

func (c *Pane) copyCode(string) tea.Msg {
	if r, is := c.selected().(*reply); is {
		return r.code()
	}
	return widget.Copy{}
}

func (c *Pane) Keys() widget.KeySet {
	if t, is := c.selected().(*trace); is {
		return append(t.call.Keys(&c.List), foldKeys.For(c)...)
	}
	return slices.Concat(widget.ListKeys.For(&c.List), Keys.For(c), widget.FindKeys.For(&c.List), foldKeys.For(c))
}

func (c *Pane) Scroll(lines int) { c.List.Scroll(lines) }

func (c *Pane) Click(row int) tea.Msg {
	again := c.List.Click(row)
	if t, is := c.selected().(*trace); is && again {
		return t.call.Open()
	}
	return nil
}

func (c *Pane) View(width, height int, focused bool) widget.Box {
	width, height, activity := width-widget.Chrome, height-2, c.Activity()
	var below []string
	if activity != "" && height > 4 {
		glyph, words, _ := strings.Cut(activity, " ")
		below = append([]string{""}, c.painter.Wrap(c.painter.Accent, glyph+" ", words, width)...)
		below = below[:min(len(below), 3)]
	}
	b := c.search.Rows(&c.List, width, height-len(below), focused)
	if len(c.List.Blocks) == c.notices && activity == "" {
		if welcome := c.welcome(width); c.notices == 0 || len(b.Lines)+len(welcome) <= height {
			b.Lines = append(b.Lines, welcome...)
		}
	}
	b.Lines, b.Footer = append(b.Lines, below...), cmp.Or(b.Footer, c.Footer())
	return b
}

func (c *Pane) welcome(width int) []string {
	p := c.painter
	lines := []string{"", p.Title.Render("Sandpiper") + p.Muted.Render(" in "+textutil.SafeLine(c.folder)), ""}
	lines = append(lines, p.Wrap(p.Text, "",
		"Ask for a change or an answer. You see every call before it runs, and can undo what it did.", width)...)
	lines = append(lines, "")
	for _, h := range [][2]string{
		{"@", "attach a file"}, {"/", "pick a command"}, {"!", "run a shell line"}, {"?", "see all the keys"},
	} {
		lines = append(lines, fmt.Sprintf("%s  %s", p.Key.Render(h[0]), p.Muted.Render(h[1])))
	}
	return lines
}
