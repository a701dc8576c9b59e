package textutil

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression that is compiled on first use, so that a package's patterns do not slow the
// launch. An invalid expression panics then.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
