package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"sandpiper/sandbox/internal/engine"
)

func (e *Engine) create(ctx context.Context, command []string, number int) (id string, warnings []string, err error) {
	binds, warnings, err := e.service.Binds()
	if err != nil {
		return "", nil, err
	}
	host := hostConfigurer{e}.hostConfig()
	if e.name == "podman" && host.Runtime != "" && host.Runtime != e.info.DefaultRuntime {
		return "", nil, fmt.Errorf("the compose file asks for the runtime %q, and Podman would silently use %s; "+
			"make it the runtime in containers.conf, or remove the key", host.Runtime, e.info.DefaultRuntime)
	}
	if err := (hostConfigurer{e}).mount(host, binds); err != nil {
		return "", nil, err
	}
	for _, target := range e.service.Volumes() {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeVolume, Target: target})
	}
	config := e.config(command, number)
	network, err := e.network(ctx, number)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return "", nil, err
	}
	if network != "" {
		// The host names are those of the network's own container.
		host.NetworkMode = container.NetworkMode("container:" + network)
		host.ExtraHosts, host.DNS, config.Hostname = nil, nil, ""
	}
	// A cancelled request could still make a container, whose id we would never learn.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*requestTimeout)
	defer cancel()
	name := fmt.Sprintf("%s-%s-%d", e.project, e.service.Config.Name, number)
	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, name)
	if network != "" {
		// The engine warns that "networking will not work" on a host that does not forward, and there is to be none.
		isAboutForwarding := func(warning string) bool { return strings.Contains(warning, "forwarding") }
		created.Warnings = slices.DeleteFunc(created.Warnings, isAboutForwarding)
	}
	switch {
	case err == nil:
		return created.ID, slices.Concat(e.service.Warnings, warnings, created.Warnings), nil
	case strings.Contains(err.Error(), "bind source path does not exist"):
		return "", nil, e.cannotSee(err.Error())
	case cerrdefs.IsNotFound(err):
		return "", nil, fmt.Errorf("the image %s is missing: it was removed while Sandpiper ran; "+
			"run `sandpiper sandbox build`", e.image)
	case host.Runtime != "" && strings.Contains(strings.ToLower(err.Error()), "runtime"):
		return "", nil, fmt.Errorf("the engine cannot use the compose file's runtime %q (%w); "+
			"register it with the engine, or choose one of: %s",
			host.Runtime, err, strings.Join(slices.Sorted(maps.Keys(e.info.Runtimes)), ", "))
	}
	return "", nil, fmt.Errorf("create the container: %w; check the compose file", err)
}

func (e *Engine) config(command []string, number int) *container.Config {
	service := e.service.Config
	config := &container.Config{
		Image:      e.image,
		Entrypoint: command[:1],
		Cmd:        command[1:],
		User:       e.service.User,
		WorkingDir: engine.Workdir,
		Env:        e.service.Environment,
		Hostname:   service.Hostname,
		Labels:     e.labels(number),
		// Process 1 ignores SIGTERM, which would make `docker compose down` wait ten seconds.
		StopSignal: cmp.Or(service.StopSignal, "SIGKILL"),
		// An image's health check would run between calls.
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// The engine closes standard input when our stream breaks, however this process ends.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	if service.StopGracePeriod != nil {
		config.StopTimeout = new(int(time.Duration(*service.StopGracePeriod).Seconds()))
	}
	return config
}

// labels are those by which Compose finds its containers, and the one by which a sweep finds their owner.
func (e *Engine) labels(number int) map[string]string {
	const prefix = "com.docker.compose."
	encoded, _ := json.Marshal(e.service.Config)
	labels := map[string]string{}
	maps.Copy(labels, e.service.Config.Labels)
	labels[prefix+"project"] = e.project
	labels[prefix+"service"] = e.service.Config.Name
	labels[prefix+"config-hash"] = fmt.Sprintf("%x", sha256.Sum256(encoded))
	labels[prefix+"oneoff"] = "False"
	labels[prefix+"container-number"] = strconv.Itoa(number)
	labels[prefix+"project.config_files"] = e.service.File
	if e.service.File != "" {
		labels[prefix+"project.working_dir"] = filepath.Dir(e.service.File)
	}
	labels[ownerLabel] = self().String()
	return labels
}

