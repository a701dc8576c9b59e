package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"sandpiper/sandbox/internal/codescan"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/runner"
)

const (
	// MaxInputBytes bounds the code of a call, and likewise its input.
	MaxInputBytes = 16 << 20
	maxArgsBytes  = 32 << 10
	// screenTimeout is for parsing alone, on a machine that may be busy.
	screenTimeout = time.Minute
)

// Run runs a call after those before it. It returns an error only when the call could not be started:
// a call that fails, is refused by an allow-list or is stopped, by ctx too, has a Result that says so.
func (s *Sandbox) Run(ctx context.Context, call Call) (Result, error) {
	if err := call.check(); err != nil {
		return Result{}, err
	}
	result, err := s.run(ctx, call)
	if err != nil && ctx.Err() != nil {
		return cancelledEarly(), nil
	}
	return result, err
}

func cancelledEarly() Result {
	return failure(Result{ExitCode: exitKilled, WasKilled: true, KillReason: KilledCancelled},
		"Cancelled before it started.")
}

func (s *Sandbox) run(ctx context.Context, call Call) (Result, error) {
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return Result{}, err
	}
	defer release()
	if call.isolated() && !call.Launcher {
		return s.runIsolated(ctx, call)
	}
	if refusal, err := (screener{s}).refusal(ctx, call); err != nil || refusal != "" {
		return failure(Result{ExitCode: 1}, refusal), err
	}
	if err := s.readyWithServices(ctx); err != nil {
		return Result{}, err
	}

	var pipelines codescan.Pipelines
	if call.WatchPipelines && call.Language == Bash {
		call.Code, pipelines = codescan.Watch(call.Code)
	}
	x := s.exchangeFor(call)
	x.observed = s.observe(ctx)
	x.task.Stages = len(pipelines) > 0
	x.task.Keep = s.keepState.Load() && call.Language != Bash && !call.isolated()
	x.task.Reset = s.reset.Swap(false)
	c := s.container
	exposed := pathWatcher{s}.sendGuarded(ctx, x)
	if s.config.Fresh {
		s.discard()
	}
	result := x.result(ctx.Err() != nil, c.info)
	if len(exposed) > 0 {
		result = withoutOutput(result, exposed)
	}
	result.Notes = append(s.state.notes(x), result.Notes...)
	if !result.Success {
		result.Notes = append(result.Notes, folderFiller{s}.refillFolders(ctx)...)
		s.noteServicesDown(&result)
	}
	for command, status := range pipelines.Failures(x.report.Stages) {
		result.FailedStages = append(result.FailedStages, Stage{command, status})
	}
	for _, name := range s.guard.uncovered(c.mounts, engine.Guarded{Protected: c.mounts.paths.Protected}) {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"%s was created or replaced during this call. Programs on the host, such as git, may run what it "+
				"contains, so check it. Later calls cannot write to it.", name))
	}
	return result, nil
}

func (s *Sandbox) runIsolated(ctx context.Context, call Call) (Result, error) {
	if err := s.ready(ctx); err != nil {
		return Result{}, err
	}
	x, info := s.exchangeFor(call), s.container.info
	exposed := pathWatcher{s}.sendGuarded(ctx, x)
	result := x.result(ctx.Err() != nil, info)
	if len(exposed) > 0 {
		result = withoutOutput(result, exposed)
	}
	return result, nil
}

// send runs x in the container, which must be ready.
func (s *Sandbox) send(ctx context.Context, x *exchange) {
	x.run(ctx, s.container)
	// A runner that cannot fork will not do better next time.
	if x.broken != nil || x.report.Failure != "" {
		x.report.Kept = false
		s.container.whyDiscarded.Store(new("the sandbox was restarted after a call that it could not start or stop"))
		s.discard()
	}
}

func (s *Sandbox) exchangeFor(call Call) *exchange {
	limits := s.config.Limits
	kept := capture{limit: limits.OutputBytes}
	x := &exchange{
		task: runner.Task{
			Kind: string(cmp.Or(call.Language, Python)), Filename: call.Filename,
			Args: append([]string{}, call.Args...),
			Echo: call.Echo, Pipefail: call.Pipefail, WantData: call.WantData && call.Language != Bash,
			AllowImports: append([]string{}, s.config.AllowImports...),
			Timeout:      cmp.Or(call.Timeout, limits.Timeout).Seconds(), CPUSeconds: limits.CPUSeconds,
			DiskBytes: limits.DiskBytes,
		},
		code: []byte(call.Code), input: call.Input, stdout: call.Stdout, stderr: call.Stderr, proxy: s.proxy,
		output: kept, errorOutput: kept, transcript: kept,
	}
	if call.isolated() {
		x.task.Kind, x.task.AllowImports = "probe", []string{}
	}
	return x
}

