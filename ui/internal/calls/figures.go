package calls

import (
	"image"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/ui/internal/terminal"
	"sandpiper/ui/internal/widget"
)

const figureRows = 18

// figures reads a call's pictures when they first come into view, and keeps the latest few decoded.
type figures struct {
	kept    []LoadedFigure
	wanted  []string
	waiting map[string][]func() // by path: what makes each entry that lacks it draw itself again
}

// LoadedFigure is a message for Pane.Loaded.
type LoadedFigure struct {
	path  string
	image image.Image
	err   error
}

func (f *figures) draw(p *widget.Painter, path string, width int, invalidate func()) []string {
	for _, kept := range f.kept {
		switch {
		case kept.path != path:
		case kept.err != nil:
			return p.Wrap(p.Warning, "▲ ", kept.err.Error(), width)
		default:
			return terminal.HalfBlocks(kept.image, width, figureRows, p.Theme)
		}
	}
	if f.waiting[path] == nil {
		f.wanted = append(f.wanted, path)
	}
	f.waiting[path] = append(f.waiting[path], invalidate)
	return nil
}

// load reads the figures that the last frame lacked.
func (f *figures) load() tea.Cmd {
	var cmds []tea.Cmd
	for _, path := range f.wanted {
		cmds = append(cmds, func() tea.Msg {
			img, err := widget.ReadFigure(path)
			return LoadedFigure{path, img, err}
		})
	}
	f.wanted = nil
	return tea.Batch(cmds...)
}

func (f *figures) loaded(figure LoadedFigure) {
	f.kept = append(f.kept, figure)
	f.kept = append([]LoadedFigure(nil), f.kept[max(len(f.kept)-widget.MaxFigures, 0):]...)
	for _, invalidate := range f.waiting[figure.path] {
		invalidate()
	}
	delete(f.waiting, figure.path)
}
