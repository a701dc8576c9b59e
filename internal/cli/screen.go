package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/state"
	"sandpiper/ui"
)

func screenCommand(f *flags) *cobra.Command {
	command := &cobra.Command{
		Use:   "sandpiper [DIR]",
		Short: "A coding assistant for local models",
		Long: `Sandpiper is a full-screen coding assistant for models on your own hardware.
The model proposes commands and edits, and you approve each one. Commands run in a locked container.
You see what each one changed, and can undo it.`,
		Args:                       cobra.MaximumNArgs(1),
		SuggestionsMinimumDistance: 2,
		ValidArgsFunction:          cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				if err := f.takeDir(command, args[0]); err != nil {
					return err
				}
			}
			if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
				return errors.New("the screen needs a terminal; for scripts there is `sandpiper run PROMPT`")
			}
			options, err := f.sessionOptions(command)
			if err != nil {
				return err
			}
			options.Interactive = true
			settings := options.Config.UI
			// The screen handles signals itself: Ctrl+C in an editor that it started must not end it.
			return ui.Run(context.WithoutCancel(command.Context()), ui.Options{
				Workspace: options.Workspace,
				Start:     func(user conversation.User) ui.Session { return session.New(options, user) },
				Theme:     settings.Theme, Notify: settings.Notify, Images: settings.Images, Mouse: settings.Mouse,
				HistoryFile: filepath.Join(state.Dir(), "prompts.jsonl"), Version: f.version,
			})
		},
	}
	f.addAgent(command)
	return command
}

// takeDir makes dir the workspace. A missing folder is created, so first make sure that it is no mistyped command.
func (f *flags) takeDir(command *cobra.Command, dir string) error {
	if f.workdir != "" && f.workdir != dir {
		return errors.New("the workspace is named twice; give DIR or --workdir")
	}
	if _, err := os.Stat(dir); err != nil && !strings.Contains(dir, "/") {
		if near := command.SuggestionsFor(dir); len(near) > 0 {
			return fmt.Errorf("there is no command or folder %q; did you mean `sandpiper %s`? "+
				"To create the folder, name it ./%[1]s", dir, near[0])
		}
	}
	f.workdir = dir
	return nil
}
