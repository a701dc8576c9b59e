package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"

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
		return errors.New("a cluster cannot build the image; build it with --sandbox docker, and push it where the cluster can pull it")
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

func openEngine(ctx context.Context, config Config) (isolation engine.Engine, warnings []string, err error) {
	switch config.Engine {
	case "bubblewrap":
		isolation, err = bubblewrap.Open(ctx, config.spec())
		return isolation, nil, err
	case "kubernetes":
		isolation, err = kubernetes.Open(ctx, config.spec())
		return isolation, nil, err
	}
	isolation, err = docker.Open(ctx, config.spec())
	if config.Engine == "docker" || runtime.GOOS != "linux" || !errors.Is(err, docker.ErrNoEngine) {
		return isolation, nil, err
	}
	isolation, fallbackErr := bubblewrap.Open(ctx, config.spec())
	if fallbackErr != nil {
		return nil, nil, fmt.Errorf("%w\nThe fallback, bubblewrap, cannot be used either: %w", err, fallbackErr)
	}
	return isolation, []string{"no Docker engine answers, so calls run under bubblewrap with the host's Python"}, nil
}

func (c Config) spec() engine.Spec {
	spec := engine.Spec{
		Workspace: c.Workspace, Compose: c.Compose, ComposeFile: c.ComposeFile, Dockerfile: c.Dockerfile,
		Project: (*engine.Project)(c.Project), Protected: c.Protected, Progress: c.Progress,
		ComposeOrigin: c.ComposeOrigin, BuildDir: c.BuildDir, ComposeTested: c.ComposeTested, Cache: c.Cache,
		LongestCall: max(c.Limits.Timeout, MaxTimeout),
	}
	if c.Trial != "" {
		spec.Workspace, spec.CopyOf = c.Trial, c.Workspace
	}
	for _, mount := range c.Mounts {
		spec.Mounts = append(spec.Mounts, engine.Mount(mount))
	}
	return spec
}
