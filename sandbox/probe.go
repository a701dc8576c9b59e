package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/runner"
)

// Check is one setting as it was found from inside the sandbox.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Fix is set when OK is not.
	Fix string `json:"fix,omitempty"`
}

// probeReport is what the probe saw. A limit is 0 when it could not be read, and -1 when there is none.
type probeReport struct {
	UID             int      `json:"uid"`
	Interfaces      []string `json:"interfaces"`
	Capabilities    uint64   `json:"capabilities"`
	NoNewPrivileges bool     `json:"no_new_privileges"`
	RootReadOnly    bool     `json:"root_read_only"`
	TmpBytes        int64    `json:"tmp_bytes"`
	Memory          float64  `json:"memory"`
	Swap            int64    `json:"swap"`
	CPUs            float64  `json:"cpus"`
	Pids            float64  `json:"pids"`
	ReachesRunner   bool     `json:"reaches_runner"`
	Protected       []string `json:"protected"`
	Unprotected     []string `json:"unprotected"`
	WriteError      string   `json:"write_error"`
}

// Probe tests each isolation setting from inside.
// To see who owns new files, it makes one in the workspace and removes it.
func (s *Sandbox) Probe(ctx context.Context) ([]Check, error) {
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	file := ".sandpiper-probe-" + rand.Text()
	if s.config.Workspace != "" {
		defer os.Remove(filepath.Join(s.config.Workspace, file))
	} else {
		defer s.discard() // a private workspace can only be cleaned by removing its container
	}
	input, err := json.Marshal(map[string][]string{"protected": s.guard.caseVariants(), "write": {file}})
	if err != nil {
		return nil, err
	}
	x := s.exchangeFor(Call{Code: runner.Probe, Input: input, WantData: true, Timeout: screenTimeout})
	x.task.Kind, x.task.AllowImports = "probe", []string{}
	var seen probeReport
	if err := s.ask(ctx, x, &seen); err != nil {
		return nil, fmt.Errorf("probe the sandbox: %w", err)
	}
	return append(seen.checks(s.container.info), s.ownership(seen, file)), nil
}

func check(name string, ok bool, good, bad, fix string) Check {
	if ok {
		return Check{Name: name, OK: true, Detail: good}
	}
	return Check{Name: name, Detail: bad, Fix: fix}
}

func (seen probeReport) checks(info engine.Info) []Check {
	set := func(setting string) string { return "set `" + setting + "` in the compose file" }
	// A limit that cannot be read from inside, as under gVisor, is taken from what the engine reports.
	limit := func(name string, found, promised float64, show func(float64) string, setting string) Check {
		fix := set(setting) + ", and use an engine with cgroup support for it"
		if info.Engine == "bubblewrap" {
			fix = "bubblewrap cannot enforce it; install Docker or Podman"
		}
		if found == 0 && promised > 0 {
			return check(name, true, show(promised)+", as the engine reports; not visible from inside", "", "")
		}
		return check(name, found > 0 && promised > 0, show(found), "no limit", fix)
	}
	plain := func(n float64) string { return fmt.Sprint(n) }
	tmpIsBounded := seen.TmpBytes > 0 && (info.MemoryBytes == 0 || seen.TmpBytes <= info.MemoryBytes)
	protected := "there are none"
	if len(seen.Protected) > 0 {
		protected = "read-only: " + strings.Join(seen.Protected, ", ")
	}
	return []Check{
		check("network", len(seen.Interfaces) == 0 && !info.Network, "loopback only",
			strings.TrimSpace("the sandbox has a network "+strings.Join(seen.Interfaces, " ")),
			set("network_mode: none")+", and use --allow-host"),
		check("capabilities", seen.Capabilities == 0, "all dropped", fmt.Sprintf("mask %#x remains", seen.Capabilities),
			set("cap_drop: [ALL]")+", with no cap_add"),
		check("no new privileges", seen.NoNewPrivileges, "set", "setuid programs can gain privileges",
			set(`security_opt: ["no-new-privileges:true"]`)),
		check("read-only root", seen.RootReadOnly, "read-only", "writable", set("read_only: true")),
		check("/tmp", tmpIsBounded, size(seen.TmpBytes),
			"not bounded within the memory limit", set("tmpfs: [/tmp:size=64m,mode=1777,exec]")),
		limit("memory", seen.Memory, float64(info.MemoryBytes), func(n float64) string { return size(int64(n)) },
			"mem_limit"),
		check("swap", seen.Swap == 0, "none", "calls may swap",
			set("memswap_limit")+" to the same as mem_limit, and enable swap accounting"),
		limit("CPU", seen.CPUs, info.CPUs, plain, "cpus"),
		limit("processes", seen.Pids, float64(info.Pids), plain, "pids_limit"),
		check("runner", !seen.ReachesRunner, "out of the reach of calls",
			"calls can open the runner's memory or descriptors, and so forge results",
			"drop all capabilities, and use a runtime that honours PR_SET_DUMPABLE"),
		check("protected paths", len(seen.Unprotected) == 0, protected,
			"writable: "+strings.Join(seen.Unprotected, ", "),
			"remove the mount that covers them, or replace a symbolic link with the folder itself"),
	}
}

func (s *Sandbox) ownership(seen probeReport, file string) Check {
	const name = "workspace ownership"
	user := fmt.Sprintf("calls run as uid %d", seen.UID)
	if seen.UID == 0 {
		user += ", which is root but has no capabilities"
	}
	if seen.WriteError != "" || s.config.Workspace == "" {
		return check(name, seen.WriteError == "", user, user+" and cannot write to the workspace: "+seen.WriteError,
			"make the workspace writable by its owner, and keep the default `user` in the compose file")
	}
	made, err := os.Lstat(filepath.Join(s.config.Workspace, file))
	if err != nil {
		return check(name, false, "", "a file written inside did not appear in the workspace",
			"use an engine on this machine, and share the folder with it")
	}
	dir, err := os.Stat(s.config.Workspace)
	if err != nil {
		return check(name, false, "", err.Error(), "restore the workspace")
	}
	got, want := made.Sys().(*syscall.Stat_t).Uid, dir.Sys().(*syscall.Stat_t).Uid
	return check(name, got == want, user+"; new files belong to the workspace's owner",
		fmt.Sprintf("new files belong to uid %d, but the workspace to uid %d",
			got, want), "keep the default `user` in the compose file")
}
