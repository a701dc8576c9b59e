package project

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

func (native) Facts() Facts {
	return Facts{
		Name: "c", Extensions: []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"},
		UsualCommands: []usualCommand{
			{[]string{"CMakeLists.txt"}, "", "Build", "cmake -B build && cmake --build build"},
			{[]string{"meson.build"}, "", "Build", "meson setup build && meson compile -C build"},
		},
		Compilers:     []string{`cc|gcc|g\+\+|clang|clang\+\+`, `cmake (?:-[^E]|[^-])\S*`},
		TaskRunners:   []string{`ninja`, `meson`},
		TestRunners:   []string{`ctest`, `meson test`},
		FilterOptions: []string{"-R"},
		TestSettings:  []string{"CMakeLists.txt", "*.cmake", "meson.build"},
		Programs: map[string]string{
			"cc": "apt:build-essential", "g++": "apt:build-essential", "gcc": "apt:build-essential",
			"autoconf": "apt:autoconf", "automake": "apt:automake", "bison": "apt:bison", "clang": "apt:clang",
			"clang-format": "apt:clang-format", "cmake": "apt:cmake", "flex": "apt:flex", "gdb": "apt:gdb",
			"meson": "apt:meson", "ninja": "apt:ninja-build", "pkg-config": "apt:pkg-config",
			"valgrind": "apt:valgrind",
		},
	}
}

// Diagnostics has nothing, since C has no check that is quicker than its build.
func (native) Diagnostics(fs.FS, string) []Linter { return nil }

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
