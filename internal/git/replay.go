package git

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sandpiper/internal/workspace"
)

// edit is what one call did to a file. An entry with a mode but no id is a version of which there is no copy.
type edit struct{ before, after Entry }

// blobs has the text of blobs by their ids, and makes new ones.
type blobs struct {
	repository *Repository
	texts      map[string]string
}

// text is empty for no file. ok is false for what has no lines to merge.
func (b blobs) text(e Entry) (text string, ok bool) {
	text, ok = b.texts[e.ID]
	return text, !e.Exists() || ok && e.Mode != Link && !strings.Contains(text, "\x00")
}

func sameContent(a, b Entry) bool {
	return a.ID == b.ID && (a.Mode == Link) == (b.Mode == Link) && (a.ID != "" || !a.Exists() && !b.Exists())
}

// replay makes the calls' edits, and nobody else's, in the committed or the staged version of a file.
// ok is false if they cannot be told apart from the user's. The result has nothing that now, the file on disk, lacks.
func (b blobs) replay(ctx context.Context, edits []edit, onto, now Entry) (result Entry, ok bool, err error) {
	if onto == now || !now.Exists() && len(edits) > 0 && !edits[len(edits)-1].after.Exists() {
		return now, true, nil
	}
	result = onto
	// An earlier commit may have some of the edits.
	start := 0
	for i, e := range edits {
		if sameContent(e.before, onto) {
			start = i
		}
		if e.after == onto {
			start = i + 1
		}
	}
	for rest := edits[start:]; len(rest) > 0; {
		// Between the edits of a run, nobody else touched the file.
		n := 1
		for n < len(rest) && rest[n-1].after == rest[n].before {
			n++
		}
		run := edit{rest[0].before, rest[n-1].after}
		for _, e := range slices.Backward(rest[:n]) {
			if b.between(run.before, e.after, result) {
				run.before.ID = e.after.ID
				break
			}
		}
		result, ok, err = b.apply(ctx, run, result)
		if !ok {
			return result, false, err
		}
		rest = rest[n:]
	}
	if sameContent(result, onto) && result.Mode != now.Mode {
		return onto, true, nil
	}
	if result.Mode != now.Mode && result.Exists() {
		result.Mode = cmp.Or(onto.Mode, result.Mode)
	}
	return result, sameContent(result, onto) || sameContent(result, now) || b.between(onto, result, now), nil
}

func (b blobs) apply(ctx context.Context, e edit, onto Entry) (result Entry, ok bool, err error) {
	result = onto
	switch {
	case sameContent(e.before, onto), sameContent(e.after, onto):
		result.ID = e.after.ID
	case sameContent(e.before, e.after):
	default:
		base, hasBase := b.text(e.before)
		ours, hasOurs := b.text(onto)
		theirs, hasTheirs := b.text(e.after)
		if !hasBase || !hasOurs || !hasTheirs || !e.before.Exists() || !onto.Exists() || !e.after.Exists() {
			return result, false, nil
		}
		merged, ok := workspace.MergeAdjacent(base, ours, theirs)
		if !ok {
			return result, false, nil
		}
		result.ID, err = b.repository.Store(ctx, merged)
		if err != nil {
			return result, false, err
		}
		b.texts[result.ID] = merged
	}
	if e.before.Mode != e.after.Mode {
		result.Mode = e.after.Mode
	}
	return result, result.Exists() == (result.ID != ""), nil
}

// between reports whether the shortest way from one version to another, in lines added and removed,
// leads through middle.
func (b blobs) between(from, middle, to Entry) bool {
	var texts [3]string
	for i, e := range []Entry{from, middle, to} {
		text, ok := b.text(e)
		texts[i] = text
		if !ok || !e.Exists() && (i > 0 || !to.Exists()) {
			return false
		}
	}
	distance := func(i, j int) int {
		_, added, removed := workspace.Diff(texts[i], texts[j])
		return added + removed
	}
	return distance(0, 1)+distance(1, 2) <= distance(0, 2)
}
