package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sandpiper/internal/agent"
	"sandpiper/internal/history"
	"sandpiper/internal/setup"
	"sandpiper/internal/tools"
)

func undoCommand(f *flags) *cobra.Command {
	var questions questioner
	command := &cobra.Command{
		Use:   "undo",
		Short: "Take back the latest call that changed the workspace",
		Long: `Take back the latest call that changed the workspace. The files are listed first.
A file that has changed since is overwritten only if you say yes to that file.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			checkpoints, err := s.Checkpoints()
			if err != nil {
				return err
			}
			defer checkpoints.Close()
			notices, err := checkpoints.Warm(command.Context())
			for _, notice := range notices {
				note("%s", notice)
			}
			if err != nil {
				return err
			}
			conversation, err := latestChange(s.Workspace.Dir())
			if err != nil {
				return err
			}
			user := &undoUser{console: console{ask: questions.ask}}
			a := agent.New(user, agent.Options{Checkpoints: checkpoints, Tools: &tools.Set{}})
			defer a.Close()
			a.Open(command.Context(), conversation)
			if err := a.Undo(command.Context(), ""); err != nil || user.undone {
				return err
			}
			return errors.New("nothing was undone; answer y, or give --yes")
		},
	}
	command.Flags().BoolVarP(&questions.yes, "yes", "y", false, "do not ask; skip each file that has changed since, and say so")
	return command
}

func latestChange(dir string) (*agent.Conversation, error) {
	id, err := agent.LatestChange(setup.History(), dir)
	if err != nil {
		return nil, err
	}
	conversation, err := agent.Resume(setup.History(), id, dir)
	if errors.Is(err, history.ErrInUse) {
		err = fmt.Errorf("%w; use /undo there, or quit it first", err)
	}
	return conversation, err
}

type undoUser struct {
	console
	undone bool
}

func (u *undoUser) Show(event agent.Event) {
	_, undone := event.(agent.Undone)
	u.undone = u.undone || undone
	u.console.Show(event)
}
