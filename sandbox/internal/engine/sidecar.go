package engine

import (
	"context"
	"strings"
)

// Sidecar is a server that runs beside the instances, such as a database. It shares their loopback and nothing else.
type Sidecar struct {
	// Name and Aliases are host names that lead to the loopback.
	Name    string
	Aliases []string
	// Image must be on the engine already.
	Image string
	// Entrypoint and Command replace the image's unless they are nil.
	Entrypoint, Command []string
	// Environment has NAME=VALUE.
	Environment []string
	// The server is ready when it listens on one of Ports and HealthCheck, a command in it, succeeds.
	// Both default to the image's.
	Ports       []int
	HealthCheck []string
	// RunsOnce marks a task, such as a migration, that is ready when it has ended well.
	RunsOnce bool
	// Forwards maps further ports of the loopback to the server's own.
	Forwards map[int]int
	// After names the sidecars that must be ready first. They come before this one in a list.
	After []string
	// DataFolders start empty and lie in memory, as do the image's volumes.
	DataFolders []string
	// Files, when set, reads what the server needs from a workspace or its copy. It is called for each start.
	Files func(workspace string) ([]SidecarFile, error) `json:"-"`
}

// SidecarFile is copied to Path in a sidecar, where it belongs to root and has no write permission.
type SidecarFile struct {
	Path       string
	Data       []byte
	Executable bool
}

// Phase says how far a sidecar has come.
type Phase string

// The phases of a sidecar.
const (
	Starting Phase = "starting"
	Healthy  Phase = "healthy"
	Finished Phase = "finished"
	Failed   Phase = "failed"
)

// SidecarState is a sidecar at one moment.
type SidecarState struct {
	Name, Image string
	Phase       Phase
	// Ports are those that it is expected to listen on.
	Ports []int
	// Problem says why it failed.
	Problem string
	// Log is the end of its output.
	Log string
}

// Sidecars is what an Engine also implements if it can run Spec.Sidecars. They start with the first instance,
// outlast each instance, and end with the Engine or with the host process, however that ends.
type Sidecars interface {
	SidecarStates() []SidecarState
	// AwaitSidecars returns when none is starting.
	AwaitSidecars(ctx context.Context) error
	// RestartSidecars begins to replace the named ones, or all for no names.
	RestartSidecars(keepData bool, names ...string)
	// SidecarFilesChanged reports whether a start would now give some sidecar other files.
	SidecarFilesChanged() bool
	// SidecarsLost reports that their network has gone. The next instance gets a new one.
	SidecarsLost() bool
}

// HealthCommand turns the test of a health check, as Compose and images write it, into a command. It is empty for none.
func HealthCommand(test []string) []string {
	switch {
	case len(test) > 1 && test[0] == "CMD":
		return test[1:]
	case len(test) > 1 && test[0] == "CMD-SHELL":
		return []string{"/bin/sh", "-c", strings.Join(test[1:], " ")}
	}
	return []string{}
}
