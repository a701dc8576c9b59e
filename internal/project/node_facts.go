package project

import (
	"encoding/json"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// fromNodeModules matches what may come before a program of a package.
const fromNodeModules = `(?:(?:yarn|pnpm) |\S*node_modules/\.bin/)?`

func (node) Facts() Facts {
	return Facts{
		Name:          "node",
		Extensions:    []string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte"},
		UsualCommands: []usualCommand{{[]string{"tsconfig.json"}, "", "Types", "npx tsc --noEmit"}},
		Scripts:       nodeScripts,
		ScriptsRunBy:  nodeScriptsRunBy,
		TestRunners: []string{
			`(?:npm|pnpm|yarn|bun)(?: run)? (?:test|check)`, `node --test`, `jest`, `vitest(?: run)?`, `mocha`,
		},
		Launchers:    []string{`npx`, `bunx`, `pnpm exec`},
		Interpreters: []string{`node`},
		Compilers:    []string{fromNodeModules + `(?:tsc|vue-tsc|tsup|webpack|rollup|esbuild|babel|swc)`},
		TaskRunners: []string{
			fromNodeModules + `(?:vite|parcel|next|prisma|turbo|nx|lerna)`,
			`(?:npm|pnpm|yarn|bun) (?:\S+ )*(?:run|run-script|build|compile|generate)`,
		},
		FilterOptions: []string{
			"-t", "-g", "--grep", "--test-name-pattern", "--testNamePattern", "--testPathPattern", "--testPathPatterns",
		},
		CannotStart: missingNodeScript,
		Narrow:      narrowNode,
		TestSettings: []string{
			"jest.*", "vitest.*", "vite.config.*", ".mocharc*", "babel.config.*", ".babelrc*", "tsconfig*.json",
			".npmrc", ".yarnrc*", ".eslintrc*", "eslint.config.*", ".eslintignore", ".prettierrc*", ".prettierignore",
			"setupTests.*",
		},
		IsTestSetting:      func(f ChangedFile) bool { return hasPart(f.Path, "node_modules") },
		ImportsTestLibrary: `(?:from |require\()["'](?:node:test|vitest|chai|@jest/globals)["']`,
		MixedManifests:     map[string]func(ChangedFile) OldTests{"package.json": oldPackageJSON},
		InSourceTests:      oldVitests,
		Registry:           npm,
		Installers:         nodeInstallers(),
		Programs: map[string]string{
			"node": "apt:nodejs", "npm": "apt:npm", "npx": "apt:npm", "tsc": "npm:typescript", "tsx": "npm:tsx",
			"eslint": "npm:eslint", "jest": "npm:jest", "mocha": "npm:mocha", "prettier": "npm:prettier",
			"vitest": "npm:vitest", "pnpm": "npm:pnpm", "yarn": "npm:yarn",
		},
	}
}

var npm = &registry{
	source:    "npm",
	validName: textutil.Pattern(`^(?:@` + packageWord + `/)?` + packageWord + `(?:@[~^]?` + packageWord + `)?$`),
	missing:   `Cannot find (?:module|package) '([^'\n]+)'`,
	packageOf: packageOfImport,
}

// packageOfImport leaves a path as it is, for ValidName to refuse.
func packageOfImport(specifier string) string {
	parts, count := strings.Split(specifier, "/"), 1
	if strings.HasPrefix(specifier, "@") {
		count = min(2, len(parts))
	}
	return "npm:" + strings.Join(parts[:count], "/")
}

func nodeInstallers() []installCommand {
	shared := []string{
		"--prefix", "--proxy", "--cache", "--cache-dir", "--registry", "--filter", "-F", "-C", "--cwd", "--dir",
		"--only", "--tag", "--omit", "--include", "--loglevel",
	}
	installer := func(program string, ownOptions ...string) installCommand {
		return installCommand{
			programs: []string{program}, verbs: []string{"install", "add", "i", "ci"},
			valueOptions: append(ownOptions, shared...), prefix: "npm:",
		}
	}
	return []installCommand{
		installer("npm", "-w", "--workspace"), installer("pnpm"), installer("yarn"), installer("bun"),
	}
}

var (
	nodeSourceName = textutil.Pattern(`\.[cm]?[jt]sx?$`)
	// nodeRunnerCommand matches from a runner's name to the end of its command.
	nodeRunnerCommand = textutil.Pattern(
		`(?:^|\s)((?:vitest|jest|mocha|tape|ava|node --test)(?:\s[^&|;]*)?)(?:$|[&|;])`)
	nodeScriptCall = textutil.Pattern(`\b(?:npm|pnpm|yarn)(?: run)?(?: --?[\w-]+)* ([\w:-]+)`)
	slowOption     = textutil.Pattern(`^--(coverage|typecheck|watch)`)
)

func narrowNode(n narrowing) string {
	tests := filter(n.tests, nodeSourceName().MatchString)
	manifest, _ := n.read("package.json") // with none, the runner is not known
	runner := nodeRunnerOf(manifest)
	if len(tests) == 0 || runner == "" {
		return ""
	}
	return runner + " " + pathArguments(tests)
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

func oldPackageJSON(file ChangedFile) OldTests {
	return withOldKeys[json.RawMessage](file, json.Unmarshal, json.Marshal,
		"scripts", "jest", "mocha", "ava", "tap", "c8", "nyc", "config", "workspaces", "prettier", "eslintConfig")
}

func oldVitests(file ChangedFile) (OldTests, bool) {
	if !strings.Contains(file.Before, "import.meta.vitest") {
		return OldTests{}, false
	}
	return OldTests{Text: withOldTests(file, inSourceVitests, false)}, true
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
