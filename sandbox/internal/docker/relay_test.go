package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

// relay points DOCKER_HOST at a server that passes the real engine off as another kind:
// it edits what the engine says of itself, and the containers that it is asked for.
func relay(t *testing.T, newDaemon func(*system.Info), create func(*container.CreateRequest)) {
	dial := open(t, enginetest.Spec(t)).api.Dialer()
	listener, host := listen(t)
	server := &http.Server{Handler: &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
			if strings.HasSuffix(r.In.URL.Path, "/containers/create") {
				r.Out.Body, r.Out.ContentLength = edit(t, r.In.Body, create)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if strings.HasSuffix(r.Request.URL.Path, "/info") {
				r.Body, r.ContentLength = edit(t, r.Body, newDaemon)
				r.Header.Del("Content-Length")
			}
			return nil
		},
	}}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	t.Setenv("DOCKER_HOST", host)
}

func edit[T any](t *testing.T, body io.ReadCloser, change func(*T)) (io.ReadCloser, int64) {
	defer body.Close()
	var value T
	if err := json.NewDecoder(body).Decode(&value); err != nil {
		t.Error(err)
	}
	if change != nil {
		change(&value)
	}
	encoded, _ := json.Marshal(value)
	return io.NopCloser(bytes.NewReader(encoded)), int64(len(encoded))
}

func TestDroppedLimitsAreNamed(t *testing.T) {
	if _, info := enginetest.Run(t, open(t, enginetest.Spec(t, "cpus: 0.5", "cpus: 4096")), "true"); len(info.Warnings) > 0 || info.CPUs == 0 || info.Pids != 64 {
		t.Errorf("more CPUs than there are is no dropped limit: %+v", info)
	}
	relay(t, func(info *system.Info) { info.CPUCfsQuota = false }, func(c *container.CreateRequest) {
		c.HostConfig.Memory, c.HostConfig.MemorySwap, c.HostConfig.PidsLimit = 0, 0, nil
	})
	_, info := enginetest.Run(t, open(t, enginetest.Spec(t)), "true")
	enginetest.Holds(t, strings.Join(info.Warnings, "\n"), "enforce mem_limit", "enforce pids_limit", "enforce cpus")
	if info.MemoryBytes != 0 || info.Pids != 0 || info.CPUs != 0 {
		t.Errorf("%+v", info)
	}
}

func TestARefusedCPULimitIsNamedAsDropped(t *testing.T) {
	relay(t, nil, func(c *container.CreateRequest) {
		if c.HostConfig.NanoCPUs > 0 {
			// The engine quotes a missing program, so the start fails with rootless Podman's words.
			c.Entrypoint = []string{"the requested cgroup controller `cpu` is not available"}
		}
	})
	_, info := enginetest.Run(t, open(t, enginetest.Spec(t)), "true")
	if !slices.Equal(info.Dropped, []string{"cpus"}) || info.MemoryBytes == 0 || info.Pids == 0 {
		t.Errorf("want only the CPU limit dropped: %+v", info)
	}
}

func TestRootlessEngineUnderSELinux(t *testing.T) {
	relay(t, func(info *system.Info) {
		info.SecurityOptions, info.CgroupDriver = []string{"name=seccomp,profile=default", "name=rootless", "name=selinux"}, "none"
	}, nil)
	spec := enginetest.Spec(t, enginetest.MoreVolumes, "- "+t.TempDir()+":/data")
	enginetest.Write(t, spec.Workspace, ".git/HEAD", "")
	if os.Getuid() == 0 {
		enginetest.Must(t, os.Chown(spec.Workspace, 4321, 4321))
	}
	e := open(t, spec)
	made := idle(t, e)
	if made.Config.User != "0:0" || !slices.Equal(made.HostConfig.Binds, []string{spec.Workspace + ":/workspace:rw,z"}) || len(made.HostConfig.Mounts) != 2 {
		t.Errorf("want root, and only the workspace relabelled; got %s, %q", made.Config.User, made.HostConfig.Binds)
	}
	if info := e.inspected(made, nil); !info.Root || info.MemoryBytes != 0 || len(info.Warnings) != 3 {
		t.Errorf("%+v", info)
	}
}

func TestPodmanIsNotLeftToIgnoreTheRuntimeOrSplitAPath(t *testing.T) {
	t.Parallel()
	e := open(t, enginetest.Spec(t, enginetest.MoreKeys, "runtime: runsc"))
	e.name = "podman"
	_, err := e.Start(t.Context(), []string{"true"})
	enginetest.Fails(t, err, `"runsc"`, "containers.conf")
	var host container.HostConfig
	enginetest.Must(t, hostConfigurer{e}.mount(&host, []engine.Bind{{Source: "/a,ro=false", Target: "/b", ReadOnly: true}}))
	if !slices.Equal(host.Binds, []string{"/a,ro=false:/b:ro"}) || len(host.Mounts) > 0 {
		t.Errorf("%q, %+v", host.Binds, host.Mounts)
	}
}

func TestEngineThatSeesOtherFilesIsExplained(t *testing.T) {
	spec, other := enginetest.Spec(t), t.TempDir()
	enginetest.Write(t, spec.Workspace, "mine.txt", "")
	sources := make(chan string, 1)
	relay(t, func(info *system.Info) { info.Name = "far-away" }, func(c *container.CreateRequest) { c.HostConfig.Mounts[0].Source = <-sources })
	e := open(t, spec)
	for _, source := range []string{other, filepath.Join(other, "absent")} {
		sources <- source
		_, err := e.Start(t.Context(), []string{"true"})
		enginetest.Fails(t, err, "far-away", "cannot see this machine's files", "file sharing")
	}
	sources <- spec.Workspace
	if output, _ := enginetest.Run(t, e, "ls"); output != "mine.txt\n" {
		t.Errorf("a VM that shares the folder sees %q", output)
	}
}
