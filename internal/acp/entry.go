package acp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// entry is what the protocol calls a tool call. Questions and receipts are entries too, since no reply can imitate one.
type entry struct {
	id        sdk.ToolCallId
	title     string
	kind      sdk.ToolKind
	status    sdk.ToolCallStatus
	content   []sdk.ToolCallContent
	locations []sdk.ToolCallLocation
	input     json.RawMessage
}

func newEntry(title string, status sdk.ToolCallStatus, content []sdk.ToolCallContent) entry {
	return entry{
		id: sdk.ToolCallId("note-" + rand.Text()), title: textutil.SafeLine(title), kind: sdk.ToolKindOther,
		status: status, content: content,
	}
}

func cardEntry(card tools.Card) entry {
	e := entry{
		id: sdk.ToolCallId(card.ID), title: textutil.SafeLine(card.Words()), kind: sdk.ToolKindOther,
		status: sdk.ToolCallStatusPending,
	}
	if json.Valid(card.Arguments) {
		e.input = card.Arguments
	}
	switch {
	case card.Place == tools.InSandbox:
		e.kind = sdk.ToolKindExecute
	case card.Place == tools.OnWeb:
		e.kind = sdk.ToolKindFetch
	case card.Place == tools.HostWrites:
		e.kind = sdk.ToolKindEdit
	case card.Place == tools.HostReads && card.Tool == "search":
		e.kind = sdk.ToolKindSearch
	case card.Place == tools.HostReads:
		e.kind = sdk.ToolKindRead
	}
	return e
}

// withContentInTitle puts all that the user must judge into the title. A lone diff stays as it is.
func (e entry) withContentInTitle() entry {
	if len(e.content) == 1 && e.content[0].Diff != nil {
		e.locations = []sdk.ToolCallLocation{{Path: e.content[0].Diff.Path}}
		return e
	}
	var texts blocks
	for _, block := range e.content {
		if block.Diff == nil {
			texts = append(texts, block)
			continue
		}
		hunks, _, _ := workspace.Diff(*cmp.Or(block.Diff.OldText, new("")), block.Diff.NewText)
		texts = slices.Concat(texts, text(words(block.Diff.Path)), code("diff", hunks.String()))
	}
	e.title, e.content = textutil.MarkdownInline(e.title), texts
	for _, block := range texts {
		if block.Content.Content.Text != nil {
			e.title += "\n\n" + block.Content.Content.Text.Text
		}
	}
	return e
}

func (e entry) added() sdk.SessionUpdate {
	return sdk.SessionUpdate{ToolCall: &sdk.SessionUpdateToolCall{
		ToolCallId: e.id, Title: e.title, Kind: e.kind, Status: e.status, Content: e.content, Locations: e.locations,
		RawInput: e.input,
	}}
}

func (e entry) asked() sdk.ToolCallUpdate {
	asked := sdk.ToolCallUpdate{
		ToolCallId: e.id, Title: sdk.PatchSet(e.title), Kind: sdk.PatchSet(e.kind), Status: sdk.PatchSet(e.status),
	}
	if e.content != nil {
		asked.Content = sdk.PatchSet(e.content)
	}
	if e.locations != nil {
		asked.Locations = sdk.PatchSet(e.locations)
	}
	if e.input != nil {
		asked.RawInput = sdk.PatchSet(e.input)
	}
	return asked
}

// updated leaves the content as it is when the entry has none.
func (e entry) updated() sdk.SessionUpdate {
	asked := e.asked()
	return sdk.SessionUpdate{ToolCallUpdate: &sdk.SessionToolCallUpdate{
		ToolCallId: e.id, Title: asked.Title, Status: asked.Status, Content: asked.Content, Locations: asked.Locations,
	}}
}
