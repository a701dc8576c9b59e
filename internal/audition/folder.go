package audition

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"sandpiper/internal/environment"
	"sandpiper/internal/state"
)

// Folder is where a program works on one task: a workspace, and beside it a home that keeps the user's settings out.
// Nobody approves the calls here, so they must not get the user's MCP servers, rules or mounts.
type Folder struct {
	// Dir and Binary, the sandpiper program, are absolute paths.
	Dir, Binary string
	// Env has further variables for the programs.
	Env []string

	sandboxFlags []string
}

// Workspace is the folder of the task's files.
func (f *Folder) Workspace() string { return filepath.Join(f.Dir, "workspace") }

// Home is the folder of the programs' own files.
func (f *Folder) Home() string { return filepath.Join(f.Dir, "home") }

// SandboxFlags are what a sandpiper command needs to open the task's sandbox.
func (f *Folder) SandboxFlags() []string {
	return append([]string{"--workdir", f.Workspace()}, f.sandboxFlags...)
}

// Variables are those that the programs get on top of ours.
func (f *Folder) Variables() []string {
	return append([]string{
		"XDG_CONFIG_HOME=" + filepath.Join(f.Home(), "config"),
		"XDG_STATE_HOME=" + filepath.Join(f.Home(), "state"),
		"XDG_CACHE_HOME=" + filepath.Join(f.Home(), "cache"),
	}, f.Env...)
}

// Command runs a program in the workspace. When ctx ends it is interrupted, as by Ctrl+C.
func (f *Folder) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = f.Workspace(), append(os.Environ(), f.Variables()...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 20 * time.Second
	return command
}

// Sandpiper runs one of its commands on the task.
func (f *Folder) Sandpiper(ctx context.Context, name string, args ...string) *exec.Cmd {
	return f.Command(ctx, f.Binary, slices.Concat([]string{name}, f.SandboxFlags(), args)...)
}

// Empty leaves Dir with nothing in it.
func (f *Folder) Empty() error { return errors.Join(removeAll(f.Dir), os.MkdirAll(f.Dir, 0o700)) }

// DropCache frees the space that compilers took.
func (f *Folder) DropCache() error { return removeAll(filepath.Join(f.Home(), "cache")) }

// removeAll also removes the folders that a call made read-only.
func removeAll(dir string) error {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the removal reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// LayOut empties the folder, and gives it the task's files and the repository's sandbox.
func (r *Repository) LayOut(ctx context.Context, task Task, f *Folder) error {
	if err := f.Empty(); err != nil {
		return err
	}
	if err := r.export(ctx, task, f.Workspace()); err != nil {
		return err
	}
	f.sandboxFlags = nil
	if r.box.Engine != "" {
		f.sandboxFlags = append(f.sandboxFlags, "--sandbox", r.box.Engine)
	}
	if r.box.ComposeFile != "" {
		f.sandboxFlags = append(f.sandboxFlags, "--compose-file", r.box.ComposeFile)
	}
	for _, mount := range r.covers {
		f.sandboxFlags = append(f.sandboxFlags, "--mount", mount.Host+":"+mount.Inside)
	}
	return r.setup.Images().Lend(filepath.Join(f.Home(), "state", "sandpiper"), f.Workspace())
}

// copyProfiles lets the user's own profiles count in the folder.
func (f *Folder) copyProfiles() error {
	profiles, err := os.ReadFile(filepath.Join(state.ConfigDir(), environment.ProfilesName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return writeIn(f.Dir, filepath.Join("home", "config", "sandpiper", environment.ProfilesName), profiles)
}
