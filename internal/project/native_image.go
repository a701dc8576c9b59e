package project

import (
	"path"
	"slices"

	"sandpiper/internal/textutil"
)

// compilesC matches a Makefile that runs a C or C++ compiler.
var compilesC = textutil.Pattern(`\$[({](?:CC|CXX)[)}]|\bC(?:XX)?FLAGS\b|\t@?(?:g?cc|g\+\+|clang(?:\+\+)?) |` +
	`\w\.(?:c|cc|cpp|o)(?:[\s:]|$)`)

func (native) Manifests() []string { return []string{"CMakeLists.txt", "meson.build", "Makefile"} }

// Image adds what builds C and C++. Their build files name no packages to fetch, so the build sees none of them.
func (native) Image(d *draft) {
	var cmake version
	var meson, compiles bool
	for _, name := range outermost(d, "CMakeLists.txt") {
		// CMake 4 refuses projects that still allow very old versions, so only those that ask for it get it.
		cmake = latest(cmake, version{3, 31})
		for _, text := range find(`(?i)cmake_minimum_required\s*\(\s*VERSION\s+([4-9])`, d.text(name)) {
			cmake = latest(cmake, parseVersion(text))
		}
	}
	for _, name := range outermost(d, "meson.build") {
		meson = meson || d.text(name) != ""
	}
	for _, name := range outermost(d, "GNUmakefile", "Makefile", "makefile") {
		// A Makefile that only runs other tools stays off the list of manifests.
		text, _ := d.peek(name)
		if compilesC().MatchString(text) {
			compiles = d.text(name) != ""
		}
	}
	if cmake == nil && !meson && !compiles {
		return
	}
	d.add(uvLayer())
	d.add(compilerLayer())
	d.toolchains, d.heavy = append(d.toolchains, "gcc", "g++"), true
	if cmake != nil {
		d.use(toolchain{
			title: "CMake " + cmake.String(), folder: "cmake", specs: []string{cmake.spec("cmake", 2), "ninja"},
			programs: []string{"cmake", "cpack", "ctest", "ninja"}, megabytes: 200,
		})
	}
	if meson {
		d.use(toolchain{
			title: "Meson 1", folder: "meson", specs: []string{"meson 1.*", "python 3.13.*"},
			programs: []string{"meson", "ninja"}, megabytes: 200,
		})
	}
}

// outermost lists the files of these names that have no other above them.
func outermost(d *draft, names ...string) []string {
	dirs := d.projects(always, names...)
	return filter(d.below(".", names...), func(name string) bool { return slices.Contains(dirs, path.Dir(name)) })
}
