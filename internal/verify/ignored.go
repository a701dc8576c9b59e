package verify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// This file finds a pass that rests on files which git ignores, such as an edited dist/, and which nobody else gets.

// withoutIgnored withholds a pass unless the check also passes without the turn's changes to ignored files, or after
// the turn's build commands have made those files anew.
func (c onCopy) withoutIgnored(ctx context.Context, change NetChange) error {
	isIgnored, byCheck := c.Tools.Workspace.GitIgnores(), setOf(conversation.ChangedByCheck(c.turn.Calls()))
	var versions, outdated []checkpoint.Version
	var edited []string
	for _, file := range change.Files {
		// An ignored file that was deleted is as a fresh checkout has it.
		if file.Kind == workspace.Deleted || !isIgnored(file.Path) {
			versions = append(versions, Rebuilt(file))
			continue
		}
		outdated = append(outdated, file.Before)
		if !file.Dir && !byCheck[file.Path] {
			edited = append(edited, file.Path)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	v := c.verdict
	passes := func(run *Run) bool { return run != nil && run.Succeeded() && !run.FoundNoTests() && !run.Incomplete }
	run, err := c.run(ctx, tools.Checkout, v.run.Command, versions, outdated...)
	if err != nil || passes(run) {
		return err
	}
	builds := c.buildsOf(ctx, change, setOf(edited), isIgnored)
	if len(builds) > 0 {
		run, err = c.run(ctx, tools.Checkout, strings.Join(append(builds, v.run.Command), "\n"), versions, outdated...)
	}
	if !passes(run) {
		v.Check, v.NeedsIgnored = conversation.CheckUnproven, edited
		v.Doubt = "it passes only with the changes to files that git ignores: " + textutil.ListSome(edited, mostNamed)
	}
	if errors.As(err, new(noEvidence)) {
		return nil // the run without a build stands
	}
	return err
}

// buildsOf returns the build commands of the calls that wrote the edited files, in their order.
func (c onCopy) buildsOf(
	ctx context.Context, change NetChange, edited map[string]bool, isIgnored func(string) bool,
) (builds []string) {
	old := newOldFiles(ctx, c.Tools, change)
	// A script that the turn wrote may do no more than make the edit again.
	isOldScript := func(name string) bool { return old.text(name) != "" && !isIgnored(name) }
	wroteEdited := func(change workspace.Change) bool { return edited[change.Path] }
	for _, call := range conversation.Work(c.turn.Calls()) {
		if call.Card.Language != "bash" || !slices.ContainsFunc(call.Result.Changes, wroteEdited) {
			continue
		}
		build := buildIn(call.Card.Source, isOldScript)
		if build != "" && !slices.Contains(builds, build) {
			builds = append(builds, build)
		}
	}
	return builds
}
