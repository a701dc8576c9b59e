package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
	"sandpiper/sandbox/redact"
)

func historyCommand(f *flags) *cobra.Command {
	command := listCommand(f, "history", "List, show, export and remove conversations")
	command.AddCommand(
		listCommand(f, "list", "List this workspace's conversations, latest first"),
		showCommand(f),
		exportCommand(f),
		&cobra.Command{
			Use:   "rm ID…",
			Short: "Remove conversations, with their outputs and figures",
			Args:  cobra.MinimumNArgs(1),
			RunE: func(_ *cobra.Command, ids []string) (faults error) {
				for _, id := range ids {
					id, err := environment.History().Remove(id)
					faults = errors.Join(faults, err)
					if err == nil {
						fmt.Println("removed", id)
					}
				}
				return faults
			},
		},
	)
	return command
}

func listCommand(f *flags, name, short string) *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			entries, err := f.conversations(all)
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(os.Stdout, entries)
			}
			if len(entries) == 0 {
				note("No conversation is stored for this workspace; --all lists those of every workspace.")
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, entry := range entries {
				fmt.Fprintf(table, "%s\t%s\t", textutil.SafeLine(entry.ID), entry.Updated.Format("2006-01-02 15:04"))
				if all {
					fmt.Fprintf(table, "%s\t", textutil.SafeLine(entry.Workspace))
				}
				fmt.Fprintln(table, textutil.SafeLine(strings.Join(strings.Fields(entry.Title), " ")))
			}
			return table.Flush()
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list the conversations of every workspace")
	command.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return command
}

func (f *flags) conversations(all bool) ([]conversation.StoreEntry, error) {
	if all {
		return environment.History().List("")
	}
	w, err := f.existingWorkspace()
	if err != nil {
		return nil, fmt.Errorf("%w\n`sandpiper history --all` lists the conversations of every workspace", err)
	}
	defer w.Close()
	return environment.History().List(w.Dir())
}

// stored reads the conversation that args name, or else the workspace's latest.
func (f *flags) stored(args []string) (conversation.StoredLog, error) {
	if len(args) > 0 {
		return environment.History().Read(args[0])
	}
	entries, err := f.conversations(false)
	if err == nil && len(entries) == 0 {
		err = errors.New("this workspace has no conversation; `sandpiper history --all` lists the others")
	}
	if err != nil {
		return conversation.StoredLog{}, err
	}
	return environment.History().Read(entries[0].ID)
}

// markdown redacts unless raw is set, even where the settings say off: an export is made to be passed on.
func (f *flags) markdown(command *cobra.Command, stored conversation.StoredLog, raw bool) string {
	if raw {
		return conversation.Markdown(stored, nil)
	}
	s, _ := f.settings(command) // bad settings must not lock the user out of their history
	if s.Config.Redact != string(redact.Strict) {
		s.Config.Redact = ""
	}
	redactor, _ := s.Redactor(redact.Secrets) // both levels exist
	return conversation.Markdown(stored, redactor.WithWorkspace(stored.Workspace))
}

const rawUsage = "do not redact secrets"

func showCommand(f *flags) *cobra.Command {
	var asJSON, raw bool
	command := &cobra.Command{
		Use: "show [ID]", Short: "Print a conversation, by default the latest",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			stored, err := f.stored(args)
			if err != nil {
				return err
			}
			if !asJSON {
				_, err = fmt.Print(f.markdown(command, stored, raw))
				return err
			}
			for _, record := range stored.Records {
				err = errors.Join(err, writeJSONLine(os.Stdout, record.Line))
			}
			for _, notice := range stored.Notices {
				note("%s", notice)
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print each stored event as a line of JSON, with nothing redacted")
	command.Flags().BoolVar(&raw, "raw", false, rawUsage)
	return command
}

func exportCommand(f *flags) *cobra.Command {
	var output string
	var raw bool
	command := &cobra.Command{
		Use: "export [ID]", Short: "Write a conversation as Markdown, by default the latest",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			stored, err := f.stored(args)
			if err != nil {
				return err
			}
			text := f.markdown(command, stored, raw)
			if output != "" {
				return os.WriteFile(output, []byte(text), 0o600)
			}
			_, err = fmt.Print(text)
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")
	command.Flags().BoolVar(&raw, "raw", false, rawUsage)
	return command
}
