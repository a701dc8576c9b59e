package environment

import (
	"errors"

	"sandpiper/internal/trust"
)

// LendImage gives this workspace's image to the workspace dir of another Sandpiper, whose state folder is stateDir.
func (s Setup) LendImage(stateDir, dir string) error {
	other := trust.Open(stateDir, dir)
	return errors.Join(
		other.Set(builtFrom, s.Memory().Get(builtFrom)),
		other.Set(builtWithout, s.Memory().Get(builtWithout)),
		other.Set(builtPackages, s.Memory().Get(builtPackages)),
	)
}

// IsBuilt reports whether the workspace's image already has all that the plan names.
func (p *Plan) IsBuilt() bool { return len(p.Added)+len(p.Manifests) == 0 }

// Digest changes when the plan's manifests do.
func (p *Plan) Digest() string { return p.digest }
