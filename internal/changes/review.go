package changes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/call"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// Review is the change as it was when Open read it.
type Review struct {
	conversation.Review
	runner *call.Runner
	undoer Undoer
	deltas map[string]checkpoint.Delta
}

// OpenReview reads the latest turn's change, or with all the conversation's.
func OpenReview(ctx context.Context, runner *call.Runner, all bool) (*Review, error) {
	store := runner.Tools.Checkpoints
	r := &Review{
		runner: runner, undoer: Undoer{Recorder: runner.Recorder, Checkpoints: store},
		deltas: map[string]checkpoint.Delta{},
	}
	calls := ReviewScope(runner.Recorder.Conversation, all)
	deltas, cached, err := store.Versions.Deltas(ctx, conversation.Checkpoints(calls))
	if errors.Is(err, checkpoint.ErrExpired) {
		runner.Recorder.Tell(conversation.Warning, "The earliest changes are missing: %v", err)
	} else if err != nil {
		return nil, err
	}
	r.All, r.Cached, r.CanUndo = all, cached, r.lastTakenBack() != nil
	parents := map[string]bool{}
	for _, d := range slices.Concat(deltasWithoutCheckpoint(calls), deltas) {
		r.deltas[d.Path], parents[path.Dir(d.Path)] = d, true
	}
	for _, d := range r.deltas {
		// A folder that was added or deleted with its files is not listed by itself.
		if d.Dir && d.Kind != workspace.Modified && parents[d.Path] && d.Warning == "" {
			continue
		}
		file := conversation.ReviewFile{ID: id(d.Path, d.Before.Identity(), d.After.Identity()), Change: d.Change}
		for _, h := range d.Hunks() {
			// Not by its place in the new text, which moves when a hunk above it is taken back.
			_, lines, _ := strings.Cut(workspace.Hunks{h}.String(), "\n")
			file.Hunks = append(file.Hunks, conversation.ReviewHunk{ID: id(d.Path, fmt.Sprint(h.Old), lines), Hunk: h})
		}
		r.Files = append(r.Files, file)
	}
	slices.SortFunc(r.Files, func(a, b conversation.ReviewFile) int {
		if flaggedA, flaggedB := a.Warning != "", b.Warning != ""; flaggedA != flaggedB {
			return strings.Compare(b.Warning, a.Warning)
		}
		return strings.Compare(a.Path, b.Path)
	})
	return r, nil
}

// deltasWithoutCheckpoint leaves out the caches of tools, which are not worth a review.
func deltasWithoutCheckpoint(calls []*conversation.Call) (deltas []checkpoint.Delta) {
	for _, change := range conversation.ChangesWithoutCheckpoint(calls) {
		if workspace.Cache(change.Path) == "" || change.Warning != "" {
			deltas = append(deltas, checkpoint.Delta{Change: change})
		}
	}
	return deltas
}

// id hashes the parts. It is long enough that two hunks will not collide.
func id(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:6])
}

// Document is the review for any front end.
func (r *Review) Document() conversation.Document {
	d := conversation.Document{Title: "Review of this turn", Review: &r.Review}
	if r.All {
		d.Title = "Review of this conversation"
	}
	say := func(text string, changes ...workspace.Change) {
		d.Body = append(d.Body, conversation.Section{Text: text, Changes: changes})
	}
	if r.Outcome.Text != "" {
		say(r.Outcome.Text)
	}
	for _, file := range r.Files {
		whole := file.Change
		if len(file.Hunks) > 1 {
			whole.Diff = nil
		}
		say("File "+file.ID, whole)
		for _, h := range file.Hunks {
			if len(file.Hunks) > 1 {
				say("Hunk "+h.ID, workspace.Change{Path: file.Path, Kind: file.Kind, Diff: workspace.Hunks{h.Hunk}})
			}
		}
	}
	if len(r.Files) == 0 {
		say("No change is left.")
	}
	if r.Cached > 0 {
		say("Left out: " + textutil.Count(r.Cached, "path") + " in caches, which /diff shows.")
	}
	say("/review back ID takes a hunk or a file back, /review undo reverses that, " +
		"and /review comment ID TEXT tells the model.")
	return d
}

// find returns the file that an id names, and its hunk if it names one.
func (r *Review) find(id string) (checkpoint.Delta, *workspace.Hunk, error) {
	for _, file := range r.Files {
		if file.ID == id {
			return r.deltas[file.Path], nil, nil
		}
		for _, h := range file.Hunks {
			if h.ID == id {
				return r.deltas[file.Path], &h.Hunk, nil
			}
		}
	}
	return checkpoint.Delta{}, nil, errors.New(
		"that hunk or file is no longer as it was shown, so nothing was done; look at the review again")
}
