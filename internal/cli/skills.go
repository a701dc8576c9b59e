package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"sandpiper/internal/session"
)

func skillsCommand(f *flags) *cobra.Command {
	return &cobra.Command{
		Use: "skills", Short: "List the skills, and say why any was skipped", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			fmt.Print(plain(session.ListSkills(s.Skills())))
			s.Review(command.Context(), &console{})
			return nil
		},
	}
}

func trustCommand(f *flags) *cobra.Command {
	var questions questioner
	command := &cobra.Command{
		Use:   "trust",
		Short: "Review the project's files that need your trust before Sandpiper uses them",
		Long: `Review the project's files that need your trust before Sandpiper uses them: its skills, its sandbox files
and its devcontainer. This also shows any of your own settings that a call may have changed.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			ctx, user := command.Context(), &console{ask: questions.ask}
			trusted := s.Review(ctx, user)
			base, err := s.Images().Base(ctx, false)
			if err != nil {
				note("warning: %s", plain(err.Error()))
			}
			rebuilt, err := s.Images().OfferBase(ctx, user, base)
			if !trusted && !rebuilt && err == nil {
				note("Nothing was newly trusted.")
			}
			return cmp.Or(ctx.Err(), err)
		},
	}
	f.addEngine(command)
	command.Flags().BoolVarP(&questions.yes, "yes", "y", false, "show the files, and trust them without asking")
	return command
}
