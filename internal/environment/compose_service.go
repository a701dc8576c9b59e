package environment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Bounds on one service.
const (
	maxServicePorts     = 32
	maxServiceFiles     = 2000
	maxServiceFileBytes = 128 << 20
)

var (
	hostName  = textutil.Pattern(`^[A-Za-z0-9][\w.-]{0,99}$`)
	imageName = textutil.Pattern(`^\w[\w.:/@-]*\w$`)
	// portSetting finds the option or variable that moves a known server to another port.
	portSetting = textutil.Pattern(`(?:^| )(?:--port[ =]|-p |-c port=|PGPORT=|MYSQL_TCP_PORT=)(\d{2,5})\b`)
)

// serverPorts has the servers that tests tend to need, by the name of their image.
var serverPorts = map[string]int{
	"postgres": 5432, "postgresql": 5432, "postgis": 5432, "pgvector": 5432,
	"timescaledb": 5432, "timescaledb-ha": 5432,
	"mysql": 3306, "mysql-server": 3306, "mariadb": 3306, "percona": 3306, "mongo": 27017, "mongodb": 27017,
	"redis": 6379, "redis-stack": 6379, "redis-stack-server": 6379, "valkey": 6379, "keydb": 6379, "dragonfly": 6379,
	"memcached": 11211, "rabbitmq": 5672, "nats": 4222, "elasticsearch": 9200, "opensearch": 9200, "minio": 9000,
	"meilisearch": 7700, "clickhouse-server": 8123,
}

// serverPort returns 0 for an image that is not in serverPorts.
func serverPort(image string) int {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return serverPorts[name]
}

// declaredService is one service of the project's compose file, reduced to what Sandpiper honours.
type declaredService struct {
	sandbox.Service
	// Copies are the workspace's files and folders that it gets.
	Copies []serviceCopy

	project   *composeProject
	variables map[string]string
	// isApplication is set if it is built from the project, or mounts it. The sandbox stands in for such a service.
	isApplication bool
	// hasProfile is set if Compose starts it only on request.
	hasProfile bool
	// awaitsEndOf names the services that must have finished before this one starts.
	awaitsEndOf []string
	// linkNames are the other names by which this service knows others.
	linkNames      map[string]string
	ignored, unset []string
	// problem says why it cannot run.
	problem error
}

// serviceCopy leads from a path in the workspace to one in the service.
type serviceCopy struct{ Source, Target string }

func (s *declaredService) ignore(what string) {
	if !slices.Contains(s.ignored, what) {
		s.ignored = append(s.ignored, what)
	}
}

func (s *declaredService) translate(config types.ServiceConfig) error {
	s.Image, s.hasProfile = strings.TrimSpace(config.Image), !s.project.startsAny(config.Profiles)
	s.Entrypoint, s.Command = config.Entrypoint, config.Command
	s.isApplication = s.Name == s.project.application || config.Build != nil && !s.takeServerBuild(*config.Build)
	s.takeNames(config)
	s.takeVolumes(config)
	s.takeVariables(config)
	s.takePorts(config)
	if check := config.HealthCheck; check != nil && check.Disable {
		s.HealthCheck = []string{}
	} else if check != nil && len(check.Test) > 0 {
		s.HealthCheck = sandbox.HealthCommand(check.Test)
	} else if serverPort(s.Image) == serverPorts["postgres"] {
		// PostgreSQL opens its port a moment before it lets clients in.
		s.HealthCheck = []string{"pg_isready", "-h", "127.0.0.1", "-p", strconv.Itoa(s.Ports[0])}
	}
	switch {
	case !hostName().MatchString(s.Name):
		return errors.New("its name cannot be a host name")
	case s.isApplication:
		return nil
	case s.Image == "":
		return errors.New("it names no image")
	case !imageName().MatchString(s.Image):
		return fmt.Errorf("%q is not the name of an image", s.Image)
	}
	return nil
}

