package check

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/tools"
)

// mostListed bounds the search for test files, which goes through the shallowest first.
const mostListed = 2000

// lazy compiles a pattern on first use, so that it costs the launch nothing.
func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const runners = `(?:(?:python3? -m |uv run |poetry run )?(?:pytest|unittest|tox|nox)|go test|cargo (?:test|nextest)|` +
	`(?:npm|pnpm|yarn|bun)(?: run)? (?:test|check)|node --test|(?:npx )?(?:jest|vitest)|(?:make|just) (?:tests?|check)|` +
	`(?:mvn|\./mvnw|gradle|\./gradlew)(?: -\w+)* (?:test|verify|check)|ctest|meson test|(?:bundle exec )?rspec|` +
	`(?:bash |sh |python3? )?[\w./-]*(?:\b|_)(?:tests?|check)\.(?:sh|py))`

var (
	// runsTests matches a shell line that runs tests in any of its commands.
	runsTests   = lazy(`(?m)(?:^|[;&|] *)(?:\w+=\S+ )*(?:timeout \S+ )?` + runners + `(?:$|[\s;&|])`)
	inlineCode  = lazy("`([^`\n]+)`")
	namesACheck = lazy("(?i)^[\\s*#-]*(?:the )?(?:check|tests?|test command|run (?:the |all )?tests)(?: with)?[\\s*]*:?[\\s*]*`([^`]+)`")
	placeholder = lazy(`<[\w/. -]+>|path/to|\{\w+\}|--watch`)
	forbids     = lazy(`(?i)\b(?:never|not|don't|avoid)\b[^.` + "`" + `]*` + "`")
	makeTarget  = lazy(`(?m)^(test|check|tests)\s*:(?:[^=]|$)`)
	testPath    = lazy(`(?:^|/)(?:tests?|__tests__|spec|testdata)/|(?:^|/)(?:tests?\.py|test_[^/]*|conftest\.py|pytest\.ini)$|` +
		`(?:_test|_spec|\.test|\.spec)\.\w+$|Tests?\.(?:java|kt|cs|swift)$`)
	pythonTest = lazy(`^(?:test_.*|.*_test)\.py$`)
)

// IsTest reports whether a path is a test, or settles how tests run.
func IsTest(name string) bool { return testPath().MatchString(name) }

// Find returns the project's check and the file that gave it away, or nothing.
// A manifest comes before a Makefile, whose recipes tend to need more than the sandbox has.
func Find(ctx context.Context, set *tools.Set) (command, source string) {
	rules := set.Workspace.RulesFile(".")
	top := []string{rules}                // they count even where git ignores them
	entries, _ := set.Workspace.List(".") // a folder that cannot be listed has no check
	for _, entry := range entries {
		top = append(top, entry.Name)
	}
	for _, rule := range []struct {
		file string
		read func(text string) string
	}{
		{rules, fromRules},
		{"package.json", func(text string) string { return fromPackage(text, top) }},
		{"go.mod", always("go test ./...")},
		{"Cargo.toml", always("cargo test")},
		{"pom.xml", always("mvn -q test")},
		{"gradlew", always("./gradlew test")},
		{"pytest.ini", always(pytest)},
		{"pyproject.toml", holding("[tool.pytest", pytest)},
		{"setup.cfg", holding("[tool:pytest]", pytest)},
		{"tox.ini", holding("[pytest]", pytest)},
		{"GNUmakefile", fromMakefile}, {"Makefile", fromMakefile}, {"makefile", fromMakefile},
	} {
		if rule.file == "" || !slices.Contains(top, rule.file) {
			continue
		}
		if text, err := set.Text(rule.file); err == nil {
			if command := rule.read(text); command != "" {
				return command, rule.file
			}
		}
	}
	files, _ := set.Workspace.Files(ctx, mostListed)
	for _, file := range files {
		switch name := path.Base(file); {
		case pythonTest().MatchString(name):
			return pytest, file
		case strings.HasSuffix(name, ".test.js") || strings.HasSuffix(name, ".test.mjs"):
			return "node --test", file
		}
	}
	return "", ""
}

// pytest is run as a module, so that tests in a folder of their own can import what lies at the top.
const pytest = "python -m pytest -q"

func always(command string) func(string) string { return func(string) string { return command } }

func holding(sign, command string) func(string) string {
	return func(text string) string {
		if strings.Contains(text, sign) {
			return command
		}
		return ""
	}
}

// fromRules takes a command that is labelled as the check, or else the first that runs tests.
func fromRules(text string) (first string) {
	fenced := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		var commands []string
		switch {
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case fenced:
			command, _, _ := strings.Cut(strings.TrimPrefix(line, "$ "), " #")
			commands = []string{strings.TrimSpace(command)}
		case !forbids().MatchString(line):
			if match := namesACheck().FindStringSubmatch(line); match != nil && !placeholder().MatchString(match[1]) && !strings.HasSuffix(match[1], "/") {
				return match[1]
			}
			for _, match := range inlineCode().FindAllStringSubmatch(line, -1) {
				commands = append(commands, match[1])
			}
		}
		for _, command := range commands {
			isFile := !strings.ContainsAny(command, " /") && strings.Contains(command, ".")
			if first == "" && !isFile && runsTests().MatchString(command) && !placeholder().MatchString(command) {
				first = command
			}
		}
	}
	return first
}

func fromPackage(text string, top []string) string {
	var manifest struct{ Scripts struct{ Test string } }
	if json.Unmarshal([]byte(text), &manifest) != nil || manifest.Scripts.Test == "" || strings.Contains(manifest.Scripts.Test, "no test specified") {
		return ""
	}
	switch {
	case slices.Contains(top, "pnpm-lock.yaml"):
		return "pnpm test"
	case slices.Contains(top, "yarn.lock"):
		return "yarn test"
	}
	return "npm test"
}

func fromMakefile(text string) (command string) {
	for _, match := range makeTarget().FindAllStringSubmatch(text, -1) {
		if command == "" || match[1] == "test" {
			command = "make " + match[1]
		}
	}
	return command
}
