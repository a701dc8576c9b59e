package ui

import (
	"slices"
	"strings"

	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/calls"
	"sandpiper/ui/internal/chat"
	"sandpiper/ui/internal/files"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

type keyGroup struct {
	title string
	rows  []widget.KeyHint
}

// keyGroups gathers the panes' tables. A test checks docs/keys.md against it.
func keyGroups() []keyGroup {
	return []keyGroup{
		{"A waiting call", calls.CardHelp()},
		{"Everywhere", slices.Concat(topKeys.Help(), screenKeys.Help())},
		{"Composer", chat.ComposerKeys.Help()},
		{"Conversation and calls", slices.Concat(
			widget.ListKeys.Help(), calls.Keys.Help(), chat.Keys.Help(), widget.FindKeys.Help(),
			widget.SearchKeys.Help(), columnKeys.Help())},
		{"Workspace", files.TreeHelp()},
		{"Review", files.ReviewKeys.Help()},
		{"Pager", slices.Concat(widget.PagerKeys.Help(), widget.SearchKeys.Help())},
	}
}

func helpPage(p *widget.Painter, version string, problems []string, list []session.Command) *widget.Pager {
	var blocks []widget.ListItem
	for _, problem := range problems {
		blocks = p.Paragraph(blocks, p.Words(&p.Error, "✗ ", problem))
	}
	commands := keyGroup{title: "Commands"}
	for _, c := range list {
		commands.rows = append(commands.rows, widget.KeyHint{
			Key: textutil.SafeLine(strings.TrimSpace("/" + c.Name + " " + c.Args)), Does: c.Description,
		})
	}
	for _, group := range append(keyGroups(), commands) {
		blocks = p.Paragraph(blocks, p.Heading(group.title))
		for _, row := range group.rows {
			blocks = append(blocks, p.Block(row.Key+"  "+row.Does, func(width int) []string {
				column := min(21, width/2)
				lines := p.Wrap(p.Text, "", row.Does, width-column)
				for i, key := range widget.Exactly([]string{row.Key}, len(lines)) {
					lines[i] = p.Key.Render(render.Fit(key, column-1)) + " " + lines[i]
				}
				return lines
			}))
		}
	}
	page := widget.NewPager(p, "Help", blocks)
	page.Note = textutil.SafeLine(strings.TrimSpace("Sandpiper " + version))
	return page
}
