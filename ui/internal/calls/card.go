package calls

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/widget"
)

// Columns that line numbers take beside code and beside a diff.
const codeGutter, diffGutter = 5, 8

// card is a call that waits for a decision.
type card struct {
	base
	widget.Offered

	wanted   int
	source   *widget.Listing // the numbered code, if that is what the card shows
	reason   *widget.Editor
	editor   *widget.Editor
	unedited string // the editor's text before any key

	full       *widget.List // that of the latest full view
	seenBlocks int          // how many of the first blocks have been on the screen whole
}

// Edited is a card's source as it came back from the user's editor.
type Edited struct {
	card   *card
	source string
}

// verdicts are the keys that decide a call. They are shown on the card, and work only once it is armed.
var verdicts = widget.KeyTable[*card]{
	{Keys: []string{"y"}, Hint: "apply", When: (*card).tried, Do: decide(conversation.Allow)},
	{Keys: []string{"n"}, Hint: "discard", When: (*card).tried, Do: widget.RunKey((*card).askReason)},
	{Keys: []string{"y"}, Hint: "commit", When: (*card).commits, Do: decide(conversation.Allow)},
	{
		Keys: []string{"y"}, Hint: "run", Help: "run it; after a try, apply its changes",
		When: func(c *card) bool { return c.untried() && !c.commits() },
		Do:   allow(conversation.Allow),
	},
	{
		Keys: []string{"n"}, Hint: "deny",
		Help: "deny it, with a reason or just enter; after a try, discard its changes",
		When: (*card).untried,
		Do:   widget.RunKey((*card).askReason),
	},
	{
		Keys: []string{"e"}, Hint: "edit", Help: "edit it in place; ctrl+s saves", When: (*card).untried,
		Do: widget.RunKey((*card).edit),
	},
	{Keys: []string{"E"}, Help: "edit it in $EDITOR", When: (*card).untried, Do: (*card).editOutside},
	{
		Keys: []string{"t"}, Hint: "try", Help: "try it on a throwaway copy",
		When: func(c *card) bool { return c.untried() && c.CanTry },
		Do:   allow(conversation.Try),
	},
	{
		Keys: []string{"Y"}, Hint: "run all", Help: "run it, and the later calls that its card shows",
		When: func(c *card) bool { return len(c.Later) > 0 },
		Do:   allow(conversation.AllowBatch),
	},
}

// ruleVerdicts allow the call and add the rule that is shown beside them.
var ruleVerdicts = widget.KeyTable[*card]{
	{
		Keys: []string{"a"}, Hint: "this run", Help: "run it, and allow what its card names until you quit",
		When: (*card).hasRule,
		Do:   allow(conversation.AllowForRun),
	},
	{
		Keys: []string{"A"}, Hint: "this project", Help: "the same, and remember it for this project",
		When: (*card).hasRule,
		Do:   allow(conversation.AllowForProject),
	},
}

var cardKeys = widget.KeyTable[*card]{
	{Keys: []string{"esc"}, Hint: "stop"},
	{Keys: scrollKeys, Hint: "scroll", Do: func(c *card, key string) tea.Msg { return widget.Scroll(&c.list, key) }},
	{Keys: []string{"v"}, Hint: "full view", Help: "read it on the whole screen", Do: (*card).fullView},
	{Keys: []string{"tab"}, Hint: "panes"},
	{Keys: []string{"E"}, Hint: "your editor", When: (*card).untried},
	{
		Keys: []string{"a", "A"}, When: (*card).untried,
		Sends: widget.Flash("No rule can allow just this kind of call; y runs it once"),
	},
}

// These take their place while the card has a text field.
var (
	fieldVerdicts = widget.KeyTable[*card]{
		{
			Keys: []string{"ctrl+s"}, Hint: "save", When: (*card).editing,
			Do: widget.RunKey(func(c *card) { c.saveEdit(c.edited()) }),
		},
		{
			Keys: []string{"enter"}, Hint: "discard", When: func(c *card) bool { return c.reason != nil && c.tried() },
			Do: widget.RunKey((*card).deny),
		},
		{
			Keys: []string{"enter"}, Hint: "deny", When: func(c *card) bool { return c.reason != nil && c.untried() },
			Do: widget.RunKey((*card).deny),
		},
		{Keys: []string{"esc"}, Hint: "back"},
	}
	fieldKeys = widget.KeyTable[*card]{
		{Keys: []string{"ctrl+g"}, Hint: "your editor", When: (*card).editing, Do: (*card).editOutside},
		{Keys: []string{"ctrl+j"}, Hint: "new line", When: func(c *card) bool { return c.reason != nil }},
	}
)

