package files

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
	"sandpiper/ui/internal/widget"
)

// stop is a place that the selection stops at: a hunk, or a file without hunks. A file's first stop shows its name.
type stop struct {
	id   string
	file *conversation.ReviewFile
	// number counts the files, and hunk those of this file, from 0.
	number, hunk int
	head         *widget.Block
	diff         *widget.Listing
}

func stops(p *widget.Painter, files []conversation.ReviewFile) (all []*stop) {
	last := 0
	for _, file := range files {
		for _, h := range file.Hunks {
			last = max(last, h.Old.To, h.New.To)
		}
	}
	for number := range files {
		file := &files[number]
		for i := range max(len(file.Hunks), 1) {
			id, diff := file.ID, file.Diff
			if len(file.Hunks) > 0 {
				id, diff = file.Hunks[i].ID, workspace.Hunks{file.Hunks[i].Hunk}
			}
			s := &stop{id: id, file: file, number: number, hunk: i, diff: p.DiffBlock(diff, file.Path)}
			s.diff.Digits = len(strconv.Itoa(last))
			s.head = p.Block("", func(width int) []string { return s.heading(p, width) })
			all = append(all, s)
		}
	}
	return all
}

func (s *stop) heading(p *widget.Painter, width int) (lines []string) {
	if s.hunk > 0 {
		label := fmt.Sprintf(" line %d ", s.file.Hunks[s.hunk].FirstChange())
		return []string{
			p.Border.Render("┄┄") + p.Faint.Render(label) +
				p.Border.Render(strings.Repeat("┄", max(width-len(label)-2, 0))),
		}
	}
	lines = widget.DescribeChange(p, s.file.Change, width)
	if room := width - ansi.StringWidth(lines[0]) - 1; room > 0 {
		lines[0] += " " + p.Border.Render(strings.Repeat("─", room))
	}
	if s.number > 0 {
		return append([]string{""}, lines...)
	}
	return lines
}

func (s *stop) Len(width int) int { return s.head.Len(width) + s.diff.Len(width) }

func (s *stop) Lines(width, from, to int) (lines []string) {
	head := s.head.All(width)
	lines = append(lines, head[min(from, len(head)):min(to, len(head))]...)
	return append(lines, s.diff.Lines(width, from-len(head), to-len(head))...)
}

func (s *stop) Source() string {
	if s.hunk == 0 {
		return s.file.Path + "\n" + s.diff.Source()
	}
	return s.diff.Source()
}

func (s *stop) Find(width int, match func(string) bool) (lines []int) {
	if s.hunk == 0 && match(s.file.Path) {
		lines = []int{min(s.number, 1)}
	}
	for _, line := range s.diff.Find(width, match) {
		lines = append(lines, s.head.Len(width)+line)
	}
	return lines
}
