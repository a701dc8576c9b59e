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
	"go.yaml.in/yaml/v3"

	"sandpiper/internal/project"
	"sandpiper/internal/workspace"
)

// This file finds and reads the project's own compose files, which a call can write. Each service is read by itself,
// so that a mistake in one does not stop the others.

var (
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
	// sharedFiles leads from a name under `secrets` or `configs`, such as secrets.db-password, to its file.
	sharedFiles map[string]string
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

func (p *composeProject) lookup(variable string) (value string, isSet bool) {
	value, isSet = p.variables[variable]
	return value, isSet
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
		values, err := dotenv.UnmarshalWithLookup(text, p.lookup)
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
		Services                  map[string]serviceKeys
		Include, Secrets, Configs yaml.Node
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
	// Of a file that is only extended, Compose takes nothing but the service.
	if slices.Contains(p.files, name) {
		p.takeSharedFiles("secrets", document.Secrets)
		p.takeSharedFiles("configs", document.Configs)
	}
	return document.Services, nil
}

func (p *composeProject) takeSharedFiles(kind string, node yaml.Node) {
	var entries map[string]struct{ File string }
	_ = node.Decode(&entries) // a service says which of its own it does not get
	for name, entry := range entries {
		p.sharedFiles[kind+"."+name] = entry.File
	}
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
	p.variables, p.sharedFiles = map[string]string{"PWD": "."}, map[string]string{}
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

	layers, problems := map[string][]serviceLayer{}, map[string]error{}
	for _, file := range p.files {
		services, err := p.readFile(file)
		if err != nil {
			return nil, err
		}
		for name, keys := range services {
			own, err := p.withExtended(file, services, serviceLayer{keys, "."}, 0)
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
		} else {
			service.isUnread = true
		}
		service.problem = cmp.Or(problems[name], service.problem, err)
		all = append(all, service)
	}
	return all, nil
}
