// Eval gives tasks to a real model, through `sandpiper run` or through Aider, and prints how many were solved.
// Arguments after the flags go to that tool.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sandpiper/internal/audition"
)

// tasksPerRepository is how many are taken when no count is given.
const tasksPerRepository = 7

type options struct {
	tool, binary, aider string
	server, model       string
	set, repos, only    string
	// source is the folder of Sandpiper's compose file and Dockerfile, and keep that of the results.
	source, keep        string
	first, every, count int
	window              int
	limit               time.Duration
	args                []string
}

// task is an exercise or a past fix.
type task interface {
	describe() description
	layOut(context.Context, *audition.Folder) error
	judge(context.Context, *audition.Folder, audition.Work) (verdict, error)
}

// description is what a tool is given.
type description struct {
	name, request string
	// tests is the test command, if there is one, and testLimit the time for one run of it.
	tests     string
	testLimit time.Duration
	// files are those that the request names, and flags further ones for Sandpiper.
	files, flags []string
	inRepository bool
}

// verdict is the judge's word. Fault says what failed, or for a brief, where the fault is.
type verdict struct {
	Solved, Found bool
	Fault         string
}

// result is how one task went. It is kept in the task's folder, so that a run can be resumed.
type result struct {
	verdict
	// Claimed is set when the tool reported the work as passing.
	Claimed bool
	Ending  string
	usage
	Seconds float64
	// Rank is that of the faulty function among the suspects, from 1, or 0 if it is not among them.
	InBrief          bool `json:",omitempty"`
	Rank, BriefBytes int  `json:",omitempty"`
}

