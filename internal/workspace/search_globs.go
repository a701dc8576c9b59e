package workspace

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// globs picks the files of a search.
type globs struct{ include, exclude []string }

// parseGlobs reads a list as people and models write one: "*.py,*.ts", "*.py !*_test.py", ".go", "src/".
func parseGlobs(list string) (g globs, err error) {
	items := regexp.MustCompile(`(?:\{[^}]*\}|[^,;|\s])+`).FindAllString(list, -1)
	if len(items) > 1 && !strings.Contains(list, "!") {
		g.include = append(g.include, list) // it may be one name with a blank in it
	}
	for _, item := range items {
		glob, excludes := strings.CutPrefix(strings.Trim(item, `"'`), "!")
		glob = strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(glob, ", ", ","), mountPoint+"/"), "./")
		if !doublestar.ValidatePattern(glob) {
			return g, fmt.Errorf("%q is not a valid glob; use one like *.py or src/**/*.go", item)
		}
		readings := []string{glob}
		if !strings.ContainsAny(glob, "*?[{") { // a bare word may be an ending or a folder
			readings = append(readings, "*."+strings.TrimPrefix(glob, "."), "**/"+strings.TrimSuffix(glob, "/")+"/**")
		}
		if excludes {
			g.exclude = append(g.exclude, readings...)
		} else {
			g.include = append(g.include, readings...)
		}
	}
	return g, nil
}

func (g globs) pick(start, rel string) bool {
	picks := func(glob string) bool { return globPicks(glob, start, rel) }
	return (g.include == nil || slices.ContainsFunc(g.include, picks)) && !slices.ContainsFunc(g.exclude, picks)
}

func globPicks(glob, start, rel string) bool {
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(rel))
	}
	return doublestar.MatchUnvalidated(glob, rel) ||
		doublestar.MatchUnvalidated(glob, strings.TrimPrefix(rel, start+"/"))
}
