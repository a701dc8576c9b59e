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
func (c onCopy) baseline(ctx context.Context, change Change) (run *Run, err error) {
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

func (c onCopy) run(ctx context.Context, purpose tools.Purpose, command string, versions []checkpoint.Version) (*Run, error) {
	isAllowed := func(connection sandbox.Connection) bool { return connection.Allowed }
	needsHosts := c.Copy.SandboxWithHosts != nil && slices.ContainsFunc(c.verdict.call.Result.Connections, isAllowed)
	var run *Run
	proposal := c.proposal(command, purpose, func(ctx context.Context, box tools.Sandbox, code sandbox.Call) (_ sandbox.Result, err error) {
		if needsHosts {
			box, err = c.Copy.SandboxWithHosts(ctx, c.Copy.Dir())
		}
		if err != nil {
			return sandbox.Result{}, err
		}
		run, err = c.measureVersions(ctx, box, requestFor(code), versions)
		return result(ctx, run, err)
	})
	proposal.OnCopy = true
	// One decision covers more runs only where they cannot reach a network.
	if needsHosts || c.Tools.Sandbox.Info().Network {
		proposal.Notes = []string{"on a copy, with the same network"}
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

// measureVersions runs the check on the copy, with some versions in place of the workspace's and none of its caches.
func (c *Check) measureVersions(
	ctx context.Context, box tools.Sandbox, request project.TestRequest, versions []checkpoint.Version,
) (*Run, error) {
	files, err := c.Tools.Checkpoints.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.Copy.Vary(ctx, slices.Concat(versions, files.WithoutCaches())); err != nil {
		return nil, err
	}
	copied, err := c.Tools.Checkpoints.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	run, err := c.Measure(ctx, box, c.Copy.Files(), request)
	// The next run needs fresh services, and need not wait for them if they start now.
	if withServices, ok := box.(interface{ FreshenServices() }); ok {
		withServices.FreshenServices()
	}
	// If a file was saved meanwhile, nobody knows which version was copied.
	if err == nil && len(files.Differences(copied)) == 0 {
		c.Baselines.add(run, files.Key(versions))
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
	change, err := ReadChange(ctx, j.Tools, turn.Calls(), command)
	if err != nil {
		return
	}
	versions := change.Versions(Before)
	files, err := j.Tools.Checkpoints.Snapshot(ctx)
	if err != nil || j.Baselines.get(command, files.Key(versions)) != nil {
		return
	}
	j.Undoer.Recorder.Notice(conversation.Info, "The baseline runs on a copy meanwhile: %s", command)
	request := project.TestRequest{Command: command, Timeout: j.Limit()}
	j.Copy.RunInBackground(ctx, func(ctx context.Context, box tools.Sandbox) {
		_, _ = j.measureVersions(ctx, box, request, versions) // its result is in Baselines
	})
}
