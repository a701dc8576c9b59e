package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/git"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

func commitCommand(f *flags) *cobra.Command {
	var user committer
	var request git.CommitRequest
	var paragraphs []string
	command := &cobra.Command{
		Use:   "commit -m TEXT [FILE…]",
		Short: "Commit what the latest conversation changed",
		Long: `Commit what the latest conversation changed, in all files or in those named. The files are listed first.
Your own edits and what you have staged stay as they are. No hook runs, and the commit is not signed.
The exit status is 0 only if a commit was made and no file had to be left out of it.`,
		PreRunE: func(*cobra.Command, []string) error {
			request.Message = strings.Join(paragraphs, "\n\n")
			if strings.TrimSpace(request.Message) == "" {
				note("sandpiper: give the message with -m TEXT; " +
					"in the full-screen interface, /commit has the model write one")
				return exitStatus(usageStatus)
			}
			return nil
		},
		RunE: func(command *cobra.Command, files []string) error {
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			request.Only, request.Reach = files, s.Reach()
			return withoutModel(command.Context(), s, &user, func(a *assistant.Assistant) error {
				if err := openChanged(command.Context(), a, s.Workspace.Dir()); err != nil {
					return err
				}
				return commitOpened(command.Context(), a, request)
			})
		},
	}
	command.Flags().StringArrayVarP(&paragraphs, "message", "m", nil,
		"the commit message `TEXT`; repeat it for more paragraphs")
	command.Flags().StringVarP(&request.Branch, "branch", "b", "", "create the branch `NAME`, and commit there")
	command.Flags().StringArrayVar(&request.Whole, "whole", nil,
		"commit `FILE` as it is, with your own edits; repeatable")
	command.Flags().BoolVarP(&user.questions.yes, "yes", "y", false, "do not ask")
	return command
}

// openChanged opens the latest conversation that changed a file. One that only asked a question does not hide it.
func openChanged(ctx context.Context, a *assistant.Assistant, dir string) error {
	store := environment.History()
	entries, err := store.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		stored, err := store.Read(entry.ID)
		if err != nil {
			return err
		}
		// Opening it finds the changes of a call that a crash cut short.
		if !slices.ContainsFunc(conversation.Replay(stored).Calls.All, func(c *conversation.Call) bool {
			return c.IsWork() && (c.HasActiveChanges() || c.Running != nil && c.Running.Checkpoint != "")
		}) {
			continue
		}
		resumed, err := conversation.Resume(store, entry.ID, dir)
		if errors.Is(err, conversation.ErrInUse) {
			return fmt.Errorf("%w; use /commit there, or quit it first", err)
		} else if err != nil {
			return err
		}
		a.Open(ctx, resumed)
		note("From the conversation %s: %s", entry.ID, textutil.SafeLine(entry.Title))
		return nil
	}
	return errors.New("there is nothing to commit: no conversation has changed this workspace")
}

func commitOpened(ctx context.Context, a *assistant.Assistant, request git.CommitRequest) error {
	made, err := git.ProposeCommit(ctx, a.Calls, &a.Window, request)
	switch {
	case err != nil:
		return err
	case made.Result.Outcome == conversation.Denied:
		return errors.New("nothing was committed; answer y, or give --yes")
	case made.Result.Outcome != conversation.Succeeded:
		return errors.New(strings.Join(append(made.Result.Notes, made.Result.Output), " "))
	}
	fmt.Println(textutil.SafeLine(made.Result.Output))
	if left := len(made.Card.Commit.LeftOut); left > 0 && len(request.Only) == 0 {
		return fmt.Errorf("the commit lacks %s, as listed above; use --whole FILE, or git",
			textutil.Count(left, "file"))
	}
	return nil
}

// committer asks about a commit on standard input, in place of a card.
type committer struct {
	console
	questions questioner
}

func (c *committer) Show(event conversation.Event) {
	if _, ok := event.(conversation.Notice); ok {
		c.console.Show(event)
	}
}

func (c *committer) Approve(ctx context.Context, offer conversation.Offer) (conversation.Decision, error) {
	answer, err := c.questions.ask(ctx, commitQuestion(offer.Card))
	if answer != 0 {
		return conversation.Decision{}, err
	}
	return conversation.Decision{Verdict: conversation.Allow}, err
}

func commitQuestion(card tools.Card) conversation.Question {
	body := []conversation.Section{{Text: card.Commit.Message + "\n\n", Changes: card.Commit.Changes}}
	for _, text := range slices.Concat(card.Commit.LeftOut, card.Notes) {
		body = append(body, conversation.Section{Text: "· " + textutil.SafeLine(text)})
	}
	return conversation.Question{
		Title: "Make this commit?", Body: body,
		Choices: []conversation.Choice{{Key: 'y', Label: "commit"}, {Key: 'n', Label: "leave as is"}},
	}
}
