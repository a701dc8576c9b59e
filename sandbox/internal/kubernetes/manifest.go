package kubernetes

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandpiper/sandbox/internal/engine"
)

//go:embed gate.py
var gate string

const (
	// imageVariable names the sandbox image as the cluster can pull it, in place of the compose file's local name.
	imageVariable = "SANDPIPER_POD_IMAGE"
	// roleLabel is on all our Pods. Calls run in those with sandboxRole.
	roleLabel   = "sandpiper/role"
	sandboxRole = "sandbox"
	probeRole   = "probe"
	// container is the name of a Pod's one container.
	container = "sandbox"
	// idleLife is how long a Pod may wait for its last call.
	idleLife = time.Hour
)

// object is a piece of a manifest.
type object = map[string]any

// template is the compose file's service, as far as a Pod of the restricted level can be it.
type template struct {
	service  *engine.Service
	uid, gid int64
	groups   []int64
	deadline time.Duration
}

func newTemplate(service *engine.Service, longestCall time.Duration) (template, error) {
	t, config := template{service: service, deadline: idleLife + longestCall}, service.Config
	binds, _, err := service.Binds()
	if err != nil {
		return t, err
	}
	loosens := func(option string) bool { return !strings.HasPrefix(option, "no-new-privileges") }
	switch {
	case len(binds) > 0:
		return t, fmt.Errorf("a Pod cannot mount %s from this machine; "+
			"remove the mount, and put its files in the image", binds[0].Source)
	case service.Network():
		return t, errors.New("a Pod must have no network, or calls could reach the cluster; " +
			"set `network_mode: none`, and use --allow-host")
	case len(config.CapAdd) > 0 || slices.ContainsFunc(config.SecurityOpt, loosens):
		return t, errors.New("a Pod must meet the restricted Pod Security Standard; " +
			"remove cap_add, and every security_opt but no-new-privileges")
	case config.Image == "" && os.Getenv(imageVariable) == "":
		return t, fmt.Errorf("a cluster cannot build an image; name one in the compose file or in %s", imageVariable)
	}
	user, group, _ := strings.Cut(service.User, ":")
	var ids []int64
	for _, name := range append([]string{user, cmp.Or(group, user)}, config.GroupAdd...) {
		id, err := strconv.ParseInt(name, 10, 32)
		if err != nil || id <= 0 {
			return t, fmt.Errorf("a Pod cannot run as %q; give user and group_add as numbers other than 0", name)
		}
		ids = append(ids, id)
	}
	t.uid, t.gid, t.groups = ids[0], ids[1], ids[2:]
	return t, nil
}

func (t template) info() engine.Info {
	s := t.service
	info := engine.Info{
		Engine: "kubernetes", MemoryBytes: s.MemoryBytes, CPUs: s.CPUs, Warnings: slices.Clone(s.Warnings),
	}
	dropped := func(is bool, what string) {
		if is {
			info.Warnings = append(info.Warnings, "kubernetes does not enforce "+what)
		}
	}
	dropped(s.Pids > 0, "pids_limit; set podPidsLimit in the kubelet's configuration")
	dropped(s.SwapBytes != s.MemoryBytes, "memswap_limit; the node decides on swap")
	dropped(s.Config.CPUSet != "", "cpuset")
	dropped(len(s.Config.Ulimits) > 0, "ulimits")
	dropped(len(s.Config.DNS)+len(s.Config.ExtraHosts) > 0, "dns and extra_hosts")
	return info
}

func (t template) labels(role string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, t.service.Config.Labels)
	labels[roleLabel] = role
	return labels
}

// pod describes a Pod in which gate.py holds command back until the host has checked the network.
// With no command, the Pod is part of that check.
func (t template) pod(name string, command []string) object {
	config, role := t.service.Config, sandboxRole
	// Requests default to the limits.
	// With lower ones, the kernel would pick the runner almost as readily as a call when memory runs out.
	limits, requests := object{}, object{}
	if t.service.MemoryBytes > 0 {
		limits["memory"] = strconv.FormatInt(t.service.MemoryBytes, 10)
	}
	if t.service.CPUs > 0 {
		limits["cpu"] = fmt.Sprintf("%.0fm", max(t.service.CPUs*1000, 10))
	}
	if len(command) == 0 {
		role, requests = probeRole, object{"cpu": "10m", "memory": "16Mi"}
	}
	image, pull := config.Image, "IfNotPresent"
	if named := os.Getenv(imageVariable); named != "" {
		image = named
	} else if config.PullPolicy == "never" {
		pull = "Never"
	}
	var environment []object
	for _, entry := range t.service.Environment {
		name, value, _ := strings.Cut(entry, "=")
		environment = append(environment, object{"name": name, "value": escapeDollars(value)})
	}
	words := []string{"python3", "-I", "-S", "-c", escapeDollars(gate), strconv.Itoa(probePort)}
	for _, word := range command {
		words = append(words, escapeDollars(word))
	}
	volumes, mounts := t.volumes()
	spec := object{
		"restartPolicy": "Never", "activeDeadlineSeconds": int64(t.deadline.Seconds()),
		"terminationGracePeriodSeconds": 1,
		"automountServiceAccountToken":  false, "enableServiceLinks": false, "hostname": config.Hostname,
		// A look-up then fails at once, where the cluster's server would be waited for.
		"dnsPolicy": "None", "dnsConfig": object{"nameservers": []string{"127.0.0.1"}},
		"securityContext": object{
			"runAsNonRoot": true, "runAsUser": t.uid, "runAsGroup": t.gid, "supplementalGroups": t.groups,
			"seccompProfile": object{"type": "RuntimeDefault"},
		},
		"volumes": volumes,
		"containers": []object{{
			"name": container, "image": image, "imagePullPolicy": pull, "command": words, "env": environment,
			"workingDir": engine.Workdir, "volumeMounts": mounts,
			"resources": object{"limits": limits, "requests": requests},
			// The runtime closes standard input when our stream breaks, however this process ends.
			"stdin": true, "stdinOnce": true,
			// It is a file on the node's disk that anyone may write, so it goes where calls cannot reach.
			"terminationMessagePath": "/root/termination-log",
			"securityContext": object{
				"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": config.ReadOnly,
				"capabilities": object{"drop": []string{"ALL"}},
			},
		}},
	}
	if config.Runtime != "" {
		spec["runtimeClassName"] = config.Runtime
	}
	return object{
		"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": name, "labels": t.labels(role)}, "spec": spec,
	}
}

func (t template) volumes() (volumes, mounts []object) {
	tmpfs := maps.Clone(t.service.Tmpfs)
	if size := t.service.Config.ShmSize; size > 0 {
		tmpfs["/dev/shm"] = fmt.Sprintf("size=%d", size)
	}
	for n, target := range slices.Sorted(maps.Keys(tmpfs)) {
		name, folder := fmt.Sprintf("tmpfs-%d", n), object{"medium": "Memory"}
		if size := engine.TmpfsBytes(tmpfs[target]); size > 0 {
			folder["sizeLimit"] = strconv.FormatInt(size, 10)
		}
		volumes = append(volumes, object{"name": name, "emptyDir": folder})
		mounts = append(mounts, object{
			"name": name, "mountPath": target, "readOnly": slices.Contains(strings.Split(tmpfs[target], ","), "ro"),
		})
	}
	return volumes, mounts
}

// escapeDollars keeps the kubelet from expanding $(NAME).
func escapeDollars(text string) string { return strings.ReplaceAll(text, "$", "$$") }
