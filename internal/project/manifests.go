package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"sandpiper/internal/dirscan"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
)

const (
	mostListed       = 50_000
	maxManifestBytes = 32 * mib
	maxManifests     = 3000
	// maxDepth is how many folders down a project of its own may lie.
	maxDepth = 3
)

var errTemplate = errors.New("it is part of a template")

var manifestPatterns = sync.OnceValue(func() []string {
	patterns := slices.Clone(toolVersionFiles)
	for _, ecosystem := range ecosystems {
		patterns = append(patterns, ecosystem.Manifests()...)
	}
	for i, pattern := range patterns {
		patterns[i] = strings.ToLower(pattern)
	}
	return patterns
})

// IsManifest tells the files that say what to install from the others that a build may see, such as a README.
func IsManifest(name string) bool {
	dir, base := path.Split(strings.ToLower(name))
	return path.Base(dir) == "requirements" || matches(base, manifestPatterns()...)
}

// manifests reads the workspace's files that are not ignored, and records what it read. Nothing else can reach a build.
type manifests struct {
	workspace *workspace.Workspace
	// paths has the shallowest first.
	paths  []string
	listed map[string]bool
	// texts holds each file that was read, and sources names those that are no manifests.
	texts   map[string]string
	sources []string
	// unusable has the files that are skipped, each with the reason.
	unusable map[string]error
	// notes go into the offer.
	notes []string
}

func listFiles(w *workspace.Workspace) []string {
	paths, _ := w.Files(context.Background(), mostListed) // what is not listed is not installed
	return slices.DeleteFunc(paths, func(name string) bool {
		return dirscan.InPackages(name) || inFolder(name, ".venv", ".git", ".sandpiper")
	})
}

func newManifests(w *workspace.Workspace, paths []string, unusable map[string]error) *manifests {
	m := &manifests{workspace: w, listed: map[string]bool{}, texts: map[string]string{}, unusable: unusable}
	m.paths = filter(paths, func(name string) bool { return unusable[name] == nil })
	for _, name := range m.paths {
		m.listed[name] = true
	}
	return m
}

// inFolder reports whether the name of a folder above a file fits one of the patterns.
func inFolder(file string, patterns ...string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if folder != "." && matches(strings.ToLower(folder), patterns...) {
			return true
		}
	}
	return false
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
}

// aside reports a file that is not the project proper, but its examples, its tests' data or other people's code.
func aside(file string) bool {
	isAside := func(folder string) bool { return folder != "." && isAsideFolder(folder) }
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), isAside) ||
		inFolder(file, "_*", "playground*", "test", "tests")
}

// below lists the files under dir whose names fit one of the patterns.
func (m *manifests) below(dir string, patterns ...string) []string {
	return filter(m.paths, func(name string) bool {
		return isInFolder(name, dir) && matches(path.Base(name), patterns...)
	})
}

// in lists those of the named files that dir has.
func (m *manifests) in(dir string, names ...string) (found []string) {
	for _, name := range names {
		name = path.Join(dir, name)
		if m.listed[name] {
			found = append(found, name)
		}
	}
	return found
}

// has also reads the file, so that a copy of what was read gives the same answer.
func (m *manifests) has(dir, name string) bool {
	m.read(dir, name)
	return m.listed[path.Join(dir, name)]
}

func (m *manifests) read(dir, name string) string { return m.text(path.Join(dir, name)) }

// admit lists a file although git ignores it.
func (m *manifests) admit(name string) {
	info, err := os.Lstat(filepath.Join(m.workspace.Dir(), name))
	if err == nil && info.Mode().IsRegular() && !m.workspace.Hides(name) && m.unusable[name] == nil {
		m.listed[name] = true
	}
}

// projects lists the folders that hold one of these manifests, but for the members of a project above them.
func (m *manifests) projects(isMember func(above, dir string) bool, names ...string) (dirs []string) {
	for _, name := range m.below(".", names...) {
		dir := path.Dir(name)
		if depth(dir) > maxDepth {
			continue
		}
		if strings.Contains(dir, "{{") {
			m.skip(name, fmt.Errorf("%s: %w", name, errTemplate))
		}
		covers := func(above string) bool { return above == dir || isInFolder(dir, above) && isMember(above, dir) }
		if !aside(name) && !slices.ContainsFunc(dirs, covers) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func always(_, _ string) bool { return true }
func never(_, _ string) bool  { return false }

// text returns a manifest as UTF-8 with \n line ends, or "" if there is none.
func (m *manifests) text(name string) string {
	text, known := m.texts[name]
	if known || !m.listed[name] {
		return text
	}
	text, err := m.peek(name)
	if err != nil {
		m.skip(name, err)
		return ""
	}
	m.texts[name] = redact.URLsWithoutCredentials(text)
	if m.texts[name] != text {
		m.note("the build does not get the credentials in the URLs of %s", name)
	}
	return m.texts[name]
}

// peek reads a file without showing it to the build.
func (m *manifests) peek(name string) (string, error) {
	data, size, err := m.workspace.ReadFile(name, maxManifestBytes)
	if err != nil {
		return "", err
	}
	if size > maxManifestBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxManifestBytes/mib)
	}
	// A path that cannot be resolved is not listed.
	target, _ := filepath.EvalSymlinks(filepath.Join(m.workspace.Dir(), name))
	target, _ = filepath.Rel(m.workspace.Dir(), target)
	if !m.listed[target] || matches(path.Base(target), ".env*") {
		return "", fmt.Errorf("%s links to %s, which is ignored or secret, so a build may not see it; "+
			"make it a file of its own", name, target)
	}
	if path.Base(name) == "bun.lockb" {
		return string(data), nil
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// decode reads a JSON, YAML or TOML manifest, if there is one. One that does not parse is skipped.
func (m *manifests) decode(name string, into any) {
	text := m.text(name)
	if !m.listed[name] {
		return
	}
	unmarshal := toml.Unmarshal
	switch path.Ext(name) {
	case ".json":
		unmarshal = json.Unmarshal
	case ".yaml", ".yml":
		unmarshal = yaml.Unmarshal
	}
	err, place := unmarshal([]byte(text), into), name
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		place += fmt.Sprintf(":%d", 1+strings.Count(text[:syntax.Offset], "\n"))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q cannot hold a JSON %s", wrong.Field, wrong.Value)
	}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		place += fmt.Sprintf(":%d", line)
	}
	if err != nil {
		m.skip(name, fmt.Errorf("%s: %w", place, err))
	}
}

// mentioned lists the files that a manifest names by their paths from its folder.
func (m *manifests) mentioned(manifest string) []string {
	found := map[string]bool{}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n\"'=:,#()[]{}", r) }
	for word := range strings.FieldsFuncSeq(m.text(manifest), isSeparator) {
		name := path.Join(path.Dir(manifest), strings.TrimPrefix(strings.TrimPrefix(word, "-r"), "-c"))
		if m.listed[name] {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func (m *manifests) skip(name string, why error) {
	if m.unusable[name] == nil {
		m.unusable[name] = why
	}
}

func (m *manifests) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(m.notes, note) {
		m.notes = append(m.notes, note)
	}
}

// find returns the first group of each match.
func find(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
