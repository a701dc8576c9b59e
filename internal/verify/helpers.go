package verify

import (
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
)

// helpers finds the files that belong to the tests, though neither their paths nor their imports say so.
//
// That only tests use a file is not enough, since the same is true of the code at the top of any library. No test may
// be named after it, either. And it must make assertions, or else serve only tests that are named after other files,
// and be named like a helper or lie outside the project's packages.
type helpers struct {
	old        oldFiles
	holdsTests map[string]bool
	layout     func() layout
	known      map[string]bool
	texts      map[string]string
}

// layout sorts the old files by their paths.
type layout struct {
	tests, others []string
	// tested has the names that tests are named after, and modules those of the source files and their folders.
	tested, modules map[string]bool
	// packages are the folders with an __init__.py.
	packages map[string]bool
}

func newHelpers(old oldFiles, holdsTests map[string]bool) *helpers {
	h := &helpers{old: old, holdsTests: holdsTests, known: map[string]bool{}, texts: map[string]string{}}
	h.layout = sync.OnceValue(h.readLayout)
	return h
}

func (h *helpers) readLayout() layout {
	l := layout{tested: map[string]bool{}, modules: map[string]bool{}, packages: map[string]bool{}}
	for _, name := range h.old.list() {
		switch {
		case index.IsVendored(name):
		case index.IsTest(name) || h.holdsTests[name]:
			l.tests, l.tested[subjectOf(name)] = append(l.tests, name), true
		default:
			l.others = append(l.others, name)
			if outline.IsCode(name) {
				l.modules[fold(stem(name))], l.modules[fold(path.Base(path.Dir(name)))] = true, true
			}
			if path.Base(name) == "__init__.py" {
				l.packages[path.Dir(name)] = true
			}
		}
	}
	return l
}

var (
	testAffix  = textutil.Pattern(`^tests?[_-]?|^Test|[._-](?:tests?|spec|unittest)$|Tests?$`)
	helperName = textutil.Pattern(`(?i)(?:^|[/_.-])(?:helpers?|support|testing|harness|fakes?|mocks?|stubs?|asserts?|` +
		`assertions?|matchers?)[/_.-]`)
	// A program is used by whoever starts it.
	entryPoint = textutil.Pattern(`(?:^|/)(?:__init__|__main__|main|index|lib|mod|app|cli|server)\.\w+$`)
	// A web framework finds these by their names.
	frameworkFile = textutil.Pattern(`(?:^|/)(?:route|page|layout|handler|middleware)\.[cm]?[jt]sx?$`)
	startsItself  = textutil.Pattern(`\A#!|__name__ *== *.__main__|require\.main *===? *module`)
	neverHelps    = textutil.Pattern(`\.(?:md|rst|adoc)$|(?:^|/)(?:package\.json|pyproject\.toml|Cargo\.toml|go\.mod)$`)
)

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// fold makes shopping_cart, shopping-cart and ShoppingCart one name.
func fold(name string) string {
	return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
}

func subjectOf(test string) string { return fold(testAffix().ReplaceAllString(stem(test), "")) }

func (h *helpers) text(name string) string {
	if _, ok := h.texts[name]; !ok {
		h.texts[name] = h.old.text(name)
	}
	return h.texts[name]
}

// has reports whether an old file is a helper of the tests, or their data.
func (h *helpers) has(name string) bool {
	if _, ok := h.known[name]; !ok {
		h.known[name] = false // for files that use each other
		h.known[name] = h.find(name)
	}
	return h.known[name]
}

