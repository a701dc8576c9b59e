package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"sandpiper/internal/project"
	"sandpiper/internal/workspace"
)

// This file reads the project's own compose file, which a call can write. Only the keys in honouredKeys reach the
// Compose library, so that it opens no file and reads no variable of the host. Each service is read by itself,
// so that a mistake in one does not stop the others.

const maxExtendsDepth = 5

var (
	honouredKeys = []string{
		"image", "build", "entrypoint", "command", "environment", "env_file", "healthcheck", "depends_on", "volumes",
		"tmpfs", "ports", "expose", "profiles", "hostname", "container_name", "networks", "links",
	}
	// routineKeys change nothing that a call could notice, so they are ignored without a word.
	routineKeys = []string{"restart", "labels", "logging", "tty", "stdin_open", "pull_policy", "extends"}

	composeFolders = []string{".", "docker", ".docker", "backend", "server", "api", "infra"}
	composeStems   = []string{"compose", "docker-compose"}
	// composeFlavours are tried in this order. A file for production is never used.
	composeFlavours = []string{"", ".test", "-test", ".dev", "-dev", ".development", ".local", "-local"}
)

// composeProject is a compose file with those that are laid over it.
type composeProject struct {
	workspace *workspace.Workspace
	// files are paths in the workspace. Relative paths in all of them start at the first one's folder.
	files []string
	// application is the service that a devcontainer names.
	application string
	variables   map[string]string
	// example names the file that stands in for a missing .env, and exampleVariables are what it sets.
	example          string
	exampleVariables map[string]string
	// notes say what was read in place of something else, or not read.
	notes []string
}

// composeProjects lists the workspace's compose files, the likeliest first.
func composeProjects(w *workspace.Workspace) (found []*composeProject) {
	existing := func(stem string) []string {
		for _, name := range []string{stem + ".yaml", stem + ".yml"} {
			if _, _, err := w.ReadFile(name, 0); err == nil {
				return []string{name}
			}
		}
		return nil
	}
	for _, folder := range composeFolders {
		var base []string
		for _, flavour := range composeFlavours {
			for _, stem := range composeStems {
				stem = path.Join(folder, stem+flavour)
				files := existing(stem)
				if files == nil {
					continue
				}
				if flavour == "" {
					base, files = files, append(files, existing(stem+".override")...)
				} else if base != nil {
					// It may be whole, or only a layer for the plain file.
					found = append(found, &composeProject{workspace: w, files: files})
					files = slices.Concat(base, files)
				}
				found = append(found, &composeProject{workspace: w, files: files})
			}
		}
		if folder == "." {
			found = append(found, devcontainerProject(w)...)
		}
	}
	return found
}

func devcontainerProject(w *workspace.Workspace) []*composeProject {
	files, application := project.DevcontainerCompose(w)
	if len(files) == 0 {
		return nil
	}
	return []*composeProject{{workspace: w, files: files, application: application}}
}

func (p *composeProject) title() string { return strings.Join(p.files, " and ") }

func (p *composeProject) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// startsAny reports whether Compose starts a service with these profiles unasked, as it does one with none.
func (p *composeProject) startsAny(profiles []string) bool {
	isActive := func(name string) bool {
		name = strings.TrimSpace(name)
		return name == "*" || slices.Contains(profiles, name)
	}
	return len(profiles) == 0 || slices.ContainsFunc(strings.Split(p.variables["COMPOSE_PROFILES"], ","), isActive)
}

// inWorkspace turns a path of the compose file into one from the workspace's top, if it leads there.
func (p *composeProject) inWorkspace(name string) (string, bool) {
	joined := path.Join(path.Dir(p.files[0]), name)
	return joined, !path.IsAbs(name) && !strings.HasPrefix(name, "~") && filepath.IsLocal(joined)
}

