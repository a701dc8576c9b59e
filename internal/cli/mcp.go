package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sandpiper/internal/session"
)

func mcpCommand(f *flags) *cobra.Command {
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the sandbox and undo to another agent, as an MCP server",
		Long: `Offer python, bash and undo to another agent, as an MCP server on standard input and output.
It needs no model. Every call that the client sends runs in the sandbox, so the client must ask you first.
Calls are kept in ` + "`sandpiper history`, and `sandpiper undo`" + ` takes them back, also while the server runs.`,
		Example: `  sandpiper mcp --workdir ~/src/shop`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			options := mcpOptions{Options: session.Options{Setup: s}, Version: f.version, User: &console{}}
			return serveMCP(command.Context(), os.Stdin, takeStdout(), options)
		},
	}
	f.addSandbox(command)
	return command
}

// takeStdout keeps standard output for a protocol: whatever else is printed goes to standard error.
func takeStdout() *os.File {
	// A peer that has gone must not kill us between a call and the record of its changes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	out := os.Stdout
	os.Stdout = os.Stderr
	return out
}
