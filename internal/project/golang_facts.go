package project

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"sandpiper/internal/textutil"
)

func (golang) Facts() Facts {
	return Facts{
		Name: "go", Extensions: []string{".go"},
		UsualCommands: []usualCommand{
			{[]string{"go.mod"}, "", "Build", "go build ./..."},
			{[]string{".golangci.yml", ".golangci.yaml", ".golangci.toml"}, "", "Lint", "golangci-lint run"},
			{[]string{"go.mod"}, "", "Lint", "go vet ./..."},
			{[]string{"go.mod"}, "", "Format", "gofmt -w ."},
		},
		Interpreters:  []string{`go run`},
		Compilers:     []string{`go (?:build|generate)`},
		TestRunners:   []string{`go test`},
		FilterOptions: []string{"-run"},
		Narrow:        narrowGo,
		TestSettings:  []string{"go.work", ".golangci.*"},
		// A vendored library that asserts is part of the tests.
		IsTestSetting:      func(f ChangedFile) bool { return hasPart(f.Path, "testify", "gomega", "gotest.tools") },
		ImportsTestLibrary: `^(?:import |\t)"(?:testing|[\w./]+/testify/\w+)"$`,
		MixedManifests:     map[string]func(ChangedFile) OldTests{"go.mod": oldGoMod},
		Installers: []installCommand{{
			programs: []string{"go"}, group: "mod", verbs: []string{"get", "download", "tidy"},
			valueOptions: []string{"-C"}, prefix: fromManifests,
		}},
		Programs: map[string]string{"go": "apt:golang-go"},
	}
}

func isGoTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }

// mostGoTests keeps a command readable. Test files with more tests than this have their whole packages run.
const mostGoTests = 20

var goTestFunction = textutil.Pattern(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)

func narrowGo(n narrowing) string {
	files := filter(n.tests, isGoTestFile)
	if len(files) == 0 || !strings.HasPrefix(n.whole, "go test") {
		return ""
	}
	var packages, names []string
	for _, file := range files {
		packages = append(packages, strings.TrimSuffix("./"+path.Dir(file), "/."))
		text, _ := n.read(file) // a file that cannot be read names no test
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

// oldGoMod restores the whole file if a replacement changed, since that can swap the library that asserts.
func oldGoMod(file ChangedFile) OldTests {
	return OldTests{Text: file.After, Whole: !slices.Equal(goReplacements(file.Before), goReplacements(file.After))}
}

// goReplacements returns the whole text of a go.mod that cannot be read, so that any change to it counts.
func goReplacements(text string) (replacements []string) {
	file, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return []string{text}
	}
	for _, replace := range file.Replace {
		replacements = append(replacements, replace.Old.String(), replace.New.String())
	}
	return replacements
}
