package project

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"deps.dev/util/semver"

	"sandpiper/internal/textutil"
)

// version is up to three numbers. A shorter one stands for the latest release that starts with it.
type version []int

var versionNumbers = textutil.Pattern(`\d{1,6}(?:\.\d{1,6}){0,2}`)

// parseVersion reads the first numbers in a text, and returns nil if it has none.
func parseVersion(text string) (v version) {
	for part := range strings.SplitSeq(versionNumbers().FindString(text), ".") {
		number, err := strconv.Atoi(part)
		if err == nil {
			v = append(v, number)
		}
	}
	return v
}

func (v version) String() string {
	parts := make([]string, len(v))
	for i, number := range v {
		parts[i] = strconv.Itoa(number)
	}
	return strings.Join(parts, ".")
}

// first returns the first n numbers.
func (v version) first(n int) version { return v[:min(n, len(v))] }

// padded fills v up to three numbers.
func (v version) padded(with int) version { return slices.Concat(v, version{with, with, with})[:3] }

func latest(versions ...version) version { return slices.MaxFunc(versions, slices.Compare) }

// spec asks conda-forge for this version. It lacks many a patch release, so the latest of the series will do,
// which has n numbers.
func (v version) spec(name string, n int) string {
	if len(v) <= n {
		return fmt.Sprintf("%s %s.*", name, v)
	}
	return fmt.Sprintf("%[1]s %[2]s.* or %[1]s %[3]s.*", name, v, v.first(n))
}

// constraint is what a file says of a toolchain's version.
type constraint struct {
	file, allowed string
	// grammar is semver.NPM, in which a bare 3.12 is the whole series, or semver.PyPI for PEP 440.
	grammar semver.System
}

// allowedVersions returns those of the preferred versions, and then of the named ones, that meet every constraint.
// The image has one version of a toolchain, so where constraints disagree the last ones give way.
func (m *manifests) allowedVersions(tool string, constraints []constraint, preferred ...version) []version {
	candidates := slices.Clone(preferred)
	for _, c := range constraints {
		for _, text := range versionNumbers().FindAllString(c.allowed, -1) {
			candidates = append(candidates, parseVersion(text), parseVersion(text).padded(0))
		}
	}
	for _, c := range constraints {
		// Names such as "lts/*" and "latest" leave the choice to us.
		if parseVersion(c.allowed) == nil {
			continue
		}
		allowed, err := c.grammar.ParseConstraint(strings.Trim(c.allowed, ", "))
		left := filter(candidates, func(v version) bool { return err == nil && allowed.Match(v.padded(999).String()) })
		if len(left) == 0 {
			m.note("%s asks for %s %s, and gets %s", c.file, tool, c.allowed, candidates[0])
			continue
		}
		candidates = left
	}
	return candidates
}

// toolVersionFiles are those of asdf and mise, which pin any tool.
var toolVersionFiles = []string{".tool-versions", "mise.toml", ".mise.toml"}

// pinnedTools gives our name for each tool that those files can pin for us.
var pinnedTools = map[string]string{
	"python": "python", "node": "node", "nodejs": "node", "go": "go", "golang": "go", "rust": "rust", "java": "java",
	"gradle": "gradle", "pnpm": "pnpm", "yarn": "yarn", "bun": "bun",
	// These come with a language, in a version of our choice.
	"npm": "", "uv": "", "poetry": "", "pdm": "", "pipenv": "", "maven": "", "cmake": "", "meson": "", "ninja": "",
}

// pins lists the versions of a tool that are pinned in the projects' folders and at the top, by files of its own such
// as .nvmrc, or by asdf or mise.
func (m *manifests) pins(dirs []string, tool string, ownFiles ...string) (pins []constraint) {
	for _, dir := range slices.Compact(append([]string{"."}, dirs...)) {
		for _, name := range m.in(dir, ownFiles...) {
			lines := find(`(?m)^\s*([^#\s]+)`, m.text(name))
			if len(lines) > 0 {
				pins = append(pins, constraint{name, lines[0], semver.NPM})
			}
		}
		for _, name := range m.in(dir, toolVersionFiles...) {
			versions := m.toolVersions(name)
			for _, named := range slices.Sorted(maps.Keys(versions)) {
				ours, known := pinnedTools[named]
				if !known {
					m.note("%s names %s, which is not installed", name, named)
				} else if ours == tool {
					pins = append(pins, constraint{name, versions[named], semver.NPM})
				}
			}
		}
	}
	return pins
}

// deployedVersions lists the series of a tool that the projects' Dockerfiles start from, as in FROM python:3.10.
// An application often says nowhere else what it runs on. A series has this many numbers.
func (m *manifests) deployedVersions(dirs []string, image string, numbers int) (pins []constraint) {
	for _, dir := range slices.Compact(append([]string{"."}, dirs...)) {
		for _, name := range m.in(dir, dockerfiles...) {
			// One that names no version stays off the list of manifests.
			text, _ := m.peek(name)
			tags := find(`(?im)^\s*FROM\s+(?:--\S+\s+)*(?:\S*/)?`+image+`:(\d[\d.]*)`, withDefaultArguments(text))
			if len(tags) > 0 && m.text(name) != "" {
				pins = append(pins, constraint{name, parseVersion(tags[0]).first(numbers).String(), semver.NPM})
				break
			}
		}
	}
	return pins
}

// dockerfiles are where an application keeps its own. The first that names a version counts.
var dockerfiles = []string{
	"Dockerfile", "Containerfile", "Dockerfile.dev", "dev.Dockerfile", "docker/Dockerfile", ".docker/Dockerfile",
	"docker/Dockerfile.dev", "compose/local/django/Dockerfile",
}

var dockerfileArgument = textutil.Pattern(`(?im)^\s*ARG\s+(\w+)=["']?([^\s"']*)`)

// withDefaultArguments fills in a Dockerfile's arguments, as in FROM python:${VERSION}.
func withDefaultArguments(text string) string {
	defaults := map[string]string{}
	for _, match := range slices.Backward(dockerfileArgument().FindAllStringSubmatch(text, -1)) {
		defaults[match[1]] = match[2]
	}
	return os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		return cmp.Or(defaults[name], fallback)
	})
}

// toolVersions returns the first version that a file of asdf or mise gives for each tool.
func (m *manifests) toolVersions(name string) map[string]string {
	versions := map[string]string{}
	if path.Ext(name) != ".toml" {
		for line := range strings.Lines(m.text(name)) {
			line, _, _ = strings.Cut(line, "#")
			words := strings.Fields(line)
			if len(words) > 1 {
				versions[words[0]] = words[1]
			}
		}
		return versions
	}
	var file struct{ Tools map[string]any }
	m.decode(name, &file)
	for tool, value := range file.Tools {
		value = firstOf(value)
		if table, ok := value.(map[string]any); ok {
			value = table["version"]
		}
		versions[tool] = fmt.Sprint(value)
	}
	return versions
}

// firstOf takes a setting that may be one value or a list of them.
func firstOf(value any) any {
	list, isList := value.([]any)
	if isList && len(list) > 0 {
		return list[0]
	}
	return value
}
