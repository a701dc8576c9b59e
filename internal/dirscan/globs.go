package dirscan

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob is a pattern for paths from the top of a tree.
type Glob string

// ParseGlob reads a pattern as .gitignore does: one with a slash before its end starts at the top, and any other
// matches at every depth.
func ParseGlob(text string) (Glob, error) {
	trimmed := strings.TrimRight(text, "/")
	clean := strings.TrimPrefix(path.Clean(trimmed), "/")
	switch {
	case strings.TrimSpace(clean) == "" || clean == ".":
		return "", errors.New("it names no file; give a pattern such as '*.pem' or 'config/secrets'")
	case strings.HasPrefix(text, "!"):
		return "", errors.New(`a pattern cannot make an exception; write \! if a name starts with that sign`)
	case strings.HasPrefix(text, "~/") || slices.Contains(strings.Split(text, "/"), ".."):
		return "", errors.New("it leads out of the workspace; give a path from the workspace's top")
	case !doublestar.ValidatePattern(clean):
		return "", errors.New(`it is not a valid pattern; close each [ and {, or put \ before it`)
	case strings.Contains(trimmed, "/"):
		return Glob(clean), nil
	}
	return Glob("**/" + clean), nil
}

// Matches takes a clean path from the top.
func (g Glob) Matches(rel string) bool { return doublestar.MatchUnvalidated(string(g), rel) }

// Folder is the part of g that comes before the first name with a wildcard, and before its last name.
func (g Glob) Folder() string {
	folder, _ := doublestar.SplitPattern(string(g))
	return folder
}

// In returns g with dir in place of its Folder.
func (g Glob) In(dir string) Glob {
	_, rest := doublestar.SplitPattern(string(g))
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
	return Glob(path.Join(escape.Replace(dir), rest))
}
