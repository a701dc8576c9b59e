package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/verify"
)

func runCommand(f *flags) *cobra.Command {
	var asJSON, testsMayChange bool
	command := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Give the model one request, without the full-screen interface",
		Long: `Give the model one request, without the full-screen interface.
With - as the PROMPT, read it from standard input.
Nobody is asked about calls, so they are denied unless --approve, --allow or a saved rule allows them.

Exit status:
  0    The model finished its answer, and the check passed or was not needed.
  1    The turn failed, or the check failed or is unproven (it passes, but tests were removed or rewritten).
       With --check, also if that command did not run.
       With --attempts, also if no attempt passed and was applied. Applying needs --approve all.
  130  You interrupted it.`,
		Example: `  sandpiper run --approve all --check "pytest -q" "fix the failing test"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			prompt, err := readPrompt(args)
			if err != nil {
				return err
			}
			options, err := f.sessionOptions(command)
			if err != nil {
				return err
			}
			options.TestsMayChange, options.Relayed = testsMayChange, len(args) == 1 && args[0] == "-"
			mustPass := options.Config.Check != "" && options.Config.Check != verify.Off || options.Attempts > 0
			return runTurn(command.Context(), options, prompt, &runUser{asJSON: asJSON, mustPass: mustPass})
		},
	}
	f.addAgent(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print each event as a line of JSON")
	command.Flags().BoolVar(&testsMayChange, "tests-may-change", false,
		"accept a check that passes only with changed tests")
	return command
}

func readPrompt(args []string) (string, error) {
	prompt := strings.Join(args, " ")
	if prompt == "-" {
		data, err := readAtMost(os.Stdin, session.MaxPromptBytes, session.ErrLongPrompt)
		if err != nil {
			return "", err
		}
		prompt = strings.TrimRight(string(data), "\r\n")
	}
	if strings.TrimSpace(prompt) == "" {
		return "", errors.New("the prompt is empty; say what you want done")
	}
	return prompt, nil
}

func runTurn(ctx context.Context, options session.Options, prompt string, user *runUser) error {
	options.OneTurn = true
	s := session.New(options, user)
	err := s.RunWhile(ctx, func(ctx context.Context) error { return s.Prompt(ctx, prompt) })
	switch {
	case err != nil:
		if user.asJSON {
			user.Show(conversation.Notice{Level: conversation.Error, Text: err.Error()})
		}
		return err
	case user.ended.Reason == "cancelled":
		return exitStatus(interruptedStatus)
	case options.Attempts > 0 && len(user.ended.Changes) == 0:
		// No attempt was applied, whatever the check says of the files as they were.
	case user.ended.Reason == "done" && isGoodEnough(user.ended.Receipt, user.mustPass, options.TestsMayChange):
		return nil
	}
	return exitStatus(1)
}

// isGoodEnough reports whether a receipt earns the status 0. A check that nobody asked for need not have run.
func isGoodEnough(receipt conversation.Receipt, mustPass, testsMayChange bool) bool {
	if receipt.Check == conversation.CheckNotRun {
		return !mustPass && !receipt.ChangedAfterCheck
	}
	return receipt.Accepted(testsMayChange)
}

// runUser prints a turn, as text or as JSON, and remembers how it ended.
type runUser struct {
	console
	asJSON, mustPass bool

	order sync.Mutex
	ended conversation.TurnEnded
}

func (u *runUser) Show(event conversation.Event) {
	u.order.Lock()
	defer u.order.Unlock()
	if ended, ok := event.(conversation.TurnEnded); ok {
		u.ended = ended
	}
	if !u.asJSON {
		u.console.Show(event)
		return
	}
	line, err := conversation.EncodeRecord(event.Type(), time.Now(), event)
	if err == nil {
		err = writeJSONLine(os.Stdout, line)
	}
	if err != nil {
		note("cannot print an event: %v", err)
	}
}
