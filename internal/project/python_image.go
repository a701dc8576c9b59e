package project

import (
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"sandpiper/internal/textutil"
)

var (
	// stockPython is Debian's, which comes with the sandbox's own packages.
	stockPython      = version{3, 11, 2}
	preferredPythons = []version{stockPython, {3, 11}, {3, 12}, {3, 13}, {3, 14}, {3, 10}, {3, 9}, {3, 15}}

	pythonPackaging    = []string{"pyproject.toml", "setup.py", "setup.cfg"}
	pythonRequirements = []string{
		"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements-tests.txt",
		"requirements_dev.txt", "requirements_test.txt", "dev-requirements.txt", "test-requirements.txt",
		"requirements/base.txt", "requirements/dev.txt", "requirements/test.txt", "requirements/tests.txt",
		"requirements/local.txt", "requirements/development.txt", "requirements/testing.txt",
		"requirements.dev.txt", "requirements.test.txt", "requirements-local.txt", "tests/requirements.txt",
	}
	// testGroups are the extras and groups that tests are likely to need.
	testGroups = []string{"dev", "test", "testing", "tests"}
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
		UV     *uvSettings
		Poetry *struct {
			Dependencies, Extras map[string]any
			Group                map[string]struct{ Optional bool }
		}
	}
}

type uvSettings struct {
	Workspace, Sources any
	RequiredVersion    string `toml:"required-version"`
}

func readPyproject(d *draft, dir string) (p pyproject) {
	d.decode(path.Join(dir, "pyproject.toml"), &p)
	return p
}

func (python) Manifests() []string {
	return append([]string{
		"*requirements*.txt", "*requirements*.in", "constraints*.txt", "Pipfile", ".python-version",
		"uv.toml", "*.lock",
	}, pythonPackaging...)
}

func (python) Image(d *draft) {
	// All projects share one environment, in which one outside a uv workspace would replace the locked versions.
	isMember := func(above, _ string) bool {
		uv := readPyproject(d, above).Tool.UV
		return uv != nil && uv.Workspace != nil
	}
	dirs := d.projects(isMember, append([]string{"pyproject.toml", "setup.py", "Pipfile"}, pythonRequirements...)...)
	// The top may have only a folder of requirements.
	dirs = filter(slices.Compact(append([]string{"."}, dirs...)), func(dir string) bool {
		return pythonInstallCommand(d, dir) != nil || len(requirementsIn(d, dir)) > 0 || d.has(dir, "Pipfile")
	})
	named := d.named[""]
	if len(dirs)+len(named) == 0 {
		return
	}
	packages := &installer{image: &d.image, root: "/workspace"}
	addPythonEnvironment(d, packages, dirs)
	// Any project may name another as a dependency, so the files of all come first.
	for _, dir := range dirs {
		givePythonFiles(d, packages, dir)
	}
	for _, dir := range dirs {
		installPythonPackages(d, packages, dir)
	}
	addLibpq(d, named)
	packages.run("pytest", ".", "uv", "pip", "install", "--quiet", "--no-config", "pytest")
	if len(named) > 0 {
		packages.run("packages from PyPI", ".", append([]string{"uv", "pip", "install", "--no-config"}, named...)...)
		d.addPackages("")
	}
}

// usesPsycopg matches version 3, which installs without complaint and then cannot be imported without libpq.
var usesPsycopg = textutil.Pattern(`(?i)\bpsycopg\b`)

// addLibpq adds PostgreSQL's client library, unless the project takes the wheel that brings its own.
func addLibpq(d *draft, named []string) {
	text := strings.Join(named, " ")
	for _, manifest := range d.installs {
		text += "\n" + d.needed(manifest)
		for _, included := range d.mentioned(manifest) {
			if IsManifest(included) {
				text += "\n" + d.texts[included]
			}
		}
	}
	hasWheel := find(`(?i)(psycopg(?:[-_]|\[[^]]*|.*extras.*)binary)`, text) != nil
	if usesPsycopg().MatchString(text) && !hasWheel && !d.options.OnDevcontainer {
		d.debian = append(slices.Clip(d.debian), "libpq5")
		d.note("psycopg gets Debian's libpq5")
	}
}

func addPythonEnvironment(d *draft, packages *installer, dirs []string) {
	allowed := d.allowedVersions("Python", pythonConstraints(d, dirs), preferredPythons...)
	series := allowed[0].first(2).String()
	title, command := "Python "+series, []string{"python_environment"}
	switch {
	case d.options.OnDevcontainer:
		title = "Python"
		for _, v := range allowed {
			if len(v) > 1 && !slices.Contains(command, v.first(2).String()) {
				command = append(command, v.first(2).String())
			}
		}
		d.note("the devcontainer's Python is used if the project allows its version, and else Python %s", series)
		d.add(uvLayer())
	case slices.Equal(allowed[0], stockPython):
		command = append(command, series)
		d.add(uvLayer())
	default:
		specs := []string{allowed[0].spec("python", 2)}
		d.addToolchain(toolchain{title: title, folder: "python", specs: specs, megabytes: 200})
		d.note("%s has only the project's packages and pytest, not the sandbox's pandas and matplotlib", title)
	}
	d.announce(title)
	packages.run(title, ".", command...)
}

// poetryOnly matches the ranges that Poetry writes as npm does, and that PEP 440 lacks.
var poetryOnly = textutil.Pattern(`[\^|]|~ *\d|^\d`)

