package project

import (
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/outline"
)

// This file tells the tests in a change from the code, so that the old tests can be run on the new code.

// settingFiles decide which tests run, and how they and the linters beside them judge.
var settingFiles = []string{
	"[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Taskfile.y*ml", "CMakeLists.txt", "*.cmake", "meson.build",
	"pom.xml", "*.gradle", "*.gradle.kts", "gradlew", "mvnw", "maven.config", "jvm.config",
	"pytest.*", ".pytest.*", "tox.ini", "setup.cfg", "noxfile.py", "manage.py", ".coveragerc", "mypy.ini", ".flake8",
	"ruff.toml", ".ruff.toml", "sitecustomize.py", "usercustomize.py", "*.pth",
	"jest.*", "vitest.*", "vite.config.*", ".mocharc*", "babel.config.*", ".babelrc*", "tsconfig*.json", ".npmrc",
	".yarnrc*", ".eslintrc*", "eslint.config.*", ".eslintignore", ".prettierrc*", ".prettierignore", "setupTests.*",
	"go.work", ".golangci.*",
	"*.snap", "*.golden", "*.ambr", "*.expected", "test[-_.]setup.*", "test[-_][Uu]til*", "test[Uu]til*",
	"test[-_][Hh]elper*", "test[Hh]elper*",
}

var helperFolders = []string{
	"testutil", "testutils", "test_utils", "test-utils", "testhelpers", "testkit", "fixtures", "__fixtures__", "specs",
	"e2e", ".cargo",
}

// runnerModules take the place of the real ones if a project has them, since Python looks there first.
var runnerModules = []string{"pytest", "_pytest", "unittest", "doctest", "pluggy", "iniconfig"}

// expectationWords in the name of a file that is no code say that it holds what tests expect.
var expectationWords = []string{"expected", "golden", "fixture", "fixtures", "cases", "testcases", "snapshot", "snapshots"}

var importsTestLibrary = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:import|from) (?:pytest|unittest)\b|^(?:import |\t)"(?:testing|[\w./]+/testify/\w+)"$|` +
		`(?:from |require\()["'](?:node:test|vitest|chai|@jest/globals)["']`)
})

