package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// makeRule matches a rule's targets, its prerequisites and its recipe.
var makeRule = textutil.Pattern(`(?m)^([\w./ -]+?)[ \t]*::?((?:[^=:\n][^\n]*)?)$((?:\n(?:\t.*|#.*|\r?$))*)`)

// withMakefiles adds the Makefiles that have a target for tests, and drops the projects that those run.
// In one folder a manifest goes before a Makefile, whose recipes tend to need more than the sandbox has.
func withMakefiles(t Tree, projects []Suite) []Suite {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	for _, dir := range t.folders(names...) {
		name := names[slices.IndexFunc(names, func(name string) bool { return t.has(dir, name) })]
		target, recipes := testTarget(t.read(dir, name))
		taken := slices.ContainsFunc(projects, func(p Suite) bool {
			return p.Dir == dir && !isGuessed(p) || isInFolder(dir, p.Dir) && (p.Language == "" || p.Language == "c")
		})
		if target == "" || taken {
			continue
		}
		projects = slices.DeleteFunc(projects, func(p Suite) bool {
			return p.Dir == dir || isInFolder(p.Dir, dir) && entersFolder(recipes, relative(dir, p.Dir))
		})
		projects = append(projects, newSuite(dir, "", "make "+target, path.Join(dir, name)))
	}
	return projects
}

// isGuessed reports whether the project was recognised only by a test file, so that its command is a guess.
func isGuessed(p Suite) bool { return languageOf(p.Source) != "" && path.Base(p.Source) != "manage.py" }

// testTarget returns the target that runs the tests, and the recipes of all that it makes.
func testTarget(makefile string) (target, recipes string) {
	needs, recipe := map[string][]string{}, map[string]string{}
	for _, rule := range makeRule().FindAllStringSubmatch(makefile, -1) {
		for name := range strings.FieldsSeq(rule[1]) {
			needs[name] = append(needs[name], strings.Fields(rule[2])...)
			recipe[name] += rule[2] + rule[3] + "\n"
		}
	}
	for _, target := range []string{"test", "tests", "check"} {
		if recipe[target] == "" {
			continue
		}
		for queue := []string{target}; len(queue) > 0; queue = queue[1:] {
			recipes += recipe[queue[0]]
			queue = append(queue, needs[queue[0]]...)
			delete(needs, queue[0])
			delete(recipe, queue[0])
		}
		return target, recipes
	}
	return "", ""
}

// entersFolder reports whether a script runs tests in dir.
func entersFolder(script, dir string) bool {
	enters := regexp.MustCompile(`(?:\bcd|-C|--prefix|--cwd|--dir|-w|--workspace)[ =]+(?:\./)?` +
		regexp.QuoteMeta(strings.ToValidUTF8(dir, "")) + `/?(?:$|[\s;&)])`)
	for line := range strings.Lines(script) {
		if enters.MatchString(line) && strings.Contains(strings.Replace(line, dir, "", 1), "test") {
			return true
		}
	}
	return false
}
