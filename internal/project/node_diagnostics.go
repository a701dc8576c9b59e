package project

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Diagnostics runs tsc on the nearest tsconfig.json, since it reads no settings when it is given files.
func (node) Diagnostics(files fs.FS, changed string) (linters []Linter) {
	if !slices.Contains([]string{".ts", ".tsx", ".mts", ".cts", ".vue"}, path.Ext(changed)) {
		return nil
	}
	dir, found := nearestWith(files, changed, "tsconfig.json", "")
	if !found {
		return nil
	}
	for _, settings := range typeScriptProjects(files, path.Join(dir, "tsconfig.json")) {
		// Its record of the last run makes the next one quick, and must not land in the workspace.
		record := "/tmp/" + strings.ReplaceAll(settings, "/", "-") + ".tsbuildinfo"
		command := "tsc -p " + shellWord(settings) + " --noEmit --pretty false --incremental --tsBuildInfoFile " +
			shellWord(record)
		// Plain tsc would report each import of a .vue file.
		if _, usesVue := nearestWith(files, settings, "package.json", `"vue-tsc"`); usesVue {
			command = "vue-" + command
		} else if path.Ext(changed) == ".vue" {
			continue
		}
		var commands []string
		for _, folder := range foldersAbove(settings) {
			commands = append(commands, shellWord(path.Join(folder, "node_modules/.bin"))+"/"+command)
		}
		linters = append(linters, linterIn(".", append(commands, command)...))
	}
	return linters
}

// typeScriptProjects returns a tsconfig.json, or those that it refers to if it has no files of its own, as in Vite.
func typeScriptProjects(files fs.FS, name string) (projects []string) {
	text, _ := readSource(files, name)
	data, err := hujson.Standardize([]byte(strings.TrimPrefix(text, "\ufeff") + "\n"))
	var settings struct {
		Files, Include []string
		References     []struct{ Path string }
	}
	if err != nil || json.Unmarshal(data, &settings) != nil ||
		settings.Files == nil || len(settings.Files)+len(settings.Include) > 0 {
		return []string{name}
	}
	for _, reference := range settings.References {
		project := path.Join(path.Dir(name), reference.Path)
		if path.Ext(project) != ".json" {
			project = path.Join(project, "tsconfig.json")
		}
		if _, exists := readSource(files, project); exists {
			projects = append(projects, project)
		}
	}
	return projects
}
