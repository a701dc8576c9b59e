package calls

import (
	tea "github.com/charmbracelet/bubbletea"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/ui/internal/widget"
)

// fullViewLead is how many blocks the full view has above the card's own.
const fullViewLead = 2

// showedMore is the message of a key that showed more of a card, and decided nothing.
const showedMore = widget.Flash("Not run yet: read this part, then press the key again")

// allow gives a verdict that runs code, once all of that code has been on the screen. Until then it shows more.
func allow(verdict conversation.Verdict) func(*card, string) tea.Msg {
	return func(c *card, _ string) tea.Msg {
		if at, found := c.firstUnseen(verdict); found {
			c.list.ScrollTo(at)
			return showedMore
		}
		c.decide(conversation.Decision{Verdict: verdict})
		return nil
	}
}

func (c *card) firstUnseen(verdict conversation.Verdict) (at widget.ListPosition, found bool) {
	blocks := 0 // an edit of a file runs nothing, and can be reviewed afterwards
	switch {
	case verdict == conversation.AllowBatch:
		blocks = len(c.list.Blocks)
	case c.Card.Place == tools.InSandbox, c.Card.Place == tools.MCP, c.Card.Place == tools.OnWeb:
		blocks = 1
	}
	if blocks <= c.seenBlocks {
		return at, false
	}
	return c.list.FirstUnseen(blocks)
}

// noteSeen counts the blocks that were read whole, here or in the full view. They stay read when the width changes.
func (c *card) noteSeen() {
	count := func(list *widget.List, lead int) int {
		if at, found := list.FirstUnseen(len(list.Blocks)); found {
			return at.Block - lead
		}
		return len(list.Blocks) - lead
	}
	c.seenBlocks = max(c.seenBlocks, count(&c.list, 0))
	if c.full != nil {
		c.seenBlocks = max(c.seenBlocks, count(c.full, fullViewLead))
	}
}
