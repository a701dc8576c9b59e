package docker

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

//go:embed anchor.py
var anchorProgram string

// nobody is the user of the containers that only hold something open.
const nobody = "65534:65534"

// anchor is the container whose network, which is only a loopback, the sandbox and its sidecars join.
// The sidecars also join its processes, so they die with it, and it ends when our stream to it breaks.
type anchor struct {
	id     string
	stream types.HijackedResponse
	// ended is closed when the container's output ends.
	ended chan struct{}

	// mu pairs each question with its answer.
	mu      sync.Mutex
	answers chan []byte
}

func (e *Engine) startAnchor(ctx context.Context, number int) (*anchor, error) {
	forwards := map[int]int{}
	host := e.lockedDown(128 << 20)
	host.NetworkMode, host.ReadonlyRootfs = "none", true
	host.ExtraHosts = e.service.Config.ExtraHosts.AsList(":")
	for _, sidecar := range e.spec.Sidecars {
		maps.Copy(forwards, sidecar.Forwards)
		for _, name := range append([]string{sidecar.Name}, sidecar.Aliases...) {
			host.ExtraHosts = append(host.ExtraHosts, name+":127.0.0.1")
		}
	}
	// Servers such as RabbitMQ look up their own host name.
	hostname := cmp.Or(e.service.Config.Hostname, "sandbox")
	host.ExtraHosts = append(host.ExtraHosts, hostname+":127.0.0.1")
	argument, _ := json.Marshal(forwards) // only numbers
	config := &container.Config{
		Image: e.image, Entrypoint: []string{"python3", "-I", "-S", "-c", anchorProgram, string(argument)},
		User: nobody, WorkingDir: "/", Hostname: hostname, OpenStdin: true, StdinOnce: true, AttachStdin: true,
	}
	id, err := e.createSideContainer(ctx, "network", number, config, host)
	if err != nil {
		return nil, err
	}
	stream, err := e.attachAndStart(ctx, id, true)
	if err != nil {
		e.remove(id)
		return nil, err
	}
	a := &anchor{id: id, stream: stream, ended: make(chan struct{}), answers: make(chan []byte, 1)}
	output, input := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(input, io.Discard, stream.Reader)
		input.CloseWithError(err)
	}()
	go func() {
		defer close(a.ended)
		defer output.Close()
		for lines := bufio.NewScanner(output); lines.Scan(); {
			select {
			case a.answers <- []byte(lines.Text()):
			default: // nobody asked
			}
		}
	}()
	return a, nil
}

// listening returns the ports on which servers listen, or none if the anchor does not answer.
func (a *anchor) listening(ctx context.Context) (ports []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// An answer to a question that was given up would be about an earlier server.
	select {
	case <-a.answers:
	default:
	}
	if _, err := a.stream.Conn.Write([]byte("\n")); err != nil {
		return nil
	}
	select {
	case answer := <-a.answers:
		_ = json.Unmarshal(answer, &ports) // no ports, then
	case <-a.ended:
	case <-ctx.Done():
	}
	return ports
}

func (a *anchor) hasEnded() bool { return isClosed(a.ended) }

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// lockedDown is the base of every container beside the sandbox.
func (e *Engine) lockedDown(memoryBytes int64) *container.HostConfig {
	return &container.HostConfig{
		AutoRemove: true, Init: new(false), LogConfig: container.LogConfig{Type: "none"},
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges:true"},
		Resources: container.Resources{
			Memory: memoryBytes, MemorySwap: memoryBytes,
			PidsLimit: new(int64(sidecarPids)), NanoCPUs: hostConfigurer{e}.nanoCPUs(sidecarCPUs),
		},
	}
}

// createSideContainer makes a container of our own Compose project, whatever labels its image has.
func (e *Engine) createSideContainer(
	ctx context.Context, role string, number int, config *container.Config, host *container.HostConfig,
) (id string, err error) {
	config.Labels = e.labels(number)
	config.Labels["com.docker.compose.service"] = role
	config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	config.AttachStdout, config.AttachStderr = true, true
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// A cancelled request could still make a container, whose id we would never learn.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*requestTimeout)
	defer cancel()
	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, fmt.Sprintf("%s-%s-%d", e.project, role, number))
	if err != nil {
		return "", fmt.Errorf("create the container: %w", err)
	}
	return created.ID, nil
}
