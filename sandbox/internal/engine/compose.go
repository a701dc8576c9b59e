package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"sandpiper/internal/textutil"
)

// Workdir is where the workspace is mounted.
const Workdir = "/workspace"

const (
	// noWorkspace stands in for SANDBOX_WORKDIR when the workspace is private.
	noWorkspace = "/nonexistent/sandpiper"
	// colon stands in for a colon in the workspace's path, which would split the short form of a volume.
	colon        = "\ue000"
	maxFileBytes = 1 << 20
)

// User is a numeric identity inside the sandbox.
type User struct{ UID, GID int }

func (u User) String() string { return fmt.Sprintf("%d:%d", u.UID, u.GID) }

// Owner returns the workspace's owner, or the image's own user for a private workspace.
func Owner(workspace string) (User, error) {
	if workspace == "" {
		return User{1000, 1000}, nil
	}
	info, err := os.Stat(workspace)
	if err != nil {
		return User{}, fmt.Errorf("open the workspace: %w", err)
	}
	stat := info.Sys().(*syscall.Stat_t)
	return User{int(stat.Uid), int(stat.Gid)}, nil
}

// compose-go warns through the global logrus logger, whose lines would land in the middle of the screen.
var silenceLogrus = sync.OnceFunc(func() { logrus.SetOutput(io.Discard) })

// LoadService reads the Spec's compose file, and adds the Spec's mounts and raised limits.
// It opens no file but that one and the .env beside it: the keys that would name others are refused first.
func LoadService(ctx context.Context, spec Spec, user User) (*Service, error) {
	silenceLogrus()
	name, dir, text := "docker-compose.yml", "", spec.Compose
	if spec.ComposeFile != "" {
		var err error
		name, err = filepath.Abs(spec.ComposeFile)
		if err != nil {
			return nil, err
		}
		dir = filepath.Dir(name)
		text, err = ReadTextFile(name)
		if err != nil {
			return nil, fmt.Errorf("read the compose file: %w; `sandpiper sandbox init` writes one", err)
		}
	}
	file := name
	if spec.ComposeOrigin != "" {
		// Errors name the file that the user can edit.
		name = filepath.Join(spec.ComposeOrigin, filepath.Base(name))
	}
	document, err := checkKeys(name, text)
	if err != nil {
		return nil, err
	}
	vars, err := readVariables(dir, cmp.Or(spec.CopyOf, spec.Workspace), user)
	if err != nil {
		return nil, err
	}
	project, err := loader.LoadWithContext(ctx, types.ConfigDetails{
		WorkingDir:  cmp.Or(spec.ComposeOrigin, dir, noWorkspace),
		ConfigFiles: []types.ConfigFile{{Filename: name, Content: text}},
		Environment: vars.values,
	}, func(o *loader.Options) {
		o.SetProjectName("sandpiper", true)
		o.SkipInclude, o.SkipExtends = true, true
		o.SkipValidation = spec.ComposeTested && spec.ComposeFile == ""
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "validating "+name+": "))
	}
	service, err := translate(project.Services[project.ServiceNames()[0]], spec, user)
	if err == nil {
		err = service.placeBuild(spec, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if dir != "" {
		service.File = file
	}
	service.Warnings = vars.warnings
	used := sortedSet(append(variablesIn(document), vars.used...))
	service.HostVariables = slices.DeleteFunc(used, func(name string) bool {
		return name == "SANDBOX_WORKDIR" || name == "SANDBOX_UID" || name == "SANDBOX_GID"
	})
	return service, service.add(spec, user)
}

type variables struct {
	values map[string]string
	// used names the variables that the .env file refers to.
	used     []string
	warnings []string
}

// readVariables follows Compose: the environment beats the .env in dir. Sandpiper's own beat both.
func readVariables(dir, workspace string, user User) (variables, error) {
	vars := variables{values: types.NewMapping(os.Environ())}
	vars.values["SANDBOX_WORKDIR"] = strings.ReplaceAll(cmp.Or(workspace, noWorkspace), ":", colon)
	vars.values["SANDBOX_UID"] = strconv.Itoa(user.UID)
	vars.values["SANDBOX_GID"] = strconv.Itoa(user.GID)
	if dir == "" {
		return vars, nil
	}
	name := filepath.Join(dir, ".env")
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return vars, nil
	}
	if workspace != "" && resolve(dir) == resolve(workspace) {
		vars.warnings = append(vars.warnings,
			name+" is the workspace's own and was not read; keep the compose file in another folder to use a .env")
		return vars, nil
	}
	text, err := ReadTextFile(name)
	if err != nil {
		return vars, err
	}
	vars.used = variablesIn(string(text))
	parsed, err := dotenv.UnmarshalBytesWithLookup(text, func(key string) (string, bool) {
		vars.used = append(vars.used, key)
		value, ok := vars.values[key]
		return value, ok
	})
	if err != nil {
		return vars, fmt.Errorf("%s: %w", name, err)
	}
	maps.Copy(parsed, vars.values)
	vars.values = parsed
	return vars, nil
}

// ReadTextFile reads a small regular text file as UTF-8 with \n line ends, and does not wait on a FIFO.
func ReadTextFile(name string) ([]byte, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is not a regular file of at most 1 MiB", name)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return []byte(text), nil
}

// resolve follows the links in a path that exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func sortedSet(list []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}
