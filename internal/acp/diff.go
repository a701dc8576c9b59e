package acp

import (
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// wholeFileBytes bounds the files that one entry sends whole.
const wholeFileBytes = 1 << 20

// side is one of the two texts of a diff.
type side int

const (
	before side = iota
	after
)

// hunk has, for each side, its lines and the index of the first.
type hunk struct {
	at    [2]int
	lines [2][]string
}

// diff gives the editor what it wants, a file's text before and after, from hunks and the side that the file is on now.
// If the file is on neither, each hunk is a diff of its own.
func (c *content) diff(change workspace.Change, now side) (diffs blocks) {
	add := func(texts [2]string) {
		diff := sdk.ToolDiffContent(filepath.Join(c.files.Dir(), change.Path), texts[after], texts[before])
		if change.Kind == workspace.Added {
			diff.Diff.OldText = nil
		}
		diffs = append(diffs, diff)
	}
	hunks := sidesOf(change.Diff)
	if texts, ok := c.whole(change, hunks, now); ok {
		add(texts)
	} else {
		for _, h := range hunks {
			add([2]string{strings.Join(h.lines[before], ""), strings.Join(h.lines[after], "")})
		}
	}
	hidden := false
	textutil.HiddenMarks(strings.ReplaceAll(change.Diff, "\r\n", "\n"), func(int, int, string) { hidden = true })
	if hidden {
		diffs = slices.Concat(diffs, facts("▲ "+change.Path+" has characters that an editor may not show; they are marked here"), code("diff", change.Diff))
	}
	return diffs
}

func (c *content) whole(change workspace.Change, hunks []hunk, now side) (texts [2]string, ok bool) {
	if c.past || len(hunks) == 0 || change.Kind != workspace.Modified {
		return texts, false
	}
	data, size, err := c.files.ReadFile(change.Path, c.room)
	present, isText := textutil.DecodeRaw(data)
	if err != nil || size > c.room || !isText {
		return texts, false
	}
	c.room -= size
	if !strings.Contains(change.Diff, "\r\n") { // hunks leave out line endings that do not change
		present = strings.ReplaceAll(present, "\r\n", "\n")
	}
	lines, other, next := slices.Collect(strings.Lines(present)), []string{}, 0
	for _, h := range hunks {
		start, end := h.at[now], h.at[now]+len(h.lines[now])
		if start < next || end > len(lines) || !slices.Equal(lines[start:end], h.lines[now]) {
			return texts, false
		}
		other, next = append(append(other, lines[next:start]...), h.lines[1-now]...), end
	}
	texts[now], texts[1-now] = present, strings.Join(append(other, lines[next:]...), "")
	return texts, true
}

func sidesOf(diff string) (hunks []hunk) {
	for _, h := range workspace.ParseHunks(diff) {
		hunks = append(hunks, hunk{at: [2]int{h.Old.From, h.New.From}, lines: [2][]string{h.Before(), h.After()}})
	}
	return hunks
}
