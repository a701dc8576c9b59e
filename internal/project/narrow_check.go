package project

import (
	"slices"
	"strings"

	"sandpiper/internal/index"
)

// narrowing asks for a command that runs only the test files that are about one source file.
type narrowing struct {
	// whole is the check that runs all tests.
	whole, source string
	tests         []string
	read          func(string) (string, error)
}

// NarrowCheck returns a command that runs only some test files, which are about a source file.
// If their runner is not known, it returns the whole check.
func NarrowCheck(whole, source string, tests []string, read func(string) (string, error)) string {
	tests = slices.DeleteFunc(slices.Clone(tests), index.IsTestData)
	for _, facts := range allFacts() {
		if facts.Narrow == nil {
			continue
		}
		command := facts.Narrow(narrowing{whole, source, tests, read})
		if command != "" {
			return command
		}
	}
	return whole
}

func pathArguments(paths []string) string {
	var words []string
	for _, name := range paths {
		words = append(words, shellWord(name))
	}
	return strings.Join(words, " ")
}
