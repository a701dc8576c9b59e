package index

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/dirscan"
	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// This file is the one place that tells tests, vendored code and examples from a project's own code by their paths.
// It follows conventions of naming, so it also serves the languages that have no Ecosystem.

var (
	testFolders = []string{"test", "tests", "__tests__", "__mocks__", "__snapshots__", "spec", "testdata", "Tests"}
	testFiles   = []string{
		"test.py", "tests.py", "conftest.py", "pytest.ini", "test.js", "test.mjs", "test.ts", "tests.rs",
	}
	testEndings = []string{"_test", "_unittest", "_spec", ".test", ".spec", ".test-d"}
	// classFiles are named after their class, as in ParserTest.java.
	classFiles = []string{".java", ".kt", ".cs", ".swift", ".scala", ".php", ".groovy"}

	supportFolders = []string{
		"testutil", "testutils", "test_utils", "test-utils", "testhelpers", "testkit", "fixtures", "__fixtures__",
		"specs", "e2e",
	}
	supportFile = textutil.Pattern(`\.(?:snap|golden|ambr|expected)$|^test(?:[-_.]setup\.|[-_]?(?:[Uu]til|[Hh]elper))`)
	// expectationWords in the path of a file that is no code say that it holds what tests expect.
	expectationWords = []string{
		"expected", "golden", "fixture", "fixtures", "cases", "testcases", "snapshot", "snapshots",
	}
	dataFolder   = textutil.Pattern(`(^|/)(testdata|_*fixtures?_*|helpers?|__mocks__)/`)
	testLikeName = textutil.Pattern(`^test|^check_|(?:tests?|checks)\.`)

	vendoredFolders = append([]string{
		"vendor", "_vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty", "extern", "cextern",
		"venv", ".venv", ".tox", ".yarn", "Pods", "dist", "__generated__",
	}, dirscan.PackageFolders...)
	generatedEndings = []string{".min", "-min", ".bundle", ".pb", "_pb2", "_pb2_grpc", ".generated", "_generated"}
	generatedNotice  = textutil.Pattern(`(?im)^\W*(?:code generated .*do not edit|@generated\b|` +
		`(?:this (?:file|code) (?:is|was|has been) )?(?:auto-?|automatically )generated\b|` +
		`(?:this (?:file|code) (?:is|was) )?generated (?:by|from|automatically)\b.*do not (?:edit|modify))`)

	sideFolders = []string{
		"doc", "docs", "example", "examples", "_examples", "samples", "demo", "demos", "bench", "benches", "benchmarks",
	}
)

// IsTest reports whether a path is a test, or settles how tests run. The path of a folder ends with a slash.
func IsTest(file string) bool {
	_, name := path.Split(file)
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	return inFolder(file, testFolders) || slices.Contains(testFiles, name) || strings.HasPrefix(name, "test_") ||
		extension != "" && endsWith(stem, testEndings...) ||
		slices.Contains(classFiles, extension) && endsWith(stem, "Test", "Tests")
}

// IsTestSupport reports whether a path that IsTest does not take is still a helper of tests, or what they expect.
func IsTestSupport(file string) bool {
	words := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return strings.ContainsRune("/._-", r) })
	isExpectation := slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(expectationWords, word)
	})
	return inFolder(file, supportFolders) || supportFile().MatchString(path.Base(file)) ||
		isExpectation && !outline.IsCode(file)
}

// IsTestData reports whether a file among the tests is their input or helper, which no runner is given.
func IsTestData(file string) bool { return dataFolder().MatchString(file) }

// IsNamedLikeTest is looser than IsTest. It is for a file in which a runner has found tests.
func IsNamedLikeTest(file string) bool { return testLikeName().MatchString(path.Base(file)) }

// IsSource reports whether a path is the project's own code: no test, document or data, and by its name
// neither vendored nor generated.
func IsSource(file string) bool {
	return outline.IsCode(file) && !IsTest(file) && !IsVendored(file)
}

// IsVendored reports whether a path is that of another project's files, or of generated ones.
func IsVendored(file string) bool {
	return inFolder(file, vendoredFolders) || endsWith(strings.TrimSuffix(file, path.Ext(file)), generatedEndings...)
}

// IsExample reports whether a path lies among documents, examples or benchmarks. Code there ranks last.
func IsExample(file string) bool { return inFolder(file, sideFolders) }

func inFolder(file string, folders []string) bool {
	dir, _ := path.Split(file)
	for folder := range strings.SplitSeq(dir, "/") {
		if slices.Contains(folders, folder) {
			return true
		}
	}
	return false
}

func endsWith(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// isGenerated reports whether a file says at its top that it is generated, or is minified.
func isGenerated(text string) bool {
	const topBytes, minifiedLineBytes = 1500, 250
	top := text[:min(len(text), topBytes)]
	return len(text) > topBytes && len(text)/(strings.Count(text, "\n")+1) > minifiedLineBytes ||
		strings.Contains(strings.ToLower(top), "generated") && generatedNotice().MatchString(top)
}
