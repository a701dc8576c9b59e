package ui

import (
	"sandpiper/internal/conversation/events"
	"sandpiper/ui/internal/changes"
	"sandpiper/ui/internal/pager"
	"sandpiper/ui/internal/review"
)

// showDocument opens a pager, or opens or renews the review.
func (ps *panes) showDocument(d events.Document) {
	if d.Review == nil {
		ps.setPager(pager.New(ps.painter, d.Title, changes.Sections(ps.painter, d.Body, changes.AllDiffs)))
		return
	}
	for _, page := range []pager.Page{ps.pager, ps.underHelp} {
		if open, ok := page.(*review.Pane); ok {
			open.Show(*d.Review)
			return
		}
	}
	switch {
	case d.Review.Outcome.Text != "": // the user has closed it meanwhile
	case !ps.composer.Empty():
		// The next letters of the draft would take hunks back.
		ps.conversation.Event(events.Notice{Level: events.Info, Text: "The review was not opened, since you were typing. /review opens it."}, nil)
	default:
		open := review.New(ps.painter)
		open.Show(*d.Review)
		ps.setPager(open)
	}
}
