package project

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox/redact"
)

// needed returns what a build gets of a file. A build has the network and runs other people's install scripts,
// so it gets the settings that it is known to need, and no comment. A credential can have any name.
func (m *manifests) needed(name string) string {
	text, base := m.text(name), path.Base(name)
	var keys keyFilter
	var err error
	switch {
	case base == "package.json":
		text, err = keys.json(text, packageKeys)
	case base == "pyproject.toml":
		text, err = keys.toml(text, slices.Concat(pyprojectKeys, backendKeys(text)))
	case base == "Cargo.toml":
		text, err = keys.toml(text, cargoKeys)
	case base == "pom.xml" || base == "extensions.xml":
		text, err = xmlWithoutSecrets(text)
	case base == "Pipfile":
		text, err = keys.toml(text, pipfileKeys)
	case base == "gradle.properties":
		return propertiesWithoutSecrets(text)
	case matches(base, "setup.py", "setup.cfg", "*.gradle", "*.gradle.kts"):
		return withoutSecrets(text)
	case matches(base, "*.txt", "*.in", "*.pip", "requirements*.lock"):
		return regexp.MustCompile(`(?m)(^|[ \t]+)#.*`).ReplaceAllString(text, "")
	default:
		text, err = keys.settings(base, text, base == ".yarnrc.yml" && m.yarnPlugins(path.Dir(name)) != nil)
		if keys.dropped {
			m.note("the build does not get the credentials in %s, or any setting there that it is not known to need",
				name)
		}
	}
	if err != nil {
		m.skip(name, fmt.Errorf("%s: %w", name, err))
		return ""
	}
	return text
}

// withoutSecrets is for code and prose, which have no list of keys.
func withoutSecrets(text string) string {
	redactor, _ := redact.New(redact.Secrets, "") // the level is valid
	return redactor.Text(redact.URLsWithoutCredentials(text))
}

// secretName is for the settings of Maven and Gradle, whose plugins and properties can have any name.
var secretName = textutil.Pattern(
	`(?i)(?:password|passwd|passphrase|pass|pwd|secret|token|key|credentials?|login|auth|authorization)$`)

// propertiesWithoutSecrets keeps each name, since a build script may fail without it.
func propertiesWithoutSecrets(text string) string {
	entry := regexp.MustCompile(`^\s*([^#!\s=:][^\s=:]*)`)
	var kept strings.Builder
	for line := range strings.SplitSeq(regexp.MustCompile(`\\\n\s*`).ReplaceAllString(text, ""), "\n") {
		key := entry.FindStringSubmatch(line)
		switch {
		case key == nil:
		case secretName().MatchString(key[1]):
			kept.WriteString(key[1] + "=removed\n")
		default:
			kept.WriteString(withoutSecrets(line) + "\n")
		}
	}
	return kept.String()
}

// backendKeys names the tables of the tools that build the project, such as tool.scikit-build for scikit-build-core.
func backendKeys(text string) (keys []string) {
	var file struct {
		BuildSystem struct{ Requires []string } `toml:"build-system"`
		Tool        map[string]any
	}
	_ = toml.Unmarshal([]byte(text), &file) // the filter reports a broken one
	requires := plainKey(strings.Join(file.BuildSystem.Requires, " "))
	for tool := range file.Tool {
		// These have tables that no build needs, so their keys are listed.
		if !slices.Contains([]string{"uv", "hatch", "pdm"}, tool) && strings.Contains(requires, plainKey(tool)) {
			keys = append(keys, "tool."+tool)
		}
	}
	return keys
}

// keyFilter keeps the listed keys of a file, and notes whether it dropped any.
type keyFilter struct{ dropped bool }

func plainKey(key string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(key))
}

// allows says whether all of a key's value is kept, or else which keys below it are.
func (f *keyFilter) allows(keys []string, key string) (whole bool, below []string) {
	for _, pattern := range keys {
		first, rest, deeper := strings.Cut(pattern, ".")
		matched, _ := path.Match(plainKey(first), plainKey(key))
		if matched && !deeper {
			return true, nil
		}
		if matched {
			below = append(below, rest)
		}
	}
	f.dropped = f.dropped || below == nil
	return false, below
}

