package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

var commandParam = param{name: "command", aliases: []string{"cmd", "commands", "script", "code", "input"}}

var bash = &builtIn{
	name:        "bash",
	description: "Run a shell command: pytest, git diff, mv, rm.",
	place:       InSandbox, source: "command", prepare: prepareBash,
	params: []param{commandParam, timeoutParam, {
		name: "background", description: "only for a server or watcher", boolean: true, optional: true,
		aliases: []string{"runinbackground", "isbackground", "detach", "detached"},
	}},
	aliases: []string{
		"sh", "shell", "terminal", "runcommand", "runshell", "runbash", "runshellcommand", "executecommand",
		"executebash",
	},
}

func prepareBash(ctx context.Context, s *Set, args arguments) (*Call, error) {
	// A bare \n is sometimes meant in a shell, as in `printf %s\n`, but not where it ends a comment or starts a
	// here-document.
	var repairs []string
	if command := args.text("command"); strings.HasPrefix(command, "#") || strings.Contains(command, "<<") {
		repairs = repairLineBreaks(s, args, "command", "#")
	}
	prepare := prepareShell
	if args.flag("background") {
		prepare = prepareJob
	}
	call, err := prepare(ctx, s, args)
	if err != nil {
		return nil, err
	}
	call.Card.Notes = append(repairs, call.Card.Notes...)
	if _, breaks := unescapeBreaks(args.text("command"), "#"); breaks > 0 {
		call.note(suspectBreaksNote)
	}
	return call, nil
}

func prepareShell(ctx context.Context, s *Set, args arguments) (*Call, error) {
	command := args.text("command")
	code := sandbox.Call{Language: sandbox.Bash, Code: command, WatchPipelines: true}
	call, err := prepareModelCode(ctx, s, code, args)
	if err == nil {
		call.then(func(_ context.Context, out *Output) { suggestJob(s, command, out) })
	}
	return call, err
}

const exitBrokenPipe = 141

var (
	// answersWithOne matches the programs whose status 1 means "no match" or "they differ".
	answersWithOne = textutil.Pattern(`^(git )?([ef]?grep|rg|diff|cmp|pgrep)\b`)
	stopsReading   = textutil.Pattern(`\|&?\s*(head\b|(grep|rg) -\w*[qm])`)
	// brokenPipe is how programs that ignore the signal report it.
	brokenPipe = textutil.Pattern(`Broken pipe|EPIPE|terminated by signal 13`)
)

// failedStages names the stages that failed behind a pipe, which the shell ignores, and makes result a failure.
// A stage that only lost its reader, as in `yes | head -1`, has not failed.
func failedStages(command string, result *sandbox.Result) (notes []string) {
	for _, stage := range result.FailedStages {
		lostReader := stage.ExitCode == exitBrokenPipe ||
			stopsReading().MatchString(command) && brokenPipe().MatchString(result.Transcript)
		if lostReader || stage.ExitCode == 1 && answersWithOne().MatchString(stage.Command) {
			continue
		}
		note := fmt.Sprintf("In a pipeline, `%s` failed with exit code %d.", stage.Command, stage.ExitCode)
		if len(notes) < 3 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
		if result.Success {
			result.Success, result.ExitCode = false, stage.ExitCode
		}
	}
	return notes
}
