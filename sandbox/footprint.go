package sandbox

import (
	"path/filepath"
	"slices"

	"sandpiper/sandbox/internal/docker"
)

// Footprint lists the host paths that a sandbox reads and writes. They are absolute, and need not exist.
// If calls can write what a later sandbox reads, they can weaken that sandbox.
type Footprint struct {
	// Reads lists the files that define the sandbox, and Copies the patterns of what its build copies.
	Reads, Copies []string
	// Writes lists the workspace and the writable mounts.
	Writes []string
	// Network is set when the compose file gives the sandbox a network.
	Network bool
}

// FootprintOf starts nothing. If the compose file cannot be loaded, it returns with the error what is known without it.
func FootprintOf(config Config) (f Footprint, err error) {
	absolute := func(name string) string {
		name, _ = filepath.Abs(name) // fails only with no current folder, where nothing relative opens either
		return name
	}
	if config.Workspace != "" {
		f.Writes = append(f.Writes, absolute(config.Workspace))
	}
	if config.Cache != "" {
		f.Writes = append(f.Writes, absolute(config.Cache))
	}
	for _, mount := range config.Mounts {
		if mount.Writable {
			f.Writes = append(f.Writes, absolute(mount.Host))
		}
	}
	if config.ComposeFile == "" && config.ComposeTested {
		return f, nil // the program's own file, which names no other
	}
	if config.ComposeFile != "" {
		f.Reads = append(f.Reads, absolute(config.ComposeFile))
	}
	service, err := config.loadForReview()
	if err != nil {
		return f, err
	}
	f.Reads = slices.Concat(f.Reads, service.Inputs())
	f.Writes = slices.Concat(f.Writes, service.WritableSources())
	f.Network = service.Network()
	f.Copies = docker.CopiedPatterns(service, config.Dockerfile)
	return f, nil
}
