package widget

import "strings"

// history is the messages that an editor has sent, oldest first.
type history struct {
	entries []string
	// While the user walks the history, each entry visited, and the draft at len(entries), keeps its buffer.
	visited map[int]*buffer
	place   int
}

// draft is what the user had typed before they began to walk the history, or nil.
func (h *history) draft() *buffer { return h.visited[len(h.entries)] }

// add ends the walk, and appends the draft that it left behind and then the message.
func (h *history) add(sent *buffer) {
	for _, b := range []*buffer{h.draft(), sent} {
		isNew := b != nil && (len(h.entries) == 0 || h.entries[len(h.entries)-1] != b.text)
		if isNew && strings.TrimSpace(b.text) != "" {
			h.entries = append(h.entries, b.text)
		}
	}
	h.visited, h.place = nil, len(h.entries)
}

// step leaves the current buffer for an earlier or a later one. It returns nil at either end.
func (h *history) step(current *buffer, by int) *buffer {
	to := h.place + by
	if to < 0 || to > len(h.entries) {
		return nil
	}
	if h.visited == nil {
		h.visited = map[int]*buffer{}
	}
	h.visited[h.place], h.place = current, to
	if h.visited[to] == nil {
		return &buffer{text: h.entries[to]}
	}
	return h.visited[to]
}
