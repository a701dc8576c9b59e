//go:build toolchains

package sandbox_test

import (
	"context"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

func TestServicesRecover(t *testing.T) {
	cache := redis(t)
	seed := sandbox.Service{
		Name: "seed", Image: cache.Image, After: []string{"cache"}, RunsOnce: true,
		Command: []string{"redis-cli", "-h", "cache", "set", "visits", "10"},
	}
	b := open(t, func(c *sandbox.Config) {
		c.Engine, c.Fresh, c.Services = "docker", true, []sandbox.Service{cache, seed}
	})
	network := docker(t, "inspect", "--format", "{{.HostConfig.NetworkMode}}", b.Info().ContainerID)
	restart := func(keepData bool) {
		t.Helper()
		if err := b.RestartServices(context.Background(), keepData, "cache"); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, b.redis("INCR visits"), ":11")
	equal(t, b.Services()[1].Phase, sandbox.ServiceFinished)

	// A server that has stopped keeps its data for a restart.
	b.redis("SHUTDOWN")
	eventually(t, "it is down", func() bool { return b.Services()[0].Phase == sandbox.ServiceFailed })
	equal(t, strings.Join(b.shell("false").ServicesDown, " "), "cache")
	restart(true)
	equal(t, b.redis("INCR visits"), ":12")

	restart(false)
	equal(t, b.redis("INCR visits"), ":11")

	docker(t, "kill", strings.TrimPrefix(network, "container:"))
	eventually(t, "it is down", func() bool { return b.Services()[0].Phase == sandbox.ServiceFailed })
	equal(t, b.redis("INCR visits"), ":11")
}
