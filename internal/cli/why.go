package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
)

func whyCommand(f *flags) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "why",
		Short: "Show the failing tests and the code that they point at, with no model",
		Long: `Show the failing tests and the code that they point at, with no model.
The check runs in the sandbox, on a copy, so nothing changes.
The exit status is 0 if the check ran, whether or not it passed.`,
		Example: `  sandpiper why --check "pytest -q tests/test_parse.py"`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := f.existingWorkspace(); err != nil {
				return err
			}
			options, err := f.sessionOptions(command)
			if err != nil {
				return err
			}
			evidence, err := gatherEvidence(command.Context(), options)
			if err != nil {
				return err
			}
			return printEvidence(evidence, asJSON)
		},
	}
	f.addSandbox(command)
	f.addCheck(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return command
}

func gatherEvidence(ctx context.Context, options session.Options) (*locate.Evidence, error) {
	direct := session.NewDirect(options, &whyUser{})
	var evidence *locate.Evidence
	err := direct.RunWhile(ctx, func(ctx context.Context) (err error) {
		evidence, err = direct.Why(ctx)
		return cmp.Or(ctx.Err(), err)
	})
	if errors.Is(err, locate.ErrNoCheck) {
		return nil, fmt.Errorf("%w; --check COMMAND names one", err)
	}
	return evidence, err
}

func printEvidence(evidence *locate.Evidence, asJSON bool) error {
	if asJSON {
		brief, _ := evidence.Brief(locate.BriefBytes)
		return writeJSON(os.Stdout, struct {
			*locate.Evidence
			Brief string `json:"brief"`
		}{evidence, brief})
	}
	doc := evidence.Document()
	fmt.Println(textutil.SafeLine(doc.Title))
	for _, section := range doc.Body {
		fmt.Println()
		if section.Heading != "" {
			fmt.Println(textutil.SafeLine(section.Heading))
		}
		for _, text := range []string{section.Text, section.PlainCode()} {
			if strings.TrimSpace(text) != "" {
				fmt.Println(indented(plain(text)))
			}
		}
	}
	return nil
}

// whyUser prints what runs, and leaves its result to the evidence.
type whyUser struct{ console }

func (u *whyUser) Show(event conversation.Event) {
	if _, finished := event.(conversation.CallFinished); !finished {
		u.console.Show(event)
	}
}
