package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

const maxServicePorts = 32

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
	// codeFolders are where it mounts the project.
	codeFolders []string
	// hasProfile is set if Compose starts it only on request.
	hasProfile bool
	// awaitsEndOf names the services that must have finished before this one starts.
	awaitsEndOf []string
	// linkNames are the other names by which this service knows others.
	linkNames      map[string]string
	ignored, unset []string
	// problem says why it cannot run. With isUnread, not even its keys are known.
	problem  error
	isUnread bool
}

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
	s.takeVariables(config)
	s.takeVolumes(config)
	s.takeSharedFiles(config)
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
