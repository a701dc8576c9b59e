package project

import (
	"fmt"
	"io/fs"
	"path"

	"sandpiper/internal/textutil"
)

// native covers CTest, for C and C++. It finds Meson's projects too, which give no report.
type native struct{}

const (
	cmakeCommand = "cmake -B %[1]s --log-level=WARNING && cmake --build %[1]s -j 4 && " +
		"ctest --test-dir %[1]s --output-on-failure --no-tests=error"
	mesonCommand = "meson setup %[1]s && meson test -C %[1]s --print-errorlogs"
)

var cmakeTests = textutil.Pattern(`(?im)^[^#\n]*(?:enable_testing *\(|include *\( *CTest|` +
	`add_subdirectory *\( *tests?\b)`)

// asCTest runs ctest in the place of the target "test" that CMake makes, which would start it by its full path.
// With MAKE set, a Makefile that calls make comes here too.
const asCTest = `build=
case "$#:$*" in
	1:test) build=. ;;
	"3:-C "*" test" | "4:--build "*" --target test" | "4:--build "*" -t test") build=$2 ;;
	"3:test -C "*) build=$3 ;;
esac
if [ -x "$SANDPIPER_TESTS/bin/ctest" ]; then
	export MAKE="${MAKE:-make}"
	[ -n "$build" ] && [ -f "$build/CTestTestfile.cmake" ] && exec ctest --test-dir "$build"
fi`

func (native) Hooks() TestHooks {
	wrappers := map[string]string{"ctest": standIn("ctest"), "make": asCTest, "ninja": asCTest, "cmake": asCTest}
	return TestHooks{Folder: "native", Wrappers: wrappers}
}

func (native) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

func (native) Detect(t Tree) (projects []Suite) {
	folders := t.folders("CMakeLists.txt", "meson.build")
	for _, dir := range folders {
		// Outside the workspace, so that what is compiled is not listed among the changes.
		build := shellWord(path.Join("/cache/build", dir))
		switch {
		case enclosing(folders, dir) != "":
		case cmakeTests().MatchString(t.read(dir, "CMakeLists.txt")):
			source := path.Join(dir, "CMakeLists.txt")
			projects = append(projects, newSuite(dir, "c", fmt.Sprintf(cmakeCommand, build), source))
		case t.has(dir, "meson.build"):
			source := path.Join(dir, "meson.build")
			projects = append(projects, newSuite(dir, "c", fmt.Sprintf(mesonCommand, build), source))
		}
	}
	return projects
}