func main() {
	log.SetFlags(0)
	o := options{source: "."}
	flag.StringVar(&o.tool, "tool", "sandpiper",
		"sandpiper or aider; with -repos also brief, which measures `why`, or files, which only lays tasks out")
	flag.StringVar(&o.binary, "binary", "bin/sandpiper", "the program to measure, whose sandbox also runs all code")
	flag.StringVar(&o.aider, "aider", "aider", "the Aider program")
	flag.StringVar(&o.server, "server", "", "the model server's URL")
	flag.StringVar(&o.model, "model", "", "the model's name")
	flag.IntVar(&o.window, "window", 8192, "the model's context window in tokens, as Aider is told it")
	flag.StringVar(&o.set, "set", "",
		"a file of tasks: TOML like eval/tasks.toml (the default), or HumanEvalFix's JSON lines")
	flag.StringVar(&o.repos, "repos", "", "take tasks from the history of these git repositories, separated by spaces")
	flag.IntVar(&o.count, "count", 0, "take only the first so many tasks (default: all of a set, or 7 a repository)")
	flag.StringVar(&o.only, "only", "", "run just these tasks, separated by commas")
	flag.IntVar(&o.first, "first", 0, "start at this task, counted from 0")
	flag.IntVar(&o.every, "every", 1, "take one task in so many")
	flag.DurationVar(&o.limit, "limit", 3*time.Hour, "the time for one task")
	flag.StringVar(&o.keep, "out", "", "keep transcripts and results here, and skip the tasks that have a result")
	flag.Parse()
	o.args = flag.Args()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := evaluate(ctx, o, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func (o options) validate() error {
	usesModel := o.tool == "sandpiper" || o.tool == "aider"
	switch {
	case !usesModel && o.tool != "brief" && o.tool != "files":
		return fmt.Errorf("TOOL is %q; use sandpiper, aider, brief or files", o.tool)
	case usesModel && (o.server == "" || o.model == ""):
		return errors.New("name the server and the model, as in SERVER=http://127.0.0.1:11434 MODEL=smollm3-3b")
	case !usesModel && o.repos == "":
		return fmt.Errorf("TOOL=%s works on repositories; name them with REPOS", o.tool)
	case o.repos != "" && o.set != "":
		return errors.New("give SET or REPOS, not both")
	case o.count < 0 || o.limit <= 0:
		return errors.New("COUNT and LIMIT must be above 0")
	}
	return nil
}

func evaluate(ctx context.Context, o options, out io.Writer) error {
	if err := o.validate(); err != nil {
		return err
	}
	repositories, err := openRepositories(ctx, o.source, strings.Fields(o.repos))
	for _, repository := range repositories {
		defer repository.Close()
	}
	if err != nil {
		return err
	}
	tasks, err := o.tasks(ctx, repositories)
	if err != nil {
		return err
	}
	if o.keep == "" {
		o.keep, err = os.MkdirTemp("", "sandpiper-eval-")
		if err != nil {
			return err
		}
	}
	// The tools run in the tasks' own folders.
	for _, path := range []*string{&o.keep, &o.binary} {
		*path, err = filepath.Abs(*path)
		if err != nil {
			return err
		}
	}
	report := o.report()
	fmt.Fprintf(out, "%-20s %s\n", "task", report.heading)
	var results []result
	for _, t := range tasks {
		name := t.describe().name
		r, err := o.resultOf(ctx, t)
		if err != nil {
			return fmt.Errorf("%s: %w\nTo go on from here, run this again with OUT=%s", name, err, o.keep)
		}
		fmt.Fprintf(out, "%-20s %s\n", name, report.row(r))
		results = append(results, r)
	}
	fmt.Fprintf(out, "\n%s\nTranscripts: %s\n", report.summary(results), o.keep)
	return nil
}

func (o options) tasks(ctx context.Context, repositories []*audition.Repository) (picked []task, err error) {
	var all []task
	if len(repositories) > 0 {
		all, err = takeInTurn(ctx, repositories, cmp.Or(o.count, tasksPerRepository*len(repositories)))
	} else {
		var exercises []exercise
		exercises, err = loadExercises(o.set)
		for _, e := range exercises[:min(len(exercises), cmp.Or(o.count, len(exercises)))] {
			all = append(all, e)
		}
	}
	if err != nil {
		return nil, err
	}
	for i := max(o.first, 0); i < len(all); i += max(o.every, 1) {
		if o.only == "" || slices.Contains(strings.Split(o.only, ","), all[i].describe().name) {
			picked = append(picked, all[i])
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("none of the set's %d tasks is picked; check ONLY and FIRST", len(all))
	}
	return picked, nil
}

// newFolder also keeps out what lies in the user's home, such as skills and Aider's settings.
func newFolder(dir, binary string) *audition.Folder {
	f := &audition.Folder{Dir: dir, Binary: binary}
	f.Env = []string{"HOME=" + f.Home()}
	if home, err := os.UserHomeDir(); err == nil && os.Getenv("DOCKER_CONFIG") == "" {
		f.Env = append(f.Env, "DOCKER_CONFIG="+filepath.Join(home, ".docker"))
	}
	return f
}

// resultOf returns the kept result of a task, or works on it from the start.
func (o options) resultOf(ctx context.Context, t task) (r result, err error) {
	f := newFolder(filepath.Join(o.keep, o.tool, t.describe().name), o.binary)
	kept := filepath.Join(f.Dir, "result.json")
	if data, err := os.ReadFile(kept); err == nil && json.Unmarshal(data, &r) == nil {
		return r, nil
	}
	if err := t.layOut(ctx, f); err != nil || o.tool == "files" {
		return r, err
	}
	if o.tool == "brief" {
		r, err = o.measureBrief(ctx, t.(pastFix), f)
	} else {
		r, err = o.measureWork(ctx, t, f)
	}
	if err != nil {
		return r, err
	}
	data, err := json.Marshal(r)
	return r, errors.Join(err, f.DropCache(), os.WriteFile(kept, data, 0o644))
}

func (o options) measureWork(ctx context.Context, t task, f *audition.Folder) (r result, err error) {
	meter, err := startMeter(o.server)
	if err != nil {
		return r, err
	}
	d := t.describe()
	flags := append([]string{"--server", meter.URL, "--model", o.model}, d.flags...)
	if d.tests != "" {
		flags = append(flags, "--check", d.tests)
	}
	solver := audition.Turn(d.request, append(flags, o.args...)...)
	if o.tool == "aider" {
		solver = o.aiderSolver(d, meter.URL)
	}
	work, err := solver.Within(ctx, f, o.limit)
	r = result{Claimed: work.Claimed, Ending: work.Ending, usage: meter.stop(), Seconds: work.Took.Seconds()}
	if err != nil {
		return r, err
	}
	// To run out of time or of window is the tool's own doing.
	if r.Reply == 0 && work.Ending != audition.TimeLimit && work.Ending != "gave_up" {
		return r, fmt.Errorf("the model never answered; the transcript is in %s", f.Dir)
	}
	r.verdict, err = t.judge(ctx, f, work)
	return r, err
}
