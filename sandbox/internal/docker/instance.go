package docker

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/pkg/stdcopy"

	"sandpiper/sandbox/internal/engine"
)

// instance is a running container and the one stream attached to it.
type instance struct {
	engine *Engine
	stream types.HijackedResponse
	info   engine.Info
	stderr engine.Tail
	// unread is what is left of the current frame of standard output.
	unread  int
	closing sync.Once
}

// Read takes the engine's frames apart in place: stdcopy would add a goroutine and a copy to every round trip.
func (i *instance) Read(p []byte) (int, error) {
	for i.unread == 0 {
		var header [8]byte
		if _, err := io.ReadFull(i.stream.Reader, header[:]); err != nil {
			return 0, err
		}
		size := binary.BigEndian.Uint32(header[4:])
		if stdcopy.StdType(header[0]) == stdcopy.Stdout {
			i.unread = int(size)
		} else if _, err := io.CopyN(&i.stderr, i.stream.Reader, int64(size)); err != nil {
			return 0, err
		}
	}
	n, err := i.stream.Reader.Read(p[:min(len(p), i.unread)])
	i.unread -= n
	return n, err
}

func (i *instance) Write(p []byte) (int, error) { return i.stream.Conn.Write(p) }
func (i *instance) Info() engine.Info           { return i.info }
func (i *instance) Stderr() string              { return i.stderr.String() }

// Close returns once nothing in the container runs. Its removal goes on in the background, and Engine.Close awaits it.
func (i *instance) Close() error {
	i.closing.Do(func() {
		e := i.engine
		i.stream.Close()
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		// It fails for a container that has already ended, and the removal is forced anyway.
		_ = e.api.ContainerKill(ctx, i.info.ID, "KILL")
		e.mu.Lock()
		delete(e.live, i)
		e.mu.Unlock()
		go func() {
			defer e.pending.Done()
			e.remove(i.info.ID)
		}()
	})
	return nil
}
