package project

import (
	"regexp"
	"strings"
	"sync"

	"sandpiper/internal/textutil"
)

// A BuildCommand says how a simple command could build the project.
type BuildCommand struct {
	// Words is the command without what only starts it, such as "uv run".
	Words string
	// Compiles is set for a tool that only builds, even if an argument is named like a test.
	Compiles bool
	// RunsTask is set for a tool that builds or tests, depending on the task.
	RunsTask bool
	// Script is the file that it would run, if that were one of the workspace.
	Script string
}

// Each list of the languages is joined here with the tools that belong to none.
var (
	launchers   = factsPattern(`^(?:(?:%s) )+`, func(f Facts) []string { return f.Launchers }, `timeout \S+`)
	compilers   = factsPattern(`^(?:%s)(?: |$)`, func(f Facts) []string { return f.Compilers }, `protoc`)
	taskRunners = factsPattern(`^(?:%s)(?: |$)`, func(f Facts) []string { return f.TaskRunners }, `make|just|task|buf`)
	runsScript  = factsPattern(`^(?:`+pythonProgram+` -m ([\w.]+)|(?:(?:%s) )?([\w./-]+))(?: |$)`,
		func(f Facts) []string { return f.Interpreters }, `sh|bash`)
	// cmakeRunsTests matches a build whose target is the tests.
	cmakeRunsTests = textutil.Pattern(` (?:--target|-t) (?:test|check)\b`)
)

// factsPattern puts the alternatives of all languages, and one more, in the place of %s.
func factsPattern(frame string, list func(Facts) []string, more string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.Replace(frame, "%s", strings.Join(append(collect(list), more), "|"), 1))
	})
}

// ReadBuildCommand takes the words of a simple command.
func ReadBuildCommand(words []string) BuildCommand {
	command := launchers().ReplaceAllString(strings.Join(words, " "), "")
	build := BuildCommand{
		Words: command, Compiles: compilers().MatchString(command) && !cmakeRunsTests().MatchString(command),
		RunsTask: taskRunners().MatchString(command),
	}
	switch match := runsScript().FindStringSubmatch(command); {
	case match == nil:
	case match[1] != "":
		build.Script = strings.ReplaceAll(match[1], ".", "/") + ".py"
	default:
		build.Script = match[2]
	}
	return build
}