// CardHelp returns a card's rows of the help page.
func CardHelp() []widget.KeyHint {
	return slices.Concat(verdicts.Help(), ruleVerdicts.Help(), cardKeys.Help())
}

func decide(verdict conversation.Verdict) func(*card, string) tea.Msg {
	return widget.RunKey(func(c *card) { c.decide(conversation.Decision{Verdict: verdict}) })
}

func newCard(p *widget.Painter, o widget.Offered) *card {
	c := &card{base: base{painter: p, reply: o.Reply}, Offered: o}
	if c.commits() {
		c.wanted = widest(c.Card.Commit.Message)
		for _, change := range c.Card.Commit.Changes {
			c.wanted = max(c.wanted, widestChange(change.Diff))
		}
	} else if c.Card.SaidInWords() {
		c.wanted = min(widest(c.Card.Words()), 52)
	} else if c.Card.Diff == nil && c.Card.Source != "" {
		c.wanted = widest(c.Card.Source) + codeGutter
		c.source = p.CodeBlock(c.Card.Source, c.Card.Language)
	} else {
		c.wanted = widestChange(c.Card.Diff)
	}
	for _, later := range c.Later {
		if later.Diff != nil {
			c.wanted = max(c.wanted, widestChange(later.Diff))
		} else if later.Place != tools.HostReads {
			c.wanted = max(c.wanted, widest(later.Source)+codeGutter)
		}
	}
	if c.Trial != nil {
		c.wanted = max(c.wanted, min(widest(c.Trial.Output), 80))
		for _, change := range c.Trial.Changes {
			c.wanted = max(c.wanted, widestChange(change.Diff))
		}
	}
	c.list.Blocks = c.body(widget.PromptDiffs, c.source)
	c.list.Track()
	return c
}

// body is the call, after its trial if it had one.
func (c *card) body(diffs int, source *widget.Listing) []widget.ListItem {
	p := c.painter
	call := []widget.ListItem{source}
	if source == nil {
		call = Body(p, c.Card)
	}
	if c.Trial == nil {
		return laterBlocks(p, call, c.Later)
	}
	if c.Receipt != nil {
		return widget.Sections(p, []conversation.Section{{Changes: c.Trial.Changes}}, diffs)
	}
	printed := p.Output(c.Trial.Output)
	for _, note := range c.Trial.Notes {
		printed = append(printed, p.Words(&p.Muted, "· ", note))
	}
	if len(c.Trial.Connections) > 0 {
		printed = append(printed, p.Block("", func(width int) []string {
			return Connections(p, c.Trial.Connections, width, -1)
		}))
	}
	if n := len(c.Trial.Figures); n > 0 {
		printed = append(printed, p.Words(&p.Muted, "· ", "drew "+textutil.Count(n, "figure")))
	}
	changed := widget.ChangesByConcern(c.Trial.Changes)
	blocks := p.Section(nil, "Changes", widget.ChangeNames(p, changed)...)
	blocks = p.Section(blocks, "Output", printed...)
	blocks = p.Section(blocks, "Diffs", widget.ChangeDiffs(p, changed, diffs)...)
	return p.Section(blocks, "Call", call...)
}

func (c *card) tried() bool   { return c.Trial != nil }
func (c *card) untried() bool { return c.Trial == nil }
func (c *card) hasRule() bool { return c.Rule != "" && c.untried() }
func (c *card) commits() bool { return c.Card.Commit != nil }
func (c *card) editing() bool { return c.editor != nil }
func (c *card) typing() bool  { return c.reason != nil || c.editor != nil }

func (c *card) width() int {
	if c.editor != nil {
		return max(widest(c.Card.Source)+codeGutter+2, 72)
	}
	return c.wanted
}

func (c *card) decide(d conversation.Decision) {
	c.Reply <- d
	c.done = true
}

func (c *card) answers() widget.KeySet {
	if c.typing() {
		return fieldVerdicts.For(c)
	}
	set := append(verdicts.For(c), ruleVerdicts.For(c).Quiet()...)
	for i := range set {
		if set[i].Names[0] == "Y" {
			set[i].Hint += fmt.Sprintf(" %d", 1+len(c.Later))
		}
	}
	return set
}

func (c *card) keys() widget.KeySet {
	if c.typing() {
		return fieldKeys.For(c)
	}
	return cardKeys.For(c)
}

func (c *card) write(k tea.KeyMsg) bool {
	if c.typing() {
		cmp.Or(c.reason, c.editor).Update(k)
	}
	return c.typing()
}

