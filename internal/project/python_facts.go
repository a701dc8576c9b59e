package project

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

const pythonProgram = `(?:[\w./-]*/)?python[\d.]*`

func (python) Facts() Facts {
	return Facts{
		Name: "python", Extensions: []string{".py", ".pyi", ".pyx"},
		UsualCommands: []usualCommand{
			{[]string{"pyproject.toml"}, "[tool.ruff", "Lint", "ruff check ."},
			{[]string{"ruff.toml", ".ruff.toml"}, "", "Lint", "ruff check ."},
			{[]string{".flake8", "setup.cfg", "tox.ini"}, "[flake8]", "Lint", "flake8"},
			{[]string{"pyproject.toml"}, "[tool.black", "Format", "black ."},
			{[]string{"pyproject.toml", "ruff.toml", ".ruff.toml"}, "format]", "Format", "ruff format ."},
			{[]string{"pyproject.toml", "mypy.ini", "setup.cfg"}, "mypy]", "Types", "mypy ."},
			{[]string{"pyproject.toml"}, "[tool.pyright", "Types", "pyright"},
		},
		TestRunners: []string{
			`pytest`, `unittest`, `tox`, `nox`, `manage\.py test`, `django(?:-admin)? test`, `hatch (?:tests?|check)`,
		},
		Launchers:         []string{`(?:uv|poetry|pdm|pipenv|hatch|coverage) run`},
		Interpreters:      []string{pythonProgram},
		Compilers:         []string{`cython`},
		FilterOptions:     []string{"-k", "--lf", "--last-failed"},
		Narrow:            narrowPython,
		TracesSingleLines: true,
		TestSettings: []string{
			"pytest.*", ".pytest.*", "tox.ini", "setup.cfg", "noxfile.py", "manage.py", ".coveragerc", "mypy.ini",
			".flake8", "ruff.toml", ".ruff.toml", "sitecustomize.py", "usercustomize.py", "*.pth",
		},
		IsTestSetting:      replacesPythonRunner,
		ImportsTestLibrary: `^(?:import|from) (?:pytest|unittest)\b`,
		MixedManifests:     map[string]func(ChangedFile) OldTests{"pyproject.toml": oldPyproject},
		InSourceTests:      oldPythonTests,
		Registry:           pypi,
		Installers:         pythonInstallers(),
		Programs: map[string]string{
			"black": "black", "coverage": "coverage", "flake8": "flake8", "isort": "isort", "mypy": "mypy",
			"nox": "nox", "pylint": "pylint", "ruff": "ruff", "tox": "tox",
		},
	}
}

func narrowPython(n narrowing) string {
	tests := filter(n.tests, func(file string) bool { return isPythonTestFile(path.Base(file)) })
	if len(tests) == 0 || path.Ext(n.source) != ".py" {
		return ""
	}
	return pytest + " " + pathArguments(tests)
}

// replacesPythonRunner reports an installed file, or a new module that Python would import instead of a runner's own.
func replacesPythonRunner(file ChangedFile) bool {
	parts := strings.Split(strings.TrimSuffix(file.Path, ".py"), "/")
	top := path.Join(parts[:min(len(parts), 2)]...)
	return hasPart(file.Path, "site-packages") ||
		file.Added && hasPart(top, "pytest", "_pytest", "unittest", "doctest", "pluggy", "iniconfig")
}

func oldPyproject(file ChangedFile) OldTests {
	return withOldKeys[any](file, toml.Unmarshal, toml.Marshal, "tool")
}

func oldPythonTests(file ChangedFile) (OldTests, bool) {
	if !file.HoldsTests || path.Ext(file.Path) != ".py" {
		return OldTests{}, false
	}
	return OldTests{Text: withOldTests(file, pythonTests, false), Rewritten: rewritesDoctests(file)}, true
}

var (
	doctest     = textutil.Pattern(`(?m)>>> .*\n(?:[ \t]*[^\s>"].*\n)*`)
	definesName = textutil.Pattern(`^>>> (?:[\w.]+ *=[^=]|def |class |from )`)
)

func pythonTests(file outline.File) (ranges []lineRange) {
	for _, d := range file.Definitions {
		isTest := strings.HasPrefix(strings.ToLower(d.Name), "test") || strings.Contains(file.Code[d.Head-1], "Test")
		if d.Depth == 0 && isTest {
			ranges = append(ranges, lineRange{d.First - 1, d.Last})
		}
	}
	return ranges
}

// rewritesDoctests reports whether an old example is gone, or a new one defines a name that the old ones may use.
func rewritesDoctests(file ChangedFile) bool {
	old := doctests(file.Before)
	redefines := func(example string) bool {
		return !slices.Contains(old, example) && definesName().MatchString(example)
	}
	return len(old) > 0 && (!containsAll(file.After, old) || slices.ContainsFunc(doctests(file.After), redefines))
}

// doctests returns each example with the output that it expects.
func doctests(text string) []string { return doctest().FindAllString(text, -1) }
