// Package kubernetes runs sandboxes as Pods.
// It goes through kubectl, which has the user's login and keeps the program small.
//
// A Pod is deleted when its stream closes. If the host is lost, or killed while a Pod starts, the Pod ends but stays
// listed until the next start. On cgroup v2 the kubelet ends the whole Pod at the memory limit, unless
// singleProcessOOMKill is set, so expect such a call to end as lost.
package kubernetes

import (
	"context"
	"errors"
	"io"
	"sync"

	"sandpiper/sandbox/internal/engine"
)

// Engine starts the Pods of one Spec, in the namespace of kubectl's current context.
type Engine struct {
	template template
	witness  *witness

	// life ends with Close, and takes every instance with it.
	life context.Context
	end  context.CancelFunc
	// pending counts each Pod from before its creation until its deletion was asked for. It grows only under mu.
	pending   sync.WaitGroup
	mu        sync.Mutex
	closeOnce func()
}

// Open checks that the compose file can be a Pod, and that the namespace's policies close its network.
func Open(ctx context.Context, spec engine.Spec) (engine.Engine, error) {
	if spec.Workspace != "" {
		return nil, errors.New("a Pod cannot see this machine's workspace, " +
			"so --sandbox kubernetes is for `serve` and `exec` only; use docker or bubblewrap here")
	}
	user, err := engine.Owner("")
	if err != nil {
		return nil, err
	}
	service, err := engine.LoadService(ctx, spec, user)
	if err != nil {
		return nil, err
	}
	e := &Engine{}
	e.template, err = newTemplate(service, spec.LongestCall)
	if err != nil {
		return nil, err
	}
	e.witness, err = acquireWitness(ctx)
	if err != nil {
		return nil, err
	}
	if err := ensurePolicies(ctx, e.witness.kubectl, e.template.labels(sandboxRole)); err != nil {
		e.witness.release()
		return nil, err
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.closeOnce = sync.OnceFunc(e.close)
	return e, nil
}

// Start implements engine.Engine.
func (e *Engine) Start(ctx context.Context, command []string) (engine.Instance, error) {
	e.mu.Lock()
	if e.life.Err() != nil {
		e.mu.Unlock()
		return nil, errors.New("the sandbox is closed")
	}
	e.pending.Add(1)
	e.mu.Unlock()
	defer e.pending.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()

	p, err := e.startIsolated(ctx, command)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(e.life)
	e.pending.Go(func() {
		<-life.Done()
		p.remove()
	})
	i := &instance{pod: p, info: e.template.info(), end: end}
	i.info.ID = p.name
	return i, nil
}

// startIsolated lets the command start once the Pod's network is known to be closed.
func (e *Engine) startIsolated(ctx context.Context, command []string) (*pod, error) {
	// The first witness takes as long to start as the Pod.
	witnessed := make(chan error, 1)
	go func() {
		_, err := e.witness.listening(ctx, e.template)
		witnessed <- err
	}()
	p, err := startPod(ctx, e.witness.kubectl, e.template, command)
	witnessErr := <-witnessed
	if err != nil {
		return nil, err
	}
	err = witnessErr
	if err == nil {
		err = e.witness.confirmIsolated(ctx, e.template, p)
	}
	if err == nil {
		_, err = io.WriteString(p, "\n")
	}
	if err != nil {
		p.remove()
		return nil, err
	}
	return p, nil
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.closeOnce()
	return nil
}

func (e *Engine) close() {
	e.mu.Lock()
	e.end()
	e.mu.Unlock()
	e.pending.Wait()
	e.witness.release()
}

type instance struct {
	*pod
	info engine.Info
	end  context.CancelFunc
}

func (i *instance) Info() engine.Info { return i.info }

// Close ends the stream, and with it the runner. The deletion goes on in the background, and Engine.Close awaits it.
func (i *instance) Close() error {
	i.hangUp()
	i.end()
	return nil
}