// takeServerBuild accepts a Dockerfile that adds files to a known server. Nothing is built, so none of its code runs.
func (s *declaredService) takeServerBuild(build types.BuildConfig) bool {
	folder, inside := s.project.inWorkspace(build.Context)
	text, err := project.ReadText(s.project.workspace, path.Join(folder, cmp.Or(build.Dockerfile, "Dockerfile")))
	if !inside || err != nil {
		return false
	}
	var image string
	var copies []serviceCopy
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
		switch {
		case len(words) < 2:
		case strings.EqualFold(words[0], "FROM"):
			image, copies = words[1], nil
		case len(words) == 3 && slices.Contains([]string{"COPY", "ADD"}, strings.ToUpper(words[0])):
			source, target := path.Join(folder, words[1]), path.Join("/", words[2])
			info, err := fs.Stat(s.project.workspace.FS(), source)
			if err != nil {
				continue
			}
			if !info.IsDir() && (strings.HasSuffix(words[2], "/") || strings.HasSuffix(target, ".d")) {
				target = path.Join(target, path.Base(source))
			}
			copies = append(copies, serviceCopy{source, target})
		}
	}
	if serverPort(image) == 0 {
		return false
	}
	s.Image, s.Copies = image, copies
	s.ignore("all of its Dockerfile but FROM and COPY")
	return true
}

func (s *declaredService) takeNames(config types.ServiceConfig) {
	names := []string{config.Hostname, config.ContainerName}
	for _, network := range config.Networks {
		if network != nil {
			names = append(names, network.Aliases...)
		}
	}
	s.addAliases(names...)
	s.linkNames = map[string]string{}
	for _, link := range config.Links {
		name, alias, _ := strings.Cut(link, ":")
		s.After, s.linkNames[name] = append(s.After, name), alias
	}
	for name, dependency := range config.DependsOn {
		s.After = append(s.After, name)
		if dependency.Condition == types.ServiceConditionCompletedSuccessfully {
			s.awaitsEndOf = append(s.awaitsEndOf, name)
		}
	}
	s.After = slices.Compact(slices.Sorted(slices.Values(s.After)))
}

func (s *declaredService) addAliases(names ...string) {
	for _, name := range names {
		if hostName().MatchString(name) && name != s.Name && !slices.Contains(s.Aliases, name) {
			s.Aliases = append(s.Aliases, name)
		}
	}
	slices.Sort(s.Aliases)
}

// takeVolumes mounts nothing. A volume becomes an empty folder, and a part of the workspace is copied.
func (s *declaredService) takeVolumes(config types.ServiceConfig) {
	for _, entry := range config.Tmpfs {
		target, _, _ := strings.Cut(entry, ":")
		s.DataFolders = append(s.DataFolders, path.Join("/", target))
	}
	for _, volume := range config.Volumes {
		target := path.Join("/", volume.Target)
		source, inside := s.project.inWorkspace(volume.Source)
		info, err := fs.Stat(s.project.workspace.FS(), source)
		isFile := inside && err == nil && info.Mode().IsRegular()
		switch {
		case target == "/":
			s.ignore("the mount at /")
		case volume.Type != types.VolumeTypeBind:
			s.DataFolders = append(s.DataFolders, target)
		case holdsData(target) && !isFile && path.Ext(target) == "":
			// The user's own database may lie there.
			s.DataFolders = append(s.DataFolders, target)
			s.ignore("the data in " + volume.Source)
		case inside && serverPort(s.Image) == 0 && (source == "." || s.holdsManifest(source)):
			s.isApplication = true
		case !inside || err != nil || source == ".":
			s.ignore("the mount of " + volume.Source)
		default:
			s.Copies = append(s.Copies, serviceCopy{source, target})
		}
	}
}

func holdsData(folder string) bool {
	for _, top := range []string{"/var/lib/", "/var/log/", "/var/opt/", "/var/run/", "/run/", "/bitnami/"} {
		if strings.HasPrefix(folder+"/", top) {
			return true
		}
	}
	return strings.HasPrefix(folder, "/data/") || strings.HasSuffix(folder, "data")
}

