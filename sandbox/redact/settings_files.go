package redact

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"sandpiper/internal/textutil"
)

// maxParsedBytes keeps large files, such as the description of an API, from the parsers. Its lines are still read.
const maxParsedBytes = 64 << 10

// format is how a file that may hold secrets is read.
type format int

const (
	noSettings format = iota
	dotenvFormat
	// lineFormat is INI, Java's properties and the like.
	lineFormat
	// yamlFormat covers JSON.
	yamlFormat
	tomlFormat
	// codeFormat has values only in string literals.
	codeFormat
)

type filePatterns struct {
	dotenv, example, notSettings, settingsName, assignment, literal *regexp.Regexp
}

var patterns = sync.OnceValue(func() (p filePatterns) {
	p.dotenv = regexp.MustCompile(`^(\.env(rc)?([.\-_~ ].*)?|.*\.env|\.flaskenv)$`)
	p.example = regexp.MustCompile(`example|sample|template|\.dist$`)
	// Translations say "password": "Passwort", and lists of packages "auth-token": "1.0".
	p.notSettings = regexp.MustCompile(
		`(^|/)(locales?|_locales|i18n|l10n|lang|translations?|testdata|(__)?fixtures(__)?)/` +
			`|(^|/)(package|composer|npm-shrinkwrap|tokenizer\w*|vocab|messages\w*)\.\w+$|[.-]lock\.\w+$`)
	p.settingsName = regexp.MustCompile(`conf|setting|secret|credential|auth|env|key|token|account|local`)
	p.assignment = regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?\]?[ \t]*(?::[ \t]*str[ \t]*=|=>|[=:])[ \t]*`)
	p.literal = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`\n]*`")
	return p
})

// formatOf takes a path from the workspace's top. It is asked about every file, so cheap tests come first.
func formatOf(rel string) format {
	rel = strings.ToLower(rel)
	base := path.Base(rel)
	isDotenv := strings.Contains(base, "env") && patterns().dotenv.MatchString(base) ||
		base == ".dev.vars" || strings.Contains("/"+rel, "/.envs/")
	if isDotenv && patterns().example.MatchString(base) {
		return lineFormat
	}
	if isDotenv {
		return dotenvFormat
	}
	found := noSettings
	switch path.Ext(base) {
	case ".ini", ".cfg", ".conf", ".cnf", ".properties", ".tfvars", ".npmrc", ".pypirc", ".yarnrc":
		found = lineFormat
	case ".config":
		if base == "maven.config" || base == "jvm.config" {
			found = lineFormat
		}
	case ".yaml", ".yml":
		found = yamlFormat
	case ".toml":
		found = tomlFormat
	case ".json", ".jsonc", ".json5":
		// Deep in a project, JSON is mostly data.
		if strings.Count(rel, "/") <= 2 || patterns().settingsName.MatchString(rel) {
			found = yamlFormat
		}
	case ".py", ".js", ".ts", ".php", ".rb":
		for _, name := range []string{strings.TrimSuffix(base, path.Ext(base)), path.Base(path.Dir(rel))} {
			if !strings.HasPrefix(base, "test") &&
				endsInAny(name, "settings", "config", "secrets", "credentials", "settings_local") {
				found = codeFormat
			}
		}
	}
	if found != noSettings && patterns().notSettings.MatchString(rel) {
		return noSettings
	}
	return found
}

// setting is a value in a file, with the name that it has there.
type setting struct {
	name, value string
	// inSecrets is set below a name such as "secrets" or "api_keys".
	inSecrets bool
}

// settingsIn reads a file twice. A parser gives the values as programs get them. The lines give them as they are
// spelled, also in a comment and in a file that does not parse.
func settingsIn(kind format, text string) []setting {
	settings := settingsInLines(kind, text)
	if len(text) > maxParsedBytes {
		return settings
	}
	var document any
	switch kind {
	case dotenvFormat:
		// The host's variables must not be expanded into it.
		values, _ := dotenv.UnmarshalWithLookup(text, func(string) (string, bool) { return "", true })
		for _, name := range slices.Sorted(maps.Keys(values)) {
			settings = append(settings, setting{name: name, value: values[name]})
		}
	case tomlFormat:
		if toml.Unmarshal([]byte(text), &document) == nil {
			settings = appendNested(settings, setting{}, document)
		}
	case yamlFormat:
		for decoder := yaml.NewDecoder(strings.NewReader(text)); decoder.Decode(&document) == nil; document = nil {
			settings = appendNested(settings, setting{}, document)
		}
	}
	return settings
}

func appendNested(settings []setting, at setting, value any) []setting {
	switch value := value.(type) {
	case string:
		at.value = value
		return append(settings, at)
	case []any:
		at.inSecrets = at.inSecrets || namesSecrets(at.name)
		for _, item := range value {
			settings = appendNested(settings, at, item)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			inner := setting{name: name, inSecrets: namesSecrets(at.name)}
			// Kubernetes and others write a variable as {name: …, value: …}.
			if variable, ok := value["name"].(string); ok && name == "value" {
				inner.name = variable
			}
			settings = appendNested(settings, inner, value[name])
		}
	}
	return settings
}

func settingsInLines(kind format, text string) (settings []setting) {
	lines := strings.Split(text, "\n")
	for n, line := range lines {
		if kind != dotenvFormat && kind != lineFormat && !hasSecretHint(line) {
			continue
		}
		if kind == lineFormat && !strings.Contains(line, "=") {
			line = strings.Replace(line, ` "`, `="`, 1) // .yarnrc has no sign
		}
		for _, at := range patterns().assignment.FindAllStringSubmatchIndex(line, -1) {
			name, rest := line[at[2]:at[3]], line[at[1]:min(len(line), at[1]+maxValue)]
			if kind == codeFormat && strings.HasSuffix(strings.TrimSpace(rest), "(") {
				rest = untilClosed(rest, lines[n+1:])
			}
			startsLine := at[0] < 200 && strings.Trim(strings.Replace(line[:at[0]], "export ", "", 1), " \t#;-") == ""
			for _, value := range valuesAt(kind, rest, startsLine) {
				settings = append(settings, setting{name: name, value: value})
			}
		}
	}
	return settings
}

// untilClosed adds the next few lines to one that ends in an opening bracket.
func untilClosed(first string, lines []string) string {
	for _, line := range lines[:min(len(lines), 6)] {
		if strings.HasPrefix(strings.TrimSpace(line), ")") {
			break
		}
		first += "\n" + line
	}
	return first
}

// valuesAt reads what follows a name and its sign.
func valuesAt(kind format, rest string, startsLine bool) (values []string) {
	if rest != "" && in(rest[0], "\"'`") {
		if at := patterns().literal.FindStringIndex(rest); at != nil && at[0] == 0 {
			return []string{rest[1 : at[1]-1]}
		}
	}
	switch {
	case kind == codeFormat && startsLine:
		// Such as the default in os.environ.get("SECRET_KEY", "…").
		for _, literal := range patterns().literal.FindAllString(rest, 4) {
			if value := literal[1 : len(literal)-1]; !isConstantName(value) {
				values = append(values, value)
			}
		}
		return values
	case kind == codeFormat, kind == yamlFormat && rest != "" && in(rest[0], "*&![{"):
		return nil
	case !startsLine || kind == lineFormat && strings.Contains(rest, " -"):
		return []string{rest[:strings.IndexAny(rest+" ", " \t\"',;&}")]}
	}
	for _, comment := range []string{" #", "\t#", " ;"} {
		rest, _, _ = strings.Cut(rest, comment)
	}
	value := strings.Trim(rest, " \t\"'")
	if kind == yamlFormat {
		value = strings.TrimSuffix(value, ",")
	}
	// Node's dotenv ends a value at any #.
	if head, _, found := strings.Cut(value, "#"); found && kind == dotenvFormat && len(head) >= 12 {
		return []string{value, head}
	}
	return []string{value}
}

