package project

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// python covers pytest and unittest, and so Django. Its hooks start in python/sitecustomize.py.
type python struct{}

func (python) Hooks() TestHooks {
	// The wrappers put the folder back after a command such as `PYTHONPATH=src pytest`.
	const setup = `case ":$PYTHONPATH:" in *":$SANDPIPER_TESTS/python:"*) ;; ` +
		`*) export PYTHONPATH="$SANDPIPER_TESTS/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac`
	wrappers := map[string]string{}
	for _, program := range []string{"python", "python3", "pytest", "coverage", "uv"} {
		wrappers[program] = setup
	}
	return TestHooks{Folder: "python", Setup: setup, Wrappers: wrappers, RecordsLines: true}
}

func (python) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

// pytest is run as a module, so that tests in a folder of their own can import what lies at the top.
const pytest = "python -m pytest -q"

// pytestSettings are the files that can set pytest up, each with the text that shows that it does.
var pytestSettings = [][2]string{
	{"pytest.ini", ""}, {".pytest.ini", ""}, {"pytest.toml", ""},
	{"pyproject.toml", "[tool.pytest"}, {"tox.ini", "[pytest]"}, {"setup.cfg", "[tool:pytest]"},
}

func (python) Detect(t Tree) (projects []Suite) {
	roots := pythonRoots(t)
	tests := t.owned(roots, isPythonTestFile)
	// The innermost go first, so that a project can leave out those inside it.
	for _, dir := range slices.Backward(roots) {
		command, source := pythonCommand(t, dir, tests[dir])
		inner := filter(projects, func(p Suite) bool { return isInFolder(p.Dir, dir) })
		if command == "" || len(tests[dir]) == 0 && len(inner) > 0 {
			continue
		}
		if strings.HasPrefix(command, pytest) {
			for _, project := range slices.Backward(inner) {
				command += " --ignore " + shellWord(relative(dir, project.Dir))
			}
		}
		projects = append(projects, newSuite(dir, "python", command, source))
	}
	return projects
}

// pythonRoots returns the folders from which tests may run, the outermost first.
func pythonRoots(t Tree) []string {
	roots := t.folders(
		"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "pytest.ini", "pytest.toml", "manage.py",
	)
	for _, dir := range t.folders("requirements.txt") {
		if enclosing(roots, path.Join(dir, "requirements.txt")) == "" {
			roots = append(roots, dir)
		}
	}
	// A package is imported from the folder above it, and a folder of tests imports from there too.
	// Django imports from beside manage.py, whatever else lies there.
	roots = filter(roots, func(dir string) bool {
		isPackage := t.has(dir, "__init__.py") && !t.has(dir, "manage.py")
		return dir != "." && !isPackage && !slices.Contains([]string{"test", "tests"}, path.Base(dir))
	})
	slices.SortStableFunc(roots, func(a, b string) int { return depth(a) - depth(b) })
	return append([]string{"."}, roots...)
}

func pythonCommand(t Tree, dir string, tests []string) (command, source string) {
	isDjango := strings.Contains(strings.ToLower(t.read(dir, "manage.py")), "django")
	for _, setting := range pytestSettings {
		text := t.read(dir, setting[0])
		knowsDjango := strings.Contains(text, "DJANGO_SETTINGS_MODULE") || strings.Contains(text, "--ds")
		if t.has(dir, setting[0]) && strings.Contains(text, setting[1]) && (!isDjango || knowsDjango) {
			return pytest, path.Join(dir, setting[0])
		}
	}
	if isDjango {
		return "python manage.py test --noinput", path.Join(dir, "manage.py")
	}
	for _, file := range tests {
		if isPytestFile(path.Base(file)) {
			return pytest, file
		}
	}
	// pytest does not look for tests.py by itself.
	tests = filter(tests, func(file string) bool { return strings.Contains(t.read(".", file), "def test") })
	if len(tests) == 0 {
		return "", ""
	}
	return pytest + arguments(dir, tests), tests[0]
}

func isPythonTestFile(name string) bool {
	return isPytestFile(name) || name == "tests.py" || name == "test.py"
}

// isPytestFile reports whether pytest collects a file of this name by itself.
func isPytestFile(name string) bool {
	return strings.HasSuffix(name, "_test.py") || strings.HasPrefix(name, "test_") && strings.HasSuffix(name, ".py")
}
