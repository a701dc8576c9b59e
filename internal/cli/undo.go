package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sandpiper/internal/assistant"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/tools"
	"sandpiper/sandbox/redact"
)

func undoCommand(f *flags) *cobra.Command {
	var questions questioner
	var skip bool
	command := &cobra.Command{
		Use:   "undo",
		Short: "Take back the latest call that changed the workspace",
		Long: `Take back the latest call that changed the workspace. The files are listed first.
A file that has changed since is overwritten only if you say yes to that file.
The exit status is 0 only if all of that call was undone.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			return withoutModel(command.Context(), s, &console{ask: questions.ask}, func(a *assistant.Assistant) error {
				return undoLatest(command.Context(), a, s.Workspace.Dir(), skip)
			})
		},
	}
	command.Flags().BoolVarP(&questions.yes, "yes", "y", false,
		"do not ask; keep each file that has changed since, and list it")
	command.Flags().BoolVar(&skip, "skip", false,
		"skip calls that cannot be undone or are partly undone, and list them")
	return command
}

// withoutModel gives job an assistant that has the workspace and its checkpoints, but no model and no sandbox.
func withoutModel(
	ctx context.Context, s environment.Setup, user conversation.User, job func(*assistant.Assistant) error,
) error {
	checkpoints, err := s.Checkpoints()
	if err != nil {
		return err
	}
	defer checkpoints.Close()
	notices, err := checkpoints.Recover(ctx)
	for _, notice := range notices {
		note("%s", notice)
	}
	if err != nil {
		return err
	}
	redactor, err := s.Redactor(redact.Secrets)
	if err != nil {
		return err
	}
	site := tools.Site{Workspace: s.Workspace, Checkpoints: checkpoints}
	a := assistant.New(user, assistant.Options{Tools: &tools.Set{Site: site, Redactor: redactor}})
	defer a.Close()
	return job(a)
}

func undoLatest(ctx context.Context, a *assistant.Assistant, dir string, skip bool) error {
	latest, err := openLatest(ctx, a, dir, skip)
	if err != nil {
		return err
	}
	for _, text := range latest.PassedOver {
		note("%s", text)
	}
	outcome, err := a.Undoer.UndoCall(ctx, latest.Call)
	switch {
	case errors.Is(err, changes.ErrNotUndoable):
		return fmt.Errorf("nothing was changed: %w; "+
			"--skip goes on to the call before it", err)
	case err != nil:
		return err
	case outcome == changes.Declined:
		return errors.New("nothing was undone; answer y, or give --yes")
	case outcome == changes.Partly && len(a.Recorder.Calls.ByID(latest.Call).Skipped) > 0:
		return errors.New("the call is only partly undone; undo without --yes asks about the rest, " +
			"and --skip goes on to the call before it")
	case outcome == changes.Partly:
		return errors.New("the call is only partly undone, and the rest cannot be undone")
	}
	return nil
}

// openLatest looks again after each opening, which may show that a call cut short by a crash changed nothing.
func openLatest(ctx context.Context, a *assistant.Assistant, dir string, skip bool) (changes.Latest, error) {
	for opened := map[string]bool{}; ; {
		latest, err := changes.FindLatest(environment.History(), dir, skip)
		id := latest.Conversation
		if err != nil || a.Recorder.Conversation != nil && a.Recorder.ID() == id {
			return latest, err
		}
		stored, err := conversation.Resume(environment.History(), id, dir)
		if errors.Is(err, conversation.ErrInUse) {
			return latest, fmt.Errorf("%w; use /undo there, or quit it first; "+
				"if `sandpiper mcp` is using it, try again when its call ends", err)
		} else if err != nil {
			return latest, err
		}
		a.Open(ctx, stored)
		if opened[id] {
			return latest, nil
		}
		opened[id] = true
	}
}
