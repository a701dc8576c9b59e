package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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
	pythonTest  = lazy(`^(?:test_.*|.*_test)\.py$`)
	cmakeTests  = lazy(`(?im)^[^#\n]*(?:enable_testing *\(|include *\( *CTest|add_subdirectory *\( *tests?\b)`)
	// plainName needs no quotes in a shell, and asideName holds no part of the project proper.
	plainName = lazy(`^[A-Za-z0-9][\w.-]*$`)
	asideName = lazy(`(?i)^(?:bench\w*|demos?|deps|docs?|examples?|extern\w*|fuzz\w*|samples?|templates?|testdata|third.?party|vendor\w*)$`)
)

// Find returns the project's check and the file that gave it away, or nothing.
// Where the top folder names none, it is the checks of the projects one folder down, and of any loose tests.
func Find(ctx context.Context, set *tools.Set) (command, source string) {
	if rules := set.Workspace.RulesFile("."); rules != "" {
		if text, err := set.Text(rules); err == nil && fromRules(text) != "" {
			return fromRules(text), rules
		}
	}
	if command, source = fromManifests(set, "."); command != "" {
		return command, source
	}
	var commands []string
	files, _ := set.Workspace.Files(ctx, mostListed)
	entries, _ := set.Workspace.List(".") // a folder that cannot be listed has no check
	for _, entry := range entries {
		if !entry.Dir || !plainName().MatchString(entry.Name) || asideName().MatchString(entry.Name) {
			continue
		}
		if command, file := fromManifests(set, entry.Name); command != "" {
			commands, source = append(commands, "(cd "+entry.Name+" && "+command+")"), cmp.Or(source, file)
			files = slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(file, entry.Name+"/") })
		}
	}
	if command, file := fromTests(files); command != "" {
		commands, source = append(commands, command), cmp.Or(source, file)
	}
	return strings.Join(commands, " && "), source
}

// fromManifests takes a manifest before a Makefile, whose recipes tend to need more than the sandbox has.
func fromManifests(set *tools.Set, dir string) (command, source string) {
	var names []string
	entries, _ := set.Workspace.List(dir) // a folder that cannot be listed has no check
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	// Outside the workspace, so that what is compiled is not listed among the changes.
	build := path.Join("/cache/build", dir)
	for _, rule := range []struct {
		file string
		read func(text string) string
	}{
		{"package.json", func(text string) string { return fromPackage(text, names) }},
		{"go.mod", always("go test ./...")},
		{"Cargo.toml", holding("[workspace]", "cargo test --workspace")},
		{"Cargo.toml", always("cargo test")},
		{"pom.xml", always("mvn -q test")},
		{"gradlew", always("./gradlew test")},
		{"pytest.ini", always(pytest)},
		{"pyproject.toml", holding("[tool.pytest", pytest)},
		{"setup.cfg", holding("[tool:pytest]", pytest)},
		{"tox.ini", holding("[pytest]", pytest)},
		{"CMakeLists.txt", func(text string) string { return fromCMake(text, build) }},
		{"meson.build", always(fmt.Sprintf("meson setup %[1]s && meson test -C %[1]s --print-errorlogs", build))},
		{"GNUmakefile", fromMakefile}, {"Makefile", fromMakefile}, {"makefile", fromMakefile},
	} {
		if !slices.Contains(names, rule.file) {
			continue
		}
		file := path.Join(dir, rule.file)
		if text, err := set.Text(file); err == nil {
			if command := rule.read(text); command != "" {
				return command, file
			}
		}
	}
	return "", ""
}

func fromTests(files []string) (command, source string) {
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

func fromCMake(text, build string) string {
	if !cmakeTests().MatchString(text) {
		return ""
	}
	return fmt.Sprintf("cmake -B %[1]s --log-level=WARNING && cmake --build %[1]s -j 4 && ctest --test-dir %[1]s --output-on-failure --no-tests=error", build)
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

func fromPackage(text string, beside []string) string {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	if json.Unmarshal([]byte(text), &manifest) != nil {
		return ""
	}
	switch manager, _, _ := strings.Cut(manifest.PackageManager, "@"); {
	case manifest.Scripts.Test == "" || strings.Contains(manifest.Scripts.Test, "no test specified"):
		return ""
	case manager == "pnpm" || slices.Contains(beside, "pnpm-lock.yaml") || slices.Contains(beside, "pnpm-workspace.yaml"):
		return "pnpm test"
	case manager == "yarn" || slices.Contains(beside, "yarn.lock"):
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
