// Package cli holds the commands and flags.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"sandpiper/internal/environment"
)

// Files are the built-in compose file and Dockerfile.
type Files = environment.Files

// exitStatus ends the program with a status, and prints no further message.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	usageStatus       = 2
	interruptedStatus = 130
)

// Main runs the command line and returns the exit status.
func Main(files Files, version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	started := false
	root := Root(files, version)
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteContextC(ctx)
	if err := environment.Ledger().Release(); err != nil {
		note("warning: %v", err)
	}
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return interruptedStatus
	}
	fmt.Fprintln(os.Stderr, "sandpiper:", plain(err.Error()))
	if !started {
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", command.CommandPath())
		return usageStatus
	}
	return 1
}

// Root returns the whole tree of commands.
func Root(files Files, version string) *cobra.Command {
	f := &flags{files: files, version: resolveVersion(version)}
	root := screenCommand(f)
	root.Version = f.version
	root.SilenceErrors, root.SilenceUsage, root.DisableAutoGenTag = true, true, true
	root.PersistentFlags().StringVar(&f.workdir, "workdir", "",
		"the workspace `DIR` (default: $SANDBOX_WORKDIR, else the current folder)")
	_ = root.MarkPersistentFlagDirname("workdir") // fails only for a flag that does not exist
	root.AddCommand(runCommand(f), whyCommand(f), execCommand(f), serveCommand(f), undoCommand(f), commitCommand(f),
		historyCommand(f), skillsCommand(f), trustCommand(f), sandboxCommand(f), doctorCommand(f), acpCommand(f),
		mcpCommand(f), auditionCommand(f))
	return root
}

// resolveVersion falls back on what `go install` stamped.
func resolveVersion(version string) string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
