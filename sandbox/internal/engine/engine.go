// Package engine says what an isolation engine must do: start the runner and hand back its stream.
package engine

import (
	"context"
	"io"
	"time"
)

// Spec is everything that an engine needs to start instances.
type Spec struct {
	// Workspace is an absolute host path, or empty for a private folder that ends with the instance.
	Workspace   string
	Compose     []byte
	ComposeFile string
	Dockerfile  []byte
	Project     *Project
	Mounts      []Mount
	// Sidecars are only for an engine that implements [Sidecars].
	Sidecars []Sidecar
	// Guarded, when set, is asked at each start.
	Guarded func() Guarded
	// Hides says that Guarded may name hidden paths, now or later. An engine that cannot hide them must not open.
	Hides bool
	// These are as in sandbox.Config.
	ComposeOrigin, BuildDir, Cache string
	ComposeTested                  bool
	TempFolders                    []string
	// CopyOf, when set, is the folder that Workspace stands in for. Mounts from outside it are then read-only.
	CopyOf string
	// LongestCall is for an engine that gives instances a deadline.
	LongestCall time.Duration
	// Progress, when set, gets each line of an image build.
	Progress func(line string)
}

// Guarded lists paths in the workspace, which need not exist.
type Guarded struct {
	// Protected paths are mounted read-only, and Hidden ones are covered.
	Protected, Hidden []string
	// Folders are those of Project.Folders that exist. Each gets an empty volume, which ends with the instance.
	Folders []string
}

// Project has the fields of sandbox.Project, so that one converts to the other.
type Project struct {
	Dockerfile                  string
	Files                       map[string][]byte
	Folders                     []string
	FoldersFrom                 string
	MemoryBytes, TmpBytes, Pids int64
	CPUs                        float64
}

// LayerError says which layer of a Project could not be built.
type LayerError struct {
	Title string
	Err   error
}

func (e *LayerError) Error() string { return e.Err.Error() }
func (e *LayerError) Unwrap() error { return e.Err }

// Mount is an extra host folder.
type Mount struct {
	Host, Inside string
	Writable     bool
}

// Engine starts isolated instances of one Spec. It is safe for concurrent use.
type Engine interface {
	// Start runs command as process 1 of a new instance, in /workspace. The context bounds only the start.
	Start(ctx context.Context, command []string) (Instance, error)
	// Close waits until the engine has been asked to remove every instance.
	Close() error
}

// Instance is one isolated process. Read and Write are its standard output and input.
// It must end and remove itself when its input closes, even if the host process was killed.
type Instance interface {
	// Close kills the instance and unblocks Read and Write.
	io.ReadWriteCloser
	Info() Info
	// Stderr returns the end of the process's standard error, to explain a failed start.
	Stderr() string
}

// Info describes an instance as the engine really made it. A limit of 0 is not enforced by the engine.
type Info struct {
	Engine      string
	ID          string
	MemoryBytes int64
	Pids        int64
	CPUs        float64
	Network     bool
	Root        bool
	// Writable lists where calls can write to host folders outside the workspace.
	Writable []string
	// Volumes lists where the instance has a volume of its own.
	Volumes []string
	// Warnings name each limit that the engine dropped or cannot enforce.
	Warnings []string
	// Dropped has the compose file's key for each limit that a Docker engine accepted and does not enforce.
	Dropped []string
}
