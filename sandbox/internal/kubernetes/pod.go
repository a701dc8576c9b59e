package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"sandpiper/sandbox/internal/engine"
)

// startTimeout has room for a pull of the image, or for a new node.
const startTimeout = 5 * time.Minute

// attachThenDelete runs as a separate process, so that the Pod is deleted even after we were killed.
// SIGTERM to its group ends only the attachment.
const attachThenDelete = `trap : TERM
"$@" attach "$0" --container=` + container + ` --stdin --quiet
exec "$@" delete pod "$0" --wait=false --ignore-not-found </dev/null >/dev/null 2>&1`

// pod is a running Pod and the one stream attached to it.
type pod struct {
	kubectl       kubectl
	name, address string
	shell         *exec.Cmd
	stdin         io.WriteCloser
	stdout        io.ReadCloser
	stderr        engine.Tail
	// drained closes when stderr is complete.
	drained chan struct{}
	hangUp  func()
}

// startPod returns a Pod that waits at its gate.
func startPod(ctx context.Context, k kubectl, t template, command []string) (*pod, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p := &pod{kubectl: k, name: "sandpiper-" + strings.ToLower(rand.Text()[:12]), drained: make(chan struct{})}
	// A cancelled request could still make the Pod, after we had tried to delete it.
	if err := k.create(context.WithoutCancel(ctx), t.pod(p.name, command)); err != nil {
		p.remove() // only the answer may have been lost
		return nil, fmt.Errorf("create the Pod: %w", err)
	}
	err := p.awaitRunning(ctx)
	if err == nil {
		err = p.attach()
	}
	if err != nil {
		p.remove()
		return nil, err
	}
	return p, nil
}

type reason struct{ Reason, Message string }

func (r reason) String() string { return strings.Trim(r.Reason+": "+r.Message, ": ") }

type podStatus struct {
	reason
	Phase, PodIP      string
	Conditions        []reason
	ContainerStatuses []struct {
		State struct{ Waiting, Terminated reason }
	}
}

// whyNotRunning says why the Pod does not run, and whether waiting is of no use.
func (s podStatus) whyNotRunning() (why string, final bool) {
	why, final = s.String(), s.Phase == "Failed" || s.Phase == "Succeeded"
	for _, c := range s.ContainerStatuses {
		switch waiting := c.State.Waiting; {
		case strings.Contains(waiting.Reason, "Image"):
			return fmt.Sprintf("%s; push the sandbox image where the cluster can pull it, and name it in %s",
				waiting, imageVariable), true
		case strings.HasSuffix(waiting.Reason, "Error"):
			return waiting.String(), true
		default:
			why = cmp.Or(why, c.State.Terminated.String(), waiting.String())
		}
	}
	for _, condition := range s.Conditions {
		why = cmp.Or(why, condition.String())
	}
	return cmp.Or(why, s.Phase), final
}

func (p *pod) awaitRunning(ctx context.Context) error {
	watching, stop := context.WithTimeout(ctx, startTimeout)
	defer stop()
	watch := p.kubectl.command(watching, "get", "pod", p.name, "--watch", "--output=json")
	var stderr engine.Tail
	watch.Stderr = &stderr
	output, err := watch.StdoutPipe()
	if err == nil {
		err = watch.Start()
	}
	if err != nil {
		return err
	}
	end := sync.OnceFunc(func() { stop(); _ = watch.Wait() })
	defer end()
	why := "the cluster did not answer"
	for updates := json.NewDecoder(output); ; {
		var update struct{ Status podStatus }
		err = updates.Decode(&update)
		if err != nil {
			break
		}
		p.address = update.Status.PodIP
		if update.Status.Phase == "Running" && p.address != "" {
			return nil
		}
		var final bool
		why, final = update.Status.whyNotRunning()
		if final {
			return fmt.Errorf("the Pod did not start: %s", why)
		}
	}
	if watching.Err() != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the Pod did not start in %s: %s; `kubectl events` may say more",
			startTimeout, why))
	}
	end()
	return fmt.Errorf("wait for the Pod: %w", kubectlError("get", stderr.String(), err))
}

func (p *pod) attach() error {
	shell := detached(exec.Command("/bin/sh", append([]string{"-c", attachThenDelete, p.name}, p.kubectl...)...))
	var errs [3]error
	var stderr io.Reader
	p.stdin, errs[0] = shell.StdinPipe()
	p.stdout, errs[1] = shell.StdoutPipe()
	stderr, errs[2] = shell.StderrPipe()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(&p.stderr, stderr)
	}()
	// The shell is not awaited before this has run, so its number cannot have passed to another process.
	p.shell, p.hangUp = shell, sync.OnceFunc(func() {
		p.stdin.Close()
		p.stdout.Close()
		select {
		case <-p.drained:
		default:
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGTERM)
		}
	})
	return nil
}

// remove ends the stream and asks for the Pod's deletion. If that fails, the Pod ends at its deadline, and a later
// start deletes it.
func (p *pod) remove() {
	if p.shell != nil {
		p.hangUp()
		defer time.AfterFunc(requestTimeout, func() { _ = p.shell.Process.Kill() }).Stop()
		if p.shell.Wait() == nil {
			return
		}
	}
	_, _ = p.kubectl.run(context.Background(), nil, "delete", "pod", p.name, "--wait=false", "--ignore-not-found")
}

// reaches has the gate connect to the probe's port at an address. A Pod that gives no answer is of no more use.
func (p *pod) reaches(ctx context.Context, address string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.hangUp)()
	_, _ = io.WriteString(p, address+"\n") // a dead stream fails the read as well
	var answer [1]byte
	if _, err := io.ReadFull(p, answer[:]); err != nil {
		return false, cmp.Or(ctx.Err(), fmt.Errorf("attach to the Pod: %w", kubectlError("attach", p.Stderr(), err)))
	}
	if answer[0] != 'y' && answer[0] != 'n' {
		return false, errors.New(
			"the Pod's python3 printed unexpected output; use an image with a plain Python 3.9 or later")
	}
	return answer[0] == 'y', nil
}

func (p *pod) Read(b []byte) (int, error) {
	n, err := p.stdout.Read(b)
	if errors.Is(err, io.EOF) {
		<-p.drained
	}
	return n, err
}

func (p *pod) Write(b []byte) (int, error) { return p.stdin.Write(b) }
func (p *pod) Stderr() string              { return p.stderr.String() }
