package session

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// box is a sandbox that opens in the background. A call waits for it, and tries again after a failure.
type box struct {
	session *core
	// trialDir, when set, is the throwaway copy that stands in for the workspace.
	// Where it is the workspace itself, that is read-only like every other mount.
	trialDir string
	// withHosts leaves the allowed hosts open on the copy.
	withHosts bool
	cache     environment.BuildCache

	keepState atomic.Bool
	// jobs counts those that run, and so may be using the cache.
	jobs atomic.Int32

	mu      sync.Mutex
	opening *opening
	warned  []string
}

type opening struct {
	cancel  context.CancelFunc
	done    chan struct{}
	sandbox *sandbox.Sandbox
	err     error
}

// warm starts to open the sandbox, unless it is open or on its way.
func (b *box) warm() *opening {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o := b.opening; o != nil && (!isClosed(o.done) || o.err == nil) {
		return o
	}
	ctx, cancel := context.WithCancel(b.session.life)
	o := &opening{cancel: cancel, done: make(chan struct{}), err: context.Canceled}
	b.opening = o
	b.session.spawn(func(context.Context) {
		defer close(o.done)
		defer cancel()
		o.sandbox, o.err = b.open(ctx)
	})
	return o
}

func (b *box) open(ctx context.Context) (*sandbox.Sandbox, error) {
	s := b.session
	config, err := s.Sandbox(s.skills.Load())
	config.KeepState = b.keepState.Load()
	if b.trialDir != "" {
		if err != nil {
			return nil, err
		}
		config.Trial, config.TrialHosts = b.trialDir, b.withHosts
		if b.trialDir == config.Workspace {
			config.Protected = append(config.Protected, ".")
		}
		return b.cache.Open(ctx, config)
	}
	s.user.Show(conversation.Status{Part: conversation.SandboxPart, Text: "starting the sandbox"})
	var opened *sandbox.Sandbox
	if err == nil {
		const job = "Building the sandbox image"
		config.Progress = environment.BuildProgress(s.user, job)
		opened, err = b.cache.Open(ctx, config)
		s.user.Show(conversation.Progress{Job: job, Finished: true})
	}
	if err != nil {
		if ctx.Err() == nil {
			s.user.Show(conversation.Status{Part: conversation.SandboxPart, Text: "no sandbox", Problem: err.Error() + "\nThe next call tries again."})
		}
		return nil, err
	}
	s.user.Show(sandboxReady(config, opened.Info()))
	for _, warning := range opened.Info().Warnings {
		if !slices.Contains(b.warned, warning) {
			b.warned = append(b.warned, warning)
			s.tell(conversation.Warning, "%s", warning)
		}
	}
	return opened, nil
}

func sandboxReady(config sandbox.Config, info sandbox.Info) conversation.Status {
	return conversation.Status{Part: conversation.SandboxPart, Text: Describe(config, info), Ready: true, Sandbox: conversation.SandboxFacts{
		Engine: info.Engine, Network: info.Network, AllowedHosts: len(config.AllowHosts), MemoryBytes: info.MemoryBytes,
		Root: info.Root, Fresh: config.Fresh, KeepsState: config.KeepState,
	}}
}

// Describe says in a few words what a call can reach.
func Describe(config sandbox.Config, info sandbox.Info) string {
	words := []string{info.Engine, "no network"}
	switch {
	case info.Network:
		words[1] = "NETWORK ON"
	case len(config.AllowHosts) > 0:
		words[1] = textutil.Count(len(config.AllowHosts), "allowed host")
	}
	if info.MemoryBytes > 0 {
		words = append(words, workspace.Size(info.MemoryBytes))
	}
	if info.Root {
		words = append(words, "uid 0")
	}
	if config.Fresh {
		words = append(words, "fresh")
	}
	if config.KeepState {
		words = append(words, "keeps state")
	}
	return strings.Join(words, ", ")
}

func (b *box) get(ctx context.Context) (*sandbox.Sandbox, error) { return b.warm().wait(ctx) }

// wait is get without a new try after a failure.
func (b *box) wait(ctx context.Context) (*sandbox.Sandbox, error) {
	b.mu.Lock()
	o := b.opening
	b.mu.Unlock()
	if o == nil {
		return nil, context.Canceled
	}
	return o.wait(ctx)
}

func (o *opening) wait(ctx context.Context) (*sandbox.Sandbox, error) {
	select {
	case <-o.done:
		return o.sandbox, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *box) Run(ctx context.Context, call sandbox.Call) (sandbox.Result, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	result, err := opened.Run(ctx, call)
	if b.jobs.Load() == 0 {
		result.Notes = append(result.Notes, b.cache.Trim()...)
	}
	return result, err
}

func (b *box) RunJob(ctx context.Context, call sandbox.Call, state func(sandbox.JobState)) (sandbox.Result, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	b.jobs.Add(1)
	defer b.jobs.Add(-1)
	return opened.RunJob(ctx, call, state)
}

// Dial opens no sandbox, since nothing would listen in it.
func (b *box) Dial(ctx context.Context, port int) (io.ReadWriteCloser, error) {
	opened, err := b.wait(ctx)
	if err == nil {
		return opened.Dial(ctx, port)
	}
	return nil, fmt.Errorf("port %d of the sandbox, which is not running", port)
}

func (b *box) setKeepState(ctx context.Context, keep bool) error {
	opened, err := b.get(ctx)
	if err == nil {
		err = opened.SetKeepState(keep)
	}
	if err != nil {
		return err
	}
	b.keepState.Store(keep)
	config := b.session.Config
	b.session.user.Show(sandboxReady(sandbox.Config{AllowHosts: config.AllowHosts, Fresh: config.Fresh, KeepState: keep}, opened.Info()))
	return nil
}

func (b *box) Screen(ctx context.Context, call sandbox.Call) ([]sandbox.Finding, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return nil, err
	}
	return opened.Screen(ctx, call)
}

// Info is empty until the sandbox is open.
func (b *box) Info() sandbox.Info {
	if o := b.warm(); isClosed(o.done) && o.err == nil {
		return o.sandbox.Info()
	}
	return sandbox.Info{}
}

func (b *box) close() {
	b.stop()
	b.cache.Close()
}

// stop ends the sandbox, and leaves its build cache for the next.
func (b *box) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o := b.opening; o != nil {
		o.cancel()
		<-o.done
		if o.sandbox != nil {
			o.sandbox.Close()
		}
		b.opening = nil
	}
}