// settings filters a package manager's own settings. Any other file, such as a lock file or a patch, stays whole.
func (f *keyFilter) settings(base, text string, hasPlugins bool) (string, error) {
	switch base {
	case ".npmrc", ".yarnrc":
		return f.lines(text, nodeSettingKeys), nil
	case ".yarnrc.yml", "pnpm-workspace.yaml":
		if hasPlugins {
			return f.yaml(text, slices.Concat(nodeSettingKeys, []string{"plugins"}))
		}
		return f.yaml(text, nodeSettingKeys)
	case "uv.toml":
		return f.toml(text, uvFileKeys)
	case "config.toml":
		return f.toml(text, cargoSettingKeys)
	case "maven.config", "jvm.config":
		return f.arguments(text, mavenOptions), nil
	}
	return text, nil
}

// lines reads `key=value` and `key value`.
func (f *keyFilter) lines(text string, keys []string) string {
	entry := regexp.MustCompile(`^\s*["']?(?:--install\.|--)?([^\s="'#;\[]+)`)
	comment := regexp.MustCompile(`\s+[#;].*`)
	var kept strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		key := entry.FindStringSubmatch(line)
		if key == nil {
			continue
		}
		whole, _ := f.allows(keys, key[1])
		if whole {
			kept.WriteString(comment.ReplaceAllString(line, "") + "\n")
		}
	}
	return kept.String()
}

// arguments writes one a line, joined to its value.
func (f *keyFilter) arguments(text string, allowed []string) string {
	text = regexp.MustCompile(`(?m)^\s*#.*`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`(^|\s)(-[DPT])\s+`).ReplaceAllString(text, "$1$2")
	text = regexp.MustCompile(`(^|\s)(-pl|--[a-z-]+)\s+([^\s-])`).ReplaceAllString(text, "$1$2=$3")
	var kept strings.Builder
	for argument := range strings.FieldsSeq(strings.ReplaceAll(text, "--define=", "-D")) {
		// In a pattern, * stops at a slash.
		if matches(strings.ReplaceAll(argument, "/", "_"), allowed...) {
			kept.WriteString(argument + "\n")
		} else {
			f.dropped = true
		}
	}
	return kept.String()
}

// json looks only at the top level. The order of the keys further down can matter, so those stay as they are.
func (f *keyFilter) json(text string, keys []string) (string, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return "", err
	}
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
		whole, _ := f.allows(keys, key)
		return !whole
	})
	encoded, err := json.Marshal(fields)
	return string(encoded), err
}

func (f *keyFilter) toml(text string, keys []string) (string, error) {
	file := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		return "", err
	}
	f.table(file, keys)
	encoded, err := toml.Marshal(file)
	return string(encoded), err
}

// table reports false for a value that is no table, and no list of them.
func (f *keyFilter) table(value any, keys []string) bool {
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !f.table(item, keys) })
	case map[string]any:
		maps.DeleteFunc(value, func(key string, inner any) bool {
			whole, below := f.allows(keys, key)
			return !whole && (below == nil || !f.table(inner, below))
		})
		return true
	}
	return false
}

// yaml works on nodes, since a version such as 1.10 would not survive as a number.
func (f *keyFilter) yaml(text string, keys []string) (string, error) {
	var file yaml.Node
	if err := yaml.Unmarshal([]byte(text), &file); err != nil || len(file.Content) == 0 {
		return "", err
	}
	top := file.Content[0]
	if !f.mapping(top, keys) {
		return "", nil
	}
	dropComments(top)
	encoded, err := yaml.Marshal(top)
	return string(encoded), err
}

func (f *keyFilter) mapping(node *yaml.Node, keys []string) bool {
	if node.Kind != yaml.MappingNode {
		return false
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		whole, below := f.allows(keys, pair[0].Value)
		if whole || below != nil && f.mapping(pair[1], below) {
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
	return true
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, inner := range node.Content {
		dropComments(inner)
	}
}
