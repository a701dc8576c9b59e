package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// console is the user of a command with no screen. Replies go to standard output, and all else to standard error.
type console struct {
	// ask answers questions; without it they are dismissed unseen.
	ask func(context.Context, conversation.Question) (int, error)

	mu sync.Mutex
	// streamed is set while a reply is being printed as it comes.
	streamed bool
}

// Approve denies: with no screen, nobody can read the card.
func (c *console) Approve(_ context.Context, offer conversation.Offer) (conversation.Decision, error) {
	if offer.Receipt != nil {
		note("%s", indented(offer.Card.Source))
		const reason = "with nobody to ask, only an attempt that passed is applied, and only under --approve all"
		return conversation.Decision{Unasked: true, Reason: reason}, nil
	}
	return conversation.Decision{
		Unasked: true, Reason: "nobody is there to approve it (see --approve and --allow)",
	}, nil
}

func (c *console) Ask(ctx context.Context, question conversation.Question) (int, error) {
	if c.ask == nil {
		return conversation.Dismissed, nil
	}
	return c.ask(ctx, question)
}

func (c *console) Show(event conversation.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := event.(type) {
	case conversation.Streamed:
		// Only a terminal: a reply that breaks off is asked for again, and a pipe should get it once.
		if e.Text != "" && isTerminal(os.Stdout) {
			c.streamed = true
			fmt.Print(plain(e.Text))
		}
	case conversation.Replied:
		if !c.endStream() && e.Text != "" && !e.Dropped {
			fmt.Println(plain(strings.TrimSuffix(e.Text, "\n")))
		}
	case conversation.Waiting:
		c.endStream()
	case conversation.CallProposed:
		note("→ %s", textutil.SafeLine(e.Words()))
		for _, warning := range conversation.CardWarnings(e.Card) {
			note("  warning: %s", textutil.SafeLine(warning.Text))
		}
	case conversation.CallDecided:
		if strings.HasPrefix(e.By, "rule ") {
			note("  allowed by %s", textutil.SafeLine(e.By))
		}
	case conversation.CallFinished:
		showResult(e.Result)
	case conversation.Undone:
		for _, remark := range conversation.DescribeUndo(e) {
			note("%s", remark.Text)
		}
	case conversation.TurnEnded:
		for _, line := range conversation.ReceiptLines(e.Receipt) {
			note("receipt: %s", textutil.SafeLine(line.Text))
		}
	case conversation.Notice:
		c.endStream()
		note("%s: %s", e.Level, e.Text)
	case conversation.Progress:
		if e.Line != "" {
			buildProgress(e.Line)
		}
	}
}

func (c *console) endStream() (was bool) {
	was, c.streamed = c.streamed, false
	if was {
		fmt.Println()
	}
	return was
}

func showResult(result conversation.Result) {
	if result.ExitCode != nil && result.Output != "" {
		note("%s", indented(result.Output))
	}
	described := conversation.DescribeResult(result)
	if result.ExitCode == nil && result.Outcome == conversation.Failed && result.Output != "" {
		note("  %s: %s", described.Status, result.Output)
	} else {
		note("  %s", described.Status)
	}
	for _, remark := range described.Remarks {
		note("%s", indented(remark.Text))
	}
	for _, figure := range result.Figures {
		note("%s", indented(figure))
	}
	for _, connection := range described.Connections {
		note("  %s", textutil.SafeLine(connection.Text))
	}
	for _, change := range workspace.FlaggedLast(result.Changes) {
		note("  %s", textutil.SafeLine(change.String()))
	}
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ")
}

// questioner prints questions and reads the answers from standard input.
type questioner struct {
	input *bufio.Reader
	// output, if set, gets the questions in place of standard output.
	output *os.File
	// yes takes every question's first choice, which for a file that the user changed is to keep it.
	yes bool
}

func (q *questioner) ask(ctx context.Context, question conversation.Question) (int, error) {
	out := cmp.Or(q.output, os.Stdout)
	fmt.Fprintln(out, textutil.SafeLine(question.Title))
	for _, section := range question.Body {
		for _, text := range []string{section.Text, section.Code} {
			if text != "" {
				fmt.Fprintln(out, indented(textutil.Reveal(text)))
			}
		}
		for _, change := range workspace.FlaggedLast(section.Changes) {
			fmt.Fprintln(out, "  "+textutil.SafeLine(change.String()))
		}
	}
	if q.yes {
		fmt.Fprintln(out, "--yes:", question.Choices[0].Label)
		return 0, nil
	}
	var hints []string
	for _, choice := range question.Choices {
		hints = append(hints, fmt.Sprintf("%c: %s", choice.Key, choice.Label))
	}
	fmt.Fprintf(out, "[%s] ", strings.Join(hints, ", "))
	answer, err := q.readLine(ctx)
	if !isTerminal(os.Stdin) {
		fmt.Fprintln(out)
	}
	return slices.IndexFunc(question.Choices, func(c conversation.Choice) bool {
		return answer == string(c.Key) || c.Key == 'y' && answer == "yes"
	}), err
}

// readLine gives up on Ctrl+C. Its goroutine cannot be stopped, but the program is then ending.
func (q *questioner) readLine(ctx context.Context) (string, error) {
	if q.input == nil {
		q.input = bufio.NewReader(os.Stdin)
	}
	lines := make(chan string, 1)
	go func() {
		line, _ := q.input.ReadString('\n')
		lines <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-lines:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
