package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/textutil"
)

const maxNameBytes = 214

// namePatterns admit a name with a version, and never an option, a path or a URL.
var namePatterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	const word = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`
	const extras = `(?:\[` + word + `(?:,` + word + `)*\])?`
	const bound = `(?:[=!<>~]=|[<>])[0-9][0-9a-z.*+]*`
	return map[string]*regexp.Regexp{
		"":    regexp.MustCompile(`^` + word + extras + `(?:` + bound + `(?:,` + bound + `)*)?$`),
		"npm": regexp.MustCompile(`^(?:@` + word + `/)?` + word + `(?:@[~^]?` + word + `)?$`),
		// A trailing hyphen would tell apt to remove the package.
		"apt": regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`),
	}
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
	pattern := namePatterns()[source]
	if pattern == nil || len(bare) > maxNameBytes || !pattern.MatchString(bare) {
		return fmt.Errorf("%q is not a package name; write rich or rich==13.7 for PyPI, "+
			"npm:zod or npm:zod@3 for npm, apt:jq for Debian", name)
	}
	return nil
}

var missingPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:ModuleNotFoundError: No module named '|python[0-9.]*: No module named )([\w.]+)` +
		`|Cannot find (?:module|package) '([^'\n]+)'` +
		`|: ([\w.+-]+): (?:command )?not found\r?$`)
})

// Missing returns the package to suggest for the last thing that output says is missing.
func Missing(output string) (name string, ok bool) {
	for _, match := range slices.Backward(missingPattern().FindAllStringSubmatch(output, -1)) {
		switch {
		case match[1] != "":
			name = packageOfModule(match[1])
		case match[2] != "":
			name = packageOfImport(match[2])
		default:
			name = packageOfCommand(match[3])
		}
		if ValidName(name) == nil {
			return name, true
		}
	}
	return "", false
}

var (
	// modulePackages has the modules that are not named as their package. An empty value means that none would help.
	modulePackages = map[string]string{
		"attr": "attrs", "bs4": "beautifulsoup4", "Crypto": "pycryptodome", "cv2": "opencv-python-headless",
		"dateutil": "python-dateutil", "docx": "python-docx", "dotenv": "python-dotenv", "fitz": "pymupdf",
		"git": "GitPython", "google": "", "google.protobuf": "protobuf", "grpc": "grpcio", "jose": "python-jose",
		"jwt": "PyJWT", "magic": "python-magic", "MySQLdb": "mysqlclient", "OpenSSL": "pyOpenSSL",
		"PIL": "pillow", "pkg_resources": "setuptools", "pptx": "python-pptx", "psycopg2": "psycopg2-binary",
		"serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn", "tkinter": "apt:python3-tk",
		"yaml": "PyYAML", "zmq": "pyzmq", "pip": "", "ensurepip": "", "app": "", "src": "", "test": "",
		"tests": "", "lib": "", "main": "", "utils": "", "config": "",
	}
	// commandPackages has the commands that are not named as their package.
	commandPackages = map[string]string{
		"7z": "apt:p7zip-full", "cc": "apt:build-essential", "convert": "apt:imagemagick", "dot": "apt:graphviz",
		"envsubst": "apt:gettext-base", "ffprobe": "apt:ffmpeg", "g++": "apt:build-essential",
		"gcc": "apt:build-essential", "go": "apt:golang-go", "initdb": "apt:postgresql",
		"java": "apt:default-jdk-headless", "javac": "apt:default-jdk-headless", "msgfmt": "apt:gettext",
		"mvn": "apt:maven", "mysql": "apt:default-mysql-client", "nc": "apt:netcat-openbsd",
		"ninja": "apt:ninja-build", "node": "apt:nodejs", "npx": "apt:npm", "pdftotext": "apt:poppler-utils",
		"pg_config": "apt:libpq-dev", "pg_ctl": "apt:postgresql", "pg_dump": "apt:postgresql-client",
		"ping": "apt:iputils-ping", "postgres": "apt:postgresql", "protoc": "apt:protobuf-compiler",
		"psql": "apt:postgresql-client", "redis-cli": "apt:redis-tools", "ssh": "apt:openssh-client",
		"tesseract": "apt:tesseract-ocr", "tsc": "npm:typescript", "xmllint": "apt:libxml2-utils",
		"xz": "apt:xz-utils",
	}
	// ownPackages has those that are, by the prefix of the package. Most other commands have no package of their name.
	ownPackages = map[string][]string{
		"":     {"black", "coverage", "flake8", "isort", "mypy", "nox", "pylint", "ruff", "tox"},
		"npm:": {"eslint", "jest", "mocha", "prettier", "vitest", "pnpm", "yarn", "tsx"},
		"apt:": {
			"autoconf", "automake", "bats", "bc", "bison", "bzip2", "cargo", "clang", "clang-format", "cmake",
			"ffmpeg", "file", "flex", "gawk", "gdb", "hyperfine", "jq", "lsof", "meson", "nano", "npm", "openssl",
			"pandoc", "patch", "php", "pkg-config", "redis-server", "rsync", "ruby", "shellcheck", "sqlite3",
			"strace", "tmux", "tree", "unzip", "valgrind", "vim", "wget", "xxd", "zip", "zsh", "zstd",
		},
	}
)

func packageOfModule(module string) string {
	if name, ok := modulePackages[module]; ok {
		return name
	}
	// For a dotted name Python found the package and not its part.
	if strings.Contains(module, ".") {
		return ""
	}
	return strings.ReplaceAll(module, "_", "-")
}

// packageOfImport leaves a path as it is, for ValidName to refuse.
func packageOfImport(specifier string) string {
	parts, count := strings.Split(specifier, "/"), 1
	if strings.HasPrefix(specifier, "@") {
		count = min(2, len(parts))
	}
	return "npm:" + strings.Join(parts[:count], "/")
}

func packageOfCommand(command string) string {
	for prefix, commands := range ownPackages {
		if slices.Contains(commands, command) {
			return prefix + command
		}
	}
	return commandPackages[command]
}

// needsCompiler matches how a build says that a Python package has no wheel, and cannot be compiled as it is.
var needsCompiler = textutil.Pattern(
	`pg_config|Python\.h: No such file|command '[\w-]*(?:gcc|cc|g\+\+)' failed: No such`)

// PackagesToCompile returns what a line of a build's log shows to be missing, as names for /install.
func PackagesToCompile(line string) []string {
	switch needsCompiler().FindString(line) {
	case "":
		return nil
	case "pg_config":
		return []string{"apt:build-essential", "apt:python3-dev", "apt:libpq-dev"}
	}
	return []string{"apt:build-essential", "apt:python3-dev"}
}
