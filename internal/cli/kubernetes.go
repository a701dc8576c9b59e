package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
)

// allowPods refuses the commands that would need the workspace in a Pod. For the others, it keeps kubectl from
// being found where an earlier call could have written it.
func (f *flags) allowPods(command *cobra.Command) error {
	name := command.Name()
	if name != "serve" && name != "exec" && command.Flags().Lookup("sandbox") != nil {
		return errors.New("a Pod cannot see the workspace, so the engine kubernetes is for serve and exec only; " +
			"give --sandbox auto here")
	}
	if folder, err := f.existingWorkspace(); err == nil {
		return os.Setenv("PATH", pathOutside(folder.Dir()))
	}
	return nil
}
