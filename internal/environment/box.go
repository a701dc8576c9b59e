package environment

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Box is a sandbox that opens in the background. A call waits for it, and tries again after a failure.
type Box struct {
	configure func(context.Context) (sandbox.Config, error)
	// showsStatus is set for the workspace's sandbox, the only one that the user watches.
	showsStatus bool
	// afterOpen, if set, runs in the background for each sandbox that has opened.
	afterOpen func(context.Context, *sandbox.Sandbox)
	user      conversation.Notifier
	life      Lifetime
	cache     BuildCache

	keepState atomic.Bool
	// jobs counts the running jobs, which may be using the cache.
	jobs atomic.Int32
	// used is set from the first call or job until the sandbox ends.
	used atomic.Bool
	// warned holds the engine's warnings that were shown, so that a restart does not repeat them.
	warned sync.Map

	mu      sync.Mutex
	opening *opening
}

// opening is one try to open the sandbox. Its results may be read once done is closed.
type opening struct {
	cancel context.CancelFunc
	done   chan struct{}

	config  sandbox.Config
	sandbox *sandbox.Sandbox
	err     error
}

func (o *opening) finished() bool {
	select {
	case <-o.done:
		return true
	default:
		return false
	}
}

func (o *opening) wait(ctx context.Context) (*sandbox.Sandbox, error) {
	select {
	case <-o.done:
		return o.sandbox, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// warm starts to open the sandbox, unless it is open or on its way.
func (b *Box) warm() *opening {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opening != nil && (!b.opening.finished() || b.opening.err == nil) {
		return b.opening
	}
	ctx, cancel := context.WithCancel(b.life.Context())
	o := &opening{cancel: cancel, done: make(chan struct{}), err: context.Canceled}
	b.opening = o
	b.life.Go(func(context.Context) {
		defer close(o.done)
		defer cancel()
		if b.showsStatus {
			b.user.Show(conversation.Status{Part: conversation.SandboxPart, Text: "starting the sandbox"})
		}
		o.config, o.sandbox, o.err = b.open(ctx)
		if b.showsStatus && (o.err == nil || ctx.Err() == nil) {
			b.showOutcome(o)
		}
		if b.afterOpen != nil && o.err == nil {
			b.life.Go(func(ctx context.Context) { b.afterOpen(ctx, o.sandbox) })
		}
	})
	return o
}

func (b *Box) open(ctx context.Context) (sandbox.Config, *sandbox.Sandbox, error) {
	config, err := b.configure(ctx)
	if err != nil {
		return config, nil, err
	}
	config.KeepState = b.KeepsState()
	if b.showsStatus {
		progress := NewBuildProgress(b.user, "Building the sandbox image")
		defer progress.Finish()
		config.Progress = progress.Line
	}
	opened, err := b.cache.Open(ctx, config)
	return config, opened, err
}

func (b *Box) showOutcome(o *opening) {
	if o.err != nil {
		problem := o.err.Error() + "\nThe next call tries again."
		b.user.Show(conversation.Status{Part: conversation.SandboxPart, Text: "no sandbox", Problem: problem})
		return
	}
	b.user.Show(readyStatus(o.config, o.sandbox.Info()))
	for _, warning := range o.sandbox.Info().Warnings {
		if _, shown := b.warned.LoadOrStore(warning, true); !shown {
			b.user.Tell(conversation.Warning, "%s", warning)
		}
	}
}

func readyStatus(config sandbox.Config, info sandbox.Info) conversation.Status {
	facts := conversation.SandboxFacts{
		Engine: info.Engine, Network: info.Network, AllowedHosts: len(config.AllowHosts), MemoryBytes: info.MemoryBytes,
		Root: info.Root, Fresh: config.Fresh, KeepsState: config.KeepState, Services: len(info.Services),
	}
	return conversation.Status{
		Part: conversation.SandboxPart, Text: Describe(config, info), Ready: true, Sandbox: facts,
	}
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
	if len(info.Services) > 0 {
		words = append(words, textutil.Count(len(info.Services), "service"))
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

func (b *Box) get(ctx context.Context) (*sandbox.Sandbox, error) { return b.warm().wait(ctx) }

// Wait returns the sandbox that is open or on its way. It does not open one.
func (b *Box) Wait(ctx context.Context) (*sandbox.Sandbox, error) {
	b.mu.Lock()
	o := b.opening
	b.mu.Unlock()
	if o == nil {
		return nil, context.Canceled
	}
	return o.wait(ctx)
}

// Run runs a call, and then keeps the build cache within its limit.
func (b *Box) Run(ctx context.Context, call sandbox.Call) (sandbox.Result, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	b.used.Store(true)
	result, err := opened.Run(ctx, call)
	result.Notes = append(result.Notes, b.trimCache()...)
	return result, err
}

func (b *Box) trimCache() (notes []string) {
	if b.jobs.Load() > 0 {
		return nil
	}
	return b.cache.Trim()
}

// RunJob runs a call in the background of other calls, and returns when it ends.
func (b *Box) RunJob(ctx context.Context, call sandbox.Call, state func(sandbox.JobState)) (sandbox.Result, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	b.used.Store(true)
	b.jobs.Add(1)
	defer b.jobs.Add(-1)
	return opened.RunJob(ctx, call, state)
}

// dial opens no sandbox, since nothing would listen in a new one.
func (b *Box) dial(ctx context.Context, port int) (io.ReadWriteCloser, error) {
	opened, err := b.Wait(ctx)
	if err != nil {
		return nil, fmt.Errorf("port %d of the sandbox, which is not running", port)
	}
	return opened.Dial(ctx, port)
}

// KeepsState reports whether Python variables last from call to call.
func (b *Box) KeepsState() bool { return b.keepState.Load() }

// SetKeepState switches that on or off, also for later restarts.
func (b *Box) SetKeepState(ctx context.Context, keep bool) error {
	o := b.warm()
	opened, err := o.wait(ctx)
	if err != nil {
		return err
	}
	if err := opened.SetKeepState(keep); err != nil {
		return err
	}
	b.keepState.Store(keep)
	config := o.config
	config.KeepState = keep
	b.user.Show(readyStatus(config, opened.Info()))
	return nil
}

// Screen scans a call's code without running it.
func (b *Box) Screen(ctx context.Context, call sandbox.Call) ([]sandbox.Finding, error) {
	opened, err := b.get(ctx)
	if err != nil {
		return nil, err
	}
	return opened.Screen(ctx, call)
}

// Info is empty until the sandbox is open.
func (b *Box) Info() sandbox.Info {
	o := b.warm()
	if o.finished() && o.err == nil {
		return o.sandbox.Info()
	}
	return sandbox.Info{}
}

// servicesInUse lists those in which a call may have stored data, or is "". That data ends with the sandbox.
func (b *Box) servicesInUse() string {
	if !b.used.Load() {
		return ""
	}
	return strings.Join(b.Info().Services, ", ")
}

// Close ends the sandbox and releases its build cache. The next call opens a new one.
func (b *Box) Close() {
	b.stop()
	b.cache.Close()
}

// stop ends the sandbox, and keeps its build cache for the next.
func (b *Box) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opening == nil {
		return
	}
	b.opening.cancel()
	<-b.opening.done
	if b.opening.sandbox != nil {
		b.opening.sandbox.Close()
	}
	b.opening = nil
	b.used.Store(false)
}
