package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"sandpiper/sandbox/internal/bubblewrap"
	"sandpiper/sandbox/internal/docker"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/kubernetes"
)

// Build builds the sandbox image if it is missing or out of date, or in any case with force.
func Build(ctx context.Context, config Config, force bool) error {
	config, err := config.resolved()
	if err != nil {
		return err
	}
	if config.Engine == "bubblewrap" {
		return errors.New("bubblewrap uses the host's Python, so there is no image to build")
	}
	if config.Engine == "kubernetes" {
		return errors.New("a cluster cannot build the image; " +
			"build it with --sandbox docker, and push it where the cluster can pull it")
	}
	return docker.Build(ctx, config.spec(), force)
}

// Prune removes what earlier runs left in the engine, and names it. It leaves running instances alone.
func Prune(ctx context.Context, config Config) (removed []string, err error) {
	config, err = config.resolved()
	if err != nil || config.Engine == "bubblewrap" || config.Engine == "kubernetes" {
		return nil, err
	}
	return docker.Prune(ctx, config.spec())
}

// openEngine never falls back to bubblewrap by itself, since that does not enforce the limits on memory and CPU.
func openEngine(ctx context.Context, name string, spec engine.Spec) (engine.Engine, error) {
	switch name {
	case "bubblewrap":
		return bubblewrap.Open(ctx, spec)
	case "kubernetes":
		return kubernetes.Open(ctx, spec)
	}
	isolation, err := docker.Open(ctx, spec)
	if name == "auto" && runtime.GOOS == "linux" && errors.Is(err, docker.ErrNoEngine) {
		err = fmt.Errorf("%w\nOr give --sandbox bubblewrap, which needs no Docker but does not limit memory or CPU",
			err)
	}
	return isolation, err
}

// checkLimits refuses an engine that cannot enforce a limit, unless the user chose it by name.
func checkLimits(name string, info engine.Info) error {
	if name != "auto" || len(info.Dropped) == 0 {
		return nil
	}
	return fmt.Errorf("%s does not enforce %s here; give it that cgroup controller (a rootless engine needs "+
		"cgroup v2, and Delegate=cpu memory pids in systemd's user@.service), "+
		"or give --sandbox docker to run without the limit", info.Engine, strings.Join(info.Dropped, ", "))
}

func (c Config) spec() engine.Spec {
	spec := engine.Spec{
		Workspace: c.Workspace, Compose: c.Compose, ComposeFile: c.ComposeFile, Dockerfile: c.Dockerfile,
		Project: (*engine.Project)(c.Project), Hides: c.Hidden != nil, Progress: c.Progress,
		ComposeOrigin: c.ComposeOrigin, BuildDir: c.BuildDir, ComposeTested: c.ComposeTested, Cache: c.Cache,
		Sidecars: c.Services, TempFolders: c.TempFolders, LongestCall: max(c.Limits.Timeout, MaxTimeout),
	}
	if c.Trial != "" {
		spec.Workspace, spec.CopyOf = c.Trial, c.Workspace
	}
	for _, mount := range c.Mounts {
		spec.Mounts = append(spec.Mounts, engine.Mount(mount))
	}
	return spec
}
