// Package project knows each language's tools: what a project's image needs, and how its tests are run and read.
//
// For the image it reads only what chooses a tool or a version. The package managers read the rest, in the build.
//
// A project's check runs as it is, with hooks in its environment that make any known runner write a report.
// TraceTests then runs it again, and the hooks record the lines of a few chosen tests. Results come from the first
// run, so recording cannot change them.
package project

import (
	"io/fs"
	"path"
	"slices"
	"sync"
)

// An Ecosystem is all that Sandpiper knows about one language's tools. Its files start with the language's name.
type Ecosystem interface {
	// Facts returns the tables that all languages feed into shared code.
	Facts() Facts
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
	// Diagnostics returns the project's compilers and linters that check a changed file.
	Diagnostics(files fs.FS, changed string) []Linter
}

// ecosystems add to an image from the last to the first, so that those that need the C compiler share its layer.
var ecosystems = []Ecosystem{python{}, golang{}, node{}, java{}, rust{}, native{}}

// Facts describe a language's files and programs. Every field after Extensions is optional.
type Facts struct {
	// Name is the Language of its suites.
	Name string
	// Extensions are those of its source files, such as ".py".
	Extensions []string
	// UsualCommands build, lint or format a project that has no script for that.
	UsualCommands []usualCommand
	// Scripts returns the command for each script that the top folder's manifest defines, by the script's name.
	Scripts func(t Tree, read func(string) (string, error)) map[string]string
	// ScriptsRunBy returns the shell code of those scripts, if the program is one that runs them.
	ScriptsRunBy func(program string, read func(file string) string) []string

	// These are regular expressions for the start of a command. Launchers, such as "uv run", only start the command
	// that follows them, and Interpreters run a script.
	Launchers, Interpreters []string
	// Compilers only build. TaskRunners build or test, depending on the task. TestRunners run tests.
	Compilers, TaskRunners, TestRunners []string
	// FilterOptions make a runner pick single tests.
	FilterOptions []string
	// CannotStart says why a command will fail although its program exists, or returns "".
	CannotStart func(step, fs.FS) string
	// Narrow returns a command that runs only some test files, or "" if it knows none.
	Narrow func(narrowing) string
	// TracesSingleLines is set if a trace lists the lines that ran, and not whole blocks.
	TracesSingleLines bool

	// TestSettings are patterns for the names of the files that decide which tests run, and how they are judged.
	TestSettings []string
	// IsTestSetting recognises such files by more than their names.
	IsTestSetting func(ChangedFile) bool
	// ImportsTestLibrary is a regular expression for a line that only test code has.
	ImportsTestLibrary string
	// MixedManifests restore the test settings in the files of these names, which also list dependencies.
	MixedManifests map[string]func(ChangedFile) OldTests
	// InSourceTests restores the tests that a source file holds beside its code, if it has any.
	InSourceTests func(ChangedFile) (old OldTests, found bool)

	// Registry is where /install gets the language's packages, if it takes them by name.
	Registry *registry
	// Installers are its package managers' commands.
	Installers []installCommand
	// Programs gives, for each of the language's tools, the name under which /install gets it.
	Programs map[string]string
}

var allFacts = sync.OnceValue(func() (all []Facts) {
	for _, ecosystem := range ecosystems {
		all = append(all, ecosystem.Facts())
	}
	return all
})

// collect joins one list of every language's facts.
func collect[T any](list func(Facts) []T) (all []T) {
	for _, facts := range allFacts() {
		all = append(all, list(facts)...)
	}
	return all
}

// factsOf returns the facts of a source file's language. They are empty if it has no Ecosystem.
func factsOf(file string) Facts {
	for _, facts := range allFacts() {
		if slices.Contains(facts.Extensions, path.Ext(file)) {
			return facts
		}
	}
	return Facts{}
}
