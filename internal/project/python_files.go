package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func givePythonFiles(d *draft, packages *installer, dir string) {
	packaging, uv := d.in(dir, pythonPackaging...), readPyproject(d, dir).Tool.UV
	if uv != nil && (uv.Workspace != nil || uv.Sources != nil) {
		packaging = append(packaging, d.below(dir, "pyproject.toml")...)
	}
	packaging = filter(packaging, func(name string) bool {
		_, isPackaging := d.texts[name]
		return isPackaging || path.Base(name) != "setup.py"
	})
	others := d.in(dir, "uv.lock", "uv.toml", "poetry.lock", "pdm.lock", "Pipfile", "Pipfile.lock")
	files := slices.Concat(packaging, others, requirementsIn(d, dir))
	for i := 0; i < len(files); i++ {
		name := files[i]
		packages.give(name, d.needed(name))
		if strings.HasSuffix(name, ".lock") && !strings.Contains(name, "requirements") {
			continue
		}
		for _, other := range d.mentioned(name) {
			isList := matches(path.Base(other), "*.txt", "*.in", "*.pip", "*.lock")
			isIncluded := isList && (!slices.Contains(packaging, name) || strings.Contains(other, "requirements"))
			if isIncluded && !slices.Contains(files, other) {
				files = append(files, other)
			}
		}
	}
	if pythonInstallCommand(d, dir) == nil {
		return
	}
	for _, manifest := range packaging {
		d.showSources(packages, pythonSources(d, manifest))
		plain := plainPyproject(d.needed(manifest))
		if plain != "" && path.Base(manifest) == "pyproject.toml" {
			packages.show(path.Join(path.Dir(manifest), "pyproject.plain"), plain)
		}
	}
}

// pythonSources lists the little that a build backend reads of a project: its description, its version and where its
// packages are.
func pythonSources(d *draft, manifest string) []string {
	dir, words := path.Dir(manifest), strings.ToLower(strings.ReplaceAll(d.text(manifest), "-", "_"))
	names := filter(d.mentioned(manifest), func(name string) bool {
		isRead := matches(path.Base(name), "*.md", "*.rst", "*.txt", "*_build.py", "build.py", "*version*.py",
			"__about__.py")
		return isRead && !aside(relative(dir, name))
	})
	for _, name := range d.below(dir, "*.py", "README*", "LICEN[CS]E*", "COPYING*", "VERSION") {
		inner := strings.TrimPrefix(relative(dir, name), "src/")
		module, isCode := strings.CutSuffix(path.Base(name), ".py")
		folders := strings.Count(inner, "/")
		isNamed := slices.ContainsFunc([]string{`"` + module + `"`, "'" + module + "'", "= " + module + "\n"},
			func(spelling string) bool { return strings.Contains(words, spelling) })
		switch {
		case aside(strings.TrimPrefix(inner, "_")):
		case folders == 0 && (!isCode || isNamed),
			folders == 1 && matches(module, "__init__", "__about__", "*version*", "VERSION"),
			module == "__init__" && folders <= 2 &&
				strings.Contains(words, strings.ReplaceAll(path.Dir(inner), "/", ".")):
			names = append(names, name)
		}
	}
	return names
}

// showSources shows the build files that are no manifests. One that cannot be read is left to the build to miss.
func (m *manifests) showSources(to *installer, names []string) {
	for _, name := range names {
		_, isKnown := m.texts[name]
		if isKnown {
			continue
		}
		text, err := m.peek(name)
		if err == nil && len(text) < mib {
			m.texts[name], m.sources = text, append(m.sources, name)
			to.show(name, withoutSecrets(text))
		}
	}
}

// plainPyproject has the same name, dependencies and entry points, and a backend that reads no other file.
// It is "" if only the project's own backend knows the dependencies.
func plainPyproject(text string) string {
	var file map[string]any
	_ = toml.Unmarshal([]byte(text), &file) // a broken one has no project
	project, _ := file["project"].(map[string]any)
	dynamic, _ := project["dynamic"].([]any)
	if project == nil || slices.Contains(dynamic, "dependencies") {
		return ""
	}
	for _, key := range []string{"dynamic", "readme", "license", "license-files", "classifiers"} {
		delete(project, key)
	}
	project["version"] = cmp.Or[any](project["version"], "999")
	file["build-system"] = map[string]any{"requires": []string{"hatchling"}, "build-backend": "hatchling.build"}
	tool, _ := file["tool"].(map[string]any)
	if tool == nil {
		tool = map[string]any{}
	}
	tool["hatch"] = map[string]any{
		"build": map[string]any{
			"dev-mode-dirs": []string{"src", "."}, "bypass-selection": true, "only-include": []string{"pyproject.toml"},
		},
		"metadata": map[string]any{"allow-direct-references": true},
	}
	file["tool"] = tool
	encoded, _ := toml.Marshal(file) // it came from TOML
	return string(encoded)
}
