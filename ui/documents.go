package ui

import (
	"sandpiper/internal/conversation"
	"sandpiper/ui/internal/files"
	"sandpiper/ui/internal/widget"
)

// showDocument opens a pager, or opens or renews the review.
func (ps *panes) showDocument(d conversation.Document) {
	if d.Review == nil {
		ps.setPager(widget.NewPager(ps.painter, d.Title, widget.Sections(ps.painter, d.Body, widget.AllDiffs)))
		return
	}
	for _, page := range []widget.Page{ps.pager, ps.underHelp} {
		if open, ok := page.(*files.ReviewPane); ok {
			open.Show(*d.Review)
			return
		}
	}
	switch {
	case d.Review.Outcome.Text != "": // the user has closed it meanwhile
	case !ps.composer.Empty():
		// The user's next letters would be read as keys of the review, and revert hunks.
		ps.conversation.Event(conversation.Notice{
			Level: conversation.Info, Text: "The review was not opened, since you were typing. /review opens it.",
		}, nil)
	default:
		open := files.NewReviewPane(ps.painter)
		open.Show(*d.Review)
		ps.setPager(open)
	}
}
