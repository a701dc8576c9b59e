package project

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/textutil"
)

// mostGoTests keeps a command readable. Test files with more tests than this have their whole packages run.
const mostGoTests = 20

var (
	pythonTestName = textutil.Pattern(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)
	goTestFunction = textutil.Pattern(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)
	nodeSourceName = textutil.Pattern(`\.[cm]?[jt]sx?$`)
	testHelperPath = textutil.Pattern(`(^|/)(testdata|_*fixtures?_*|helpers?|__mocks__)/`)
	// nodeRunnerCommand matches from a runner's name to the end of its command.
	nodeRunnerCommand = textutil.Pattern(`(?:^|\s)((?:vitest|jest|mocha|tape|ava|node --test)(?:\s[^&|;]*)?)(?:$|[&|;])`)
	nodeScriptCall    = textutil.Pattern(`\b(?:npm|pnpm|yarn)(?: run)?(?: --?[\w-]+)* ([\w:-]+)`)
	slowOption        = textutil.Pattern(`^--(coverage|typecheck|watch)`)
)

// NarrowCheck returns a command that runs only some test files, which are about a source file.
// If their runner is not known, it returns the whole check.
func NarrowCheck(whole, source string, tests []string, read func(string) (string, error)) string {
	var python, golang, node []string
	for _, name := range tests {
		switch {
		case testHelperPath().MatchString(name):
		case pythonTestName().MatchString(name):
			python = append(python, name)
		case strings.HasSuffix(name, "_test.go"):
			golang = append(golang, name)
		case nodeSourceName().MatchString(name):
			node = append(node, name)
		}
	}
	switch {
	case len(python) > 0 && path.Ext(source) == ".py":
		return "python -m pytest -q " + pathArguments(python)
	case len(golang) > 0 && strings.HasPrefix(whole, "go test"):
		return narrowGoCommand(read, golang)
	case len(node) > 0:
		manifest, _ := read("package.json") // with none, the runner is not known
		if runner := nodeRunnerOf(manifest); runner != "" {
			return runner + " " + pathArguments(node)
		}
	}
	return whole
}

func narrowGoCommand(read func(string) (string, error), files []string) string {
	var packages, names []string
	for _, file := range files {
		packages = append(packages, strings.TrimSuffix("./"+path.Dir(file), "/."))
		text, _ := read(file) // a file that cannot be read names no test
		for _, match := range goTestFunction().FindAllStringSubmatch(text, -1) {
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

// nodeRunnerOf follows a package.json's test script to a known runner, and returns its command without the test files.
func nodeRunnerOf(manifest string) string {
	var fields struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(manifest), &fields) != nil {
		return ""
	}
	for queue := []string{"test"}; len(queue) > 0; queue = queue[1:] {
		script := fields.Scripts[queue[0]]
		delete(fields.Scripts, queue[0]) // scripts may call each other
		if match := nodeRunnerCommand().FindStringSubmatch(script); match != nil {
			return withoutTestFiles(strings.Fields(match[1]))
		}
		for _, match := range nodeScriptCall().FindAllStringSubmatch(script, -1) {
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
		if isValue || !isTests && word != "run" && !slowOption().MatchString(word) {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}

func pathArguments(paths []string) string {
	var words []string
	for _, name := range paths {
		words = append(words, shellWord(name))
	}
	return strings.Join(words, " ")
}
