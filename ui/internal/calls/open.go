package calls

import (
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

const outputBytes = 16 << 20

// Open shows the whole of a call as it is now.
func (c *Entry) Open() tea.Cmd {
	// The command runs off the loop, so it gets copies.
	c = new(*c)
	output := c.output()
	c.Call = new(*c.Call)
	changed := c.result().Changes
	if c.Job != nil {
		changed = c.changes.All
	}
	return func() tea.Msg {
		p := c.pane.painter
		blocks := []widget.ListItem{p.Block("", func(width int) []string {
			return append(c.head(width), c.remarks(width, -1)...)
		})}
		blocks = p.Section(blocks, "Call", Body(p, c.Card)...)
		var printed []widget.ListItem
		if c.live.Dropped > 0 {
			printed = append(printed, p.Words(&p.Muted, "⋯ ",
				"The first "+workspace.Size(c.live.Dropped)+" are not shown while the call runs."))
		}
		if file := c.result().OutputFile; file != "" {
			data, size, err := widget.ReadHostFile(file, outputBytes)
			switch {
			case err != nil:
				printed = append(printed, p.Words(&p.Warning, "▲ ", "The whole output cannot be read: "+err.Error()))
			case size > outputBytes:
				printed = append(printed, p.Words(&p.Warning, "▲ ",
					"Of "+workspace.Size(size)+" the first "+workspace.Size(outputBytes)+" are shown. All is in "+file))
				fallthrough
			default:
				output = string(data)
			}
		}
		blocks = p.Section(blocks, "Output", append(printed, p.Output(output)...)...)
		blocks = p.Section(blocks, "Changes",
			widget.ChangeList(p, widget.ChangesByConcern(changed), widget.AllDiffs)...)
		for i, path := range c.result().Figures[:min(len(c.result().Figures), widget.MaxFigures)] {
			img, err := widget.ReadFigure(path)
			blocks = p.Section(blocks, fmt.Sprintf("Figure %d", i+1), p.Block("", func(width int) []string {
				if err != nil {
					return p.Wrap(p.Warning, "▲ ", err.Error(), width)
				}
				return terminal.HalfBlocks(img, min(width, 120), 2*figureRows, p.Theme)
			}))
		}
		v := widget.NewPager(p, c.Card.Tool, blocks)
		v.Text, v.Figures = output, c.result().Figures
		return v
	}
}
