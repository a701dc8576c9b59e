package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

// ownerLabel names the process that made a container.
// It is on the container, not in a file, so that every HOME reads it.
const ownerLabel = "sandpiper.owner"

// abandonedAfter is far longer than a container waits between its creation and its start.
const abandonedAfter = time.Hour

// owner identifies a process uniquely: its start time tells it from a later one with the same pid.
type owner struct {
	// scope is what the pid is relative to: a boot of a machine, and a pid namespace.
	scope   string
	pid     int
	started string
}

var self = sync.OnceValue(func() owner {
	started, _ := startTime(os.Getpid())
	return owner{pidScope(), os.Getpid(), started}
})

func (o owner) String() string { return fmt.Sprintf("v1 %s %d %s", o.scope, o.pid, o.started) }

// abandoned reports whether a container's owner is surely gone. When in doubt it says no.
func abandoned(c container.Summary) bool {
	var o owner
	_, err := fmt.Sscanf(c.Labels[ownerLabel], "v1 %s %d %s", &o.scope, &o.pid, &o.started)
	if err != nil || o.pid <= 0 || o.scope != self().scope {
		// The owner cannot be checked from here. A container that runs will end with its stream.
		return c.State != container.StateRunning && c.State != container.StatePaused &&
			time.Since(time.Unix(c.Created, 0)) > abandonedAfter
	}
	if errors.Is(syscall.Kill(o.pid, 0), syscall.ESRCH) {
		return true
	}
	started, known := startTime(o.pid)
	return known && started != o.started
}

// sweep removes the containers of crashed instances, and returns their names.
func (d *daemon) sweep(ctx context.Context) (removed []string, err error) {
	all, err := d.api.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", ownerLabel)),
	})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	for _, c := range all {
		options := container.RemoveOptions{Force: true, RemoveVolumes: true}
		if abandoned(c) && d.api.ContainerRemove(ctx, c.ID, options) == nil {
			removed = append(removed, "container "+strings.TrimPrefix(strings.Join(c.Names, " "), "/"))
		}
	}
	return removed, nil
}
