package verify

import (
	"context"
	"slices"
	"sync"

	"sandpiper/internal/agent"
	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

// mostBaselines is enough for the turns that follow each other, and for undo.
const mostBaselines = 8

// Baselines keeps the latest runs of the check by their command and the content of their files.
// It is safe for concurrent use.
type Baselines struct {
	mu   sync.Mutex
	runs []keyedRun
}

type keyedRun struct {
	*Run
	files string
}

func (b *Baselines) add(run *Run, files string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs = slices.Insert(b.runs[:min(len(b.runs), mostBaselines-1)], 0, keyedRun{run, files})
}

func (b *Baselines) get(command, files string) *Run {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, run := range b.runs {
		if run.Command == command && run.files == files {
			return run.Run
		}
	}
	return nil
}

func (b *Baselines) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs = nil
}

// noEvidence is the error for a run that a verdict needs and cannot have.
type noEvidence struct{ what, why string }

func (e noEvidence) Error() string { return e.what + ": " + e.why }

// onCopy runs the check on other versions of the files, under the decision for a run in the workspace.
type onCopy struct {
	*judge
	turn    *agent.Turn
	verdict *verdict
}

// baseline returns the check on the files as the turn found them, or nil if they had none.
func (c onCopy) baseline(ctx context.Context, change NetChange) (run *Run, err error) {
	command := c.oldCommand()
	known := c.baselineSoFar()
	if command == "" || known != nil && known.Command == command {
		return known, nil
	}
	versions := change.Versions(Before)
	c.Copy.AwaitBackground(ctx)
	run = c.Baselines.get(command, c.verdict.files.Key(versions))
	if run == nil {
		run, err = c.run(ctx, tools.Baseline, command, versions)
	}
	c.before, c.beforeAt = run, c.resets
	return run, err
}

// run runs a command on the copy. The outdated versions look old there, so that a build makes them anew.
func (c onCopy) run(
	ctx context.Context, purpose tools.Purpose, command string, versions []checkpoint.Version,
	outdated ...checkpoint.Version,
) (*Run, error) {
	isAllowed := func(connection sandbox.Connection) bool { return connection.Allowed }
	needsHosts := c.Copy.SandboxWithHosts != nil && slices.ContainsFunc(c.verdict.call.Result.Connections, isAllowed)
	var run *Run
	var key string
	execute := func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (_ sandbox.Result, err error) {
		run, err = c.measureCopy(ctx, box, requestFor(code), key)
		return result(ctx, run, err)
	}
	proposal := c.proposal(command, purpose, execute)
	proposal.OnCopy = true
	proposal.PrepareCopy = func(ctx context.Context) (_ tools.Sandbox, err error) {
		key, err = c.Copy.VaryClean(ctx, versions, outdated)
		if len(outdated) > 0 {
			key = "" // the workspace never has such files
		}
		switch {
		case err != nil:
			return nil, err
		case needsHosts:
			return c.Copy.SandboxWithHosts(ctx, c.Copy.Dir())
		}
		return c.Copy.CleanSandbox(ctx)
	}
	// One decision covers more runs only where they cannot reach a network.
	if needsHosts || c.Tools.Sandbox.Info().Network {
		proposal.Notes = []string{"it runs again on a copy; you are asked because it can use the network"}
	} else {
		proposal.AllowedWith = c.verdict.call
	}
	finished, err := c.turn.Propose(ctx, proposal)
	if err != nil {
		return nil, err
	}
	what := "its run on a copy has no result"
	if reason := whyNoResult(finished); reason != "" {
		return nil, noEvidence{what, reason}
	}
	if run.Command != command {
		return nil, noEvidence{what, "its command was edited"}
	}
	return run, nil
}

// measureCopy runs the check on the copy. It keeps the run as a baseline, if the files there have a key.
func (c *Check) measureCopy(
	ctx context.Context, box tools.Sandbox, request project.TestRequest, key string,
) (*Run, error) {
	run, err := c.Measure(ctx, box, c.Copy.Files(), request)
	// The next run needs fresh services, and need not wait for them if they start now.
	if withServices, ok := box.(interface{ FreshenServices() }); ok {
		withServices.FreshenServices()
	}
	if err == nil && key != "" {
		c.Baselines.add(run, key)
	}
	return run, err
}

// startBaseline runs the baseline in the background, if a rule or --approve allows the check already.
// If it comes to nothing, the baseline runs later as a call of its own.
func (j *judge) startBaseline(ctx context.Context, turn *agent.Turn) {
	if j.startedBaseline || j.before != nil || j.Setting == Off || !j.hasCheck() {
		return
	}
	j.startedBaseline = true
	j.choose(ctx, j.changedPaths(ctx, turn))
	command := j.oldCommand()
	if command == "" || j.cannotStart[command] != "" {
		return
	}
	prepared, err := j.proposal(command, tools.Baseline, nil).Prepare(ctx, "baseline")
	if err != nil || j.Tools.Sandbox.Info().Network || j.Copy.SandboxWithHosts != nil {
		return
	}
	decided, ok := j.Policy.Decide(prepared)
	if !ok || decided.Decision != string(conversation.Allow) {
		return
	}
	change, err := ReadNetChange(ctx, j.Tools, turn.Calls())
	if err != nil {
		return
	}
	versions := change.Versions(Before)
	files, err := j.Tools.Checkpoints.Snapshot(ctx)
	if err != nil || j.Baselines.get(command, files.Key(versions)) != nil {
		return
	}
	j.Undoer.Recorder.Notice(conversation.Info, "Running the check on a copy, to see what fails already: %s", command)
	request := project.TestRequest{Command: command, Timeout: j.Limit()}
	j.Copy.InBackground(ctx, func(ctx context.Context) {
		key, err := j.Copy.VaryClean(ctx, versions, nil)
		if err != nil {
			return
		}
		box, err := j.Copy.CleanSandbox(ctx)
		if err == nil {
			_, _ = j.measureCopy(ctx, box, request, key) // its result is in Baselines
		}
	})
}
