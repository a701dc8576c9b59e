package verify

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
)

// mostScripts bounds the files that are read to find the scripts of a check.
const mostScripts = 50

var (
	startsProgram = textutil.Pattern(`(?m)(?:^|[;&|(])[ \t@-]*(?:\w+=\S* +)*(?:(?:exec|sh|bash|source|\.|python3?|` +
		`node) +(?:-\w+ +)*)?([\w./-]+)`)
	namesACheck  = textutil.Pattern(`(?i)(?:^|[/_.-])(?:run)?(?:tests?|checks?|verify|lint)(?:$|[/_.-])`)
	helperScript = textutil.Pattern(`(?:^|/)(?:scripts?|ci|hack|tools)/|(?:^|/)(?:ci|run)\b`)
)

// scriptsOf finds the scripts that a check runs: itself, through the Makefile or package.json at the top, or through
// another script. Not every program counts, since it may be the very thing that is tested, as in `python main.py`.
func scriptsOf(command string, read func(file string) string) map[string]bool {
	scripts, seen := map[string]bool{}, map[string]bool{}
	texts := []string{command}
	for i := 0; i < min(len(texts), mostScripts); i++ {
		for _, match := range startsProgram().FindAllStringSubmatch(texts[i], -1) {
			name := path.Clean(match[1])
			if seen[name] {
				continue
			}
			seen[name] = true
			isShell := path.Ext(name) == "" || path.Ext(name) == ".sh"
			scripts[name] = namesACheck().MatchString(name) || isShell && (i == 0 || helperScript().MatchString(name))
			defined := project.ScriptsRunBy(name, read)
			switch {
			case name == "make":
				texts = append(texts, read("GNUmakefile")+read("makefile")+read("Makefile"))
			case len(defined) > 0:
				texts = append(texts, strings.Join(defined, "\n"))
			case isShell && scripts[name]:
				texts = append(texts, read(name))
			}
		}
	}
	return scripts
}

// namesFile reports whether a command has a file among its words, by its path or as a Python module.
func namesFile(command, file string) bool {
	module := strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
	return slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		word, _, _ = strings.Cut(word, "::")
		return path.Clean(word) == file || word == module
	})
}
