package sandbox_test

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

// A promise holds under every engine.
type promise struct {
	name string
	// needs names a limit of the compose file. An engine that cannot enforce it must say so instead.
	needs string
	// config, when set, gives the promise a sandbox of its own. The others share one, as the calls of a conversation do.
	config func(*testing.T, *sandbox.Config)
	check  func(*testing.T, box)
}

func engines() []string {
	if name := os.Getenv("SANDPIPER_TEST_ENGINE"); name != "" {
		return []string{name}
	}
	if runtime.GOOS != "linux" {
		return []string{"docker"}
	}
	return []string{"docker", "bubblewrap"}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, engine := range engines() {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			shared := open(t, func(c *sandbox.Config) { c.Engine = engine })
			for _, p := range slices.Concat(isolation, survival, semantics, modes, hosts, jobs) {
				t.Run(p.name, func(t *testing.T) {
					if p.needs != "" && engine == "bubblewrap" {
						contains(t, strings.Join(shared.Info().Warnings, "\n"), "does not enforce "+p.needs)
						return
					}
					b := box{shared.Sandbox, t, shared.dir}
					if p.config != nil {
						b = open(t, func(c *sandbox.Config) {
							c.Engine = engine
							p.config(t, c)
						})
					}
					p.check(t, b)
					b.stillWorks()
				})
			}
		})
	}
}