// find asks the questions that read the fewest files first.
func (h *helpers) find(name string) bool {
	if neverHelps().MatchString(name) || index.IsVendored(name) || entryPoint().MatchString(name) {
		return false
	}
	l, text := h.layout(), h.text(name)
	if l.tested[fold(stem(name))] || startsItself().MatchString(text) {
		return false
	}
	var source outline.File
	if outline.IsCode(name) {
		source = outline.Parse(name, text)
	}
	hasHelperName, isPublished := helperName().MatchString(name), l.isPublished(name, source)
	// A library checks its arguments with assert too, and in C most functions do.
	isC := slices.ContainsFunc(outline.Labels(name), func(label string) bool { return label == "c" || label == "cpp" })
	assertCounts := hasHelperName || !isPublished && !isC
	judges := slices.ContainsFunc(source.Code, assertsEqual().MatchString) || assertCounts && onlyAsserts(source)
	looksLikeOne := judges || hasHelperName
	if !looksLikeOne && (isPublished || frameworkFile().MatchString(name)) {
		return false
	}
	uses, isUsed := usesOf(name, source), false
	for _, test := range l.tests {
		if !uses(test, h.text(test)) {
			continue
		}
		subject := subjectOf(test)
		if !judges && !l.modules[subject] || !looksLikeOne && liesInFolder(name, subject) {
			return false // this may be what it tests
		}
		isUsed = true
	}
	if !isUsed && !judges {
		return false
	}
	for _, other := range l.others {
		if other == name || looksLikeOne && !outline.IsCode(other) || !uses(other, h.text(other)) {
			continue
		}
		if !looksLikeOne || !h.isTestCode(other) {
			return false
		}
		isUsed = true
	}
	return isUsed
}

// liesInFolder reports whether a folder above a file has this folded name.
func liesInFolder(name, folder string) bool {
	return slices.Contains(strings.Split(fold(path.Dir(name)), "/"), folder)
}

func (h *helpers) isTestCode(name string) bool {
	text := h.text(name)
	return project.OldTestsOf(project.ChangedFile{Path: name, Before: text, After: text}).Whole || h.has(name)
}

// isPublished reports whether others may use a file from outside the workspace.
func (l layout) isPublished(name string, source outline.File) bool {
	if path.Ext(name) == ".go" {
		return slices.ContainsFunc(goNames(source), token.IsExported)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if l.packages[dir] || slices.Contains([]string{"src", "lib", "include"}, path.Base(dir)) {
			return true
		}
	}
	return l.packages["."]
}

var (
	assertsEqual = textutil.Pattern(`\bassert\.\w*[eE]qual\(|\bself\.assert[A-Z]|` +
		`\bexpect\(.*\)\.to|\bt\.(?:Fatal|Error)f?\(`)
	asserts      = textutil.Pattern(`\bassert\b|\bAssertionError\b`)
	returnsValue = textutil.Pattern(`\b(?:return|yield) +[^\s;}]`)
)

// onlyAsserts reports whether a file has a function that asserts, and has no result.
func onlyAsserts(source outline.File) bool {
	return slices.ContainsFunc(source.Definitions, func(d outline.Definition) bool {
		body := source.Code[d.Head-1 : d.Last]
		return d.Depth == 0 && !d.IsType && slices.ContainsFunc(body, asserts().MatchString) &&
			!slices.ContainsFunc(body, returnsValue().MatchString)
	})
}

// usesOf returns a test for whether another file refers to this one: by an import, a path or a module's name, or in Go
// by a name that it defines.
func usesOf(name string, source outline.File) func(other, text string) bool {
	word := regexp.QuoteMeta(stem(name))
	words := []string{stem(name)}
	pattern := `\b(?:import|from|require|include|use|mod)\b.*\b` + word + `\b|[./"']` + word + `\b|\b` + word +
		`[.:]+\w`
	switch {
	case !outline.IsCode(name):
		words = []string{path.Base(name)}
		pattern = `(?:^|[^\w-])` + regexp.QuoteMeta(words[0]) + `\b`
	case path.Ext(name) == ".go":
		words = goNames(source)
		pattern = `\b(?:` + strings.Join(words, "|") + `)\b`
	}
	refers, err := regexp.Compile(pattern)
	return func(other, text string) bool {
		inText := func(word string) bool { return strings.Contains(text, word) }
		isInScope := path.Ext(name) != ".go" || path.Ext(other) == ".go"
		return err == nil && isInScope && slices.ContainsFunc(words, inText) && refers.MatchString(text)
	}
}

var goValue = textutil.Pattern(`^(?:var |const |\t)(\w+)`)

// goNames returns what a Go file defines at its top level, methods included.
func goNames(source outline.File) (names []string) {
	for _, d := range source.Definitions {
		if d.Depth == 0 {
			names = append(names, d.OwnName())
		}
	}
	inGroup := false
	for _, code := range source.Code {
		match := goValue().FindStringSubmatch(code)
		if match != nil && (inGroup || code[0] != '\t') {
			names = append(names, match[1])
		}
		inGroup = inGroup && code != ")" || code == "var (" || code == "const ("
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "_" || !token.IsIdentifier(name) })
}
