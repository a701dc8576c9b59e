// Package noquery, once imported, stops Bubble Tea from querying the terminal before main.
//
// That query swallows keys typed ahead, and waits five seconds for a terminal that does not answer.
// It is skipped when TERM is "dumb", so TERM says that for as long as Bubble Tea initialises.
package noquery

import (
	_ "github.com/charmbracelet/bubbletea" // so that its init has run before ours

	"sandpiper/ui/internal/noquery/early"
)

func init() { early.Restore() }
