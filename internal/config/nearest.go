package config

import (
	"fmt"
	"strings"
)

// Nearest returns the valid word that word is most likely a typo of, or "" when none is close.
func Nearest(word string, valid []string) string {
	word = strings.ToLower(strings.TrimSpace(word))
	best, least := "", max(1, len([]rune(word))/3)+1
	for _, candidate := range valid {
		if d := distance([]rune(word), []rune(strings.ToLower(candidate))); d < least {
			best, least = candidate, d
		}
	}
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		if best == "" && min(len(word), len(lower)) >= 3 &&
			(strings.Contains(lower, word) || strings.Contains(word, lower)) {
			best = candidate
		}
	}
	return best
}

func suggest(word string, valid []string) string {
	if near := Nearest(word, valid); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(valid, ", ")
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	var older, last []int
	for i := 0; i <= len(a); i++ {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			default:
				row[j] = 1 + min(last[j], row[j-1], last[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], older[j-2]+1)
				}
			}
		}
		older, last = last, row
	}
	return last[len(b)]
}
