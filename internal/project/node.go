package project

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// node covers node:test, tape, Mocha, Jest and Vitest. Its hooks start in node/preload.cjs.
type node struct{}

func (node) Hooks() TestHooks {
	// The wrapper puts the option back after a command such as `NODE_OPTIONS=--experimental-vm-modules jest`.
	const setup = `case "$NODE_OPTIONS" in *"$SANDPIPER_TESTS"*) ;; ` +
		`*) export NODE_OPTIONS="--require $SANDPIPER_TESTS/node/preload.cjs $NODE_OPTIONS" ;; esac`
	return TestHooks{Folder: "node", Setup: setup, Wrappers: map[string]string{"node": setup}, RecordsLines: true}
}

func (node) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

var (
	nodeTestFile = textutil.Pattern(`\.test\.[cm]?js$`)
	// runsMembers matches a script that runs those of all the workspace's packages.
	runsMembers = textutil.Pattern(`--workspaces\b|\s-ws\b|pnpm .*(?:-r|--recursive)\b|workspaces (?:foreach|run)|` +
		`\b(?:turbo|lerna|nx run-many)\b`)
)

func (node) Detect(t Tree) (projects []Suite) {
	var tested []string
	scripts := map[string]string{}
	packages := t.folders("package.json")
	for _, dir := range packages {
		manifest := readPackageJSON(t.read(dir, "package.json"))
		parent := enclosing(tested, dir)
		hasMembers := slices.ContainsFunc(packages, func(inner string) bool {
			return inner != dir && isInFolder(inner, dir)
		})
		command := nodeCommand(t, dir, manifest, parent == "" && !hasMembers)
		byParent := runsMembers().MatchString(scripts[parent]) || entersFolder(scripts[parent], relative(parent, dir))
		if command == "" || byParent {
			continue
		}
		tested, scripts[dir] = append(tested, dir), manifest.script("test")
		projects = append(projects, newSuite(dir, "node", command, path.Join(dir, "package.json")))
	}
	loose := t.owned(packages, nodeTestFile().MatchString)
	for _, dir := range slices.Compact(append([]string{"."}, packages...)) {
		if len(loose[dir]) == 0 || enclosing(tested, loose[dir][0]) != "" {
			continue
		}
		command := "node --test"
		if slices.ContainsFunc(tested, func(inner string) bool { return isInFolder(inner, dir) }) {
			// Left to itself, it would also run the files that are written for another runner.
			command += arguments(dir, loose[dir])
		} else {
			tested = append(tested, dir)
		}
		projects = append(projects, newSuite(dir, "node", command, loose[dir][0]))
	}
	return projects
}

// nodeCommand guesses from the dependencies only for a package that stands alone.
func nodeCommand(t Tree, dir string, manifest packageJSON, alone bool) string {
	if manifest.script("test") != "" {
		return nodeManagerOf(t, dir).testCommand()
	}
	for _, command := range []string{"vitest run", "jest", "mocha"} {
		runner, _, _ := strings.Cut(command, " ")
		if alone && field(manifest.DevDependencies, runner) != "" {
			return "npx " + command
		}
	}
	return ""
}
