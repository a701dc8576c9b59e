package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

const applyTool = "apply"

// offer puts an attempt on one card, and applies it if that is the decision.
func (s *Attempts) offer(ctx context.Context, best AttemptResult) (conversation.Receipt, error) {
	unapplied := conversation.Receipt{Check: conversation.CheckNotRun, CheckDetail: "no attempt was applied"}
	if !best.passed() {
		unapplied.CheckDetail += fmt.Sprintf("; attempt %d %s", best.number, shortfall(best))
	}
	changes, err := s.bringBack(ctx, best)
	if err != nil {
		ForgetAttempts(s.Recorder)
		return unapplied, err
	}
	shown := best.Receipt
	shown.Changes = changes
	shown = s.receipt(ctx, shown)
	if lost := lostPaths(best.Changes, changes); len(lost) > 0 && best.number != s.latest {
		shown = outdated(shown)
		s.Recorder.Notice(conversation.Warning,
			"Attempt %d's changes to %s were not saved, and will not be applied.", best.number,
			textutil.ListSome(lost, 6))
	}
	summary := fmt.Sprintf("attempt %d of %d", best.number, s.Count)
	if best.Check != conversation.CheckPassed && s.made > 1 {
		summary += ", which came closest; none passed"
		s.Recorder.Notice(conversation.Warning, "No attempt passed the check. Attempt %d came closest.", best.number)
	}
	card := tools.Card{
		Tool: applyTool, Place: tools.HostWrites, Summary: summary, Source: patch(changes), Language: "diff",
	}
	card.ByCheck = best.ByCheck
	for _, line := range conversation.ReceiptLines(shown) {
		if !line.InDiff {
			card.Notes = append(card.Notes, line.Text)
		}
	}
	final := shown
	tried := &call.Tried{
		// A check that only the attempt brought is the model's own word.
		Receipt: shown, Unasked: s.Unasked && s.Check != "" && shown.Accepted(s.TestsMayChange) && !shown.NotReproduced,
		// The user may edit files while the card waits.
		BeforeApply: func() { final = s.receipt(ctx, shown) },
	}
	for _, change := range changes {
		if change.NotUndoable != "" && change.Kind != workspace.Added {
			tried.Unasked = false
			card.Notes = append(card.Notes, fmt.Sprintf("undo cannot restore %s: %s", change.Path, change.NotUndoable))
		}
	}
	amend := func(finished *conversation.CallFinished) {
		if finished.Outcome != conversation.Succeeded {
			ForgetAttempts(s.Recorder)
			final = unapplied
			return
		}
		final.Changes = finished.Changes
		if best.number != s.latest {
			s.Recorder.Record(conversation.Restarted{Bare: true})
			finished.ModelText = textutil.JoinLines("An earlier attempt of yours at that request was applied. "+
				"Read its files before you edit them.", finished.ModelText)
		}
		if len(finished.Notes) > 0 { // some file was left as the user has it
			final = outdated(final)
		}
	}
	if _, err := s.Calls.Run(ctx, call.Proposal{Prepare: call.Ready(card), Tried: tried, Amend: amend}); err != nil {
		ForgetAttempts(s.Recorder)
		return unapplied, err
	}
	return final, nil
}

// bringBack makes the copy hold an attempt's files, and returns how they differ from the workspace's.
func (s *Attempts) bringBack(ctx context.Context, attempt AttemptResult) ([]workspace.Change, error) {
	if attempt.number != s.latest {
		if err := s.Copy.Replay(ctx, attempt.Checkpoints); err != nil {
			return nil, fmt.Errorf("attempt %d cannot be brought back: %w", attempt.number, err)
		}
	}
	return s.Copy.Changes(ctx)
}

func lostPaths(made, back []workspace.Change) (lost []string) {
	for _, change := range made {
		if !slices.ContainsFunc(back, func(c workspace.Change) bool { return c.Path == change.Path }) {
			lost = append(lost, change.Path)
		}
	}
	return lost
}

// receipt withdraws the verdict if the workspace is no longer what the copy started from.
func (s *Attempts) receipt(ctx context.Context, r conversation.Receipt) conversation.Receipt {
	if s.Copy.Behind(ctx) {
		return outdated(r)
	}
	return r
}

func outdated(r conversation.Receipt) conversation.Receipt { return r.Lapsed("on the copy") }

// patch is the changes as one text, for the log and for front ends that show only a card.
func patch(changes []workspace.Change) string {
	var out strings.Builder
	for _, c := range changes {
		if c.Dir && c.Kind == workspace.Modified {
			continue
		}
		fmt.Fprintf(&out, "=== %s\n", c.Brief())
		out.WriteString(c.Diff.String())
	}
	return out.String()
}
