package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
)

// ErrNoEngine is wrapped by the error for an engine that is not installed or not running.
var ErrNoEngine = errors.New("no Docker engine")

const answerTimeout = 20 * time.Second

// endpoint is where an engine may listen.
type endpoint struct {
	host string
	// chosenBy names the setting that gave the host; it is empty for a usual socket.
	chosenBy string
	// certificates is the folder of a context's ca.pem, cert.pem and key.pem.
	certificates string
}

// endpoints lists the places to try, in the Docker CLI's order. An engine that the user chose is the only one.
func endpoints() ([]endpoint, error) {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return []endpoint{{host: host, chosenBy: "DOCKER_HOST"}}, nil
	}
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	var config struct{ CurrentContext string }
	// Like the CLI, go on without a config.json that cannot be read.
	_ = readJSON(filepath.Join(dir, "config.json"), &config)
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext); name != "" && name != "default" {
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
		var meta struct {
			Endpoints map[string]struct{ Host string }
		}
		err := readJSON(filepath.Join(dir, "contexts/meta", id, "meta.json"), &meta)
		if err != nil || meta.Endpoints["docker"].Host == "" {
			return nil, fmt.Errorf("the Docker context %q cannot be read; "+
				"choose another with `docker context use` or DOCKER_CONTEXT", name)
		}
		return []endpoint{{meta.Endpoints["docker"].Host, fmt.Sprintf("the Docker context %q", name),
			filepath.Join(dir, "contexts/tls", id, "docker")}}, nil
	}
	run := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	var usual []endpoint
	for _, socket := range []string{
		"/var/run/docker.sock",
		home + "/.docker/run/docker.sock",
		home + "/.docker/desktop/docker.sock",
		home + "/.colima/default/docker.sock",
		home + "/.config/colima/default/docker.sock",
		home + "/.orbstack/run/docker.sock",
		home + "/.rd/docker.sock",
		run + "/docker.sock",
		run + "/podman/podman.sock",
		home + "/.local/share/containers/podman/machine/podman.sock",
		"/run/podman/podman.sock",
	} {
		if _, err := os.Stat(socket); err == nil {
			usual = append(usual, endpoint{host: "unix://" + socket})
		}
	}
	return usual, nil
}

func readJSON(name string, into any) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// remote reports whether the address itself says that the engine is on another machine.
func (e endpoint) remote() bool {
	address, err := url.Parse(e.host)
	if err != nil || address.Scheme == "unix" || address.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	here := ip.IsLoopback() || ip.IsUnspecified() || address.Hostname() == "localhost"
	return address.Scheme == "ssh" || !here
}

func (e endpoint) dial(ctx context.Context) (*client.Client, error) {
	options := []client.Opt{
		client.WithTLSClientConfigFromEnv(), client.WithHost(e.host), client.WithAPIVersionNegotiation(),
	}
	if _, err := os.Stat(e.certificates); err == nil {
		in := func(name string) string { return filepath.Join(e.certificates, name) }
		options = append(options, client.WithTLSClientConfig(in("ca.pem"), in("cert.pem"), in("key.pem")))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	ping, err := api.Ping(ctx)
	if err != nil {
		api.Close()
		return nil, err
	}
	api.NegotiateAPIVersionPing(ping)
	return api, nil
}

// daemon is an engine that answered.
type daemon struct {
	api  *client.Client
	host string
	// name is "docker" or "podman".
	name string
	info system.Info
}

// connect returns the first of the endpoints that answers, or says why none did.
func connect(ctx context.Context, candidates []endpoint) (*daemon, error) {
	var failure error
	for _, e := range candidates {
		if e.remote() {
			return nil, fmt.Errorf("%s names an engine on another machine (%s), which cannot see the workspace; "+
				"run Sandpiper on that machine, or choose a local engine", e.chosenBy, e.host)
		}
		api, err := e.dial(ctx)
		if err == nil {
			return newDaemon(ctx, api, e.host)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A refusal is a more useful error than a missing engine.
		if failure == nil || errors.Is(failure, ErrNoEngine) {
			failure = e.explain(err)
		}
	}
	if failure != nil {
		return nil, failure
	}
	if slices.ContainsFunc([]string{"docker", "podman"}, installed) {
		return nil, fmt.Errorf("%w: Docker is installed but not running; %s", ErrNoEngine, howToStart())
	}
	how := "install it (Debian and Ubuntu: sudo apt install docker.io; Fedora: sudo dnf install moby-engine)"
	if runtime.GOOS == "darwin" {
		how = "install Docker Desktop or OrbStack, or run: brew install colima docker && colima start"
	}
	return nil, fmt.Errorf("%w: Docker is not installed; %s", ErrNoEngine, how)
}

func (e endpoint) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("you are not permitted to use the Docker engine at %s; "+
			"run `sudo usermod -aG docker $USER` and log in again, or use rootless Docker", e.host)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Docker engine at %s did not answer within %s; restart it", e.host, answerTimeout)
	case !client.IsErrConnectionFailed(err):
		return fmt.Errorf("cannot use the Docker engine at %s: %w; check %s",
			e.host, err, cmp.Or(e.chosenBy, "it with `docker version`"))
	case e.chosenBy != "":
		return fmt.Errorf("%w: Docker is not running at %s; %s, or change %s",
			ErrNoEngine, e.host, howToStart(), e.chosenBy)
	}
	return fmt.Errorf("%w: Docker is not running at %s; %s", ErrNoEngine, e.host, howToStart())
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func howToStart() string {
	switch {
	case runtime.GOOS == "darwin":
		return "start Docker Desktop or OrbStack, or run `colima start`"
	case installed("podman") && !installed("dockerd"):
		return "start Podman's socket with `systemctl --user start podman.socket`"
	}
	return "start it with `sudo systemctl start docker`"
}

func newDaemon(ctx context.Context, api *client.Client, host string) (*daemon, error) {
	d := &daemon{api: api, host: host, name: "docker"}
	ctx, cancel := context.WithTimeout(ctx, 3*answerTimeout)
	defer cancel()
	var err error
	d.info, err = api.Info(ctx)
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("ask the Docker engine at %s about itself: %w", host, err)
	}
	// Docker names its init program and Podman does not, which saves Docker a slow request.
	if d.info.InitBinary == "" {
		version, _ := api.ServerVersion(ctx)
		isPodman := func(c types.ComponentVersion) bool { return strings.Contains(c.Name, "Podman") }
		if slices.ContainsFunc(version.Components, isPodman) {
			d.name = "podman"
		}
	}
	return d, nil
}

// has reports whether the engine runs with a security feature: "rootless", "userns" or "selinux".
func (d *daemon) has(feature string) bool {
	return slices.ContainsFunc(d.info.SecurityOptions, func(option string) bool {
		name, _, _ := strings.Cut(option, ",")
		return name == "name="+feature
	})
}

// rootIsUser reports whether the user's files belong to uid 0 in a container.
// Docker Desktop for Linux maps them so too.
func (d *daemon) rootIsUser() bool {
	return d.has("rootless") || strings.HasSuffix(d.host, "/.docker/desktop/docker.sock")
}
