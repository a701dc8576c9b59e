package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	probePort = 8641
	// settleTime is how long a network plugin may take to apply the policies to a new Pod.
	settleTime = 15 * time.Second
)

// witness is a Pod that listens, and that no sandbox may reach.
// Any cluster accepts a NetworkPolicy, but not all enforce it, and some only a while after a Pod has started.
// So each sandbox is tried against the witness before its command starts.
type witness struct {
	kubectl kubectl

	mu  sync.Mutex
	pod *pod
}

// confirmIsolated returns once the sandbox has failed to reach a witness that was there to be reached.
func (w *witness) confirmIsolated(ctx context.Context, t template, sandbox *pod) error {
	target, err := w.listening(ctx, t)
	for deadline := time.Now().Add(settleTime); err == nil; {
		var reached bool
		reached, err = sandbox.reaches(ctx, target.address)
		if err != nil {
			break
		}
		if reached && time.Now().After(deadline) {
			return errors.New("this cluster does not enforce NetworkPolicy: " +
				"a sandbox's Pod reached another Pod, so no code was run; " +
				"use a network plugin that does, such as Calico, Cilium or kube-router")
		}
		if reached {
			time.Sleep(250 * time.Millisecond)
			continue
		}
		tried := target
		target, err = w.listening(ctx, t)
		if target == tried {
			return nil
		}
		deadline = time.Now().Add(settleTime)
	}
	return err
}

// listening returns a witness that answers at this moment, which is a new one if the last has ended.
func (w *witness) listening(ctx context.Context, t template) (*pod, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pod != nil {
		// Others use it too, and a cancellation would end it.
		if alive, _ := w.pod.reaches(context.WithoutCancel(ctx), w.pod.address); alive {
			return w.pod, nil
		}
		w.pod.remove()
	}
	var err error
	w.pod, err = w.start(ctx, t)
	return w.pod, err
}

// start shows with a second Pod that the witness can be reached, or a sandbox's failure would prove nothing.
func (w *witness) start(ctx context.Context, t template) (*pod, error) {
	var pods [2]*pod
	var errs [2]error
	var work sync.WaitGroup
	for n := range pods {
		work.Go(func() { pods[n], errs[n] = startPod(ctx, w.kubectl, t, nil) })
	}
	// Pods whose hosts vanished together with their kubectl have ended, but are still listed.
	_, _ = w.kubectl.run(ctx, nil, "delete", "pods", "--selector="+roleLabel,
		"--field-selector=status.phase!=Pending,status.phase!=Running", "--wait=false")
	work.Wait()
	listener, control := pods[0], pods[1]
	err := errs[0]
	if control != nil {
		defer control.remove()
	} else {
		err = errs[1]
	}
	for deadline, reached := time.Now().Add(settleTime), false; err == nil && !reached; {
		// The first answer comes once the listener is up.
		_, err = listener.reaches(ctx, listener.address)
		if err == nil {
			reached, err = control.reaches(ctx, listener.address)
		}
		if err == nil && !reached && time.Now().After(deadline) {
			err = fmt.Errorf("cannot tell whether this cluster enforces NetworkPolicy: "+
				"two Pods could not connect, although the policy %s opens port %d; "+
				"check that policy, and those of the whole cluster", probePolicy, probePort)
		} else if !reached {
			time.Sleep(250 * time.Millisecond)
		}
	}
	if err != nil && listener != nil {
		listener.remove()
	}
	if err != nil {
		return nil, err
	}
	return listener, nil
}

// shared is the one witness of all open engines, as a service has an engine for each request.
var shared struct {
	sync.Mutex
	*witness
	users int
}

func acquireWitness(ctx context.Context) (*witness, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		k, err := findKubectl(ctx)
		if err != nil {
			return nil, err
		}
		shared.witness = &witness{kubectl: k}
	}
	shared.users++
	return shared.witness, nil
}

func (w *witness) release() {
	shared.Lock()
	shared.users--
	last := shared.users == 0
	shared.Unlock()
	if last && w.pod != nil {
		w.pod.remove()
	}
}
