package tools

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

// jobsPath is where read_file finds the new output of a job.
const jobsPath = "/jobs/"

// Jobs runs the commands that go on after their call.
type Jobs interface {
	// Refusal says why no job can run here, if none can.
	Refusal() error
	// Start returns once the command has ended, with its result, or else with its first output and its job.
	Start(context.Context, Card, sandbox.Call) (sandbox.Result, *Job, error)
	// Read returns a job's output since the last reading that was given to the model, and a sentence on its state.
	Read(number int) (output, state string, markRead func(), err error)
}

// Job is a command that went on after its call.
type Job struct {
	Number int
	sandbox.JobState
}

// State says in a sentence that it runs, and where it listens.
func (j Job) State() string {
	var places []string
	for _, port := range j.Ports {
		places = append(places, fmt.Sprintf("localhost:%d", port))
	}
	if places == nil {
		return fmt.Sprintf("Job %d is running, and listens on no port so far.", j.Number)
	}
	return fmt.Sprintf("Job %d is running, and listens on %s.", j.Number, strings.Join(places, ", "))
}

func (s *Set) jobRefusal() error {
	if s.Jobs == nil {
		return errors.New("no job can run here")
	}
	return s.Jobs.Refusal()
}

func prepareJob(ctx context.Context, s *Set, args arguments) (*Call, error) {
	if err := s.jobRefusal(); err != nil {
		return nil, fmt.Errorf("%w. Call bash without background; "+
			"to test a server, start it with & and use it in the same command", err)
	}
	delete(args, "timeout") // a job has none
	call, err := prepareCode(ctx, s, sandbox.Call{Language: sandbox.Bash, Code: args.text("command")}, args)
	if err != nil {
		return nil, err
	}
	call.Card.Job = true
	run := call.run
	call.run = func(ctx context.Context, env Env) Output {
		if env.Sandbox != nil {
			return failure(errors.New("a job can run only in the workspace itself"))
		}
		starter := &jobStarter{Sandbox: s.Sandbox, jobs: s.Jobs, card: call.Card}
		env.Sandbox = starter
		out := run(ctx, env)
		if job := starter.job; job != nil {
			out.Sandbox = nil // it has no exit code yet
			out.ModelText = textutil.JoinLines(out.ModelText,
				fmt.Sprintf(`%s For its new output call read_file with path "%s%d". To stop it run: kill %d`,
					job.State(), jobsPath, job.Number, job.PID))
		}
		return out
	}
	return call, nil
}

// jobStarter is a sandbox in which a call's code becomes a job.
type jobStarter struct {
	Sandbox
	jobs Jobs
	card Card
	job  *Job
}

func (j *jobStarter) Run(ctx context.Context, code sandbox.Call) (result sandbox.Result, err error) {
	result, j.job, err = j.jobs.Start(ctx, j.card, code)
	return result, err
}

// detaches matches a command that ends by putting something in the background.
var detaches = textutil.Pattern(`[^&]&\s*(disown\s*)?(echo [^;&|\n]*\s*)?\z`)

// suggestJob tells the model of jobs, after a command that timed out or went into the background.
func suggestJob(s *Set, command string, out *Output) {
	if s.jobRefusal() != nil || out.Sandbox == nil {
		return
	}
	if out.Sandbox.KillReason == sandbox.KilledTimeout || detaches().MatchString(command) {
		out.ModelText = textutil.JoinLines(out.ModelText,
			"[To keep a server, a watcher or a long run going, call bash with background set to true.]")
	}
}

func prepareReadJob(s *Set, name string) (*Call, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(name, jobsPath))
	if err != nil || s.Jobs == nil {
		return nil, fmt.Errorf("%s names no job; use the path that the job's call gave, such as %s1", name, jobsPath)
	}
	call := &Call{Card: Card{Summary: name}}
	call.run = func(_ context.Context, env Env) Output {
		output, state, markRead, err := s.Jobs.Read(number)
		if err != nil {
			return failure(err)
		}
		out := s.fitOutput(call.Card.ID, output, env)
		out.Notes, out.markRead = append(out.Notes, state), markRead
		return out
	}
	return call, nil
}

// KeepJobOutput fits all that is kept of a job's output to the log, and keeps the rest in folder.
func (s *Set) KeepJobOutput(id, text, folder string) Output {
	return s.fitOutput(id+"-job", text, Env{Budget: shownBytes, Folder: folder})
}
