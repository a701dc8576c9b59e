package sandbox

import (
	"cmp"
	"time"

	"sandpiper/sandbox/internal/engine"
)

// The default timeout of a call, and the longest that a model or an HTTP client may ask for.
const (
	DefaultTimeout = 30 * time.Second
	MaxTimeout     = 600 * time.Second
)

// Config says which sandbox to open.
type Config struct {
	// Workspace is the host folder at /workspace. When it is empty, each container gets a private, empty one.
	Workspace string
	// Compose is the text of docker-compose.yml. ComposeFile, when set, is read instead, with the .env beside it.
	Compose     []byte
	ComposeFile string
	// ComposeTested says that the program's own tests have loaded Compose, so that it need not be checked against
	// the Compose schema, which is slow to compile and stays in memory. ComposeFile is always checked.
	ComposeTested bool
	// ComposeOrigin, when set, is the folder that ComposeFile's own folder is a private copy of.
	// Relative mounts start there, while the build reads the copy and nothing else.
	ComposeOrigin string
	// Dockerfile is the text of Dockerfile.sandbox; a compose file's own build section comes first.
	Dockerfile []byte
	// BuildDir, when set, is an absolute folder whose Dockerfile.sandbox builds the image,
	// whatever the compose file says.
	BuildDir string
	// Project, when set, adds a project's dependencies to the image.
	Project *Project
	// Cache, when set, is the host folder at /cache, where compilers keep their work.
	// Calls can write it in a trial too, so give a trial one of its own. Without it, a Project gets a /cache in memory.
	Cache string
	// Engine is "auto" (the default), "docker", "bubblewrap", or "kubernetes", which takes no Workspace and no Mounts.
	// "auto" is "docker", but refuses an engine that does not enforce the compose file's limits.
	Engine string
	Mounts []Mount
	// TempFolders are absolute paths at which each container gets an empty folder in memory, like /tmp.
	// One that lies above or below another mount is left out.
	TempFolders []string
	// Env has variables for every call and job. They replace the compose file's.
	Env map[string]string
	// Services run beside the sandbox, on Docker or Podman. A trial has its own.
	Services []Service
	// Protected lists paths in the workspace that calls may not write. ".git" stands for every repository in it.
	Protected []string
	// Hidden, when set, lists the paths in the workspace that calls may not read, change or move, through any mount.
	// It is asked before each call, and while a job runs. After an error nothing runs.
	Hidden func() ([]string, error)
	// Trial, when set, is a copy of Workspace that is mounted in its place, also where only a part of it is mounted.
	// Every other mount is then read-only, and allowed hosts are closed.
	Trial string
	// TrialHosts leaves the allowed hosts open in a trial.
	TrialHosts bool
	// Fresh gives each call a new container. KeepState keeps Python variables from call to call.
	Fresh, KeepState bool
	Limits           Limits
	// AllowHosts lists NAME[:PORT] that calls may reach. Empty lists of imports and commands allow all.
	AllowHosts, AllowImports, AllowCommands []string
	// Progress, when set, gets each line of an image build.
	Progress func(line string)
}

// Project is a layer on top of the sandbox image, with the limits that its tools need.
type Project struct {
	// Dockerfile builds the layer. Its build argument SANDBOX names the sandbox image.
	// A line "# layer: TITLE" starts another Dockerfile, built on the one before and kept by itself,
	// so that projects share it.
	// With "# updated layer: TITLE", the last one may be built on the workspace's previous image instead.
	Dockerfile string
	// Files are all that the build sees, by their slash-separated paths.
	Files map[string][]byte
	// Folders are paths in the workspace, such as web/node_modules, at which each container has a writable copy of the
	// same path below FoldersFrom in the image. The host's folder there is covered, and never written. The image must
	// also have each as an empty folder below /workspace, which any user can write.
	Folders     []string
	FoldersFrom string
	// A limit of the compose file that is lower than one of these is raised to it. TmpBytes is the size of /tmp.
	MemoryBytes, TmpBytes, Pids int64
	CPUs                        float64
}

// LayerError is wrapped by the error of a build that failed in a layer of a Project.
type LayerError = engine.LayerError

// Mount is an extra host folder in the sandbox.
type Mount struct {
	Host, Inside string
	Writable     bool
}

// Limits bound each call; 0 means the default. Memory, pids and CPU share are set in the compose file.
type Limits struct {
	Timeout time.Duration
	// CPUSeconds bounds the CPU time of a call and its children.
	CPUSeconds int
	// DiskBytes bounds what a call adds to the workspace.
	DiskBytes int64
	// OutputBytes bounds how much of each stream a Result keeps.
	OutputBytes int
}

// CacheBytes is the size of /cache at which a call that writes much is stopped. Emptying it is up to the caller.
func (l Limits) CacheBytes() int64 { return 8 * cmp.Or(l.DiskBytes, defaultDiskBytes) }

// Info describes a running sandbox.
type Info struct {
	// Engine is "docker", "podman", "bubblewrap" or "kubernetes".
	Engine      string
	ContainerID string
	MemoryBytes int64
	// Network is set when the compose file gives the container a network.
	Network bool
	// Root is set when calls run as uid 0, with no capabilities.
	Root bool
	// Writable lists where calls can write to host folders outside the workspace, apart from Config.Cache.
	Writable []string
	// Services names those of Config.Services.
	Services []string
	// Warnings name each limit that the engine dropped or cannot enforce.
	Warnings []string
}
