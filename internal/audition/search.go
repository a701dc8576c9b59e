package audition

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

// SearchJob is the title of the progress that Tasks shows.
const SearchJob = "Finding tasks"

// mostRejectedInARow ends the search: commits that far back do not run with today's dependencies.
const mostRejectedInARow = 25

// Tasks returns the newest count tasks, or as many as the history has. What a commit's tests showed is remembered.
func (r *Repository) Tasks(ctx context.Context, count int) ([]Task, error) {
	defer r.user.Show(conversation.Progress{Job: SearchJob, Finished: true})
	known, err := r.store.read()
	if err != nil {
		return nil, err
	}
	var rejected []verdict
	for len(r.tasks) < count && len(r.candidates) > 0 {
		task, fixed, err := r.taskOf(ctx, r.candidates[0])
		if err != nil {
			return nil, err
		}
		r.candidates = r.candidates[1:]
		if task == nil {
			continue
		}
		v, isKnown := known.Commits[task.Commit]
		if !isKnown {
			r.user.Show(conversation.Progress{
				Job: SearchJob, Step: len(r.tasks), Steps: count,
				Doing: "testing " + task.ShortCommit() + " " + task.Subject,
			})
			v, err = r.verify(ctx, *task, fixed)
			if err != nil {
				return nil, err
			}
			if err := r.store.update(func(s *progress) { s.Commits[task.Commit] = v }); err != nil {
				return nil, err
			}
		}
		if v.Rejected == "" {
			task.Check = v.Check
			r.tasks, rejected = append(r.tasks, *task), nil
			continue
		}
		rejected = append(rejected, v)
		if len(rejected) == mostRejectedInARow {
			r.candidates = nil
		}
	}
	if len(r.tasks) == 0 {
		return nil, whyNoTasks(rejected)
	}
	return r.tasks[:min(count, len(r.tasks))], nil
}

func whyNoTasks(rejected []verdict) error {
	if len(rejected) == 0 {
		return errNoTasks
	}
	newest := rejected[0]
	return errors.New(strings.TrimSpace(fmt.Sprintf(
		"no task among %s with a small fix; try another test command with --check. For the newest, %s:\n%s\n%s",
		textutil.Count(len(rejected), "commit"), newest.Rejected, newest.Check, newest.Output)))
}

// verify runs the task's tests without the real fix, and then with it.
func (r *Repository) verify(ctx context.Context, task Task, fixed string) (v verdict, err error) {
	dir, remove, err := r.scratchCopy(ctx, task)
	if err != nil {
		return v, err
	}
	defer remove()
	v.Check = r.check
	if v.Check == "" {
		v.Check, err = testCommand(ctx, task, dir)
		if err != nil {
			return v, err
		}
	}
	if v.Check == "" {
		return verdict{Rejected: "no test command was found"}, nil
	}
	before, err := r.runCheck(ctx, v.Check, dir, r.searchCache.Dir)
	switch {
	case err != nil:
		return v, err
	case before.Success:
		return v.reject("the tests pass without the fix", before), nil
	case before.WasKilled:
		return v.reject("the tests hit a limit without the fix", before), nil
	}
	// A new copy, so that nothing which the first run wrote can make the second pass.
	fixedDir, removeFixed, err := r.scratchCopy(ctx, task)
	if err != nil {
		return v, err
	}
	defer removeFixed()
	if err := writeIn(fixedDir, task.Fault.Path, []byte(fixed)); err != nil {
		return v, err
	}
	after, err := r.runCheck(ctx, v.Check, fixedDir, r.searchCache.Dir)
	if err == nil && !after.Success {
		installed, err := r.offerDropped(ctx, task, droppedPackage(ctx, ansi.Strip(after.Transcript), fixedDir))
		if installed && err == nil {
			return r.verify(ctx, task, fixed)
		}
		return v.reject("the tests fail with the fix too", after), err
	}
	return v, err
}

// reject keeps the end of the output, where runners sum up.
func (v verdict) reject(why string, result sandbox.Result) verdict {
	const keptBytes = 600
	output := strings.TrimSpace(ansi.Strip(result.Transcript + result.Cause))
	v.Rejected, v.Output = why, strings.ToValidUTF8(output[max(len(output)-keptBytes, 0):], "")
	return v
}

// scratchFolder is removed by its Close, whatever modes a call gave it, or after a crash by the next run.
func (r *Repository) scratchFolder() (*state.BuildCache, error) {
	return state.OpenThrowawayCache(filepath.Join(r.copies, "scratch"))
}

// scratchCopy exports the task to a new folder.
func (r *Repository) scratchCopy(ctx context.Context, task Task) (dir string, remove func(), err error) {
	parent, err := r.scratchFolder()
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(parent.Dir, "workspace")
	if err := r.export(ctx, task, dir); err != nil {
		parent.Close()
		return "", nil, err
	}
	return dir, parent.Close, nil
}

// runCheck runs a test command in a new sandbox on dir.
func (r *Repository) runCheck(ctx context.Context, command, dir, cache string) (sandbox.Result, error) {
	box, err := r.openSandbox(ctx, dir, cache)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer box.Close()
	call := sandbox.Call{Language: sandbox.Bash, Code: command, Pipefail: true, Timeout: r.CheckLimit()}
	result, err := box.Run(ctx, call)
	if err == nil && result.KillReason == sandbox.KilledLost {
		err = errors.New(result.Cause)
	}
	return result, errors.Join(err, ctx.Err())
}

func writeIn(dir, name string, data []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, data, 0o644))
}
