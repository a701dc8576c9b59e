package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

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

// tree is the workspace's files that are not ignored. Nothing else can be read, so nothing else can reach a build.
type tree struct {
	workspace *workspace.Workspace
	// paths has the shallowest first.
	paths  []string
	listed map[string]bool
	// texts holds each file that was read, and sources names those that are no manifests.
	texts   map[string]string
	sources []string
	// problems stop the build, and notes go into the offer.
	problems []error
	notes    []string
}

func listTree(w *workspace.Workspace) *tree {
	t := &tree{workspace: w, listed: map[string]bool{}, texts: map[string]string{}}
	paths, _ := w.Files(context.Background(), mostListed)
	for _, name := range paths {
		if !inFolder(name, "node_modules site-packages .venv .git .sandpiper") {
			t.paths = append(t.paths, name)
			t.listed[name] = true
		}
	}
	return t
}

// inFolder reports whether one of the folders above a file has one of these names, in which * stands for anything.
func inFolder(file, names string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if folder != "." && matches(strings.ToLower(folder), names) {
			return true
		}
	}
	return false
}

func matches(name, patterns string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}

// aside reports a file that is not the project proper, but its examples, its tests' data or other people's code.
func aside(file string) bool {
	return inFolder(file, `.* _* bench benches benchmark* demo demos deps doc docs example examples extern* fixtures fuzz* playground*
		sample samples template templates test testdata tests third?party thirdparty vendor*`)
}

func within(name, dir string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }

// below lists the files under dir whose names fit one of the patterns.
func (t *tree) below(dir, patterns string) (found []string) {
	for _, name := range t.paths {
		if within(name, dir) && matches(path.Base(name), patterns) {
			found = append(found, name)
		}
	}
	return found
}

// in lists those of the named files that dir has.
func (t *tree) in(dir, names string) (found []string) {
	for name := range strings.FieldsSeq(names) {
		if name = path.Join(dir, name); t.listed[name] {
			found = append(found, name)
		}
	}
	return found
}

// projects lists the folders that hold one of these manifests, but for those that a project above them has as members.
func (t *tree) projects(manifests string, hasMembers func(dir string) bool) (dirs []string) {
	for _, name := range t.below(".", manifests) {
		dir := path.Dir(name)
		member := slices.ContainsFunc(dirs, func(above string) bool { return above == dir || within(dir, above) && hasMembers(above) })
		if !member && !aside(name) && strings.Count(name, "/") <= maxDepth {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// text returns a manifest as UTF-8 with \n line ends, or "" if there is none.
func (t *tree) text(name string) string {
	if text, known := t.texts[name]; known || !t.listed[name] {
		return text
	}
	text, err := t.read(name)
	if err != nil {
		t.listed[name] = false
		t.problems = append(t.problems, err)
		return ""
	}
	t.texts[name] = redact.URLsWithoutCredentials(text)
	if t.texts[name] != text {
		t.note("the build does not get the credentials in the URLs of %s", name)
	}
	if len(t.texts) == maxManifests+1 {
		t.problems = append(t.problems, fmt.Errorf("the project has more than %d manifests; open one of its parts as the workspace", maxManifests))
	}
	return t.texts[name]
}

func (t *tree) read(name string) (string, error) {
	data, size, err := t.workspace.ReadFile(name, maxManifestBytes)
	if err != nil {
		return "", err
	}
	if size > maxManifestBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxManifestBytes/mib)
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(t.workspace.Dir(), name))
	if target, _ = filepath.Rel(t.workspace.Dir(), target); !t.listed[target] || matches(path.Base(target), ".env*") {
		return "", fmt.Errorf("%s links to %s, which is ignored or secret, so a build may not see it; make it a file of its own", name, target)
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// decode reads a JSON or TOML manifest, if there is one.
func (t *tree) decode(name string, into any) {
	text := t.text(name)
	if !t.listed[name] {
		return
	}
	unmarshal := toml.Unmarshal
	if path.Ext(name) == ".json" {
		unmarshal = json.Unmarshal
	}
	err := unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		name += fmt.Sprintf(":%d", 1+strings.Count(text[:syntax.Offset], "\n"))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q cannot hold a JSON %s", wrong.Field, wrong.Value)
	}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		name += fmt.Sprintf(":%d", line)
	}
	if err != nil && !slices.ContainsFunc(t.problems, func(known error) bool { return strings.HasPrefix(known.Error(), name+": ") }) {
		t.problems = append(t.problems, fmt.Errorf("%s: %w", name, err))
	}
}

// mentioned lists the files that a manifest names by their paths from its folder.
func (t *tree) mentioned(manifest string) (found []string) {
	for word := range strings.FieldsFuncSeq(t.text(manifest), func(r rune) bool { return strings.ContainsRune(" \t\n\"'=:,#()[]{}", r) }) {
		word = strings.TrimPrefix(strings.TrimPrefix(word, "-r"), "-c")
		if name := path.Join(path.Dir(manifest), word); t.listed[name] && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found
}

func (t *tree) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.notes, note) {
		t.notes = append(t.notes, note)
	}
}

// find returns the first group of each match.
func find(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
