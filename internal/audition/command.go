package audition

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/index"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

// mostGoTests keeps a command readable. Test files with more tests than this have their whole packages run.
const mostGoTests = 20

var (
	pythonTest = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)
	goTest     = regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)
	nodeTest   = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	testHelper = regexp.MustCompile(`(^|/)(testdata|_*fixtures?_*|helpers?|__mocks__)/`)
	// nodeRunner matches from a runner's name to the end of its command.
	nodeRunner = regexp.MustCompile(`(?:^|\s)((?:vitest|jest|mocha|tape|ava|node --test)(?:\s[^&|;]*)?)(?:$|[&|;])`)
	nodeScript = regexp.MustCompile(`\b(?:npm|pnpm|yarn)(?: run)?(?: --?[\w-]+)* ([\w:-]+)`)
	slowOption = regexp.MustCompile(`^--(coverage|typecheck|watch)`)
)

// testCommand returns the project's check for the task in dir, narrowed to the task's test files if the runner is
// known. That leaves out linters, and old tests that fail for other reasons. It is "" if the project has no check.
func testCommand(ctx context.Context, task Task, dir string) (string, error) {
	files, err := workspace.OpenCopy(dir)
	if err != nil {
		return "", err
	}
	defer files.Close()
	set := &tools.Set{Site: tools.Site{Workspace: files}}
	whole, _ := verify.FindCommand(ctx, set)
	var python, golang, node []string
	for _, name := range slices.Sorted(maps.Keys(task.tests)) {
		switch {
		case !task.tests[name].Exists() || testHelper.MatchString(name):
		case pythonTest.MatchString(name):
			python = append(python, name)
		case strings.HasSuffix(name, "_test.go"):
			golang = append(golang, name)
		case nodeTest.MatchString(name):
			node = append(node, name)
		}
	}
	switch {
	case len(python) > 0 && path.Ext(task.Fault.Path) == ".py":
		return "python -m pytest -q " + pathArguments(python), nil
	case len(golang) > 0 && strings.HasPrefix(whole, "go test"):
		return goCommand(set, golang), nil
	case len(node) > 0:
		manifest, _ := set.Text("package.json") // with none, the runner is not known
		if runner := nodeCommand(manifest); runner != "" {
			return runner + " " + pathArguments(node), nil
		}
	}
	return whole, nil
}

func goCommand(set *tools.Set, files []string) string {
	var packages, names []string
	for _, file := range files {
		packages = append(packages, strings.TrimSuffix("./"+path.Dir(file), "/."))
		text, _ := set.Text(file) // a file that cannot be read names no test
		for _, match := range goTest.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	// Today's vet finds fault with old code.
	command := "go test -vet=off "
	if len(names) > 0 && len(names) <= mostGoTests {
		command += "-run '^(" + strings.Join(names, "|") + ")$' "
	}
	return command + pathArguments(slices.Compact(slices.Sorted(slices.Values(packages))))
}

// nodeCommand follows a package.json's test script to a known runner, and returns its command without the test files.
func nodeCommand(manifest string) string {
	var fields struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(manifest), &fields) != nil {
		return ""
	}
	for queue := []string{"test"}; len(queue) > 0; queue = queue[1:] {
		script := fields.Scripts[queue[0]]
		delete(fields.Scripts, queue[0]) // scripts may call each other
		if match := nodeRunner.FindStringSubmatch(script); match != nil {
			return withoutTestFiles(strings.Fields(match[1]))
		}
		for _, match := range nodeScript.FindAllStringSubmatch(script, -1) {
			queue = append(queue, match[1])
		}
	}
	return ""
}

func withoutTestFiles(words []string) string {
	kept := []string{words[0]}
	if words[0] == "vitest" {
		kept = append(kept, "run") // or it would go on watching
	}
	for i, word := range words[1:] {
		name := strings.Trim(word, `'"`)
		isValue := slices.Contains([]string{"-r", "--require", "--import", "-c", "--config", "--file"}, words[i])
		isTests := strings.Contains(name, "*") || index.IsTest(name) || index.IsTest(name+"/")
		if isValue || !isTests && word != "run" && !slowOption.MatchString(word) {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}

// pathArguments quotes paths for the shell, and keeps each from being taken for an option.
func pathArguments(paths []string) string {
	var words []string
	for _, name := range paths {
		if strings.HasPrefix(name, "-") {
			name = "./" + name
		}
		word, _ := syntax.Quote(name, syntax.LangBash) // fails only for a NUL, which no path has
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
