package ui

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// copyable is what the copy keys act on. Each method gives source text, and words for what it is.
type copyable interface {
	whole() (text, what string)
	code() (text, what string)
}

type nothing struct{}

func (nothing) whole() (text, what string) { return "", "" }
func (nothing) code() (text, what string)  { return "", "" }

// pasteSafe removes escapes and controls, which could end a shell's bracketed paste and run what follows.
func pasteSafe(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return -1
		}
		return r
	}, ansi.Strip(text))
}
