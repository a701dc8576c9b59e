package session

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
)

// startRegistry serves one tiny image on the loopback, where Docker takes plain HTTP. It has only the tag 1.
func startRegistry(t *testing.T) (repository string, requests *atomic.Int32) {
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	var files, layer bytes.Buffer
	archive, packer := tar.NewWriter(&files), gzip.NewWriter(&layer)
	// These write to memory.
	_ = archive.WriteHeader(&tar.Header{Name: path.Base(t.TempDir()), Mode: 0o644})
	_ = archive.Close()
	_, _ = packer.Write(files.Bytes())
	_ = packer.Close()
	config := fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Cmd": ["absent-server"]},
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, digest(files.Bytes()))
	const kind = "application/vnd.docker."
	const manifestKind = kind + "distribution.manifest.v2+json"
	describe := func(name string, data []byte) string {
		return fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q}`, kind+name, len(data), digest(data))
	}
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`, manifestKind,
		describe("container.image.v1+json", config), describe("image.rootfs.diff.tar.gzip", layer.Bytes()))
	held := map[string][]byte{
		"v2": nil, "1": manifest, digest(manifest): manifest, digest(config): config, digest(layer.Bytes()): layer.Bytes(),
	}

	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		data, found := held[path.Base(r.URL.Path)]
		if !found {
			http.Error(w, `{"errors": [{"code": "MANIFEST_UNKNOWN"}]}`, http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", manifestKind)
		w.Header().Set("Docker-Content-Digest", digest(data))
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	repository = strings.TrimPrefix(server.URL, "http://") + "/redis"
	t.Cleanup(func() { _ = exec.Command("docker", "image", "rm", "--force", repository+":1").Run() })
	return repository, requests
}

func TestTheServicesThatNeedNoPullCanStartAlone(t *testing.T) {
	repository, requests := startRegistry(t)
	v := newVisit(t)
	redis := sandboxtest.StandIn(t, "redis")
	v.write("compose.yaml", "services: {cache: {image: '"+redis+"'}, db: {image: '"+path.Dir(repository)+"/postgres'}}")
	v.open("oy")
	v.await(&v.asked, "Start cache beside the sandbox?")
	v.has(v.shell(`exec 3<>/dev/tcp/cache/6379; echo PING >&3; head -1 <&3`), "+PONG")
	if requests.Load() > 0 {
		t.Error("the registry was asked")
	}
}

func TestServicesAreRestartedAddedAndStopped(t *testing.T) {
	v := newVisit(t)
	redis := sandboxtest.StandIn(t, "redis")
	v.write("compose.yaml", "services: {web: {build: ., depends_on: [cache], environment: [MODE=compose]}, "+
		"cache: {image: '"+redis+"', command: --appendonly yes}, "+
		"queue: {image: '"+redis+"', command: --port 7000, profiles: [more]}}")
	const count = `exec 3<>/dev/tcp/cache/6379; echo INCR n >&3; echo "${MODE:-unset} $(head -1 <&3)"`
	v.open("s")
	v.await(&v.asked, "Start cache beside the sandbox?")
	v.has(v.shell(count), "unset :1")
	v.say("/services restart")
	v.has(v.shell(count), "unset :2")

	v.press("y")
	v.say("/services start queue")
	v.has(v.read(&v.asked), "Start cache, queue", "so the data in cache is lost")
	v.has(v.read(&v.shown), "the data that earlier calls stored in cache is gone")
	v.has(v.shell(count+"; exec 4<>/dev/tcp/queue/7000 && echo queue is up"), "compose :1", "queue is up\n")

	v.say("/services stop")
	v.has(v.shell("getent hosts cache || echo no cache"), "no cache\n")
}

func TestTheImageOfAServiceIsPulledOnlyAfterAYes(t *testing.T) {
	repository, requests := startRegistry(t)
	v := newVisit(t)
	v.write("compose.yaml", "services: {cache: {image: '"+repository+":2'}}")
	v.open("n")
	v.await(&v.shown, "/services start offers them again")
	v.has(v.asked[0], "pulled if you say yes: "+repository+":2")
	if requests.Load() > 0 {
		t.Fatal("the registry was asked before a yes")
	}

	v.press("y")
	v.has(fmt.Sprint(v.Submit(t.Context(), "/services start"), v.read(&v.shown)), "run `docker pull "+repository+":2`")

	v.write("compose.yaml", "services: {cache: {image: '"+repository+":1'}}")
	v.press("y")
	v.say("/services start")
	// The image has no program, which shows that it is the one that was started.
	v.await(&v.shown, "absent-server")
	v.has(v.read(&v.shown), "The service cache is down")
}
