package verify

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"sandpiper/internal/call"
	"sandpiper/internal/changes"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

const (
	// Off is the setting that runs no check.
	Off = "off"
	// timeouts is how many times a call's time limit a check gets.
	timeouts = 4
)

// Check is the project's check.
type Check struct {
	// Setting is the command that the user named, Off, or empty to have one found.
	Setting string
	// Required has a turn make the check pass, also one that was found, whatever failed before.
	Required bool
	Tools    *tools.Set
	Undoer   changes.Undoer
	Policy   call.Policy
	// Copy is where the check runs on other versions of the files, and where a pass is confirmed.
	Copy      *call.CopyRunner
	Baselines *Baselines

	// cannotStart holds why a command that was found cannot run in this sandbox, and "" for one that can.
	cannotStart map[string]string
	// resets counts the changes of the sandbox, after each of which earlier runs no longer compare.
	resets int
}

// Command returns the check of the whole workspace, and for one that was found, the file that it came from.
func (c *Check) Command(ctx context.Context) (command, source string) {
	switch c.Setting {
	case Off:
		return "", ""
	case "":
		f := find(ctx, c.Tools)
		f.documented = slices.DeleteFunc(f.documented, func(command string) bool {
			return c.cannotStart[command] != ""
		})
		return f.whole().describe()
	}
	return c.Setting, ""
}

// firstRunnable asks the sandbox which of the commands in a rules file can start there. One that names a changed file
// is taken in any case, or breaking its script would switch it off.
func (c *Check) firstRunnable(ctx context.Context, commands, changed []string) (command, whyNot string) {
	for _, command := range commands {
		if slices.ContainsFunc(changed, func(file string) bool { return namesFile(command, file) }) {
			delete(c.cannotStart, command)
			return command, ""
		}
		why, known := c.cannotStart[command]
		if !known || why != "" {
			_, why = project.Runnable(ctx, c.Tools.Sandbox, c.Tools.Workspace.FS(), []string{command})
		}
		if ctx.Err() == nil {
			c.remember(command, why)
		}
		if why == "" {
			return command, ""
		}
		if whyNot == "" {
			whyNot = why
		}
	}
	return "", whyNot
}

func (c *Check) remember(command, whyNot string) {
	if c.cannotStart == nil {
		c.cannotStart = map[string]string{}
	}
	c.cannotStart[command] = whyNot
}

// Reset forgets all that depends on the sandbox. It comes before that is changed.
func (c *Check) Reset() {
	c.Copy.StopBackground()
	c.cannotStart = nil
	c.resets++
	c.Baselines.clear()
}

// Limit is the time that a run of the check may take, or 0 for the sandbox's own limit.
func (c *Check) Limit() time.Duration { return min(timeouts*c.Tools.Timeout, sandbox.MaxTimeout) }

// Proposal is the check of the whole workspace as a call, with why pinned on its card. ok is false if there is none.
func (c *Check) Proposal(ctx context.Context, why string) (_ call.Proposal, ok bool) {
	if c.Setting == "" {
		c.firstRunnable(ctx, find(ctx, c.Tools).documented, nil)
	}
	command, source := c.Command(ctx)
	p := c.proposal(command, "", nil)
	p.Notes = notes(source, why)
	return p, command != ""
}

func notes(source, why string) (notes []string) {
	if source != "" {
		notes = append(notes, "found in "+source)
	}
	if why != "" {
		notes = append(notes, why)
	}
	return notes
}

// proposal is a command as a call of the check. execute, if set, takes the place of a plain run in the shell.
func (c *Check) proposal(command string, purpose tools.Purpose, execute tools.Executor) call.Proposal {
	return call.Proposal{
		Call: call.New("check", map[string]any{"command": command}), Origin: tools.FromCheck, Bounded: true,
		Prepare: func(ctx context.Context, id string) (*tools.Call, error) {
			prepared, err := c.Tools.PrepareCheck(ctx, id, command, c.Limit())
			if err == nil {
				prepared.Card.Purpose, prepared.Execute = purpose, execute
			}
			return prepared, err
		},
		// The model gets the failures apart, and only if it is to act on them.
		Amend: func(finished *conversation.CallFinished) { finished.ModelText = "" },
	}
}

// Measure runs a command that was allowed, and reads each test's result. files is the sandbox's workspace.
func (c *Check) Measure(
	ctx context.Context, box tools.Sandbox, files fs.FS, request project.TestRequest,
) (*Run, error) {
	report, err := project.RunTests(ctx, box, files, request)
	return NewRun(request.Command, report, c.Tools.Redactor), err
}

// requestFor turns the code of an allowed call into a run of the tests.
func requestFor(code sandbox.Call) project.TestRequest {
	request := project.TestRequest{Command: code.Code, Timeout: code.Timeout}
	if code.Stdout != nil {
		request.Live = func(text string) { _, _ = code.Stdout.Write([]byte(text)) } // it writes to the screen
	}
	return request
}

// result is a run as its call shows it. One that was stopped has its output so far.
func result(ctx context.Context, run *Run, err error) (sandbox.Result, error) {
	if run == nil || err != nil && ctx.Err() == nil {
		return sandbox.Result{}, err
	}
	result := run.Result
	result.Success = run.Succeeded() && err == nil
	if err != nil {
		result.WasKilled, result.KillReason = true, sandbox.KilledCancelled
	}
	return result, nil
}

// RunNow proposes the check between turns. The model hears of it with the next message.
func (c *Check) RunNow(ctx context.Context, runner *call.Runner) error {
	proposal, _ := c.Proposal(ctx, "")
	command, _ := c.Command(ctx)
	proposal.Prepare = c.proposal(command, "",
		func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (sandbox.Result, error) {
			run, err := c.Measure(ctx, box, c.Tools.Workspace.FS(), requestFor(code))
			return result(ctx, run, err)
		}).Prepare
	proposal.Amend = func(finished *conversation.CallFinished) {
		finished.ModelText = textutil.JoinLines("The user asked for the check: "+command, finished.ModelText)
	}
	runner.Recorder.ClearFault()
	runner.Recorder.Name("/check")
	_, err := runner.Run(ctx, proposal)
	runner.CloseAll(ctx, conversation.Cancelled)
	return err
}