func (s *declaredService) holdsManifest(folder string) bool {
	entries, _ := fs.ReadDir(s.project.workspace.FS(), folder)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return project.IsManifest(entry.Name()) })
}

func (s *declaredService) takeVariables(config types.ServiceConfig) {
	s.variables = map[string]string{}
	for _, file := range config.EnvFiles {
		name, inside := s.project.inWorkspace(file.Path)
		if !inside {
			s.ignore("env_file " + file.Path + ", which is outside the workspace")
			continue
		}
		values, _, err := s.project.readVariables(name)
		if errors.Is(err, fs.ErrNotExist) {
			s.ignore("env_file " + name + ", which is missing")
		} else if err != nil {
			s.ignore(fmt.Sprintf("env_file (%v)", err))
		}
		maps.Copy(s.variables, values)
	}
	for name, value := range config.Environment {
		if value != nil {
			s.variables[name] = *value
		} else if given, ok := s.project.variables[name]; ok {
			s.variables[name] = given
		} else {
			s.unset = append(s.unset, name)
		}
	}
	maps.DeleteFunc(s.variables, func(name, value string) bool {
		return name == "" || strings.Contains(name, "=") || strings.ContainsRune(name+value, 0)
	})
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		s.Environment = append(s.Environment, name+"="+s.variables[name])
	}
}

// takePorts publishes nothing on the host. A published port leads to the server on the sandbox's own localhost,
// where the project's settings expect it.
func (s *declaredService) takePorts(config types.ServiceConfig) {
	var listed []int
	for _, port := range config.Ports {
		if port.Protocol == "udp" || !isPortNumber(int(port.Target)) || len(listed) == maxServicePorts {
			continue
		}
		listed = append(listed, int(port.Target))
		if published, _ := strconv.Atoi(port.Published); isPortNumber(published) && published != int(port.Target) {
			if s.Forwards == nil {
				s.Forwards = map[int]int{}
			}
			s.Forwards[published] = int(port.Target)
		}
	}
	for _, text := range config.Expose {
		if port, _ := strconv.Atoi(strings.TrimSuffix(text, "/tcp")); isPortNumber(port) {
			listed = append(listed, port)
		}
	}
	usual := serverPort(s.Image)
	settings := strings.Join(slices.Concat(s.Command, s.Environment), " ")
	moved := portSetting().FindStringSubmatch(settings)
	switch {
	case usual == 0:
		s.Ports = listed
	case moved != nil:
		port, _ := strconv.Atoi(moved[1]) // only digits
		s.Ports = []int{port}
	case len(listed) == 0 || slices.Contains(listed, usual):
		s.Ports = []int{usual}
	default:
		// A settings file may have moved it, or the compose file is mistaken.
		s.Ports = append([]int{usual}, listed...)
	}
}

func isPortNumber(port int) bool { return port > 0 && port < 1<<16 }

// readCopies reads the service's files from dir, which is the workspace or a copy of it. Hidden files stay out.
func (s *declaredService) readCopies(dir string) (files []sandbox.ServiceFile, err error) {
	folder, err := s.project.workspace.OpenStandIn(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	room := int64(maxServiceFileBytes)
	for _, copied := range s.Copies {
		err := fs.WalkDir(folder.FS(), copied.Source, func(name string, entry fs.DirEntry, err error) error {
			// What is gone, hidden or no regular file is left out.
			if err != nil || entry.IsDir() {
				return nil
			}
			data, size, err := folder.ReadFile(name, room)
			if err != nil {
				return nil
			}
			room -= size
			if room < 0 || len(files) == maxServiceFiles {
				return fmt.Errorf("%s is too large to copy into a service, which takes %s in %d files",
					copied.Source, workspace.Size(maxServiceFileBytes), maxServiceFiles)
			}
			info, err := entry.Info()
			files = append(files, sandbox.ServiceFile{
				Path: copied.Target + strings.TrimPrefix(name, copied.Source), Data: data,
				Executable: err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0,
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
