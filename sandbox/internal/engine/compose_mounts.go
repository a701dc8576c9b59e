package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// Bind is a host file or folder in the sandbox.
type Bind struct {
	Source, Target string
	ReadOnly       bool
	// Label is how to relabel Source under SELinux: "z", "Z", or not at all.
	Label string
	// derived marks a bind that Sandpiper added to make a part of another read-only.
	derived bool
}

func (s *Service) translateVolumes(user User) error {
	found := false
	for _, volume := range s.Config.Volumes {
		bind := Bind{
			Source: strings.ReplaceAll(volume.Source, colon, ":"), Target: path.Clean(volume.Target),
			ReadOnly: volume.ReadOnly,
		}
		if volume.Bind != nil {
			bind.Label = volume.Bind.SELinux
			if volume.Bind.Propagation != "" {
				return fmt.Errorf("the volume at %s sets a propagation, which is not supported; remove it", bind.Target)
			}
		}
		switch {
		case volume.Type == types.VolumeTypeTmpfs:
			s.Tmpfs[bind.Target] = tmpfsOptions(volume)
		case volume.Type != types.VolumeTypeBind:
			return fmt.Errorf("the volume at %s is of type %q, which is not supported; mount a host folder or a tmpfs",
				bind.Target, volume.Type)
		case bind.Target != Workdir:
			s.binds = append(s.binds, bind)
		case filepath.Clean(bind.Source) != filepath.Clean(cmp.Or(s.workspace, noWorkspace)):
			return fmt.Errorf("the source of %s must be ${SANDBOX_WORKDIR}, not %s; choose the folder with --workdir",
				Workdir, bind.Source)
		case s.workspace == "":
			found = true
			s.Tmpfs[Workdir] = s.privateTmpfs(user)
		default:
			found = true
			bind.Label = cmp.Or(bind.Label, "z")
			s.binds = append(s.binds, bind)
		}
	}
	if !found {
		return fmt.Errorf("the workspace is not mounted; add ${SANDBOX_WORKDIR}:%s under volumes", Workdir)
	}
	return nil
}

// privateTmpfs gives the options of a folder that calls own, since runc gives a tmpfs the mode of the image's folder
// under it.
func (s *Service) privateTmpfs(user User) string {
	_, _ = fmt.Sscanf(s.User, "%d:%d", &user.UID, &user.GID)
	return fmt.Sprintf("size=%d,uid=%d,gid=%d,exec,nosuid,nodev", privateBytes, user.UID, user.GID)
}

func tmpfsOptions(volume types.ServiceVolumeConfig) string {
	options := "rw"
	if volume.ReadOnly {
		options = "ro"
	}
	if volume.Tmpfs != nil && volume.Tmpfs.Size > 0 {
		options += fmt.Sprintf(",size=%d", volume.Tmpfs.Size)
	}
	if volume.Tmpfs != nil && volume.Tmpfs.Mode > 0 {
		options += fmt.Sprintf(",mode=%o", volume.Tmpfs.Mode)
	}
	return options
}

// Binds returns what to mount, parents first, with the guarded paths that exist at this moment.
// Calls can change the workspace, so each new instance asks again.
func (s *Service) Binds() (binds []Bind, warnings []string, err error) {
	workspace := resolve(s.workspace)
	var guarded Guarded
	if s.guarded != nil {
		guarded = s.guarded()
	}
	var protected []string
	for _, name := range guarded.Protected {
		full := filepath.Join(workspace, name)
		if _, err := os.Lstat(full); s.workspace == "" || err != nil {
			continue
		}
		if resolved, _ := filepath.EvalSymlinks(full); resolved != full || !filepath.IsLocal(name) {
			warnings = append(warnings, name+" is a symbolic link, so it cannot be made read-only in the sandbox")
			continue
		}
		protected = append(protected, full)
	}
	for _, bind := range s.binds {
		bind.Source, err = s.source(bind)
		if err != nil {
			return nil, nil, err
		}
		// A protected path stays protected through every mount that reaches it.
		for _, full := range protected {
			_, inside := within(full, bind.Source)
			rel, holds := within(bind.Source, full)
			if inside {
				bind.ReadOnly = true
			} else if holds && !bind.ReadOnly {
				binds = append(binds, Bind{
					Source: full, Target: path.Join(bind.Target, rel), ReadOnly: true, derived: true,
				})
			}
		}
		binds = append(binds, bind)
	}
	binds, err = s.hide(binds, guarded.Hidden)
	if err != nil {
		return nil, nil, err
	}
	// The host's files below a volume are out of reach already.
	for _, volume := range s.Volumes() {
		binds = slices.DeleteFunc(binds, func(bind Bind) bool {
			_, below := within(volume, bind.Target)
			return below
		})
	}
	slices.SortStableFunc(binds, func(a, b Bind) int { return strings.Compare(a.Target, b.Target) })
	return slices.CompactFunc(binds, func(a, b Bind) bool { return a.Target == b.Target }), warnings, nil
}

// Volumes lists where the project's folders are mounted. A mount that the user asked for comes first.
func (s *Service) Volumes() (targets []string) {
	if s.guarded == nil {
		return nil
	}
	for _, name := range s.guarded().Folders {
		target := path.Join(Workdir, name)
		if !s.overlapsMount(target, Workdir) {
			targets = append(targets, target)
		}
	}
	return targets
}

// overlapsMount reports whether something is mounted at, above or below target, apart from the mounts at these paths.
func (s *Service) overlapsMount(target string, except ...string) bool {
	taken := slices.Collect(maps.Keys(s.Tmpfs))
	for _, bind := range s.binds {
		taken = append(taken, bind.Target)
	}
	return slices.ContainsFunc(taken, func(other string) bool {
		_, above := within(other, target)
		_, below := within(target, other)
		return (above || below) && !slices.Contains(except, other)
	})
}

// Writable lists where calls can write to host folders that lie outside the workspace.
func (s *Service) Writable() (targets []string) {
	for _, bind := range s.binds {
		_, inside := within(resolve(s.workspace), resolve(bind.Source))
		if !bind.ReadOnly && (s.workspace == "" || !inside) && bind.Source != s.cache {
			targets = append(targets, bind.Target)
		}
	}
	return targets
}

// WritableSources lists the host's side of each mount that calls can write to.
func (s *Service) WritableSources() (sources []string) {
	for _, bind := range s.binds {
		if !bind.ReadOnly {
			sources = append(sources, bind.Source)
		}
	}
	return sources
}

// source resolves a bind's source. It refuses a link in the workspace, which a call could have pointed anywhere.
func (s *Service) source(bind Bind) (string, error) {
	source, err := filepath.Abs(bind.Source)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return "", fmt.Errorf("cannot mount %s at %s: %w; create it, or remove the mount", source, bind.Target, err)
	}
	for _, workspace := range []string{s.workspace, resolve(s.workspace)} {
		rel, inside := within(workspace, source)
		if s.workspace != "" && inside && resolved != filepath.Join(resolve(workspace), rel) {
			return "", fmt.Errorf("cannot mount %s: it leads through a symbolic link in the workspace; "+
				"name the real folder", source)
		}
	}
	return resolved, nil
}

// within returns name relative to dir, if it is dir or lies below it.
func within(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return rel, err == nil && filepath.IsLocal(rel)
}
