// Package project knows each language's tools: what a project's image needs, and how its tests are run and read.
//
// For the image it reads only what chooses a tool or a version. The package managers read the rest, in the build.
//
// A project's check runs as it is, with hooks in its environment that make any known runner write a report.
// TraceTests then runs it again, and the hooks record the lines of a few chosen tests. Results come from the first
// run, so recording cannot change them.
package project

import "io/fs"

// An Ecosystem is all that Sandpiper knows about one language's tools. Its files start with the language's name.
type Ecosystem interface {
	// Manifests returns patterns for the names of the files that say what to install.
	Manifests() []string
	// Image adds to a recipe the toolchain and the installs that the language's projects need, if there are any.
	Image(*draft)
	// Detect returns the language's projects that have tests.
	Detect(Tree) []Suite
	// Hooks says how to make the test runners write a report.
	Hooks() TestHooks
	// Results reads that report, which is untrusted and may be cut short.
	Results(report []byte, files fs.FS) []TestResult
	// Diagnostics returns the project's compilers and linters that bear on a changed file.
	Diagnostics(files fs.FS, changed string) []Linter
}

// ecosystems add to an image from the last to the first, so that those that need the C compiler share its layer.
var ecosystems = []Ecosystem{python{}, golang{}, node{}, java{}, rust{}, native{}}