// hostConfigurer turns the compose file's limits and mounts into the engine's host configuration.
type hostConfigurer struct{ engine *Engine }

func (h hostConfigurer) hostConfig() *container.HostConfig {
	service := h.engine.service.Config
	host := &container.HostConfig{
		AutoRemove: true,
		Init:       new(false),
		// The stream carries every call's code and output, which must not pile up in the engine's logs.
		LogConfig:      container.LogConfig{Type: "none"},
		NetworkMode:    container.NetworkMode(cmp.Or(service.NetworkMode, "bridge")),
		CapAdd:         service.CapAdd,
		CapDrop:        service.CapDrop,
		SecurityOpt:    service.SecurityOpt,
		ReadonlyRootfs: service.ReadOnly,
		Runtime:        service.Runtime,
		Tmpfs:          h.tmpfs(),
		ShmSize:        int64(service.ShmSize),
		GroupAdd:       service.GroupAdd,
		DNS:            service.DNS,
		ExtraHosts:     service.ExtraHosts.AsList(":"),
		Resources: container.Resources{
			Memory:     h.engine.service.MemoryBytes,
			MemorySwap: h.engine.service.SwapBytes,
			CpusetCpus: service.CPUSet,
		},
	}
	if h.engine.service.Pids > 0 {
		host.PidsLimit = &h.engine.service.Pids
	}
	host.NanoCPUs = h.nanoCPUs(h.engine.service.CPUs)
	for _, name := range slices.Sorted(maps.Keys(service.Ulimits)) {
		limit := service.Ulimits[name]
		host.Ulimits = append(host.Ulimits, &container.Ulimit{
			Name: name, Soft: int64(cmp.Or(limit.Single, limit.Soft)), Hard: int64(cmp.Or(limit.Single, limit.Hard)),
		})
	}
	// Remapped ids could not write the user's files.
	if h.engine.has("userns") && h.engine.spec.Workspace != "" {
		host.UsernsMode = "host"
	}
	return host
}

// nanoCPUs is 0 where the engine would refuse a CPU limit, since it cannot enforce one. Podman does not say whether
// it can. The engine also refuses a limit above its CPUs.
func (h hostConfigurer) nanoCPUs(cpus float64) int64 {
	if (h.engine.info.CPUCfsQuota || h.engine.name == "podman" && h.engine.info.MemoryLimit) &&
		!h.engine.noCPULimit.Load() {
		return int64(math.Round(min(cpus, float64(h.engine.info.NCPU)) * 1e9))
	}
	return 0
}

// mount prefers Mounts, which never create a missing source. Only Binds can relabel for SELinux,
// and Podman reads a Mount as comma-separated options, to which a folder's name could add its own.
func (h hostConfigurer) mount(host *container.HostConfig, binds []engine.Bind) error {
	selinux := h.engine.has("selinux") && !slices.Contains(host.SecurityOpt, "label=disable") &&
		!slices.Contains(host.SecurityOpt, "label:disable")
	for _, bind := range binds {
		relabel := selinux && bind.Label != ""
		if !relabel && (h.engine.name != "podman" || !strings.ContainsAny(bind.Source+bind.Target, ",\"\r\n")) {
			host.Mounts = append(host.Mounts, mount.Mount{
				Type: mount.TypeBind, Source: bind.Source, Target: bind.Target, ReadOnly: bind.ReadOnly,
			})
			continue
		}
		if strings.Contains(bind.Source+bind.Target, ":") {
			return fmt.Errorf("this engine cannot mount %q, because of the colon in its path; rename it", bind.Source)
		}
		options := "rw"
		if bind.ReadOnly {
			options = "ro"
		}
		if relabel {
			options += "," + bind.Label
		}
		host.Binds = append(host.Binds, bind.Source+":"+bind.Target+":"+options)
	}
	return nil
}

