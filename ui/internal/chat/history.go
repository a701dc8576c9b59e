package chat

import (
	"slices"

	"sandpiper/internal/state"
)

const (
	maxEntries = 500
	maxBytes   = 1 << 20
)

type stored struct {
	Entries []string `json:"entries"`
}

func historyFile(path string) state.File[stored] {
	return state.File[stored]{Path: path, Version: 1, Advice: "remove it to start a new history of prompts"}
}

// LoadHistory returns the entries, oldest first. A missing or empty file has none.
func LoadHistory(path string) ([]string, error) {
	history, err := historyFile(path).Read()
	return history.Entries, err
}

// AddToHistory stores an entry, and drops the oldest past the bounds. It never replaces a file that it cannot read.
func AddToHistory(path, entry string) error {
	if len(entry) > maxBytes/4 {
		return nil // one huge paste must not push out all the rest; the conversation keeps it
	}
	return historyFile(path).Update(func(history *stored) error {
		entries := append(slices.DeleteFunc(history.Entries, func(e string) bool { return e == entry }), entry)
		first, size := len(entries), 0
		for first > 0 && len(entries)-first < maxEntries && size+len(entries[first-1]) <= maxBytes {
			first--
			size += len(entries[first])
		}
		history.Entries = entries[first:]
		return nil
	})
}