// readVariables reads a file such as .env, or else the example that a fresh clone has in its place.
func (p *composeProject) readVariables(name string) (values map[string]string, from string, err error) {
	for _, suffix := range []string{"", ".example", ".sample", ".template", ".dist", "-example", "-sample"} {
		text, err := project.ReadText(p.workspace, name+suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		if suffix != "" {
			p.note("%s stands in for %s, which is missing.", name+suffix, name)
		}
		values, err := dotenv.UnmarshalWithLookup(text, func(key string) (string, bool) {
			value, ok := p.variables[key]
			return value, ok
		})
		if err != nil {
			// The library's message quotes the line, which may hold a secret.
			return nil, "", fmt.Errorf("%s has a line that is not NAME=VALUE", name+suffix)
		}
		return values, name + suffix, nil
	}
	return nil, "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// serviceKeys are one service's keys in one file.
type serviceKeys = map[string]yaml.Node

func (p *composeProject) readFile(name string) (map[string]serviceKeys, error) {
	text, err := project.ReadText(p.workspace, name)
	if err != nil {
		return nil, err
	}
	var document struct {
		Services map[string]serviceKeys
		Include  yaml.Node
	}
	var root yaml.Node
	err = yaml.Unmarshal([]byte(text), &root)
	switch {
	case err != nil && strings.Contains(text, "\n\t"):
		err = fmt.Errorf("%w; indent with spaces, not tabs", err)
	case err != nil && strings.Contains(text, "\u00a0"):
		err = fmt.Errorf("%w; the file has a no-break space, so use a plain one", err)
	case err != nil && strings.HasPrefix(text, "```"):
		err = errors.New("line 1: remove the lines of ``` around the text")
	case err == nil:
		keepDatesAsText(&root)
		err = root.Decode(&document)
	}
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok && strings.Contains(wrong.Errors[0], "cannot unmarshal") {
		line, _, _ := strings.Cut(wrong.Errors[0], ":")
		return nil, fmt.Errorf("%s: %s: each service must be a name under `services:`, with its keys below it",
			name, line)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if !document.Include.IsZero() {
		p.note("The files that %s includes are not read.", name)
	}
	return document.Services, nil
}

// keepDatesAsText stops a variable such as 2024-01-02 from gaining a time and a zone.
func keepDatesAsText(node *yaml.Node) {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDatesAsText(child)
	}
}

// read returns every service, in the order of their names. given has the user's own variables.
func (p *composeProject) read(ctx context.Context, given map[string]string) ([]*declaredService, error) {
	p.variables = map[string]string{"PWD": "."}
	maps.Copy(p.variables, given)
	fromFile, from, err := p.readVariables(path.Join(path.Dir(p.files[0]), ".env"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.note("Not read: %v.", err)
	}
	if err == nil && path.Base(from) != ".env" {
		// The application may well read a .env in the top folder, wherever the compose file lies.
		if _, _, err := p.workspace.ReadFile(".env", 0); errors.Is(err, fs.ErrNotExist) {
			p.example, p.exampleVariables = from, fromFile
		}
	}
	maps.Copy(p.variables, fromFile)
	maps.Copy(p.variables, given)

	layers, problems := map[string][]serviceKeys{}, map[string]error{}
	for _, file := range p.files {
		services, err := p.readFile(file)
		if err != nil {
			return nil, err
		}
		for name, keys := range services {
			own, err := p.withExtended(file, services, keys, 0)
			layers[name], problems[name] = append(layers[name], own...), cmp.Or(problems[name], err)
		}
	}
	var all []*declaredService
	for _, name := range slices.Sorted(maps.Keys(layers)) {
		service := &declaredService{project: p}
		service.Name = name
		config, err := service.load(ctx, layers[name])
		if err == nil {
			err = service.translate(config)
		}
		service.problem = cmp.Or(problems[name], service.problem, err)
		all = append(all, service)
	}
	return all, nil
}

// withExtended puts the keys that a service extends before its own.
func (p *composeProject) withExtended(
	file string, services map[string]serviceKeys, keys serviceKeys, depth int,
) (layers []serviceKeys, err error) {
	node, extends := keys["extends"]
	if !extends {
		return []serviceKeys{keys}, nil
	}
	var base struct{ Service, File string }
	if node.Decode(&base) != nil {
		base.Service = node.Value
	}
	if base.File != "" {
		file = path.Join(path.Dir(file), base.File)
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
	layers, err = p.withExtended(file, services, services[base.Service], depth+1)
	return append(layers, keys), err
}

// load has the library merge and interpolate the honoured keys.
func (s *declaredService) load(ctx context.Context, layers []serviceKeys) (config types.ServiceConfig, err error) {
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
		for _, key := range slices.Sorted(maps.Keys(layer)) {
			node := layer[key]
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
				kept[key] = value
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