func pythonConstraints(d *draft, dirs []string) []constraint {
	constraints := []constraint{{"the sandbox", ">=3.9", semver.PyPI}}
	for _, pin := range d.pins(dirs, "python", ".python-version") {
		// A name with no version at its start is an environment of pyenv's.
		for _, named := range find(`^(?:c?python[@-]?)?(\d\.[\d.]+)`, pin.allowed) {
			constraints = append(constraints, constraint{pin.file, named, semver.NPM})
		}
	}
	for _, dir := range dirs {
		p := readPyproject(d, dir)
		required := constraint{path.Join(dir, "pyproject.toml"), p.Project.RequiresPython, semver.PyPI}
		if required.allowed == "" && p.Tool.Poetry != nil {
			required.allowed = field(p.Tool.Poetry.Dependencies, "python")
		}
		if poetryOnly().MatchString(required.allowed) {
			required.allowed = strings.NewReplacer(",", " ", "||", "||", "|", "||").Replace(required.allowed)
			required.grammar = semver.NPM
		}
		var pipfile struct{ Requires map[string]any }
		d.decode(path.Join(dir, "Pipfile"), &pipfile)
		pinned := constraint{path.Join(dir, "Pipfile"), field(pipfile.Requires, "python_version"), semver.NPM}
		constraints = append(constraints, required, pinned)
		for _, name := range d.in(dir, "setup.py", "setup.cfg") {
			for _, allowed := range find(`python_requires\s*=\s*["']?([~<>=!][~<>=!\d.*, ]+)`, d.text(name)) {
				constraints = append(constraints, constraint{name, allowed, semver.PyPI})
			}
		}
	}
	return append(constraints, d.deployedVersions(dirs, "python", 2)...)
}

func installPythonPackages(d *draft, packages *installer, dir string) {
	// Pipenv's pins come first, since the project itself takes whatever version is there.
	if d.has(dir, "Pipfile") {
		d.install(packages, path.Join(dir, "Pipfile"), "python_project", "python_pipenv")
	}
	command := pythonInstallCommand(d, dir)
	if command != nil {
		manifest, uvRange := d.in(dir, pythonPackaging...)[0], requiredUV(d, dir)
		if uvRange != "" {
			d.install(packages, manifest, "python_uv", uvRange)
		}
		d.install(packages, manifest, append([]string{"python_project"}, command...)...)
	}
	// One at a time, since their pins need not agree.
	for _, name := range requirementsIn(d, dir) {
		d.installIn(packages, name, dir, "python_project", "uv", "pip", "install", "-r", path.Join(packages.root, name))
	}
}

// requiredUV returns the versions of uv that agree to run in a project, or "" for all.
func requiredUV(d *draft, dir string) string {
	var settings uvSettings
	own := readPyproject(d, dir).Tool.UV
	if own != nil {
		settings = *own
	}
	d.decode(path.Join(dir, "uv.toml"), &settings)
	versions := strings.TrimSpace(settings.RequiredVersion)
	if versions != "" && versions == versionNumbers().FindString(versions) {
		versions = "==" + versions
	}
	if _, err := semver.PyPI.ParseConstraint(versions); err != nil {
		return ""
	}
	return versions
}

// requirementsIn lists the requirements files of a folder that ask for something.
func requirementsIn(d *draft, dir string) []string {
	return filter(d.in(dir, pythonRequirements...), func(name string) bool {
		return find(`(?m)^\s*([\w.]|-[er]|--editable|--requirement)`, d.text(name)) != nil
	})
}

// pythonInstallCommand installs a project with its testGroups. It is nil if the folder has no project.
func pythonInstallCommand(d *draft, dir string) []string {
	p, setup := readPyproject(d, dir), setupText(d, dir)
	extras := filter(testGroups, func(name string) bool {
		inPoetry := p.Tool.Poetry != nil && p.Tool.Poetry.Extras[name] != nil
		return p.Project.Extras[name] != nil || inPoetry || find(`(?m)(^`+name+` *=|["']`+name+`["'] *:)`, setup) != nil
	})
	groups := options("--group", filter(testGroups, func(name string) bool { return p.Groups[name] != nil }))
	lockedBy := func(name string) bool { return d.in(dir, name) != nil && d.in(dir, "pyproject.toml") != nil }
	usesSetuptools := strings.Contains(setup, "setup(") || p.BuildSystem != nil && strings.Contains(setup, "[metadata]")
	usesUV := p.Tool.UV != nil && (p.Project.Name != "" || p.Tool.UV.Workspace != nil)
	switch {
	case p.Project.Name != "" && lockedBy("uv.lock") || usesUV && !lockedBy("poetry.lock"):
		return slices.Concat([]string{"uv", "sync", "--inexact", "--all-packages"}, options("--extra", extras), groups)
	case p.Tool.Poetry != nil || lockedBy("poetry.lock"):
		optional := filter(testGroups, func(name string) bool {
			return p.Tool.Poetry != nil && p.Tool.Poetry.Group[name].Optional
		})
		return slices.Concat([]string{"python_poetry"}, options("--extras", extras), options("--with", optional))
	case lockedBy("pdm.lock"):
		return []string{"python_pdm"}
	case p.Project.Name != "" || usesSetuptools:
		withExtras := ".[" + strings.Join(extras, ",") + "]"
		return append([]string{"uv", "pip", "install", "--editable", withExtras}, groups...)
	case groups != nil:
		return append([]string{"uv", "pip", "install"}, groups...)
	}
	return nil
}

// options puts a flag before each value.
func options(flag string, values []string) (arguments []string) {
	for _, value := range values {
		arguments = append(arguments, flag, value)
	}
	return arguments
}

// setupText joins setup.cfg and setup.py.
func setupText(d *draft, dir string) string {
	setup := d.read(dir, "setup.cfg")
	for _, script := range d.in(dir, "setup.py") {
		// A module may have this name by chance.
		text, _ := d.peek(script)
		if strings.Contains(text, "setuptools") || strings.Contains(text, "distutils") {
			setup += d.text(script)
		}
	}
	return setup
}
