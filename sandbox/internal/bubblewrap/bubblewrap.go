// Package bubblewrap runs sandboxes in Linux namespaces, on the host's own Python, where there is no Docker engine.
//
// It needs bubblewrap 0.5, or 0.7 to limit the size of a tmpfs. pids_limit needs Linux 5.14 and a user other than
// root. Its seccomp filter is much shorter than Docker's: it closes keyrings, user namespaces, BPF and io_uring.
package bubblewrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"sandpiper/sandbox/internal/engine"
)

// Engine starts the instances of one Spec.
type Engine struct {
	bwrap, python string
	// canSizeTmpfs is set when this bwrap can bound a tmpfs.
	canSizeTmpfs bool
	service      *engine.Service
	user         engine.User
	// asksForUser is set when the compose file names a user other than the workspace's owner.
	asksForUser bool
	project     bool

	mu     sync.Mutex
	live   map[*instance]bool
	closed bool
}

// Open finds bwrap and a Python, and checks that the kernel lets this user make a sandbox.
func Open(ctx context.Context, spec engine.Spec) (engine.Engine, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("bubblewrap runs only on Linux; install a Docker engine")
	}
	e := &Engine{project: spec.Project != nil, live: map[*instance]bool{}}
	var err error
	e.bwrap, err = exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New(
			"bubblewrap is not installed; install it (Debian and Ubuntu: sudo apt install bubblewrap)")
	}
	help, err := exec.CommandContext(ctx, e.bwrap, "--help").Output()
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", e.bwrap, errors.Join(ctx.Err(), err))
	}
	if !strings.Contains(string(help), "--perms") {
		return nil, fmt.Errorf("%s is too old; install bubblewrap 0.5 or later", e.bwrap)
	}
	e.canSizeTmpfs = strings.Contains(string(help), "--size")
	e.python = systemProgram("python3")
	if e.python == "" {
		return nil, errors.New("bubblewrap needs a python3 under /usr, " +
			"because it sees no other program of the host; install one (Debian and Ubuntu: sudo apt install python3)")
	}
	e.user, err = engine.Owner(spec.Workspace)
	if err != nil {
		return nil, err
	}
	e.service, err = engine.LoadService(ctx, spec, e.user)
	if err != nil {
		return nil, err
	}
	if name := e.service.Config.Runtime; name != "" && name != "runc" && name != "crun" {
		return nil, fmt.Errorf("the compose file asks for the runtime %q, which bubblewrap cannot give; "+
			"start a Docker engine, or remove the key", name)
	}
	for _, folder := range systemFolders {
		if spec.Hides && strings.HasPrefix(cmp.Or(spec.CopyOf, spec.Workspace), folder+"/") {
			return nil, fmt.Errorf("bubblewrap shows calls all of %s, so it cannot hide files in a workspace there; "+
				"use Docker, or move the workspace", folder)
		}
	}
	if err := e.chooseUser(); err != nil {
		return nil, err
	}
	return e, e.probe(ctx)
}

func (e *Engine) probe(ctx context.Context) error {
	started, err := e.start(ctx, []string{"true"})
	if err != nil {
		return err
	}
	defer started.Close()
	defer context.AfterFunc(ctx, func() { started.Close() })()
	_, _ = io.Copy(io.Discard, started)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if started.exit != nil {
		return cannotStart(started.Stderr())
	}
	return nil
}

func cannotStart(stderr string) error {
	return fmt.Errorf("bubblewrap cannot make a sandbox here (%s); it needs unprivileged user namespaces "+
		"(on Ubuntu 24.04 and later, an AppArmor profile that allows them to bwrap), or else start a Docker engine",
		stderr)
}

// Start implements engine.Engine.
func (e *Engine) Start(ctx context.Context, command []string) (engine.Instance, error) {
	started, err := e.start(ctx, command)
	if err != nil {
		return nil, err
	}
	return started, nil
}

func (e *Engine) start(ctx context.Context, command []string) (*instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	binds, warnings, err := e.service.Binds()
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, errors.New("the sandbox is closed")
	}
	started, err := launch(e.bwrap, e.plan(binds, command), e.info(warnings))
	if err != nil {
		return nil, err
	}
	e.live[started] = true
	started.forget = func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.live, started)
	}
	return started, nil
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.mu.Lock()
	live := e.live
	e.live, e.closed = nil, true
	e.mu.Unlock()
	for started := range live {
		started.Close()
	}
	return nil
}

func (e *Engine) info(warnings []string) engine.Info {
	s, config := e.service, e.service.Config
	info := engine.Info{
		Engine: "bubblewrap", Network: s.Network(), Root: e.user.UID == 0, Pids: e.pids(), Writable: s.Writable(),
	}
	info.Warnings = append(warnings, s.Warnings...)
	for _, limit := range []struct {
		lacking bool
		name    string
	}{
		{s.MemoryBytes > 0, "mem_limit (" + engine.FormatSize(s.MemoryBytes) +
			"): a call can use all of the memory and swap"},
		{s.CPUs > 0, fmt.Sprintf("cpus (%g): a call can use every CPU", s.CPUs)},
		{s.Pids > 0 && info.Pids == 0, fmt.Sprintf("pids_limit (%d): a call can start any number of processes",
			s.Pids)},
		{!e.canSizeTmpfs, "the size of a tmpfs, before its version 0.7"},
		{config.CPUSet != "", "cpuset"},
		{len(config.Ulimits) > 0, "ulimits"},
		{len(config.CapAdd) > 0, "cap_add: it grants no capability"},
		{len(config.GroupAdd) > 0, "group_add"},
		{len(config.DNS) > 0, "dns"},
		{s.Network() && config.NetworkMode != "host", "a network of its own: the sandbox shares the host's"},
		{s.User != e.user.String() && e.asksForUser, "user: calls run as " + e.user.String()},
	} {
		if limit.lacking {
			info.Warnings = append(info.Warnings, "bubblewrap does not enforce "+limit.name)
		}
	}
	if e.project {
		info.Warnings = append(info.Warnings,
			"bubblewrap runs no image, so the project's dependencies are missing unless the host has them under /usr")
	}
	return info
}