var nameOfTests = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^test|^check_|(?:tests?|checks)\.`) })

// A ChangedFile is one file of a change. The text of a side that is missing or binary is empty.
type ChangedFile struct {
	Path, Before, After string
	Added               bool
	// HoldsTests is set if a runner reported a test that is defined in it.
	HoldsTests bool
}

// OldTests says what a file must hold for the old tests to meet the new code.
type OldTests struct {
	// Text has the file's new code, and its tests and settings as they were.
	Text string
	// Whole is set, in place of Text, for a file that has only tests or settings.
	Whole bool
	// Rewritten is set if tests in it were changed that cannot be put back apart from the code, as in a docstring.
	Rewritten bool
}

// OldTestsOf separates the tests from the code in a file whose path does not say that it is a test.
func OldTestsOf(file ChangedFile) OldTests {
	name := path.Base(file.Path)
	switch {
	case name == "package.json":
		return withOldKeys[json.RawMessage](file, json.Unmarshal, json.Marshal,
			"scripts", "jest", "mocha", "ava", "tap", "c8", "nyc", "config", "workspaces", "prettier", "eslintConfig")
	case name == "pyproject.toml":
		return withOldKeys[any](file, toml.Unmarshal, toml.Marshal, "tool")
	case name == "Cargo.toml":
		return withOldKeys[any](file, toml.Unmarshal, toml.Marshal, "profile", "patch", "test", "lints")
	case name == "go.mod":
		// A replacement can stand in for the library that asserts.
		return OldTests{Text: file.After, Whole: !slices.Equal(linesWith(file.Before, "=>"), linesWith(file.After, "=>"))}
	case isSetting(file):
		return OldTests{Text: file.After, Whole: !onlyListsSources(file)}
	case file.HoldsTests && nameOfTests().MatchString(name), path.Ext(name) == ".rs" && strings.HasSuffix(name, "tests.rs"):
		return OldTests{Whole: true}
	case path.Ext(name) == ".rs":
		rewritten := file.HoldsTests && !containsAll(file.After, rustExamples(file.Before))
		return OldTests{Text: graft(file, rustTests), Rewritten: rewritten}
	case path.Ext(name) == ".py" && file.HoldsTests:
		return OldTests{Text: graft(file, pythonTests), Rewritten: rewritesDoctests(file)}
	case strings.Contains(file.Before, "import.meta.vitest"):
		return OldTests{Text: graft(file, inSourceVitests)}
	}
	return OldTests{Text: file.After, Whole: file.HoldsTests || importsTestLibrary().MatchString(file.Before)}
}

func isSetting(file ChangedFile) bool {
	name := path.Base(file.Path)
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are valid
		return matched
	}
	parts := strings.Split(strings.TrimSuffix(file.Path, ".py"), "/")
	words := strings.FieldsFunc(strings.ToLower(file.Path), func(r rune) bool { return strings.ContainsRune("/._-", r) })
	return slices.ContainsFunc(settingFiles, matches) ||
		overlap(parts[:len(parts)-1], helperFolders) ||
		overlap(parts, []string{"node_modules", "site-packages", "testify", "gomega", "gotest.tools"}) ||
		file.Added && overlap(parts[:min(len(parts), 2)], runnerModules) ||
		!outline.IsCode(name) && overlap(words, expectationWords)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(word string) bool { return slices.Contains(b, word) })
}

// onlyListsSources reports whether a build file gained the names of source files, and nothing else changed in it.
// New code of C or C++ does not build without that.
func onlyListsSources(file ChangedFile) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\\(),'", r) })
	}
	isSource := func(word string) bool {
		return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".o"}, path.Ext(word)) &&
			!strings.ContainsAny(word, "#;|&")
	}
	before, after := words(file.Before), words(file.After)
	for _, word := range after {
		if len(before) > 0 && before[0] == word {
			before = before[1:]
		} else if !isSource(word) {
			return false
		}
	}
	return len(before) == 0 && len(after) > len(words(file.Before))
}

// withOldKeys puts some of a manifest's top-level keys back. One that cannot be read goes back whole.
func withOldKeys[V any](
	file ChangedFile, decode func([]byte, any) error, encode func(any) ([]byte, error), keys ...string,
) OldTests {
	before, after := map[string]V{}, map[string]V{}
	if !file.Added && decode([]byte(file.Before), &before) != nil || decode([]byte(file.After), &after) != nil || after == nil {
		return OldTests{Whole: true}
	}
	changed := false
	for _, key := range keys {
		old, existed := before[key]
		changed = changed || !reflect.DeepEqual(old, after[key])
		delete(after, key)
		if existed {
			after[key] = old
		}
	}
	if !changed {
		return OldTests{Text: file.After}
	}
	text, err := encode(after)
	return OldTests{Text: string(text), Whole: err != nil}
}

func linesWith(text, part string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, part) })
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// lineRange counts from 0, and end is not in it.
type lineRange struct{ start, end int }

// graft returns the new file with the old one's tests in place of its own.
func graft(file ChangedFile, findTests func(outline.File) []lineRange) string {
	before, after := outline.Parse(file.Path, file.Before), outline.Parse(file.Path, file.After)
	old, present := findTests(before), findTests(after)
	if len(old)+len(present) == 0 {
		return file.After
	}
	// Each goes back to the place of the one with its name, and the rest to that of the last.
	var lines []string
	putBack := func(r lineRange) { lines = append(lines, before.Lines[r.start:r.end]...) }
	next := 0
	for _, r := range present {
		lines = append(lines, after.Lines[next:r.start]...)
		next = r.end
		i := slices.IndexFunc(old, func(o lineRange) bool { return heading(before, o) == heading(after, r) })
		if i >= 0 {
			putBack(old[i])
			old = slices.Delete(old, i, i+1)
		}
	}
	if len(present) == 0 || path.Ext(file.Path) == ".rs" {
		lines, next = append(lines, after.Lines[next:]...), len(after.Lines)
	}
	for _, r := range old {
		putBack(r)
	}
	lines = append(lines, after.Lines[next:]...)
	if slices.Equal(lines, after.Lines) {
		return file.After
	}
	return strings.Join(lines, "\n") + "\n"
}

// heading is the first line of a definition that is no attribute, decorator or comment.
func heading(file outline.File, r lineRange) string {
	for _, code := range file.Code[r.start:r.end] {
		code = strings.TrimSpace(code)
		if code != "" && code[0] != '#' && code[0] != '@' {
			return code
		}
	}
	return ""
}

var rustTestAttribute = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)`)
})

// rustTests finds the items that exist only for tests, each with all of its attributes.
func rustTests(file outline.File) (ranges []lineRange) {
	for i := 0; i < len(file.Code); i++ {
		if !rustTestAttribute().MatchString(file.Code[i]) {
			continue
		}
		start := i
		for start > 0 && strings.HasPrefix(strings.TrimSpace(file.Code[start-1]), "#[") {
			start--
		}
		i = endOfStatement(file, i)
		ranges = append(ranges, lineRange{start, i + 1})
	}
	return ranges
}

// endOfStatement returns the line on which what starts at a line is closed by a brace or a semicolon.
func endOfStatement(file outline.File, line int) int {
	open := 0
	for ; line < len(file.Code)-1; line++ {
		code := strings.TrimSpace(file.Code[line])
		open += outline.OpenBrackets(code)
		if open <= 0 && (strings.HasSuffix(code, "}") || strings.HasSuffix(code, ";")) {
			break
		}
	}
	return line
}

func inSourceVitests(file outline.File) (ranges []lineRange) {
	for i := 0; i < len(file.Code); i++ {
		if strings.HasPrefix(file.Code[i], "if") && strings.Contains(file.Code[i], "import.meta.vitest") {
			start := i
			i = endOfStatement(file, i)
			ranges = append(ranges, lineRange{start, i + 1})
		}
	}
	return ranges
}

func pythonTests(file outline.File) (ranges []lineRange) {
	for _, d := range file.Definitions {
		isTest := strings.HasPrefix(strings.ToLower(d.Name), "test") || strings.Contains(file.Code[d.Head-1], "Test")
		if d.Depth == 0 && isTest {
			ranges = append(ranges, lineRange{d.First - 1, d.Last})
		}
	}
	return ranges
}

var (
	doctest     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)>>> .*\n(?:[ \t]*[^\s>"].*\n)*`) })
	definesName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^>>> (?:[\w.]+ *=[^=]|def |class |from )`) })
	rustExample = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)//[/!] *```.*?```") })
)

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

func rustExamples(text string) []string { return rustExample().FindAllString(text, -1) }
