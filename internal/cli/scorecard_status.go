package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"sandpiper/internal/textutil"
)

// statusLine says what is being worked on. On a terminal it is one line with a running clock; elsewhere, a line a step.
// It is for one goroutine.
type statusLine struct {
	out *os.File
	// stop ends the goroutine that redraws the line, which then closes stopped.
	stop, stopped chan struct{}
}

// newStatusLine shows nothing yet.
func newStatusLine(out *os.File) *statusLine { return &statusLine{out: out} }

// Show replaces the text, and starts the clock again.
func (s *statusLine) Show(text string) {
	s.Clear()
	text = textutil.SafeLine(text)
	if !term.IsTerminal(s.out.Fd()) || os.Getenv("TERM") == "dumb" {
		fmt.Fprintln(s.out, text)
		return
	}
	s.stop, s.stopped = make(chan struct{}), make(chan struct{})
	go s.redraw(text)
}

func (s *statusLine) redraw(text string) {
	defer close(s.stopped)
	start, ticker := time.Now(), time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		seconds := int(time.Since(start).Round(time.Second).Seconds())
		line := fmt.Sprintf("%d:%02d  %s", seconds/60, seconds%60, text)
		fmt.Fprint(s.out, "\r", textutil.CutToWidth(line, widthOf(s.out)-1, "…"), ansi.EraseLineRight)
		select {
		case <-ticker.C:
		case <-s.stop:
			fmt.Fprint(s.out, "\r", ansi.EraseLineRight)
			return
		}
	}
}

// Clear removes the line, so that something else can be printed.
func (s *statusLine) Clear() {
	if s.stop != nil {
		close(s.stop)
		<-s.stopped
		s.stop = nil
	}
}
