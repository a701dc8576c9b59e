// Package runner holds the Python program that is process 1 of the sandbox.
package runner

import (
	"embed"
	"encoding/json"
	"fmt"
	"strings"

	"sandpiper/sandbox/internal/codescan"
)

//go:embed sandpiper_runner/*.py
var files embed.FS

// modules are run in this order, so each comes after those that it imports.
var modules = []string{
	"frames", "hooks", "figures", "fresh", "allow", "execute", "seccomp", "worker", "preload",
	"pool", "procs", "meters", "tunnel", "spans", "perform", "observer", "jobs", "loop", "sweep", "call", "main",
}

const bootstrap = `f=open(0,"rb",closefd=False);g={};` +
	`exec(compile(f.read(int(f.readline())),"<sandpiper>","exec"),g);g["load"](f)`

// Command starts a Python that reads the runner from its standard input.
func Command() []string { return []string{"python3", "-u", "-B", "-c", bootstrap} }

// Settings hold for a runner's whole life.
type Settings struct {
	// MemoryBytes and Pids are the limits that the engine enforces, or 0.
	MemoryBytes int64 `json:"memory_bytes"`
	Pids        int64 `json:"pids"`
	// Preload keeps slow libraries imported for later calls.
	Preload bool `json:"preload"`
	// Proxy opens the tunnel to the host's proxy, for all names but those in NoProxy.
	Proxy   bool   `json:"proxy"`
	NoProxy string `json:"no_proxy"`
	// Env is for calls. The runner sets it after its own start, so that a variable such as LD_PRELOAD cannot change it.
	Env map[string]string `json:"env,omitempty"`
}

// Program is what to write to the command's input. Nothing may follow it until the runner has sent a Pong.
func Program(settings Settings) []byte {
	setup, _ := json.Marshal(settings) // plain fields cannot fail
	fields := []string{string(setup), "screen", codescan.PythonSource}
	for _, name := range modules {
		fields = append(fields, name, source(name))
	}
	loader, bundle := source("loader"), strings.Join(fields, "\x00")
	return fmt.Appendf(nil, "%d\n%s%d\n%s", len(loader), loader, len(bundle), bundle)
}

func source(name string) string {
	text, err := files.ReadFile("sandpiper_runner/" + name + ".py")
	if err != nil {
		panic(err) // the files are part of the binary
	}
	return string(text)
}

// Probe is the code of a call that reports how the sandbox looks from inside.
//
//go:embed probe.py
var Probe string

//go:embed scrub.py
var scrub string

// Scrub is the payload of a Last frame on this channel. Once a Pong has answered it, a new Python waits for a Program.
func Scrub(channel uint32) []byte {
	command, _ := json.Marshal(Command()) // a list of strings, which Python reads alike
	return fmt.Appendf(nil, "%s\nscrub(*STREAM, (%d, %d), %s)", scrub, Pong, channel, command)
}
