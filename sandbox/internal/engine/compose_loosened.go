package engine

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// Loosened says what other adds to base or loosens, one line each. What it only tightens is left out.
func Loosened(base, other *Service) []string {
	var c comparison
	was, is := base.Config, other.Config
	c.note(other.Network() && was.NetworkMode != is.NetworkMode, "gives calls network access (network_mode: %s)",
		cmp.Or(is.NetworkMode, "bridge"))
	for _, bind := range other.binds {
		c.bind(bind, base.binds)
	}
	c.each("uncovers %s, which a mount of yours hides or makes read-only", base.covered(), other.covered())
	c.each("reads the variable %s from your environment", other.HostVariables, base.HostVariables)
	c.each("adds the capability %s", is.CapAdd, was.CapAdd)
	if !slices.Contains(is.CapDrop, "ALL") {
		c.each("no longer drops the capabilities: %s", was.CapDrop, is.CapDrop)
	}
	c.each("sets the security option %s", securityOptions(is), append(securityOptions(was), "no-new-privileges"))
	c.each("removes the security option %s", securityOptions(was), securityOptions(is))
	c.note(was.ReadOnly && !is.ReadOnly, "makes the root file system writable")
	c.note(base.User != other.User, "runs calls as the user %s, not %s", other.User, base.User)
	c.each("adds the group %s", is.GroupAdd, was.GroupAdd)
	c.note(was.Runtime != is.Runtime, "uses the runtime %s, not %s",
		cmp.Or(is.Runtime, "of the engine"), cmp.Or(was.Runtime, "the engine's own"))

	c.limit("the memory limit", base.MemoryBytes, other.MemoryBytes, FormatSize)
	moreSwap := other.SwapBytes < 0 || other.SwapBytes-other.MemoryBytes > base.SwapBytes-base.MemoryBytes
	c.note(other.MemoryBytes > 0 && base.SwapBytes > 0 && moreSwap, "allows more swap")
	c.limit("the CPU limit", int64(base.CPUs*1e4), int64(other.CPUs*1e4), func(n int64) string {
		return fmt.Sprint(float64(n) / 1e4)
	})
	c.limit("the process limit", base.Pids, other.Pids, func(n int64) string { return fmt.Sprint(n) })
	for _, target := range slices.Sorted(maps.Keys(other.Tmpfs)) {
		options, known := base.Tmpfs[target]
		c.note(!known, "adds a tmpfs at %s", target)
		c.limit("the size of "+target, TmpfsBytes(options), TmpfsBytes(other.Tmpfs[target]), FormatSize)
		c.each("sets the option %s on "+strings.ReplaceAll(target, "%", "%%"), tmpfsFlags(other.Tmpfs[target]),
			tmpfsFlags(options))
	}
	c.note(is.ShmSize > was.ShmSize, "sets the size of /dev/shm to %s", FormatSize(int64(is.ShmSize)))
	c.note(was.CPUSet != "" && was.CPUSet != is.CPUSet, "changes cpuset to %q", is.CPUSet)
	c.note(!reflect.DeepEqual(was.Ulimits, is.Ulimits), "changes ulimits")
	c.each("uses the DNS server %s", is.DNS, was.DNS)
	c.each("adds the host %s", sortedSet(is.ExtraHosts.AsList("=")), was.ExtraHosts.AsList("="))
	// Other programs act on labels.
	c.each("adds the label %s", slices.Sorted(maps.Keys(is.Labels)), slices.Collect(maps.Keys(was.Labels)))
	for _, entry := range other.Environment {
		// Values stay out, since they may be the user's secrets.
		name, _, _ := strings.Cut(entry, "=")
		c.note(!slices.Contains(base.Environment, entry), "sets the variable %s in the sandbox", name)
	}
	c.image(base, other)
	return c.lines
}

// covered lists the places in the workspace that another mount lies over.
func (s *Service) covered() []string {
	targets := slices.Collect(maps.Keys(s.Tmpfs))
	for _, bind := range s.binds {
		targets = append(targets, bind.Target)
	}
	return sortedSet(slices.DeleteFunc(targets, func(target string) bool {
		return !strings.HasPrefix(target, Workdir+"/")
	}))
}

type comparison struct{ lines []string }

func (c *comparison) note(when bool, format string, args ...any) {
	if when {
		// A value with a line break must not pass for a line of ours.
		c.lines = append(c.lines, strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(fmt.Sprintf(format, args...)))
	}
}

// each says format of every item that is not in known.
func (c *comparison) each(format string, items, known []string) {
	for _, item := range items {
		c.note(!slices.Contains(known, item), format, item)
	}
}

func (c *comparison) limit(name string, was, is int64, show func(int64) string) {
	c.note(was > 0 && is == 0, "removes %s (%s)", name, show(was))
	c.note(was > 0 && is > was, "raises %s from %s to %s", name, show(was), show(is))
}

func (c *comparison) bind(bind Bind, known []Bind) {
	if slices.ContainsFunc(known, func(k Bind) bool {
		return k.Source == bind.Source && k.Target == bind.Target && k.Label == bind.Label &&
			(bind.ReadOnly || !k.ReadOnly)
	}) {
		return
	}
	mode := "writable"
	if bind.ReadOnly {
		mode = "read-only"
	}
	if bind.Label != "" {
		mode += ", relabelled for SELinux"
	}
	c.note(true, "mounts %s at %s (%s)", resolve(bind.Source), bind.Target, mode)
}

func (c *comparison) image(base, other *Service) {
	build := other.Config.Build
	if build == nil {
		c.note(base.Config.Build != nil || base.Config.Image != other.Config.Image, "runs the image %s",
			other.Config.Image)
		return
	}
	was := cmp.Or(base.Config.Build, &types.BuildConfig{})
	c.note(other.Config.Image != "" && other.Config.Image != base.Config.Image,
		"names its image %s, in place of any other of that name", other.Config.Image)
	const builds = "builds its image from %s, with network access and your proxy, index and CA settings"
	c.note(build.DockerfileInline != "" && build.DockerfileInline != was.DockerfileInline, builds, "dockerfile_inline")
	c.note(other.Dockerfile() != "" && other.Dockerfile() != base.Dockerfile(), builds, resolve(other.Dockerfile()))
	_, beside := within(resolve(other.BuildDir), resolve(build.Context))
	if other.BuildDir != "" && !beside && build.Context != was.Context {
		c.note(true, "lets the build read %s", resolve(build.Context))
	}
	c.note(build.Network != "" && build.Network != was.Network, "builds on the network %s", build.Network)
	c.note(build.Target != was.Target, "stops the build at the stage %q", build.Target)
	for _, name := range slices.Sorted(maps.Keys(build.Args)) {
		c.note(!reflect.DeepEqual(build.Args[name], was.Args[name]), "sets the build argument %s", name)
	}
}

// securityOptions spells each option one way.
func securityOptions(config types.ServiceConfig) (options []string) {
	for _, option := range config.SecurityOpt {
		options = append(options, strings.TrimSuffix(strings.TrimSuffix(option, ":true"), "=true"))
	}
	return options
}

// tmpfsFlags are the options that let a tmpfs hold more than plain files.
func tmpfsFlags(options string) []string {
	return slices.DeleteFunc(strings.Split(options, ","), func(o string) bool {
		return o != "suid" && o != "dev" && o != "exec"
	})
}
