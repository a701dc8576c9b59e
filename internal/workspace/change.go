package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/docker/go-units"

	"sandpiper/internal/textutil"
)

// summaryPaths is how many paths of each kind a summary names.
const summaryPaths = 8

// ChangeKind says what happened to a path.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Change is what happened to one path. It is stored in conversations, so its JSON names are fixed.
type Change struct {
	// Path is relative to the workspace, with forward slashes.
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
	Dir  bool       `json:"dir,omitempty"`
	// Detail tells what a diff cannot: "mode 644 → 755", "symlink → target", "binary, 12 KB".
	Detail string `json:"detail,omitempty"`
	// Diff may be cut; Detail says when it is.
	Diff    Hunks `json:"diff,omitempty"`
	Added   int   `json:"lines_added,omitempty"`
	Removed int   `json:"lines_removed,omitempty"`
	// Warning says why the host may later execute this file.
	Warning string `json:"warning,omitempty"`
	// NotUndoable says why no copy was kept.
	NotUndoable string `json:"not_undoable,omitempty"`
	// Doubtful is set if the change may be the user's, wholly or in part. Undo asks about it, and commit leaves it out.
	Doubtful bool `json:"doubtful,omitempty"`
}

// String is the change on one line, without its diff.
func (c Change) String() string {
	text := string(c.Kind) + " " + c.Path
	if c.Dir {
		text += "/"
	}
	if c.Detail != "" {
		text += " (" + c.Detail + ")"
	}
	if c.Warning != "" {
		text += "; warning: " + c.Warning
	}
	return strings.Join(append([]string{text}, c.UndoLimits()...), "; ")
}

// UndoLimits says why the change cannot simply be undone, if that is so.
func (c Change) UndoLimits() (limits []string) {
	if c.NotUndoable != "" {
		limits = append(limits, "not undoable: "+c.NotUndoable)
	}
	if c.Doubtful {
		limits = append(limits, "may be your own change, so undo asks")
	}
	return limits
}

// Brief is the path with a word or two on what happened to it.
func (c Change) Brief() string {
	if c.Kind == Modified {
		return c.summary()
	}
	return c.summary() + " (" + string(c.Kind) + ")"
}

// FlaggedLast puts changes with a warning last, so that it does not scroll away among hundreds of changes.
func FlaggedLast(changes []Change) []Change {
	rank := func(c Change) int { return 2*min(len(c.Warning), 1) + min(len(c.NotUndoable), 1) }
	return slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int { return rank(a) - rank(b) })
}

// Summarize tells the model in one line what changed. It returns "" for no changes.
func Summarize(changes []Change) string {
	var parts []string
	for _, kind := range []ChangeKind{Added, Modified, Deleted} {
		var names []string
		count := 0
		for _, c := range changes {
			if c.Kind != kind {
				continue
			}
			count++
			if count <= summaryPaths {
				names = append(names, c.summary())
			}
		}
		if count > summaryPaths {
			names = append(names, fmt.Sprintf("and %d more", count-summaryPaths))
		}
		if count > 0 {
			parts = append(parts, string(kind)+" "+strings.Join(names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

func (c Change) summary() string {
	text := c.Path
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		text = strconv.Quote(text)
	}
	if c.Dir {
		text += "/"
	}
	if c.Kind == Modified && c.Added+c.Removed > 0 {
		text += fmt.Sprintf(" (+%d -%d)", c.Added, c.Removed)
	}
	if c.NotUndoable != "" {
		text += " (not undoable)"
	}
	return text
}

// Cache returns the name of the tool's cache that a path is in, or is; else "". Every test run writes to one.
func Cache(rel string) string {
	for name := range strings.SplitSeq(rel, "/") {
		switch name {
		case ".pytest_cache", ".mypy_cache", ".ruff_cache", "__pycache__", ".hypothesis", ".coverage", ".eslintcache",
			".parcel-cache", ".nyc_output":
			return name
		}
	}
	return ""
}

// Size writes a number of bytes for people.
func Size(n int64) string {
	return strings.Replace(units.CustomSize("%.1f %s", float64(n), 1024, []string{"B", "KB", "MB", "GB", "TB"}), ".0 ",
		" ", 1)
}

// MergeLists returns changes, followed by those of others whose path is not among them.
func MergeLists(changes, others []Change) []Change {
	listed := map[string]bool{}
	for _, change := range changes {
		listed[change.Path] = true
	}
	merged := slices.Clone(changes)
	for _, change := range others {
		if !listed[change.Path] {
			merged = append(merged, change)
		}
	}
	return merged
}

// Net makes one change of those to one path, which are given oldest first. A path that came and went has none.
// A change that is made of several has no diff, and counts all the lines that they wrote.
func Net(changes []Change) (net []Change) {
	at, isNew := map[string]int{}, map[string]bool{}
	for _, change := range changes {
		i, seen := at[change.Path]
		if !seen {
			at[change.Path], isNew[change.Path] = len(net), change.Kind == Added
			net = append(net, change)
			continue
		}
		switch {
		case change.Kind == Deleted:
		case isNew[change.Path]:
			change.Kind = Added
		default:
			change.Kind = Modified
		}
		change.Diff, change.Added, change.Removed = nil, net[i].Added+change.Added, net[i].Removed+change.Removed
		change.Doubtful = change.Doubtful || net[i].Doubtful
		change.NotUndoable = cmp.Or(change.NotUndoable, net[i].NotUndoable)
		if change.Kind != Deleted {
			change.Warning = cmp.Or(change.Warning, net[i].Warning)
		}
		net[i] = change
	}
	return slices.DeleteFunc(net, func(c Change) bool { return c.Kind == Deleted && isNew[c.Path] })
}

// WhyNotUndoable names the first few changes, each with why it has no copy.
func WhyNotUndoable(changes []Change) string {
	const mostNamed = 5
	var parts []string
	for _, c := range changes[:min(len(changes), mostNamed)] {
		parts = append(parts, textutil.SafeLine(c.Path)+": "+c.NotUndoable)
	}
	if len(changes) > mostNamed {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-mostNamed))
	}
	return strings.Join(parts, "; ")
}
