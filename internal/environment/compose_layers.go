package environment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/format"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
)

// This file merges all that the compose files say about one service. Only the keys in honouredKeys reach the Compose
// library, so that it opens no file and reads no variable of the host.

const maxExtendsDepth = 5

var (
	honouredKeys = []string{
		"image", "build", "entrypoint", "command", "environment", "env_file", "healthcheck", "depends_on", "volumes",
		"tmpfs", "ports", "expose", "profiles", "hostname", "container_name", "networks", "links", "secrets", "configs",
	}
	// routineKeys change nothing that a call could notice, so they are ignored without a word.
	routineKeys = []string{"restart", "labels", "logging", "tty", "stdin_open", "pull_policy", "extends"}
)

// serviceLayer is a service's keys in one file.
type serviceLayer struct {
	keys serviceKeys
	// folder is where its relative paths start, as seen from the first compose file.
	folder string
}

// withExtended puts the keys that a service extends before its own.
func (p *composeProject) withExtended(
	file string, services map[string]serviceKeys, own serviceLayer, depth int,
) (layers []serviceLayer, err error) {
	node, extends := own.keys["extends"]
	if !extends {
		return []serviceLayer{own}, nil
	}
	var base struct{ Service, File string }
	if node.Decode(&base) != nil {
		base.Service = node.Value
	}
	folder := own.folder
	if base.File != "" {
		file, folder = path.Join(path.Dir(file), base.File), path.Join(folder, path.Dir(base.File))
		services, err = p.readFile(file)
	}
	switch {
	case err != nil:
		return nil, err
	case services[base.Service] == nil:
		return nil, fmt.Errorf("it extends %q, which %s does not have", base.Service, file)
	case depth == maxExtendsDepth:
		return nil, errors.New("its `extends` goes round in a circle, or too deep")
	}
	layers, err = p.withExtended(file, services, serviceLayer{services[base.Service], folder}, depth+1)
	return append(layers, own), err
}

// load has the library merge and interpolate the honoured keys.
func (s *declaredService) load(ctx context.Context, layers []serviceLayer) (config types.ServiceConfig, err error) {
	// Its schema is slow to compile, and without that it trusts the kinds of some values.
	defer func() {
		if recover() != nil {
			err = errors.New("one of its keys has the wrong kind of value; `docker compose config` says which")
		}
	}()
	var merged []map[string]any
	details := types.ConfigDetails{WorkingDir: "/", Environment: maps.Clone(s.project.variables)}
	for _, layer := range layers {
		kept := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(layer.keys)) {
			node := layer.keys[key]
			if node.Tag == "!reset" || node.Tag == "!override" {
				for _, earlier := range merged {
					delete(earlier, key)
				}
			}
			var value any
			switch {
			case node.Tag == "!reset" || slices.Contains(routineKeys, key) || strings.HasPrefix(key, "x-"):
			case !slices.Contains(honouredKeys, key):
				s.ignore(key)
			case node.Decode(&value) != nil:
				return config, fmt.Errorf("line %d: the value of %s cannot be read", node.Line, key)
			case value != nil:
				kept[key] = rebase(key, s.withoutUnreadable(key, value), layer.folder)
			}
		}
		merged = append(merged, kept)
		document := map[string]any{"services": map[string]any{"service": kept}}
		file := types.ConfigFile{Filename: s.project.files[0], Config: document}
		details.ConfigFiles = append(details.ConfigFiles, file)
	}
	loaded, err := loader.LoadWithContext(ctx, details, func(o *loader.Options) {
		o.SetProjectName("project", true)
		o.SkipValidation, o.SkipNormalization, o.SkipConsistencyCheck, o.ResolvePaths = true, true, true, false
		o.SkipInclude, o.SkipExtends, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true, true
		o.Profiles = []string{"*"}
		o.Interpolate.Substitute = s.substitute
	})
	if err != nil {
		return config, errors.New(strings.ReplaceAll(err.Error(), "services.service.", ""))
	}
	return loaded.Services["service"], nil
}

// withoutUnreadable drops the mounts and ports that make no sense without the host's variables, such as
// ${SSH_AUTH_SOCK}:/agent. The library would refuse the whole service for one of them.
func (s *declaredService) withoutUnreadable(key string, value any) any {
	entries, isList := value.([]any)
	if !isList || key != "volumes" && key != "ports" {
		return value
	}
	return slices.DeleteFunc(entries, func(entry any) bool {
		written, isText := entry.(string)
		text, err := template.SubstituteWithOptions(written, s.project.lookup, template.WithoutLogging)
		if !isText || err != nil {
			return false
		}
		what := "the mount "
		if key == "volumes" {
			_, err = format.ParseVolume(text)
		} else {
			what = "the port "
			_, err = types.ParsePortConfig(text)
		}
		if err != nil {
			s.ignore(what + written)
		}
		return err != nil
	})
}

// rebase puts a layer's folder before the relative paths in a key's value.
func rebase(key string, value any, folder string) any {
	field, hasPaths := map[string]string{"volumes": "source", "env_file": "path", "build": "context"}[key]
	if !hasPaths || folder == "." {
		return value
	}
	switch value := value.(type) {
	case []any:
		for i, entry := range value {
			value[i] = rebase(key, entry, folder)
		}
	case map[string]any:
		value[field] = rebase(key, value[field], folder)
	case nil:
		if key == "build" {
			return "./" + folder
		}
	case string:
		// A mount that starts with a name is a volume.
		if strings.HasPrefix(value, ".") || key != "volumes" && strings.IndexAny(value, "/~$") != 0 {
			return "./" + folder + "/" + value
		}
	}
	return value
}

// substitute notes the variables that have no value. It goes on after a required one, so that the rest can be shown.
func (s *declaredService) substitute(text string, lookup template.Mapping) (string, error) {
	for name, variable := range template.ExtractVariables(map[string]any{"": text}, template.DefaultPattern) {
		_, isSet := lookup(name)
		if !isSet && variable.DefaultValue == "" && !strings.Contains(text, name+":-") {
			s.unset = append(s.unset, name)
		}
	}
	result, err := template.SubstituteWithOptions(text, lookup, template.WithoutLogging)
	if required, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		s.problem = fmt.Errorf("it needs the variable %[1]s; put that in .env, or give --env %[1]s=VALUE",
			required.Variable)
		return "", nil
	}
	return result, err
}
