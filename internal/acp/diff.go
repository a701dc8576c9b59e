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

// side says which of a diff's two texts the file has now.
type side int

const (
	before side = iota
	after
)

// diff gives the editor what it wants, a file's whole text before and after. If the file has changed since, or is
// too large, each hunk is a diff of its own.
func (c *content) diff(change workspace.Change, now side) (diffs blocks) {
	add := func(oldText, newText string) {
		diff := sdk.ToolDiffContent(filepath.Join(c.files.Dir(), change.Path), newText, oldText)
		if change.Kind == workspace.Added {
			diff.Diff.OldText = nil
		}
		diffs = append(diffs, diff)
	}
	if oldText, newText, ok := c.wholeTexts(change, now); ok {
		add(oldText, newText)
	} else {
		for _, hunk := range change.Diff {
			add(strings.Join(hunk.Before(), ""), strings.Join(hunk.After(), ""))
		}
	}
	unified, hidden := change.Diff.String(), false
	textutil.HiddenMarks(strings.ReplaceAll(unified, "\r\n", "\n"), func(int, int, string) { hidden = true })
	if hidden {
		warning := "▲ " + change.Path + " has characters that an editor may not show; they are marked here"
		diffs = slices.Concat(diffs, facts(warning), code("diff", unified))
	}
	return diffs
}

// wholeTexts reads the file for one side, and makes the other from it with the hunks.
func (c *content) wholeTexts(change workspace.Change, now side) (oldText, newText string, ok bool) {
	if c.past || change.Diff == nil || change.Kind != workspace.Modified {
		return "", "", false
	}
	data, size, err := c.files.ReadFile(change.Path, c.room)
	present, isText := textutil.DecodeRaw(data)
	if err != nil || size > c.room || !isText {
		return "", "", false
	}
	c.room -= size
	if !strings.Contains(change.Diff.String(), "\r\n") { // hunks leave out line endings that do not change
		present = strings.ReplaceAll(present, "\r\n", "\n")
	}
	if now == after {
		oldText, ok = change.Diff.Unapply(present)
		return oldText, present, ok
	}
	newText, ok = change.Diff.Apply(present)
	return present, newText, ok
}
