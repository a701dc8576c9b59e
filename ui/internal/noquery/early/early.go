// Package early hides the terminal's type until package noquery restores it.
//
// Of the packages whose imports are ready, Go initialises the first by import path. This one needs only
// syscall and sorts before "time", which Bubble Tea needs, so it always runs first. Import nothing else here.
package early

import "syscall"

var term, hadTerm = syscall.Getenv("TERM")

func init() { _ = syscall.Setenv("TERM", "dumb") }

// Restore puts TERM back as it was.
func Restore() {
	if hadTerm {
		_ = syscall.Setenv("TERM", term)
	} else {
		_ = syscall.Unsetenv("TERM")
	}
}
