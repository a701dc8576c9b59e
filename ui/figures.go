package ui

import (
	"fmt"
	"image"
	"io"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/picture"
)

const (
	maxImageBytes = 32 << 20
	keptFigures   = 12
	figureRows    = 18
)

// figures reads a call's pictures when they first come into view, and keeps the latest few decoded.
type figures struct {
	kept    []loadedFigure
	wanted  []string
	waiting map[string][]func() // by path: what makes each entry that lacks it draw itself again
}

type loadedFigure struct {
	path  string
	image image.Image
	err   error
}

func (f *figures) draw(l *look, path string, width int, spoil func()) []string {
	for _, kept := range f.kept {
		switch {
		case kept.path != path:
		case kept.err != nil:
			return l.wrap(l.Warning, "▲ ", kept.err.Error(), width)
		default:
			return picture.HalfBlocks(kept.image, width, figureRows, l.Theme)
		}
	}
	if f.waiting[path] == nil {
		f.wanted = append(f.wanted, path)
	}
	f.waiting[path] = append(f.waiting[path], spoil)
	return nil
}

// load reads the figures that the last frame lacked.
func (f *figures) load() tea.Cmd {
	var cmds []tea.Cmd
	for _, path := range f.wanted {
		cmds = append(cmds, func() tea.Msg {
			img, err := readFigure(path)
			return loadedFigure{path, img, err}
		})
	}
	f.wanted = nil
	return tea.Batch(cmds...)
}

func (f *figures) loaded(figure loadedFigure) {
	f.kept = append(f.kept, figure)
	f.kept = append([]loadedFigure(nil), f.kept[max(len(f.kept)-keptFigures, 0):]...)
	for _, spoil := range f.waiting[figure.path] {
		spoil()
	}
	delete(f.waiting, figure.path)
}

func readFigure(path string) (image.Image, error) {
	data, _, err := readHostFile(path, maxImageBytes)
	if err != nil {
		return nil, fmt.Errorf("the figure cannot be read: %w", err)
	}
	return picture.Decode(data)
}

// readHostFile reads the start of a file that the session wrote for us.
func readHostFile(path string, limit int64) (data []byte, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	data, err = io.ReadAll(io.LimitReader(file, limit))
	return data, info.Size(), err
}

func showFigures(h host, paths []string) tea.Cmd {
	var cmds []tea.Cmd
	for _, path := range paths[:min(len(paths), keptFigures)] {
		cmds = append(cmds, func() tea.Msg {
			img, err := readFigure(path)
			if err != nil {
				return failure{err}
			}
			return h.show(img)()
		})
	}
	return tea.Batch(cmds...)
}

func showFile(h host, w *workspace.Workspace, path string) tea.Cmd {
	return func() tea.Msg {
		data, _, err := w.ReadFile(path, maxImageBytes)
		if err != nil {
			return failure{err}
		}
		img, err := picture.Decode(data)
		if err != nil {
			return failure{fmt.Errorf("only images open outside, and %s is not one: %w", path, err)}
		}
		return h.show(img)()
	}
}