// secretsIn returns each secret of a file, in each spelling in which a program is likely to print it.
func secretsIn(kind format, data []byte) (secrets []secret) {
	text, _ := textutil.DecodeRaw(data)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if kind != dotenvFormat && !hasSecretHint(text) {
		return nil
	}
	secrets = pickSecrets(settingsIn(kind, text), kind == dotenvFormat)
	if strings.HasPrefix(textutil.Encoding(data), "UTF-16") {
		// What cat prints of it has a NUL beside each character.
		for _, found := range secrets {
			if found.name == "" {
				secrets = append(secrets, secret{value: strings.Join(strings.Split(found.value, ""), "\x00")})
			}
		}
	}
	return secrets
}

// FileWithoutSecrets returns a .env or settings file with the word "removed" for each of its secrets, and any other
// file as it is. name is its path in the workspace.
func FileWithoutSecrets(name string, data []byte) []byte {
	kind := formatOf(name)
	text, isText := textutil.DecodeRaw(data)
	if kind == noSettings || !isText {
		return data
	}
	s := &scan{text: text, lower: lowerASCII(text)}
	s.knownSecrets(secretsIn(kind, data))
	s.tokens()
	s.privateKeys()
	var out strings.Builder
	at := 0
	for _, found := range s.merged() {
		out.WriteString(text[at:found.start] + "removed")
		at = found.end
	}
	return textutil.Encode(data, URLsWithoutCredentials(out.String()+text[at:]))
}
