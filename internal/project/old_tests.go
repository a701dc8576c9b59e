package project

import (
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
)

// This file tells the tests in a change from the code, so that the old tests can be run on the new code.

// otherTestSettings are the Facts.TestSettings of no one language.
var otherTestSettings = []string{"[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Taskfile.y*ml"}

var importsTestLibrary = sync.OnceValue(func() *regexp.Regexp {
	var patterns []string
	for _, facts := range allFacts() {
		if facts.ImportsTestLibrary != "" {
			patterns = append(patterns, facts.ImportsTestLibrary)
		}
	}
	return regexp.MustCompile("(?m)" + strings.Join(patterns, "|"))
})

// A ChangedFile is one file of a change. The text of a side that is missing or binary is empty.
type ChangedFile struct {
	Path, Before, After string
	Added               bool
	// HoldsTests is set if a runner reported a test that is defined in it.
	HoldsTests bool
}

// OldTests says what a file must hold so that the old tests run on the new code.
type OldTests struct {
	// Text has the file's new code, and its tests and settings as they were.
	Text string
	// Whole is set, in place of Text, for a file that has only tests or settings.
	Whole bool
	// Rewritten is set if tests in it were changed that cannot be put back apart from the code, as in a docstring.
	Rewritten bool
}

// OldTestsOf separates the tests from the code in a file whose path does not say that it is a test.
func OldTestsOf(file ChangedFile) OldTests {
	for _, facts := range allFacts() {
		if restore, ok := facts.MixedManifests[path.Base(file.Path)]; ok {
			return restore(file)
		}
	}
	if isTestSetting(file) || index.IsTestSupport(file.Path) {
		return OldTests{Text: file.After, Whole: !onlyListsSources(file)}
	}
	if file.HoldsTests && index.IsNamedLikeTest(file.Path) {
		return OldTests{Whole: true}
	}
	restore := factsOf(file.Path).InSourceTests
	if restore != nil {
		if old, found := restore(file); found {
			return old
		}
	}
	return OldTests{Text: file.After, Whole: file.HoldsTests || importsTestLibrary().MatchString(file.Before)}
}

func isTestSetting(file ChangedFile) bool {
	name := path.Base(file.Path)
	return matches(name, otherTestSettings...) || slices.ContainsFunc(allFacts(), func(facts Facts) bool {
		return matches(name, facts.TestSettings...) || facts.IsTestSetting != nil && facts.IsTestSetting(file)
	})
}

// hasPart reports whether a path has a file or folder with one of the names.
func hasPart(file string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return slices.Contains(names, part) })
}

// withOldKeys puts some of a manifest's top-level keys back. One that cannot be read goes back whole.
func withOldKeys[V any](
	file ChangedFile, decode func([]byte, any) error, encode func(any) ([]byte, error), keys ...string,
) OldTests {
	before, after := map[string]V{}, map[string]V{}
	oldIsBroken := !file.Added && decode([]byte(file.Before), &before) != nil
	if oldIsBroken || decode([]byte(file.After), &after) != nil || after == nil {
		return OldTests{Whole: true}
	}
	changed := false
	for _, key := range keys {
		old, existed := before[key]
		changed = changed || !reflect.DeepEqual(old, after[key])
		delete(after, key)
		if existed {
			after[key] = old
		}
	}
	if !changed {
		return OldTests{Text: file.After}
	}
	text, err := encode(after)
	return OldTests{Text: string(text), Whole: err != nil}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// lineRange counts from 0, and end is not in it.
type lineRange struct{ start, end int }

// withOldTests returns the new file with the old one's tests in place of its own. Each goes back to the place of the
// test with its name. The rest follow the last test, or go to the file's end if restAtEnd is set.
func withOldTests(file ChangedFile, findTests func(outline.File) []lineRange, restAtEnd bool) string {
	before, after := outline.Parse(file.Path, file.Before), outline.Parse(file.Path, file.After)
	old, present := findTests(before), findTests(after)
	if len(old)+len(present) == 0 {
		return file.After
	}
	var lines []string
	putBack := func(r lineRange) { lines = append(lines, before.Lines[r.start:r.end]...) }
	next := 0
	for _, r := range present {
		lines = append(lines, after.Lines[next:r.start]...)
		next = r.end
		i := slices.IndexFunc(old, func(o lineRange) bool { return heading(before, o) == heading(after, r) })
		if i >= 0 {
			putBack(old[i])
			old = slices.Delete(old, i, i+1)
		}
	}
	if len(present) == 0 || restAtEnd {
		lines, next = append(lines, after.Lines[next:]...), len(after.Lines)
	}
	for _, r := range old {
		putBack(r)
	}
	lines = append(lines, after.Lines[next:]...)
	if slices.Equal(lines, after.Lines) {
		return file.After
	}
	return strings.Join(lines, "\n") + "\n"
}

// heading is the first line of a definition that is no attribute, decorator or comment.
func heading(file outline.File, r lineRange) string {
	for _, code := range file.Code[r.start:r.end] {
		code = strings.TrimSpace(code)
		if code != "" && code[0] != '#' && code[0] != '@' {
			return code
		}
	}
	return ""
}

// endOfStatement returns the line on which what starts at a line is closed by a brace or a semicolon.
func endOfStatement(file outline.File, line int) int {
	open := 0
	for ; line < len(file.Code)-1; line++ {
		code := strings.TrimSpace(file.Code[line])
		open += outline.OpenBrackets(code)
		if open <= 0 && (strings.HasSuffix(code, "}") || strings.HasSuffix(code, ";")) {
			break
		}
	}
	return line
}
