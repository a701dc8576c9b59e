package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// requestTimeout bounds one run of kubectl, which may have to log in first.
const requestTimeout = time.Minute

// kubectl is the program with the flags that pin it to one cluster and namespace.
type kubectl []string

// findKubectl notes the current context, so that a switch to another cannot send Pods where nothing was checked.
func findKubectl(ctx context.Context) (kubectl, error) {
	program, err := exec.LookPath("kubectl")
	if err != nil {
		return nil, errors.New(
			"--sandbox kubernetes needs kubectl on PATH; install it, and check that `kubectl get pods` works")
	}
	k := kubectl{program}
	// Inside a cluster there is no context, and nothing to switch.
	current, _ := k.run(ctx, nil, "config", "view", "--minify", "--output",
		`jsonpath={.current-context}{"\n"}{.contexts[0].context.namespace}`)
	if name, namespace, _ := strings.Cut(string(current), "\n"); name != "" {
		k = append(k, "--context="+name, "--namespace="+cmp.Or(namespace, "default"))
	}
	return k, ctx.Err()
}

func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	return detached(exec.CommandContext(ctx, k[0], slices.Concat(k[1:], args)...))
}

// detached starts a command in its own session, so that Ctrl+C in the terminal does not reach it.
func detached(command *exec.Cmd) *exec.Cmd {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.WaitDelay = time.Second
	return command
}

// run gives kubectl input, if any, as JSON.
func (k kubectl) run(ctx context.Context, input any, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	command := k.command(ctx, args...)
	var stderr strings.Builder
	command.Stderr = &stderr
	if input != nil {
		encoded, err := json.Marshal(input)
		if err != nil {
			return nil, err
		}
		command.Stdin = bytes.NewReader(encoded)
	}
	output, err := command.Output()
	if err != nil {
		return nil, kubectlError(args[0], stderr.String(), cmp.Or(ctx.Err(), err))
	}
	return output, nil
}

func (k kubectl) create(ctx context.Context, manifest object) error {
	// The server checks it anyway, and kubectl would first fetch the whole schema.
	_, err := k.run(ctx, manifest, "create", "--validate=false", "--filename=-")
	return err
}

// kubectlError leaves out the lines in which kubectl logs its retries.
func kubectlError(verb, stderr string, err error) error {
	stderr = strings.TrimSpace(stderr)
	if stderr == "" {
		return fmt.Errorf("kubectl %s: %w", verb, err)
	}
	lines := slices.DeleteFunc(strings.Split(stderr, "\n"), func(line string) bool {
		return strings.Contains(line, ".go:")
	})
	return fmt.Errorf("kubectl %s: %s", verb, cmp.Or(strings.Join(lines, " "), stderr))
}
