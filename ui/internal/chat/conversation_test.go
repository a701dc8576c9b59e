package chat

import (
	"fmt"
	"testing"

	"github.com/muesli/termenv"

	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

func TestOnlyWhatIsInViewIsRendered(t *testing.T) {
	p := widget.NewPainter(render.NewTheme("dark", termenv.TrueColor))
	c := New(p, widget.NewSearch(p), "calc")
	c.Activity, c.Footer = func() string { return "" }, func() string { return "" }
	for i := range 2500 {
		c.Event(conversation.Replied{Text: fmt.Sprintf("Answer **%d.**", i)}, nil)
	}
	c.View(60, 30, true)
	c.List.Home()
	c.View(40, 30, true)
	found := c.List.Find("1234.", -1)
	c.View(40, 30, true)
	rendered := 0
	for _, b := range c.List.Blocks {
		if b.(*reply).stream != nil {
			rendered++
		}
	}
	if !found || rendered == 0 || rendered > 60 {
		t.Fatalf("found: %t; %d of 2500 replies were rendered", found, rendered)
	}
}