func (c *card) fullView(string) tea.Msg {
	p := c.painter
	pins := p.Block("", func(width int) []string {
		return append(c.why(width, math.MaxInt), pinBoard{p, c.Offer}.all(width)...)
	})
	v := widget.NewPager(p, c.Card.Tool, append([]widget.ListItem{pins, p.Gap()}, c.body(widget.AllDiffs, nil)...))
	v.Text, c.full = c.Card.Source, v.List()
	c.full.Track()
	return v
}

func (c *card) askReason() {
	if c.Card.Origin == tools.FromUser { // the model did not ask for it
		c.decide(conversation.Decision{Verdict: conversation.Deny})
		return
	}
	c.reason = widget.NewEditor(c.painter.Theme)
	c.reason.SetPlaceholder("Tell the model why (optional)")
}

func (c *card) deny() {
	c.decide(conversation.Decision{Verdict: conversation.Deny, Reason: strings.TrimSpace(c.reason.Value())})
}

func (c *card) edit() {
	c.editor = widget.NewCodeEditor(c.painter.Theme, c.Card.Source)
	c.unedited = c.editor.Value()
}

// edited is the editor's text, with the line ends that the source had.
func (c *card) edited() string {
	text := c.editor.Value()
	switch {
	case text == c.unedited:
		return c.Card.Source
	case strings.Contains(c.Card.Source, "\r\n") && !strings.Contains(text, "\r"):
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func (c *card) editOutside(string) tea.Msg {
	source := c.Card.Source
	if c.editing() {
		source = c.edited()
	}
	extension := map[string]string{"python": ".py", "bash": ".sh", "json": ".json"}[c.Card.Language]
	own := filepath.Ext(c.Card.Language)
	if extension == "" && len(own) < 8 && strings.Trim(own, ".abcdefghijklmnopqrstuvwxyz") == "" {
		extension = own
	}
	return widget.Edit{Text: source, Extension: extension, Done: func(text string) tea.Msg { return Edited{c, text} }}
}

func (c *card) saveEdit(source string) {
	c.editor = nil
	if source != c.Card.Source {
		c.decide(conversation.Decision{Verdict: conversation.Edit, Source: source})
	}
}

func (c *card) escape(focused, _, _ bool) bool {
	if !focused || !c.typing() {
		return false
	}
	c.reason, c.editor = nil, nil
	return true
}

func (c *card) view(width, height int, armed, alone bool) widget.Box {
	p := c.painter
	b := widget.Box{Title: p.Warning.Bold(true).Render(c.title())}
	below := c.foot(width, armed)
	if c.editing() {
		b.Lines = slices.Concat(c.editor.View(width, max(height-len(below)-1, 1), armed), []string{""}, below)
		b.Lines = b.Lines[:min(len(b.Lines), height)]
		return b
	}
	if c.reason != nil {
		below = append(c.reason.Field(width, min(3, max(height/4, 1)), armed), below...)
	}
	// What is pinned, and one line of the call, come before the keys.
	below = below[:min(len(below), max(height-2, 1))]
	room := height - len(below)
	var pins []string
	if alone || c.Number > height/2 { // the lines of many calls push it out of the conversation too
		pins = c.why(width, min(room/4, 3))
	}
	left := room - len(pins)
	pins = append(pins, pinBoard{p, c.Offer}.fit(width, max(left/2, left-c.length(width)-2, 1))...)
	room -= len(pins)
	if room >= 6 || room-c.length(width) >= 2 {
		below, room = append([]string{""}, below...), room-1
		if len(pins) > 0 {
			pins, room = append(pins, ""), room-1
		}
	}
	rows, footer := c.lines(width, room)
	c.noteSeen()
	b.Lines, b.Marks, b.Footer = pins, make([]string, len(pins)), footer
	for _, row := range rows {
		b.Lines, b.Marks = append(b.Lines, row.Text), append(b.Marks, c.mark(row, width))
	}
	b.Lines = append(b.Lines, below...)
	return b
}

func (c *card) title() string {
	state := "waiting for you"
	switch {
	case c.editor != nil:
		state = "editing"
	case c.Trial != nil:
		state = "tried on a copy"
	}
	title := textutil.SafeLine(c.Card.Tool) + " · " + state
	if c.Of > 1 {
		title += fmt.Sprintf(" · %d/%d", c.Number, c.Of)
	}
	return title
}

// mark flags, in the margin, a line of code that screening noticed.
func (c *card) mark(row widget.ListRow, width int) string {
	if c.source == nil || c.list.Blocks[row.Block] != c.source {
		return ""
	}
	line := c.source.Rows().Line(width, row.Line)
	for _, f := range c.Card.Findings {
		if f.Line == line {
			return c.painter.Warning.Render("▲")
		}
	}
	return ""
}
