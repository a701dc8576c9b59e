package audition

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"sandpiper/internal/git"
	"sandpiper/internal/index"
	"sandpiper/internal/outline"
)

// Request is all that a model is told about a task.
const Request = "The tests fail. Fix the bug."

// The largest fix that makes a task, and how far back one is sought.
const (
	mostLines   = 12
	mostHunks   = 3
	mostCommits = 5000
)

var errNoTasks = fmt.Errorf("this repository's history has no task: no commit changes tests and at most %d lines "+
	"of one source file; if this is a shallow clone, run `git fetch --unshallow`", mostLines)

// Task is a past commit's parent together with that commit's tests, which fail until the fault is fixed.
type Task struct {
	Commit, Subject string
	// Check is the test command.
	Check string
	Fault Fault

	parent string
	// tests are the commit's changes to tests.
	tests git.Files
}

// ShortCommit is the start of the commit's id.
func (t Task) ShortCommit() string { return t.Commit[:8] }

// isSource reports whether a path is code of the project: not a test, and not a tool's settings.
func isSource(name string) bool {
	base := path.Base(name)
	isSettings := strings.HasPrefix(base, ".") || strings.Contains(base, ".config.")
	return outline.IsCode(name) && !isSettings && !index.IsTest(name)
}

// testsAndSources returns a commit's changes to tests, and the source files that it changes.
func testsAndSources(commit git.Past) (tests git.Files, sources []string) {
	tests = git.Files{}
	for name, entry := range commit.After {
		if index.IsTest(name) {
			tests[name] = entry
		} else if isSource(name) {
			sources = append(sources, name)
		}
	}
	return tests, sources
}

// listCandidates returns the commits that change tests and edit one source file, newest first.
func (r *Repository) listCandidates(ctx context.Context) ([]git.Past, error) {
	history, err := r.git.History(ctx, r.tip, mostCommits)
	isFile := func(e git.Entry) bool { return e.Mode == git.Plain || e.Mode == git.Executable }
	return slices.DeleteFunc(history, func(commit git.Past) bool {
		tests, sources := testsAndSources(commit)
		return len(tests) == 0 || len(sources) != 1 ||
			!isFile(commit.Before[sources[0]]) || !isFile(commit.After[sources[0]])
	}), err
}

// taskOf makes a task, with no check yet, of a candidate whose fix is small enough. fixed is the source file after it.
func (r *Repository) taskOf(ctx context.Context, commit git.Past) (task *Task, fixed string, err error) {
	tests, sources := testsAndSources(commit)
	before, after := commit.Before[sources[0]].ID, commit.After[sources[0]].ID
	texts := map[string]string{}
	if err := r.git.Read(ctx, []string{before, after}, texts); err != nil || len(texts) < 2 {
		return nil, "", err // the file is huge, or only its mode changed
	}
	fault, changedLines := faultOf(sources[0], texts[before], texts[after])
	if changedLines == 0 || changedLines > mostLines || len(fault.hunks) > mostHunks {
		return nil, "", nil
	}
	task = &Task{Commit: commit.ID, Subject: commit.Subject, Fault: fault, parent: commit.Parent, tests: tests}
	return task, texts[after], nil
}

// export writes the task to dir, which must not exist, as a repository of one commit.
func (r *Repository) export(ctx context.Context, task Task, dir string) error {
	changes, err := r.newestGoModule(ctx, task.parent)
	if err == nil {
		maps.Copy(changes, task.tests)
		err = r.git.Export(ctx, task.parent, changes, dir)
	}
	if err != nil {
		return fmt.Errorf("copy the files of %s: %w", task.ShortCommit(), err)
	}
	return nil
}

// newestGoModule returns the newest commit's go.mod and go.sum, unless commit is of another module.
// Go takes only the exact versions that they name, and the image has no older ones.
func (r *Repository) newestGoModule(ctx context.Context, commit string) (git.Files, error) {
	newest, err := r.git.Committed(ctx, r.tip)
	if err != nil || !newest["go.mod"].Exists() {
		return git.Files{}, err
	}
	old, err := r.git.Committed(ctx, commit)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	if err := r.git.Read(ctx, []string{old["go.mod"].ID, newest["go.mod"].ID}, texts); err != nil {
		return nil, err
	}
	module := modfile.ModulePath([]byte(texts[old["go.mod"].ID]))
	if module != "" && module != modfile.ModulePath([]byte(texts[newest["go.mod"].ID])) {
		return git.Files{}, nil
	}
	return git.Files{"go.mod": newest["go.mod"], "go.sum": newest["go.sum"]}, nil
}