// tmpfs gives Podman, which knows no uid and gid options, its own for a tmpfs that the user owns.
func (h hostConfigurer) tmpfs() map[string]string {
	tmpfs := maps.Clone(h.engine.service.Tmpfs)
	for target, joined := range tmpfs {
		if h.engine.name == "podman" && strings.Contains(joined, "uid=") {
			options := slices.DeleteFunc(strings.Split(joined, ","), func(o string) bool {
				return strings.HasPrefix(o, "uid=") || strings.HasPrefix(o, "gid=")
			})
			tmpfs[target] = strings.Join(append(options, "U"), ",")
		}
	}
	return tmpfs
}

// inspected compares the container with what was asked for: an engine drops limits that its kernel lacks.
func (e *Engine) inspected(made container.InspectResponse, warnings []string) engine.Info {
	host := made.HostConfig
	user, _, _ := strings.Cut(made.Config.User, ":")
	info := engine.Info{
		Engine: e.name, ID: made.ID,
		MemoryBytes: host.Memory,
		CPUs:        float64(host.NanoCPUs) / 1e9,
		Network:     !host.NetworkMode.IsNone() && len(e.spec.Sidecars) == 0,
		Root:        user == "0" || user == "root",
		Writable:    e.service.Writable(),
	}
	for _, mounted := range made.Mounts {
		if mounted.Type == mount.TypeVolume {
			info.Volumes = append(info.Volumes, mounted.Destination)
		}
	}
	if host.PidsLimit != nil {
		info.Pids = max(*host.PidsLimit, 0)
	}
	if info.CPUs == 0 && host.CPUPeriod > 0 {
		info.CPUs = float64(max(host.CPUQuota, 0)) / float64(host.CPUPeriod)
	}
	// A rootless engine without cgroups keeps the figures and enforces none.
	if e.info.CgroupDriver == "none" || e.has("rootless") && e.info.CgroupVersion == "1" {
		info.MemoryBytes, info.Pids, info.CPUs = 0, 0, 0
	}
	dropped := func(is bool, key string) {
		if is {
			info.Dropped = append(info.Dropped, key)
			warnings = append(warnings, fmt.Sprintf("%s does not enforce %s here; "+
				"it needs that cgroup controller (a rootless engine: cgroup v2, delegated)", e.name, key))
		}
	}
	dropped(e.service.MemoryBytes > 0 && info.MemoryBytes == 0, "mem_limit")
	dropped(e.service.SwapBytes > 0 && info.MemoryBytes > 0 && host.MemorySwap <= 0, "memswap_limit")
	dropped(e.service.Pids > 0 && info.Pids == 0, "pids_limit")
	dropped(e.service.CPUs > 0 && info.CPUs == 0, "cpus")
	info.Warnings = warnings
	return info
}

// checkSeesWorkspace catches an engine behind a local socket that has a different folder at the workspace's path.
func (e *Engine) checkSeesWorkspace(ctx context.Context, id string) error {
	if hostname, _ := os.Hostname(); e.spec.Workspace == "" || hostname == e.info.Name || e.name == "podman" {
		return nil
	}
	dir, err := os.Open(e.spec.Workspace)
	if err != nil {
		return fmt.Errorf("open the workspace: %w", err)
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(16)
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !entry.IsDir() {
			continue
		}
		_, err := e.api.ContainerStatPath(ctx, id, path.Join(engine.Workdir, entry.Name()))
		if _, gone := entry.Info(); cerrdefs.IsNotFound(err) && gone == nil {
			return e.cannotSee(fmt.Sprintf("its %s has no %s", e.spec.Workspace, entry.Name()))
		}
		break
	}
	return nil
}

func (e *Engine) cannotSee(detail string) error {
	return fmt.Errorf("the engine %q at %s cannot see this machine's files (%s): "+
		"it runs on another machine, or in a VM that does not share the folder; "+
		"add the folder to the VM's file sharing, or run Sandpiper where the engine is", e.info.Name, e.host, detail)
}
