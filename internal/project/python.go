package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	// stockPython is Debian's, which comes with the sandbox's own packages.
	stockPython = "3.11.2"

	pythonPackaging    = "pyproject.toml setup.py setup.cfg"
	pythonRequirements = `requirements.txt requirements-dev.txt requirements-test.txt requirements-tests.txt requirements_dev.txt requirements_test.txt
		dev-requirements.txt test-requirements.txt requirements/base.txt requirements/dev.txt requirements/test.txt requirements/tests.txt tests/requirements.txt`
)

// pyproject is what chooses the Python, the tool, and the extras and groups.
type pyproject struct {
	Project struct {
		Name           string
		RequiresPython string         `toml:"requires-python"`
		Extras         map[string]any `toml:"optional-dependencies"`
	}
	BuildSystem any            `toml:"build-system"`
	Groups      map[string]any `toml:"dependency-groups"`
	Tool        struct {
		UV     *struct{ Workspace, Sources any }
		Poetry *struct{ Dependencies map[string]any }
	}
}

func (d *draft) readPyproject(dir string) (p pyproject) {
	d.decode(path.Join(dir, "pyproject.toml"), &p)
	return p
}

func (d *draft) addPython(packages []string) {
	dirs := d.projects("pyproject.toml setup.py "+pythonRequirements, func(dir string) bool {
		uv := d.readPyproject(dir).Tool.UV
		return uv != nil && uv.Workspace != nil
	})
	// The top may have only a folder of requirements.
	dirs = slices.Compact(append([]string{"."}, dirs...))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return d.pythonCommand(dir) == nil && len(d.requirements(dir)) == 0 })
	if len(dirs)+len(packages) == 0 {
		return
	}
	python := installer{image: &d.image, root: "/workspace"}
	wanted := d.pythonVersion(dirs)
	title := "Python " + wanted.first(2).String()
	d.toolchains = append(d.toolchains, title)
	if wanted.String() == stockPython {
		d.add(uvLayer())
		python.run(title, ".", "python_environment", wanted.first(2).String())
	} else {
		d.addToolchain(toolchain{title: title, folder: "python", specs: []string{wanted.spec("python", 2)}, megabytes: 200})
		d.note("%s has only the project's packages and pytest, not the sandbox's pandas and matplotlib", title)
		python.run(title, ".", "python_environment")
	}
	// Any project may name another as a dependency, so the files of all come first.
	for _, dir := range dirs {
		d.givePythonFiles(&python, dir)
	}
	for _, dir := range dirs {
		if command := d.pythonCommand(dir); command != nil {
			d.install(&python, d.in(dir, pythonPackaging)[0], append([]string{"python_project"}, command...)...)
		}
		// One at a time, since their pins need not agree.
		for _, name := range d.requirements(dir) {
			d.origins = append(d.origins, name)
			python.run(name, dir, "python_project", "uv", "pip", "install", "-r", path.Join(python.root, name))
		}
	}
	python.run("pytest", ".", "uv", "pip", "install", "--quiet", "--no-config", "pytest")
	if len(packages) > 0 {
		python.run("packages from PyPI", ".", append([]string{"uv", "pip", "install", "--no-config"}, packages...)...)
	}
}

func (d *draft) pythonVersion(dirs []string) version {
	wishes := []wish{{"the sandbox", ">=3.9"}}
	for _, pin := range d.pins(dirs, ".python-version") {
		// A name with no version at its start is an environment of pyenv's.
		if named := find(`^(?:c?python[@-]?)?(\d\.[\d.]+)`, pin.allowed); named != nil {
			wishes = append(wishes, wish{pin.file, named[0]})
		}
	}
	for _, dir := range dirs {
		p := d.readPyproject(dir)
		if p.Tool.Poetry != nil {
			allowed, _ := p.Tool.Poetry.Dependencies["python"].(string)
			p.Project.RequiresPython = cmp.Or(p.Project.RequiresPython, allowed)
		}
		wishes = append(wishes, wish{path.Join(dir, "pyproject.toml"), p.Project.RequiresPython})
		for _, name := range d.in(dir, "setup.py setup.cfg") {
			for _, allowed := range find(`python_requires\s*=\s*["']?([~<>=!][~<>=!\d.*, ]+)`, d.text(name)) {
				wishes = append(wishes, wish{name, allowed})
			}
		}
	}
	return d.choose("Python", wishes, stockPython+" 3.11 3.12 3.13 3.14 3.10 3.9 3.15")
}

// requirements lists the requirements files of a folder that ask for something.
func (d *draft) requirements(dir string) []string {
	return slices.DeleteFunc(d.in(dir, pythonRequirements), func(name string) bool {
		return find(`(?m)^\s*([\w.]|-[er]|--editable|--requirement)`, d.text(name)) == nil
	})
}

