package project

import (
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

func (rust) Facts() Facts {
	return Facts{
		Name: "rust", Extensions: []string{".rs"},
		UsualCommands: []usualCommand{
			{[]string{"Cargo.toml"}, "", "Build", "cargo build"},
			{[]string{"Cargo.toml"}, "", "Lint", "cargo clippy"},
			{[]string{"Cargo.toml"}, "", "Format", "cargo fmt"},
		},
		Compilers:      []string{`rustc`, `cargo (?:build|generate)`},
		TestRunners:    []string{`cargo (?:test|nextest run)`},
		FilterOptions:  []string{"--test"},
		IsTestSetting:  func(f ChangedFile) bool { return hasPart(path.Dir(f.Path), ".cargo") },
		MixedManifests: map[string]func(ChangedFile) OldTests{"Cargo.toml": oldCargoManifest},
		InSourceTests:  oldRustTests,
		Installers: []installCommand{{
			programs: []string{"cargo"}, verbs: []string{"add", "fetch"}, valueOptions: []string{"-C"},
			prefix: fromManifests,
		}},
		Programs: map[string]string{"cargo": "apt:cargo"},
	}
}

func oldCargoManifest(file ChangedFile) OldTests {
	return withOldKeys[any](file, toml.Unmarshal, toml.Marshal, "profile", "patch", "test", "lints")
}

var (
	rustTestAttribute = textutil.Pattern(`^\s*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)`)
	rustDocExample    = textutil.Pattern("(?s)//[/!] *```.*?```")
)

func oldRustTests(file ChangedFile) (OldTests, bool) {
	if strings.HasSuffix(file.Path, "tests.rs") {
		return OldTests{Whole: true}, true
	}
	rewritten := file.HoldsTests && !containsAll(file.After, rustDocExample().FindAllString(file.Before, -1))
	// The last test may lie inside an impl, where the others do not belong.
	return OldTests{Text: withOldTests(file, rustTests, true), Rewritten: rewritten}, true
}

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