func (c Call) isolated() bool { return c.Isolated && c.Language != Bash }

func (c Call) check() error {
	switch {
	case c.Language != "" && c.Language != Python && c.Language != Bash:
		return fmt.Errorf("unknown language %q; use python or bash", c.Language)
	case c.Timeout < 0:
		return errors.New("the timeout is negative; use 0 for the default")
	case max(len(c.Code), len(c.Input)) > MaxInputBytes:
		return errors.New("code and input may each take 16 MiB; put larger data in a file in the workspace")
	case len(c.Filename)+len(strings.Join(c.Args, " ")) > maxArgsBytes:
		return errors.New("the arguments may take 32 KiB; pass more as input")
	case len(c.Input) > 0 && !json.Valid(c.Input):
		return fmt.Errorf("the input is not JSON: %w", json.Unmarshal(c.Input, new(any)))
	}
	return nil
}

// Screen parses a call's code, without running it, and says what it noticed.
func (s *Sandbox) Screen(ctx context.Context, call Call) ([]Finding, error) {
	if err := call.check(); err != nil {
		return nil, err
	}
	if call.Language != Bash {
		acquired, release, err := s.acquire(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
		ctx = acquired
	}
	return screener{s}.screen(ctx, call)
}

// screener looks at a call's code before it runs.
type screener struct{ sandbox *Sandbox }

func (sc screener) screen(ctx context.Context, call Call) (findings []Finding, err error) {
	if call.Language == Bash {
		for _, finding := range codescan.Shell(call.Code, sc.sandbox.config.AllowCommands) {
			findings = append(findings, Finding(finding))
		}
		return findings, nil
	}
	x := sc.sandbox.exchangeFor(Call{Code: call.Code, WantData: true, Timeout: screenTimeout})
	x.task.Kind = "screen"
	if err := sc.sandbox.ask(ctx, x, &findings); err != nil {
		return nil, fmt.Errorf("screen the code: %w", err)
	}
	return findings, nil
}

// ask runs a task of the sandbox's own, and decodes its data into answer.
func (s *Sandbox) ask(ctx context.Context, x *exchange, answer any) error {
	if err := s.ready(ctx); err != nil {
		return err
	}
	info := s.container.info
	s.send(ctx, x)
	if err := ctx.Err(); err != nil {
		return err
	}
	if result := x.result(false, info); !result.Success {
		return errors.New(strings.TrimSpace(result.Error))
	}
	return json.Unmarshal(x.data, answer)
}

// refusal says why an allow-list forbids the call, if one does.
func (sc screener) refusal(ctx context.Context, call Call) (string, error) {
	list := sc.sandbox.config.AllowImports
	if call.Language == Bash {
		list = sc.sandbox.config.AllowCommands
	}
	if len(list) == 0 || call.isolated() {
		return "", nil
	}
	findings, err := sc.screen(ctx, call)
	var reasons []string
	for _, finding := range findings {
		// Bash runs the lines before a syntax error, and those were not checked.
		if finding.Kind == "not-allowed" || finding.Kind == "syntax" && call.Language == Bash {
			reasons = append(reasons, fmt.Sprintf("line %d: %s", finding.Line, finding.Text))
		}
	}
	if len(reasons) == 0 {
		return "", err
	}
	return "Refused, and not run: " + strings.Join(reasons, "\n"), nil
}

func (s *Sandbox) runnerSettings() runner.Settings {
	// Servers that a call starts are reached directly, unless the name stands for the host's own loopback.
	local := append([]string{"localhost", "127.0.0.1", "::1"}, s.config.serviceHosts()...)
	direct := slices.DeleteFunc(local, func(name string) bool {
		return slices.ContainsFunc(s.config.AllowHosts, func(allowed string) bool {
			if host, _, err := net.SplitHostPort(allowed); err == nil {
				allowed = host
			}
			return strings.EqualFold(strings.Trim(allowed, "[]"), name)
		})
	})
	return runner.Settings{
		Preload: !s.config.Fresh, Proxy: s.proxy != nil, NoProxy: strings.Join(direct, ","), Env: s.config.Env,
	}
}
