package docker

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"

	"sandpiper/sandbox/internal/engine"
)

// The limits of each sidecar. Its data counts as memory too.
const (
	sidecarMemoryBytes = 2 << 30
	sidecarDataBytes   = 1 << 30
	// sidecarDiskBytes bounds what it writes outside its data folders.
	sidecarDiskBytes = 1 << 30
	sidecarShmBytes  = 256 << 20
	sidecarPids      = 512
	sidecarCPUs      = 2
)

// sidecarCapabilities let an entrypoint take over its data folder and then become the server's user.
var sidecarCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "SETPCAP", "NET_BIND_SERVICE"}

// sidecar is an engine.Sidecar with the defaults of its image filled in.
type sidecar struct {
	engine.Sidecar
	// imageID stays the same image when the name is given to another.
	imageID, user string
	// latest is guarded by sidecars.mu.
	latest *sidecarRun
}

func newSidecar(wanted engine.Sidecar, found image.InspectResponse) *sidecar {
	s := &sidecar{Sidecar: wanted, imageID: found.ID}
	config := found.Config
	if config == nil {
		return s
	}
	s.user = config.User
	// The engine would put a volume that is not covered on the disk.
	s.DataFolders = slices.Concat(s.DataFolders, slices.Collect(maps.Keys(config.Volumes)))
	for i, folder := range s.DataFolders {
		s.DataFolders[i] = path.Clean("/" + folder)
	}
	s.DataFolders = slices.Compact(slices.Sorted(slices.Values(s.DataFolders)))
	if len(s.Ports) == 0 {
		for exposed := range config.ExposedPorts {
			if port, err := strconv.Atoi(strings.TrimSuffix(exposed, "/tcp")); err == nil {
				s.Ports = append(s.Ports, port)
			}
		}
		slices.Sort(s.Ports)
	}
	if s.HealthCheck == nil && config.Healthcheck != nil {
		s.HealthCheck = engine.HealthCommand(config.Healthcheck.Test)
	}
	return s
}

// dataMounts are anonymous volumes in memory. Unlike a plain tmpfs, one lasts while any container has it mounted.
func (s *sidecar) dataMounts() (mounts []mount.Mount) {
	options := fmt.Sprintf("size=%d,mode=1777,nosuid,nodev", sidecarDataBytes)
	owner, _, _ := strings.Cut(s.user, ":")
	if _, err := strconv.Atoi(owner); err == nil {
		options += ",uid=" + owner
	}
	inMemory := &mount.VolumeOptions{NoCopy: true, DriverConfig: &mount.Driver{
		Name: "local", Options: map[string]string{"type": "tmpfs", "device": "tmpfs", "o": options},
	}}
	for _, folder := range s.DataFolders {
		mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Target: folder, VolumeOptions: inMemory})
	}
	return mounts
}

func (s *sidecar) config() *container.Config {
	config := &container.Config{Image: s.imageID, Entrypoint: s.Entrypoint, Cmd: s.Command, Env: s.Environment}
	if s.Entrypoint != nil && len(s.Entrypoint) == 0 {
		config.Entrypoint = []string{""} // the engine's way to say none
	}
	return config
}

// sidecarFiles are those that one start copies in.
type sidecarFiles struct {
	archive []byte
	digest  [sha256.Size]byte
	// inData is set if one lies in a data folder.
	inData bool
}

func (s *sidecar) readFiles(workspace string) (files sidecarFiles, err error) {
	if s.Files == nil {
		return files, nil
	}
	list, err := s.Files(workspace)
	if err != nil || len(list) == 0 {
		return files, err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range list {
		name := path.Clean("/" + file.Path)
		header := &tar.Header{Name: name[1:], Mode: 0o444, Size: int64(len(file.Data))}
		if file.Executable {
			header.Mode = 0o555
		}
		if err := writer.WriteHeader(header); err != nil {
			return files, fmt.Errorf("copy %s: %w", name, err)
		}
		_, _ = writer.Write(file.Data) // into memory, and of the size in the header
		files.inData = files.inData ||
			slices.ContainsFunc(s.DataFolders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
	}
	err = writer.Close()
	files.archive, files.digest = archive.Bytes(), sha256.Sum256(archive.Bytes())
	return files, err
}
