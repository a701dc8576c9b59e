package ui

import (
	"slices"
	"strings"

	"sandpiper/internal/session"
	"sandpiper/internal/text/termtext"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/card"
	"sandpiper/ui/internal/composer"
	"sandpiper/ui/internal/conversation"
	"sandpiper/ui/internal/draw"
	"sandpiper/ui/internal/pager"
	"sandpiper/ui/internal/pane"
	"sandpiper/ui/internal/pane/keys"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/review"
	"sandpiper/ui/internal/scroll"
	"sandpiper/ui/internal/search"
	"sandpiper/ui/internal/tree"
)

type keyGroup struct {
	title string
	rows  []keys.Hint
}

// keyGroups gathers the panes' tables. A test holds docs/keys.md to it.
func keyGroups() []keyGroup {
	return []keyGroup{
		{"A waiting call", card.Help()},
		{"Everywhere", slices.Concat(topKeys.Help(), screenKeys.Help())},
		{"Composer", composer.Keys.Help()},
		{"Conversation and calls", slices.Concat(
			pane.ListKeys.Help(), calls.Keys.Help(), conversation.Keys.Help(), pane.FindKeys.Help(), search.Keys.Help(), columnKeys.Help())},
		{"Workspace", tree.Help()},
		{"Review", review.Keys.Help()},
		{"Pager", slices.Concat(pager.Keys.Help(), search.Keys.Help())},
	}
}

func helpPage(p *draw.Painter, version string, problems []string, list []session.Command) *pager.Pager {
	var blocks []scroll.Block
	for _, problem := range problems {
		blocks = p.Paragraph(blocks, p.Words(&p.Error, "✗ ", problem))
	}
	commands := keyGroup{title: "Commands"}
	for _, c := range list {
		commands.rows = append(commands.rows, keys.Hint{Key: termtext.Line(strings.TrimSpace("/" + c.Name + " " + c.Args)), Does: c.Description})
	}
	for _, group := range append(keyGroups(), commands) {
		blocks = p.Paragraph(blocks, p.Heading(group.title))
		for _, row := range group.rows {
			blocks = append(blocks, p.Block(row.Key+"  "+row.Does, func(width int) []string {
				column := min(21, width/2)
				lines := p.Wrap(p.Text, "", row.Does, width-column)
				for i, key := range draw.Exactly([]string{row.Key}, len(lines)) {
					lines[i] = p.Key.Render(render.Fit(key, column-1)) + " " + lines[i]
				}
				return lines
			}))
		}
	}
	page := pager.New(p, "Help", blocks)
	page.Note = termtext.Line(strings.TrimSpace("Sandpiper " + version))
	return page
}
