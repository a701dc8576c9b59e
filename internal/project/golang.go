package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// golang covers `go test`, for which wrappers/go_wrapper.py stands in.
type golang struct{}

func (golang) Hooks() TestHooks {
	// GOFLAGS=-json would also change what `go list` and `go env` print for a Makefile.
	const isTest = `case "$1 $2 $3 " in "test "* | "-C="*" test "* | "-C "*" test ") %s ;; esac`
	wrapper := fmt.Sprintf(isTest, standIn("go"))
	return TestHooks{Folder: "golang", RecordsLines: true, Wrappers: map[string]string{"go": wrapper}}
}

// Detect lists each module, since ./... stops at a nested one, also under go.work.
func (golang) Detect(t Tree) (projects []Suite) {
	modules, workspaces := t.folders("go.mod"), t.folders("go.work")
	tests := t.owned(modules, isGoTestFile)
	for _, dir := range modules {
		if len(tests[dir]) == 0 && dir != "." {
			continue
		}
		command, source := "go test ./...", path.Join(dir, "go.mod")
		top := enclosing(workspaces, source)
		if top != "" && !goWorkUses(t, top, dir) {
			command = "GOWORK=off " + command
		}
		projects = append(projects, newSuite(dir, "go", command, source))
	}
	return projects
}

// goWorkUses reports whether the go.work in top lists a module. Go itself reports one that does not parse.
func goWorkUses(t Tree, top, module string) bool {
	work, err := modfile.ParseWork("go.work", []byte(t.read(top, "go.work")), nil)
	return err != nil || slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		return path.Join(top, use.Path) == module
	})
}

// goEvent is a line of `go test -json`, with what the wrapper adds.
type goEvent struct {
	Action, Package, Test, Output, FailedBuild string
	Elapsed                                    float64
	// Command tells one `go test` of the check from another.
	Command string
	// The start of a package has its folder, that of the command, and the workspace, as the sandbox sees them.
	Dir, Cwd, Workspace string
	// It also has ImportPath, since Package starts with the module's folder if that is not the top.
	ImportPath string
}

// goTest is a test, a subtest or, with no name, the package itself.
type goTest struct {
	name, output, command string
	// action is the latest: "run", "pause", "cont", "pass", "fail" or "skip".
	action  string
	seconds float64
}

type goPackage struct {
	path, importPath string
	folders          goFolders
	failedBuild      string
	tests            []*goTest
	byName           map[string]*goTest
}

func (golang) Results(report []byte, files fs.FS) []TestResult {
	var packages []*goPackage
	byPath := map[string]*goPackage{}
	for line := range bytes.Lines(report) {
		var event goEvent
		if json.Unmarshal(line, &event) != nil || event.Action == "" {
			continue
		}
		if byPath[event.Package] == nil {
			byPath[event.Package] = &goPackage{path: event.Package, byName: map[string]*goTest{}}
			packages = append(packages, byPath[event.Package])
		}
		byPath[event.Package].add(event)
	}
	// A second run has records in place of events.
	results := readRecords(report)
	for _, p := range packages {
		if p.failedBuild == "" {
			results = append(results, p.results(files)...)
			continue
		}
		// The compiler's output is listed under the package that it could not build, which may be an imported one.
		output := p.test("").output
		if byPath[p.failedBuild] != nil {
			output = byPath[p.failedBuild].test("").output
		}
		results = append(results, p.folders.buildFailure(p.path, output))
	}
	return results
}

func (p *goPackage) test(name string) *goTest {
	if p.byName[name] == nil {
		p.byName[name] = &goTest{name: name}
		if name != "" {
			p.tests = append(p.tests, p.byName[name])
		}
	}
	return p.byName[name]
}

func (p *goPackage) add(event goEvent) {
	test := p.test(event.Test)
	p.failedBuild = cmp.Or(p.failedBuild, event.FailedBuild)
	switch {
	case event.Action == "start":
		p.importPath = event.ImportPath
		p.folders = goFolders{workspace: event.Workspace, command: event.Cwd, pkg: event.Dir}
	case event.Action == "output":
		test.output += event.Output
	case test.action == "fail":
		// A test that runs again, as under -count, keeps its failure.
	case slices.Contains([]string{"run", "pause", "cont", "pass", "fail", "skip"}, event.Action):
		test.action, test.seconds, test.command = event.Action, event.Elapsed, event.Command
	}
}

func (p *goPackage) results(files fs.FS) []TestResult {
	failedChild := p.blameSubtests()
	declared := p.folders.declaredTests(files)
	var results []TestResult
	anyFailed := false
	for _, test := range p.tests {
		function, _, _ := strings.Cut(test.name, "/")
		result := TestResult{
			Name: p.path + "." + test.name, Path: declared[function].Path, Line: declared[function].Line,
			process: test.command + " " + p.importPath, seconds: test.seconds,
		}
		switch test.action {
		case "pass":
			result.Outcome = Passed
		case "skip":
			result.Outcome = Skipped
		case "fail", "run", "cont":
			result.Outcome, result.unfinished = Failed, test.action != "fail"
			result.Message, result.Stack = p.folders.failure(test.output, function)
			result.BySubtests = result.Message == "" && failedChild[test.name] != nil
			if result.BySubtests {
				result.Message = subtestMessage
			}
			if result.unfinished {
				result.Message = cmp.Or(result.Message, unfinishedMessage)
			}
			anyFailed = true
		default:
			continue
		}
		results = append(results, result)
	}
	if p.test("").action == "fail" && !anyFailed {
		// It failed in an init function or in TestMain, or its Go is too old to report a build's failure.
		result := TestResult{Name: p.path, Outcome: Failed, LoadError: true}
		result.Message, result.Stack = p.folders.failure(p.test("").output, "")
		results = append(results, result)
	}
	return results
}

// blameSubtests returns each test's last subtest that did not pass, and moves a panic down to it:
// Go prints that of a subtest under the outermost test.
func (p *goPackage) blameSubtests() map[string]*goTest {
	failedChild := map[string]*goTest{}
	for _, test := range p.tests {
		if test.action == "pass" || test.action == "skip" || test.action == "pause" {
			continue
		}
		for i, r := range test.name {
			if r == '/' {
				failedChild[test.name[:i]] = test
			}
		}
	}
	for name, child := range failedChild {
		parent := p.byName[name]
		if parent == nil {
			continue
		}
		before, crash, found := strings.Cut("\n"+parent.output, "\npanic: ")
		message, _ := p.folders.failure(child.output, "")
		if found && message == "" {
			parent.output, child.output = before, "panic: "+crash
		}
	}
	return failedChild
}
