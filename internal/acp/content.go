package acp

import (
	"encoding/base64"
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
	plain = strings.TrimRight(plain, "\n")
	if strings.Contains(plain, "\n") {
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

func remarkLines(remarks []conversation.Remark) (lines []string) {
	for _, remark := range remarks {
		if remark.Warning {
			remark.Text = "▲ " + remark.Text
		}
		lines = append(lines, remark.Text)
	}
	return lines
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
	pinned := facts(remarkLines(conversation.DescribeCard(card))...)
	switch {
	case card.Commit != nil:
		// The files may also hold edits of the user, which are no part of the commit.
		inGit := &content{files: c.files, past: true}
		return slices.Concat(pinned, code("text", card.Commit.Message), inGit.changes(card.Commit.Changes, after),
			facts(card.Commit.LeftOut...))
	case card.Diff == nil:
		return append(pinned, code(card.Language, card.Source)...)
	case card.Arguments == nil: // only a file tool's summary is its path
		return append(pinned, code("diff", card.Diff.String())...)
	}
	change := workspace.Change{Path: card.Summary, Kind: workspace.Modified, Diff: card.Diff}
	if card.Creates {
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
		tried := c.result(conversation.DescribeResult(*offer.Trial), before)
		return slices.Concat(all, c.card(offer.Card), text("**On a copy of the workspace:**"), tried)
	}
	return append(all, c.card(offer.Card)...)
}

// finished shows the card only as far as the changes do not.
func (c *content) finished(call *conversation.Call) blocks {
	card := call.Card
	if card.IsPlainRead() || card.Place == tools.HostWrites && len(call.Result.Changes) > 0 {
		card.Source, card.Diff = "", nil
	}
	return slices.Concat(c.card(card), c.result(conversation.Describe(call), after))
}

func (c *content) result(d conversation.Description, now side) blocks {
	r, list := d.Result, remarkLines(d.Facts())
	var figures blocks
	for _, name := range r.Figures {
		if data, err := os.ReadFile(name); err != nil {
			list = append(list, "a figure cannot be read: "+err.Error())
		} else {
			figures = append(figures,
				sdk.ToolContent(sdk.ImageBlock(base64.StdEncoding.EncodeToString(data), "image/png")))
		}
	}
	return slices.Concat(output(r.Output), figures, facts(list...), c.changes(r.Changes, now))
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
