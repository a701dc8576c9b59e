package acp

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

type blocks = []sdk.ToolCallContent

// content fills one entry. Editors read its text as Markdown, so all that is untrusted is escaped or fenced.
type content struct {
	files *workspace.Workspace
	// room is how many more bytes of whole files its diffs may hold.
	room int64
	// past is set when the files as they are now say nothing of a diff.
	past bool
}

func text(markdown string) blocks {
	if markdown == "" {
		return nil
	}
	return blocks{sdk.ToolContent(sdk.TextBlock(markdown))}
}

// words keeps the layout of text that has several lines.
func words(plain string) string {
	if plain = strings.TrimRight(plain, "\n"); strings.Contains(plain, "\n") {
		return textutil.MarkdownBlock("text", textutil.Reveal(plain))
	}
	return textutil.MarkdownInline(plain)
}

func facts(lines ...string) blocks {
	var list []string
	for _, line := range lines {
		list = append(list, "- "+textutil.MarkdownInline(line))
	}
	return text(strings.Join(list, "\n"))
}

// code is for what the user must judge, so nothing in it goes unseen. language may be a file's name.
func code(language, source string) blocks {
	if source == "" {
		return nil
	}
	return text(textutil.MarkdownBlock(strings.TrimPrefix(path.Ext("."+language), "."), textutil.Reveal(source)))
}

func output(printed string) blocks {
	if printed == "" {
		return nil
	}
	return text(textutil.MarkdownBlock("text", textutil.Collapse(printed)))
}

func receipt(r conversation.Receipt) blocks {
	var lines []string
	for _, line := range conversation.ReceiptLines(r) {
		lines = append(lines, line.Text)
	}
	return facts(lines...)
}

func (c *content) card(card tools.Card) blocks {
	var pins []string
	if card.Place == tools.Outside {
		pins = append(pins, "▲ runs outside the sandbox, and cannot be undone")
	}
	if card.Job {
		pins = append(pins, "▲ a job: it goes on running between calls, until it ends or /jobs stops it")
	}
	for _, finding := range card.Findings {
		pins = append(pins, fmt.Sprintf("▲ line %d: %s", finding.Line, finding.Text))
	}
	pinned := facts(append(pins, card.Notes...)...)
	switch {
	case card.Commit != nil:
		// The files may also hold edits of the user, which are no part of the commit.
		inGit := &content{files: c.files, past: true}
		return slices.Concat(pinned, code("text", card.Commit.Message), inGit.changes(card.Commit.Changes, after), facts(card.Commit.LeftOut...))
	case card.Diff == nil:
		return append(pinned, code(card.Language, card.Source)...)
	case card.Arguments == nil: // only a file tool's summary is its path
		return append(pinned, code("diff", card.Diff.String())...)
	}
	change := workspace.Change{Path: card.Summary, Kind: workspace.Modified, Diff: card.Diff}
	if card.Diff[0].Old.To == 0 {
		change.Kind = workspace.Added
	}
	return append(pinned, c.diff(change, before)...)
}

func (c *content) offer(offer conversation.Offer) (all blocks) {
	if offer.Problem != "" {
		all = facts("✗ " + offer.Problem)
	}
	switch {
	case offer.Receipt != nil:
		return slices.Concat(all, receipt(*offer.Receipt), c.changes(offer.Trial.Changes, before))
	case offer.Trial != nil:
		return slices.Concat(all, c.card(offer.Card), text("**On a copy of the workspace:**"), c.result(*offer.Trial, before))
	}
	return append(all, c.card(offer.Card)...)
}

// finished shows the card only as far as the changes do not.
func (c *content) finished(call *conversation.Call) blocks {
	card := call.Card
	if card.Place == tools.HostReads || card.Place == tools.HostWrites && len(call.Result.Changes) > 0 {
		card.Source, card.Diff = "", nil
	}
	result := *call.Result
	if call.Job != nil && call.Job.Result != nil {
		result = *call.Job.Result
		result.Changes = call.Result.Changes
	}
	all := slices.Concat(c.card(card), c.result(result, after))
	if by := call.Decision.By; by != "" && by != "user" {
		all = append(all, facts("decided by "+by)...)
	}
	return all
}

func (c *content) result(r conversation.Result, now side) blocks {
	status := string(r.Outcome)
	if r.KillReason != "" && r.Outcome == conversation.Killed {
		status += " (" + string(r.KillReason) + ")"
	}
	if r.ExitCode != nil {
		status += fmt.Sprintf(", exit code %d, %d ms", *r.ExitCode, r.DurationMS)
	}
	lines := append([]string{status}, r.Notes...)
	if r.OutputFile != "" {
		lines = append(lines, "the whole output is in "+r.OutputFile)
	}
	for _, connection := range r.Connections {
		line := "connected to " + connection.Host
		if !connection.Allowed {
			line = "refused a connection to " + connection.Host + ": " + connection.Reason
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	var figures blocks
	for _, name := range r.Figures {
		if data, err := os.ReadFile(name); err != nil {
			lines = append(lines, "a figure cannot be read: "+err.Error())
		} else {
			figures = append(figures, sdk.ToolContent(sdk.ImageBlock(base64.StdEncoding.EncodeToString(data), "image/png")))
		}
	}
	return slices.Concat(output(r.Output), figures, facts(lines...), c.changes(r.Changes, now))
}

func (c *content) sections(body []conversation.Section, now side) (all blocks) {
	for _, section := range body {
		all = slices.Concat(all, text(words(textutil.JoinLines(section.Heading, section.Text))),
			code(section.Language, section.PlainCode()), c.changes(section.Changes, now))
	}
	return all
}

// changes names every change, since many have no diff, and a diff shows no warning.
func (c *content) changes(changes []workspace.Change, now side) blocks {
	var lines []string
	var diffs blocks
	for _, change := range workspace.FlaggedLast(changes) {
		lines, diffs = append(lines, change.String()), append(diffs, c.diff(change, now)...)
	}
	return append(facts(lines...), diffs...)
}

// locations are the first few files that the editor can follow a call to.
func (c *content) locations(changes []workspace.Change) (places []sdk.ToolCallLocation) {
	for _, change := range changes {
		if change.Diff != nil && change.Kind != workspace.Deleted && len(places) < 10 {
			places = append(places, sdk.ToolCallLocation{Path: filepath.Join(c.files.Dir(), change.Path)})
		}
	}
	return places
}
