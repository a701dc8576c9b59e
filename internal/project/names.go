package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const maxNameBytes = 214

// namePatterns admit a name with a version, and never an option, a path or a URL.
var namePatterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	const word = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`
	const bound = `(?:[=!<>~]=|[<>])[0-9][0-9a-z.*+]*`
	return map[string]*regexp.Regexp{
		"":    regexp.MustCompile(`^` + word + `(?:\[` + word + `(?:,` + word + `)*\])?(?:` + bound + `(?:,` + bound + `)*)?$`),
		"npm": regexp.MustCompile(`^(?:@` + word + `/)?` + word + `(?:@[~^]?` + word + `)?$`),
		// A trailing hyphen would tell apt to remove the package.
		"apt": regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`),
	}
})

func splitName(name string) (source, bare string) {
	if source, bare, found := strings.Cut(name, ":"); found && source != "" {
		return source, bare
	}
	return "", name
}

// ValidName accepts a PyPI package as NAME, an npm one as npm:NAME, and a Debian one as apt:NAME.
func ValidName(name string) error {
	source, bare := splitName(name)
	if pattern := namePatterns()[source]; pattern == nil || len(bare) > maxNameBytes || !pattern.MatchString(bare) {
		return fmt.Errorf("%q is not a package name; write rich or rich==13.7 for PyPI, npm:zod or npm:zod@3 for npm, apt:jq for Debian", name)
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

// lookUp finds a key in a list of KEY=VALUE words.
func lookUp(table, key string) (string, bool) {
	for entry := range strings.FieldsSeq(table) {
		if value, found := strings.CutPrefix(entry, key+"="); found {
			return value, true
		}
	}
	return "", false
}

// In these tables an empty value means that no package would help.
const (
	modulePackages = `attr=attrs bs4=beautifulsoup4 Crypto=pycryptodome cv2=opencv-python-headless dateutil=python-dateutil
		docx=python-docx dotenv=python-dotenv fitz=pymupdf git=GitPython google= google.protobuf=protobuf grpc=grpcio
		jose=python-jose jwt=PyJWT magic=python-magic MySQLdb=mysqlclient OpenSSL=pyOpenSSL PIL=pillow pkg_resources=setuptools
		pptx=python-pptx psycopg2=psycopg2-binary serial=pyserial skimage=scikit-image sklearn=scikit-learn
		tkinter=apt:python3-tk yaml=PyYAML zmq=pyzmq pip= ensurepip= app= src= test= tests= lib= main= utils= config=`
	commandPackages = `black=black flake8=flake8 mypy=mypy ruff=ruff eslint=npm:eslint jest=npm:jest mocha=npm:mocha
		prettier=npm:prettier tsc=npm:typescript vitest=npm:vitest node=apt:nodejs npx=apt:npm cc=apt:build-essential
		gcc=apt:build-essential g++=apt:build-essential go=apt:golang-go java=apt:default-jdk-headless
		javac=apt:default-jdk-headless mvn=apt:maven convert=apt:imagemagick dot=apt:graphviz pdftotext=apt:poppler-utils
		psql=apt:postgresql-client xz=apt:xz-utils pip= pip3= uv= poetry= conda= brew= sudo= docker= source=`
)

func packageOfModule(module string) string {
	if name, known := lookUp(modulePackages, module); known {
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
	if name, known := lookUp(commandPackages, command); known {
		return name
	}
	if strings.HasSuffix(command, ".py") || strings.HasSuffix(command, ".sh") {
		return ""
	}
	return "apt:" + command
}
