package project

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/textutil"
)

const maxNameBytes = 214

// packageWord is a regular expression for the plain part of a package's name.
const packageWord = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`

// A registry is a source of packages that /install takes by name.
type registry struct {
	// source comes before a name, with a colon, as in npm:zod. It is empty for PyPI.
	source string
	// validName admits a name with a version, and never an option, a path or a URL.
	validName func() *regexp.Regexp
	// missing is a regular expression for an error about something that is not installed, which is its one group.
	missing string
	// packageOf returns the name for /install that provides it, or "".
	packageOf func(missing string) string
}

var debian = &registry{
	source: "apt",
	// A trailing hyphen would tell apt to remove the package.
	validName: textutil.Pattern(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`),
	missing:   `: ([\w.+-]+): (?:command )?not found\r?$`,
	packageOf: packageOfProgram,
}

var registries = sync.OnceValue(func() (all []*registry) {
	for _, facts := range allFacts() {
		if facts.Registry != nil {
			all = append(all, facts.Registry)
		}
	}
	return append(all, debian)
})

func splitName(name string) (source, bare string) {
	source, bare, found := strings.Cut(name, ":")
	if found && source != "" {
		return source, bare
	}
	return "", name
}

// ValidName accepts a PyPI package as NAME, an npm one as npm:NAME, and a Debian one as apt:NAME.
func ValidName(name string) error {
	source, bare := splitName(name)
	admits := func(r *registry) bool { return r.source == source && r.validName().MatchString(bare) }
	if len(bare) > maxNameBytes || !slices.ContainsFunc(registries(), admits) {
		return fmt.Errorf("%q is not a package name; write rich or rich==13.7 for PyPI, "+
			"npm:zod or npm:zod@3 for npm, apt:jq for Debian", name)
	}
	return nil
}

// missingPattern has a group for each of the registries.
var missingPattern = sync.OnceValue(func() *regexp.Regexp {
	var patterns []string
	for _, r := range registries() {
		patterns = append(patterns, r.missing)
	}
	return regexp.MustCompile("(?m)" + strings.Join(patterns, "|"))
})

// Missing returns the package to suggest for the last thing that output says is missing.
func Missing(output string) (name string, ok bool) {
	for _, match := range slices.Backward(missingPattern().FindAllStringSubmatch(output, -1)) {
		i := slices.IndexFunc(match[1:], func(group string) bool { return group != "" })
		name = registries()[i].packageOf(match[1+i])
		if ValidName(name) == nil {
			return name, true
		}
	}
	return "", false
}

// MissingPackage returns the package that output says is missing. It passes over a name that one of the project's files
// has: that is a wrong import, and the package of that name is a stranger's.
func MissingPackage(output string, files func() []string) (name string, ok bool) {
	name, ok = Missing(output)
	if !ok {
		return "", false
	}
	plain := strings.NewReplacer("_", "-").Replace
	bare := plain(name[strings.IndexByte(name, ':')+1:])
	for _, file := range files() {
		for part := range strings.SplitSeq(strings.TrimSuffix(file, path.Ext(file)), "/") {
			if plain(part) == bare {
				return "", false
			}
		}
	}
	return name, true
}

// These are the programs of no one language. Most others have no Debian package of their name, so they get no offer.
var (
	debianPrograms = []string{
		"bats", "bc", "bzip2", "ffmpeg", "file", "gawk", "hyperfine", "jq", "lsof", "nano", "openssl", "pandoc",
		"patch", "php", "redis-server", "rsync", "ruby", "shellcheck", "sqlite3", "strace", "tmux", "tree", "unzip",
		"vim", "wget", "xxd", "zip", "zsh", "zstd",
	}
	// otherPrograms are not named as their package.
	otherPrograms = map[string]string{
		"7z": "apt:p7zip-full", "convert": "apt:imagemagick", "dot": "apt:graphviz", "envsubst": "apt:gettext-base",
		"ffprobe": "apt:ffmpeg", "initdb": "apt:postgresql", "msgfmt": "apt:gettext",
		"mysql": "apt:default-mysql-client", "nc": "apt:netcat-openbsd", "pdftotext": "apt:poppler-utils",
		"pg_config": "apt:libpq-dev", "pg_ctl": "apt:postgresql", "pg_dump": "apt:postgresql-client",
		"ping": "apt:iputils-ping", "postgres": "apt:postgresql", "protoc": "apt:protobuf-compiler",
		"psql": "apt:postgresql-client", "redis-cli": "apt:redis-tools", "ssh": "apt:openssh-client",
		"tesseract": "apt:tesseract-ocr", "xmllint": "apt:libxml2-utils", "xz": "apt:xz-utils",
	}
)

func packageOfProgram(program string) string {
	if slices.Contains(debianPrograms, program) {
		return "apt:" + program
	}
	for _, facts := range allFacts() {
		if name, ok := facts.Programs[program]; ok {
			return name
		}
	}
	return otherPrograms[program]
}
