package widget

import (
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/terminal"
)

const (
	previewBytes  = 256 << 10
	maxImageBytes = 32 << 20
	// MaxFigures bounds how many figures of a call are decoded at once.
	MaxFigures = 12
)

// PreviewFigure opens a figure in a pager.
func PreviewFigure(p *Painter, path string) tea.Cmd {
	return func() tea.Msg {
		img, err := ReadFigure(path)
		if err != nil {
			return Failure{Err: err}
		}
		return NewImagePager(p, "Figure", img)
	}
}

// PreviewFile opens a file of the workspace in a pager.
func PreviewFile(p *Painter, w *workspace.Workspace, path string) tea.Cmd {
	return func() tea.Msg {
		refuse := func(why string) *Pager { return NewPager(p, path, []ListItem{p.Words(&p.Warning, "▲ ", why)}) }
		extension := strings.ToLower(filepath.Ext(path))
		isImage := slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp"}, extension)
		limit := int64(previewBytes)
		if isImage {
			limit = maxImageBytes
		}
		data, size, err := w.ReadFile(path, limit)
		if err != nil {
			return refuse(err.Error())
		}
		if isImage {
			img, err := terminal.DecodePicture(data)
			if err != nil {
				return refuse(err.Error())
			}
			return NewImagePager(p, path, img)
		}
		cut := size > int64(len(data))
		if end := strings.LastIndexByte(string(data), '\n'); cut && end > 0 && !slices.Contains(data, 0) {
			data = data[:end+1] // never half a character or half a row
		}
		text, ok := tools.DecodeForEdit(data)
		if !ok {
			return refuse("A binary file of " + workspace.Size(size) + ", with no preview.")
		}
		v := NewPager(p, path, textFile(p, path, text, extension == ".csv" || extension == ".tsv"))
		v.Text, v.Note = text, workspace.Size(size)
		if cut {
			v.Note = "first " + workspace.Size(limit) + " of " + v.Note
			v.list.Blocks = append(v.list.Blocks, p.Words(&p.Warning, "⋯ ", "The preview ends here: "+v.Note+"."))
		}
		return v
	}
}

func textFile(p *Painter, path, text string, table bool) []ListItem {
	if text == "" {
		return nil
	}
	code := p.CodeBlock(strings.ReplaceAll(text, "\r\n", "\n"), path)
	if !table {
		return []ListItem{code}
	}
	return []ListItem{p.Block(text, func(width int) []string {
		if lines, ok := p.Table([]byte(text), width); ok {
			return lines
		}
		return code.Lines(width, 0, code.Len(width))
	})}
}

func ReadFigure(path string) (image.Image, error) {
	data, _, err := ReadHostFile(path, maxImageBytes)
	if err != nil {
		return nil, fmt.Errorf("the figure cannot be read: %w", err)
	}
	return terminal.DecodePicture(data)
}

// ReadHostFile reads the start of a file that the session wrote for us.
func ReadHostFile(path string, limit int64) (data []byte, size int64, err error) {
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

func ShowFigures(paths []string) tea.Cmd {
	var cmds []tea.Cmd
	for _, path := range paths[:min(len(paths), MaxFigures)] {
		cmds = append(cmds, func() tea.Msg {
			img, err := ReadFigure(path)
			if err != nil {
				return Failure{Err: err}
			}
			return Show{Image: img}
		})
	}
	return tea.Batch(cmds...)
}

func ShowFile(w *workspace.Workspace, path string) tea.Cmd {
	return func() tea.Msg {
		data, _, err := w.ReadFile(path, maxImageBytes)
		if err != nil {
			return Failure{Err: err}
		}
		img, err := terminal.DecodePicture(data)
		if err != nil {
			return Failure{Err: fmt.Errorf("only images open outside, and %s is not one: %w", path, err)}
		}
		return Show{Image: img}
	}
}
