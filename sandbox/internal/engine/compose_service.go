package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/go-units"
)

// DockerfileName is what the stock Dockerfile is called.
const DockerfileName = "Dockerfile.sandbox"

// privateBytes bounds a private workspace or another such folder. It is memory, so it also counts against the memory limit.
const privateBytes = 256 << 20

// Service is the sandbox as the compose file and the Spec describe it.
type Service struct {
	// Config is the file's one service. The fields below replace their counterparts in it.
	Config types.ServiceConfig
	// File is the absolute path of a named compose file, or empty for the built-in one.
	File string
	// BuildDir is the folder that the build belongs to. It is empty when there is none to copy files from.
	BuildDir string
	User     string
	// A limit of 0 is none. SwapBytes is memory and swap together, with -1 for no bound.
	MemoryBytes, SwapBytes, Pids int64
	CPUs                         float64
	// Environment is sorted, as NAME=VALUE.
	Environment []string
	// Tmpfs maps each path to its mount options.
	Tmpfs map[string]string
	// HostVariables names what the file takes from the host's environment.
	HostVariables []string
	Warnings      []string

	// workspace is the copy, if there is one of original.
	workspace, original string
	binds               []Bind
	guarded             func() Guarded
	cache               string
}

// Network reports whether the sandbox has one.
func (s *Service) Network() bool { return s.Config.NetworkMode != "none" }

// Dockerfile returns the path of the file that the build section names. It is empty where the Spec's own applies:
// for the built-in compose file, and for a copy of it with no Dockerfile.sandbox beside it.
func (s *Service) Dockerfile() string {
	build := s.Config.Build
	if s.BuildDir == "" || build == nil || build.DockerfileInline != "" {
		return ""
	}
	if path.IsAbs(build.Dockerfile) {
		return build.Dockerfile
	}
	name := path.Join(build.Context, build.Dockerfile)
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) && build.Dockerfile == DockerfileName {
		return ""
	}
	return name
}

// Inputs lists the files that are read beside the compose file, or would be if they were there.
func (s *Service) Inputs() (names []string) {
	if dir := path.Dir(s.File); s.File != "" && (s.workspace == "" || resolve(dir) != resolve(s.workspace)) {
		names = append(names, path.Join(dir, ".env"))
	}
	if build := s.Config.Build; s.BuildDir != "" && build != nil && build.DockerfileInline == "" {
		names = append(names, cmp.Or(s.Dockerfile(), path.Join(build.Context, build.Dockerfile)))
	}
	return names
}

func translate(config types.ServiceConfig, spec Spec, user User) (*Service, error) {
	if err := checkValues(config); err != nil {
		return nil, err
	}
	s := &Service{
		Config:      config,
		User:        cmp.Or(config.User, user.String()),
		MemoryBytes: int64(config.MemLimit),
		SwapBytes:   int64(config.MemSwapLimit),
		Pids:        max(config.PidsLimit, 0),
		CPUs:        float64(config.CPUS),
		Tmpfs:       map[string]string{},
		workspace:   cmp.Or(spec.CopyOf, spec.Workspace),
		original:    cmp.Or(spec.CopyOf, spec.Workspace),
		guarded:     spec.Guarded,
	}
	if config.Deploy != nil && config.Deploy.Resources.Limits != nil {
		limits := config.Deploy.Resources.Limits
		s.MemoryBytes = cmp.Or(int64(limits.MemoryBytes), s.MemoryBytes)
		s.Pids = cmp.Or(max(limits.Pids, 0), s.Pids)
		s.CPUs = cmp.Or(float64(limits.NanoCPUs), s.CPUs)
	}
	// compose-go keeps a float32, in which 0.1 is not 0.1.
	s.CPUs = math.Round(s.CPUs*1e4) / 1e4
	if s.MemoryBytes < 0 || s.CPUs < 0 {
		return nil, errors.New("mem_limit and cpus cannot be negative; leave a key out for no limit")
	}
	// Left to the engine, swap would double the memory limit.
	s.SwapBytes = cmp.Or(s.SwapBytes, s.MemoryBytes)
	if s.SwapBytes > 0 && s.SwapBytes < s.MemoryBytes {
		return nil, fmt.Errorf("memswap_limit counts memory and swap together, so it cannot be below mem_limit; "+
			"set it to %s too", FormatSize(s.MemoryBytes))
	}
	for name, value := range config.Environment {
		if value != nil {
			s.Environment = append(s.Environment, name+"="+strings.ReplaceAll(*value, colon, ":"))
		}
	}
	slices.Sort(s.Environment)
	for _, entry := range config.Tmpfs {
		target, options, _ := strings.Cut(entry, ":")
		s.Tmpfs[path.Clean(target)] = options
	}
	return s, s.translateVolumes(user)
}

