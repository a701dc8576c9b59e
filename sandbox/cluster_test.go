//go:build cluster

package sandbox_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

// needsHostFolder has the promises that are about a folder of the host, or watch one, by a part of their names.
var needsHostFolder = []string{
	"settings hold for", "a repository that", "a mount is read-only", "a trial", "never for the runner",
	"kept state lives on", "kept state does not run", "disk and CPU limits",
}

func TestClusterConformance(t *testing.T) {
	if !strings.Contains(os.Getenv("KUBECONFIG"), "/sandpiper-cluster-") {
		t.Fatal("run this with `make test-cluster`, which makes a cluster of its own")
	}
	shared := open(t, func(c *sandbox.Config) { c.Engine = "kubernetes" })
	for _, p := range slices.Concat(isolation, survival, semantics, modes, hosts, scrubbing) {
		t.Run(p.name, func(t *testing.T) {
			if slices.ContainsFunc(needsHostFolder, func(part string) bool { return strings.Contains(p.name, part) }) {
				t.Skip("a Pod has no folder of the host")
			}
			if p.needs == "pids_limit" {
				contains(t, strings.Join(shared.Info().Warnings, "\n"), "does not enforce pids_limit")
				return
			}
			b := box{shared.Sandbox, t, ""}
			if p.config != nil {
				b = open(t, func(c *sandbox.Config) {
					c.Engine = "kubernetes"
					p.config(t, c)
				})
			}
			p.check(t, b)
			b.stillWorks()
		})
	}
	t.Run("settings hold", func(t *testing.T) {
		details, failed := probe(t, box{shared.Sandbox, t, ""})
		// A Pod has an interface, which the policy closes.
		equal(t, strings.Join(failed, ","), "network,processes")
		contains(t, details, "memory=512 MB", "CPU=0.5", "/tmp=64 MB", "uid 1000")
	})
}
