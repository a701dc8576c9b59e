// Package pager shows one thing on the whole screen: text, a diff, a file or a picture.
package pager

import (
	"fmt"
	"image"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/text/termtext"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/pane"
	"sandpiper/ui/internal/pane/keys"
	"sandpiper/ui/internal/picture"
	"sandpiper/ui/internal/scroll"
	"sandpiper/ui/internal/search"
	"sandpiper/ui/internal/terminal"
)

// Pager opens when it is sent as a message.
type Pager struct {
	painter *draw.Painter
	title   string
	Note    string
	list    scroll.List
	Text    string   // what c copies, if not the blocks' sources
	Figures []string // what o opens
	image   image.Image

	drawn      []string
	drawnAt    image.Point
	generation int
}

// Page is what takes the whole screen: a Pager, or a view with keys of its own.
type Page interface {
	View(width, height int, s *search.Search, graphics picture.Protocol) ([]string, terminal.Image)
	Keys() keys.Set
	Scroll(lines int)
}

// Close is the message that closes the pager.
type Close struct{}

// Keys are the pager's.
var Keys = keys.Table[*Pager]{
	{Keys: "q", Hint: "close", Help: "close", Sends: Close{}},
	{Keys: "enter tab", Sends: Close{}},
	{Keys: "up down space g G", Hint: "scroll", Help: "scroll", When: (*Pager).hasText, Do: (*Pager).scroll},
	{Keys: "k j pgup pgdown home end", Do: (*Pager).scroll},
	{Keys: "/", Hint: "search", Help: "search", When: (*Pager).hasText, Do: func(v *Pager, _ string) tea.Msg { return pane.Find{List: &v.list, Direction: 1} }},
	{Keys: "c", Hint: "copy", Help: "copy the text", When: (*Pager).hasText, Do: func(v *Pager, _ string) tea.Msg { return pane.Copy{Text: v.source(), What: "the text"} }},
	{Keys: "o", When: (*Pager).hasText, Do: func(v *Pager, _ string) tea.Msg { return ShowFigures(v.Figures) }},
	{Keys: "o", Hint: "open outside", Help: "open the image outside", When: func(v *Pager) bool { return !v.hasText() }, Do: func(v *Pager, _ string) tea.Msg { return pane.Show{Image: v.image} }},
	{Keys: "? f1", Sends: pane.Help{}},
}

func (v *Pager) hasText() bool             { return v.image == nil }
func (v *Pager) scroll(key string) tea.Msg { return pane.Scroll(&v.list, key) }

// Keys are those that apply now.
func (v *Pager) Keys() keys.Set { return Keys.For(v) }

// Scroll moves the view.
func (v *Pager) Scroll(lines int) { v.list.Scroll(lines) }

// List is what the pager scrolls.
func (v *Pager) List() *scroll.List { return &v.list }

// New returns a pager of blocks.
func New(p *draw.Painter, title string, blocks []scroll.Block) *Pager {
	if len(blocks) == 0 {
		blocks = append(blocks, p.Words(&p.Muted, "", "There is nothing here."))
	}
	return &Pager{painter: p, title: termtext.Line(title), list: scroll.List{Blocks: blocks}}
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

func (v *Pager) View(width, height int, s *search.Search, graphics picture.Protocol) (lines []string, over terminal.Image) {
	var b draw.Box
	size := image.Pt(width-draw.Chrome, height-2)
	switch {
	case v.image == nil:
		b = s.Rows(&v.list, size.X, size.Y, false)
	case graphics != picture.None:
		over = terminal.Image{Picture: v.image, Protocol: graphics, X: 2, Y: 1, Cols: size.X, Rows: size.Y}
	default:
		if v.drawnAt != size || v.generation != v.painter.Generation {
			v.drawn, v.drawnAt, v.generation = picture.HalfBlocks(v.image, size.X, size.Y, v.painter.Theme), size, v.painter.Generation
		}
		b.Lines = v.drawn
	}
	b.Title, b.Focused = v.painter.Title.Render(v.title), true
	if v.Note != "" {
		b.Note = v.painter.Muted.Render(v.Note)
	}
	return v.painter.Frame(b, width, height), over
}

func NewImage(p *draw.Painter, title string, img image.Image) *Pager {
	v := New(p, title, nil)
	v.image, v.Note = img, fmt.Sprintf("%d×%d", img.Bounds().Dx(), img.Bounds().Dy())
	return v
}
