package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sandpiper/internal/acp"
	"sandpiper/internal/session"
)

func acpCommand(f *flags) *cobra.Command {
	setByEditor := []string{"workdir", "continue", "resume"}
	command := &cobra.Command{
		Use:   "acp",
		Short: "Run inside an editor, over the Agent Client Protocol",
		Long: `Speak the Agent Client Protocol on standard input and output, for an editor such as Zed to start.
The editor names the workspace and the conversation. Calls still run in the sandbox, and can be undone.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			for _, name := range setByEditor {
				if command.Flags().Changed(name) {
					return fmt.Errorf("the editor names the workspace and the conversation; leave out --%s", name)
				}
			}
			// Settings are read for each thread, so that the editor can show what is wrong with them.
			open := func(dir string) (session.Options, error) {
				there := *f
				there.workdir = dir
				return there.sessionOptions(command)
			}
			return acp.Serve(command.Context(), os.Stdin, takeStdout(), acp.Options{Open: open, Version: f.version})
		},
	}
	f.addAgent(command)
	for _, name := range setByEditor[1:] {
		_ = command.Flags().MarkHidden(name) // fails only for a flag that does not exist
	}
	return command
}