// checkValues refuses the values that we cannot honour, of keys that we otherwise can.
func checkValues(config types.ServiceConfig) error {
	switch {
	case config.Init != nil && *config.Init:
		return errors.New("init: true is not supported, because the runner must be process 1, " +
			"and it reaps orphans itself; remove the key")
	case config.WorkingDir != "" && path.Clean(config.WorkingDir) != Workdir:
		return fmt.Errorf("working_dir must be %s, where calls run", Workdir)
	case strings.Contains(config.NetworkMode, ":"):
		return fmt.Errorf("network_mode %q is not supported; use none, bridge, host or the name of a network",
			config.NetworkMode)
	case !slices.Contains([]string{"", "never", "missing", "if_not_present"}, config.PullPolicy):
		return fmt.Errorf("pull_policy %q is not supported; "+
			"use never or missing, and `sandpiper sandbox build` to build again", config.PullPolicy)
	case config.Build != nil && !path.IsAbs(config.Build.Context):
		return fmt.Errorf("build.context %q is not supported; name a local folder", config.Build.Context)
	}
	for _, option := range config.SecurityOpt {
		profile, ok := strings.CutPrefix(option, "seccomp")
		if ok && profile != "=unconfined" && profile != ":unconfined" {
			return fmt.Errorf("security_opt %q is not supported; set a seccomp profile as the engine's default instead",
				option)
		}
	}
	return nil
}

// placeBuild settles which folder the build reads. dir holds the compose file, if there is one.
func (s *Service) placeBuild(spec Spec, dir string) error {
	s.BuildDir = cmp.Or(spec.BuildDir, dir)
	switch build := s.Config.Build; {
	case spec.BuildDir != "":
		build = cmp.Or(build, &types.BuildConfig{})
		// The file's name for an image stays with the image that the file describes.
		s.Config.Image = ""
		s.Config.Build = &types.BuildConfig{
			Context: spec.BuildDir, Dockerfile: DockerfileName, Args: build.Args, Network: build.Network,
		}
	case spec.ComposeOrigin != "" && build != nil:
		rel, inside := within(spec.ComposeOrigin, build.Context)
		_, held := within(dir, path.Join(dir, rel, build.Dockerfile))
		if !inside || !held || path.IsAbs(build.Dockerfile) {
			return fmt.Errorf("build.context and build.dockerfile must lie in %s, the only folder that is reviewed; "+
				"move the build's files there", spec.ComposeOrigin)
		}
		build.Context = path.Join(dir, rel)
	}
	return nil
}

// add lays the Spec's own mounts and limits over the file's.
func (s *Service) add(spec Spec, user User) error {
	for _, mount := range spec.Mounts {
		s.binds = append(s.binds, Bind{
			Source: mount.Host, Target: path.Clean(mount.Inside), ReadOnly: !mount.Writable, Label: "z",
		})
	}
	taken := map[string]bool{"/": true}
	for target := range s.Tmpfs {
		taken[target] = true
	}
	for i, bind := range s.binds {
		if taken[bind.Target] || !path.IsAbs(bind.Target) {
			return fmt.Errorf("cannot mount %s at %s; choose an absolute path that nothing else is mounted at",
				bind.Source, bind.Target)
		}
		taken[bind.Target] = true
		if spec.CopyOf == "" {
			continue
		}
		if rel, inside := within(spec.CopyOf, bind.Source); inside {
			s.binds[i].Source = path.Join(spec.Workspace, rel)
		} else {
			s.binds[i].ReadOnly = true
		}
	}
	s.workspace = spec.Workspace
	if spec.Project != nil {
		s.raise(*spec.Project)
	}
	if !taken[cacheDir] {
		s.addCache(spec)
	}
	for _, folder := range spec.TempFolders {
		if !s.overlapsMount(folder) {
			s.Tmpfs[folder] = s.privateTmpfs(user)
		}
	}
	if spec.Hides {
		return s.checkCanHide()
	}
	return nil
}

// raise lifts the limits that are set and too low. The room for swap stays as it was.
func (s *Service) raise(project Project) {
	if more := project.MemoryBytes - s.MemoryBytes; s.MemoryBytes > 0 && more > 0 {
		s.MemoryBytes += more
		if s.SwapBytes > 0 {
			s.SwapBytes += more
		}
	}
	if s.Pids > 0 {
		s.Pids = max(s.Pids, project.Pids)
	}
	if s.CPUs > 0 {
		s.CPUs = max(s.CPUs, project.CPUs)
	}
	if size := TmpfsBytes(s.Tmpfs["/tmp"]); size > 0 && size < project.TmpBytes {
		options := slices.DeleteFunc(strings.Split(s.Tmpfs["/tmp"], ","), func(o string) bool {
			return strings.HasPrefix(o, "size=")
		})
		s.Tmpfs["/tmp"] = strings.Join(append(options, "size="+strconv.FormatInt(project.TmpBytes, 10)), ",")
	}
}

// TmpfsBytes returns the size among a tmpfs's options, or 0 when they give none in bytes.
func TmpfsBytes(options string) (size int64) {
	for option := range strings.SplitSeq(options, ",") {
		if value, ok := strings.CutPrefix(option, "size="); ok {
			size, _ = units.RAMInBytes(value)
		}
	}
	return max(size, 0)
}

// FormatSize writes a number of bytes as a compose file would.
func FormatSize(bytes int64) string {
	return units.CustomSize("%.4g%s", float64(bytes), 1024, []string{"b", "k", "m", "g", "t"})
}