// pythonCommand installs a project, with the extras and groups that its tests are likely to need. It is nil if the folder has none.
func (d *draft) pythonCommand(dir string) []string {
	p := d.readPyproject(dir)
	setup := d.text(path.Join(dir, "setup.cfg"))
	if script := path.Join(dir, "setup.py"); d.listed[script] {
		// A module may have this name by chance.
		if text, _ := d.read(script); strings.Contains(text, "setuptools") || strings.Contains(text, "distutils") {
			setup += d.text(script)
		}
	}
	var extras, groups, names []string
	for _, name := range []string{"dev", "test", "testing", "tests"} {
		if p.Project.Extras[name] != nil || find(`(?m)(^`+name+` *=|["']`+name+`["'] *:)`, setup) != nil {
			extras, names = append(extras, "--extra", name), append(names, name)
		}
		if p.Groups[name] != nil {
			groups = append(groups, "--group", name)
		}
	}
	has := func(name string) bool { return d.in(dir, name) != nil && d.in(dir, "pyproject.toml") != nil }
	switch {
	case p.Project.Name != "" && has("uv.lock") || p.Tool.UV != nil && (p.Project.Name != "" || p.Tool.UV.Workspace != nil):
		return slices.Concat([]string{"uv", "sync", "--inexact", "--all-packages"}, extras, groups)
	case p.Tool.Poetry != nil:
		return []string{"python_poetry"}
	case has("pdm.lock"):
		return []string{"python_pdm"}
	case p.Project.Name != "" || strings.Contains(setup, "setup(") || p.BuildSystem != nil && strings.Contains(setup, "[metadata]"):
		return slices.Concat([]string{"uv", "pip", "install", "--editable", ".[" + strings.Join(names, ",") + "]"}, groups)
	case groups != nil:
		return append([]string{"uv", "pip", "install"}, groups...)
	}
	return nil
}

func (d *draft) givePythonFiles(python *installer, dir string) {
	packaging := d.in(dir, pythonPackaging)
	if uv := d.readPyproject(dir).Tool.UV; uv != nil && (uv.Workspace != nil || uv.Sources != nil) {
		packaging = append(packaging, d.below(dir, "pyproject.toml")...)
	}
	packaging = slices.DeleteFunc(packaging, func(name string) bool { _, read := d.texts[name]; return !read && path.Base(name) == "setup.py" })
	files := slices.Concat(packaging, d.in(dir, "uv.lock uv.toml poetry.lock pdm.lock"), d.requirements(dir))
	for n := 0; n < len(files); n++ {
		name := files[n]
		python.give(name, d.needed(name))
		if strings.HasSuffix(name, ".lock") && !strings.Contains(name, "requirements") {
			continue
		}
		for _, other := range d.mentioned(name) {
			included := matches(path.Base(other), "*.txt *.in *.pip *.lock") && (!slices.Contains(packaging, name) || strings.Contains(other, "requirements"))
			if included && !slices.Contains(files, other) {
				files = append(files, other)
			}
		}
	}
	if d.pythonCommand(dir) == nil {
		return
	}
	for _, manifest := range packaging {
		d.showPythonSources(python, manifest)
		if plain := plainPyproject(d.needed(manifest)); plain != "" && path.Base(manifest) == "pyproject.toml" {
			python.show(path.Join(path.Dir(manifest), "pyproject.plain"), plain)
		}
	}
}

// showPythonSources gives a build backend the little that it reads of a project: its description, its version and where its packages are.
func (d *draft) showPythonSources(python *installer, manifest string) {
	dir, words := path.Dir(manifest), strings.ToLower(strings.ReplaceAll(d.text(manifest), "-", "_"))
	names := slices.DeleteFunc(d.mentioned(manifest), func(name string) bool {
		return !matches(path.Base(name), "*.md *.rst *.txt *_build.py build.py *version*.py __about__.py") || aside(strings.TrimPrefix(name, dir+"/"))
	})
	for _, name := range d.below(dir, "*.py README* LICEN[CS]E* COPYING* VERSION") {
		inner := strings.TrimPrefix(strings.TrimPrefix(name, dir+"/"), "src/")
		module, isCode := strings.CutSuffix(path.Base(name), ".py")
		depth := strings.Count(inner, "/")
		switch {
		case aside(strings.TrimPrefix(inner, "_")):
		case !isCode && depth == 0,
			depth == 0 && (strings.Contains(words, `"`+module+`"`) || strings.Contains(words, "'"+module+"'") || strings.Contains(words, "= "+module+"\n")),
			depth == 1 && matches(module, "__init__ __about__ *version* VERSION"),
			module == "__init__" && depth <= 2 && strings.Contains(words, strings.ReplaceAll(path.Dir(inner), "/", ".")):
			names = append(names, name)
		}
	}
	for _, name := range names {
		if _, known := d.texts[name]; known {
			continue
		}
		// One that cannot be read is left to the backend to miss.
		if text, err := d.read(name); err == nil && len(text) < mib {
			d.texts[name], d.sources = text, append(d.sources, name)
			python.show(name, withoutSecrets(text))
		}
	}
}

// plainPyproject has the same name, dependencies and entry points, and a backend that reads no other file.
// It is "" if only the project's own backend knows the dependencies.
func plainPyproject(text string) string {
	var file map[string]any
	_ = toml.Unmarshal([]byte(text), &file) // a broken one has no project
	project, _ := file["project"].(map[string]any)
	if dynamic, _ := project["dynamic"].([]any); project == nil || slices.Contains(dynamic, "dependencies") {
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
		"build":    map[string]any{"dev-mode-dirs": []string{"src", "."}, "bypass-selection": true, "only-include": []string{"pyproject.toml"}},
		"metadata": map[string]any{"allow-direct-references": true},
	}
	file["tool"] = tool
	encoded, _ := toml.Marshal(file)
	return string(encoded)
}
