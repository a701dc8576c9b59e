package project

import (
	"path"
	"slices"
)

// addNative adds what builds C and C++. Their build files name no packages that could be fetched, so the build sees none of them.
func (d *draft) addNative() {
	var cmake version
	var meson, compiles bool
	for _, name := range d.tops("CMakeLists.txt") {
		// CMake 4 refuses projects that still allow very old versions, so only those that ask for it get it.
		cmake = latest(cmake, version{3, 31})
		for _, text := range find(`(?i)cmake_minimum_required\s*\(\s*VERSION\s+([4-9])`, d.text(name)) {
			cmake = latest(cmake, parseVersion(text))
		}
	}
	for _, name := range d.tops("meson.build") {
		meson = meson || d.text(name) != ""
	}
	for _, name := range d.tops("GNUmakefile Makefile makefile") {
		// A Makefile that only runs other tools stays off the list of manifests.
		text, _ := d.read(name)
		if find(`(\$[({](?:CC|CXX)[)}]|\bC(?:XX)?FLAGS\b|\t@?(?:g?cc|g\+\+|clang(?:\+\+)?) |\w\.(?:c|cc|cpp|o)(?:[\s:]|$))`, text) != nil {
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
		d.use(toolchain{title: "CMake " + cmake.String(), folder: "cmake", specs: []string{cmake.spec("cmake", 2), "ninja"}, programs: "cmake cpack ctest ninja", megabytes: 200})
	}
	if meson {
		d.use(toolchain{title: "Meson 1", folder: "meson", specs: []string{"meson 1.*", "python 3.13.*"}, programs: "meson ninja", megabytes: 200})
	}
}

// tops lists the files of these names that have no other above them.
func (t *tree) tops(names string) []string {
	dirs := t.projects(names, func(string) bool { return true })
	return slices.DeleteFunc(t.below(".", names), func(name string) bool { return !slices.Contains(dirs, path.Dir(name)) })
}
