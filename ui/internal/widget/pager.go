package widget

import (
	"fmt"
	"image"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/terminal"
)

// Pager opens when it is sent as a message.
type Pager struct {
	painter *Painter
	title   string
	Note    string
	list    List
	Text    string   // what c copies, if not the blocks' sources
	Figures []string // what o opens
	image   image.Image

	drawn      []string
	drawnAt    image.Point
	generation int
}

// Page is what takes the whole screen: a Pager, or a view with keys of its own.
type Page interface {
	View(width, height int, s *Search, graphics terminal.Protocol) ([]string, terminal.Image)
	Keys() KeySet
	Scroll(lines int)
}

// ClosePager is the message that closes the pager.
type ClosePager struct{}

// PagerKeys are the pager's.
var PagerKeys = KeyTable[*Pager]{
	{Keys: []string{"q"}, Hint: "close", Help: "close", Sends: ClosePager{}},
	{Keys: []string{"enter", "tab"}, Sends: ClosePager{}},
	{
		Keys: []string{"up", "down", "space", "g", "G"}, Hint: "scroll", Help: "scroll", When: (*Pager).hasText,
		Do: (*Pager).scroll,
	},
	{Keys: []string{"k", "j", "pgup", "pgdown", "home", "end"}, Do: (*Pager).scroll},
	{
		Keys: []string{"/"}, Hint: "search", Help: "search", When: (*Pager).hasText,
		Do: func(v *Pager, _ string) tea.Msg { return Find{List: &v.list, Direction: 1} },
	},
	{
		Keys: []string{"c"}, Hint: "copy", Help: "copy the text", When: (*Pager).hasText,
		Do: func(v *Pager, _ string) tea.Msg { return Copy{Text: v.source(), What: "the text"} },
	},
	{
		Keys: []string{"o"}, When: (*Pager).hasText, Do: func(v *Pager, _ string) tea.Msg {
			return ShowFigures(v.Figures)
		},
	},
	{
		Keys: []string{"o"}, Hint: "open outside", Help: "open the image outside",
		When: func(v *Pager) bool { return !v.hasText() },
		Do:   func(v *Pager, _ string) tea.Msg { return Show{Image: v.image} },
	},
	{Keys: []string{"?", "f1"}, Sends: Help{}},
}

func (v *Pager) hasText() bool             { return v.image == nil }
func (v *Pager) scroll(key string) tea.Msg { return Scroll(&v.list, key) }

// Keys are those that apply now.
func (v *Pager) Keys() KeySet { return PagerKeys.For(v) }

// Scroll moves the view.
func (v *Pager) Scroll(lines int) { v.list.Scroll(lines) }

// List is what the pager scrolls.
func (v *Pager) List() *List { return &v.list }

// NewPager returns a pager of blocks.
func NewPager(p *Painter, title string, blocks []ListItem) *Pager {
	if len(blocks) == 0 {
		blocks = append(blocks, p.Words(&p.Muted, "", "There is nothing here."))
	}
	return &Pager{painter: p, title: textutil.SafeLine(title), list: List{Blocks: blocks}}
}

func (v *Pager) source() string {
	if v.Text != "" {
		return v.Text
	}
	var parts []string
	for _, b := range v.list.Blocks {
		if source := b.Source(); source != "" {
			parts = append(parts, source)
		}
	}
	return strings.Join(parts, "\n")
}

func (v *Pager) View(width, height int, s *Search, graphics terminal.Protocol) (lines []string, over terminal.Image) {
	var b Box
	size := image.Pt(width-Chrome, height-2)
	switch {
	case v.image == nil:
		b = s.Rows(&v.list, size.X, size.Y, false)
	case graphics != terminal.None:
		over = terminal.Image{Picture: v.image, Protocol: graphics, X: 2, Y: 1, Cols: size.X, Rows: size.Y}
	default:
		if v.drawnAt != size || v.generation != v.painter.Generation {
			v.drawn, v.drawnAt, v.generation = terminal.HalfBlocks(v.image, size.X, size.Y, v.painter.Theme),
				size, v.painter.Generation
		}
		b.Lines = v.drawn
	}
	b.Title, b.Focused = v.painter.Title.Render(v.title), true
	if v.Note != "" {
		b.Note = v.painter.Muted.Render(v.Note)
	}
	return v.painter.Frame(b, width, height), over
}

func NewImagePager(p *Painter, title string, img image.Image) *Pager {
	v := NewPager(p, title, nil)
	v.image, v.Note = img, fmt.Sprintf("%d×%d", img.Bounds().Dx(), img.Bounds().Dy())
	return v
}
