package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file reads from a call what the sandbox lacks. All that it finds was written by a model, or by its code.

// manifests are the files that say what to install, as patterns of their lower-case names.
const manifests = `*requirements*.txt *requirements*.in constraints*.txt pyproject.toml setup.py setup.cfg pipfile .python-version *.lock
	package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml .nvmrc .node-version
	go.mod go.sum go.work cargo.toml rust-toolchain rust-toolchain.toml pom.xml cmakelists.txt meson.build makefile`

// IsManifest tells them from the other files that a build may see, such as a README.
func IsManifest(name string) bool {
	dir, base := path.Split(strings.ToLower(name))
	return path.Base(dir) == "requirements" || slices.ContainsFunc(strings.Fields(manifests), func(pattern string) bool {
		matches, _ := path.Match(pattern, base)
		return matches
	})
}

// managers are the commands that install, each with the prefix of its packages. Those with fromManifests take no name of ours.
var managers = []struct{ programs, verbs, prefix string }{
	{"pip uv poetry pdm pipenv pipx conda", "install add sync", ""},
	{"npm pnpm yarn bun", "install add i ci", "npm:"},
	{"apt apt-get", "install", "apt:"},
	{"go", "get download tidy", fromManifests},
	{"cargo", "add fetch", fromManifests},
}

const (
	fromManifests = "-"
	// lead words may come before a manager, and valued options take the next word.
	lead   = "sudo env time timeout python python3 -m -y -E"
	valued = `-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url -f --find-links -t --target --prefix --root
		--trusted-host --proxy --timeout --retries --only-binary --no-binary --python -p --cache-dir --cache --registry -w --workspace
		--filter -F -C --group -G --extra --omit --include --loglevel -o -n`
)

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// PackagesInstalledBy reports whether shell or Python code runs a package manager to install, and lists the names that
// /install would take. Paths, URLs and options are left out.
func PackagesInstalledBy(language, code string) (names []string, tries bool) {
	if language == "python" {
		code = commandsIn(code)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return nil, false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if command, ok := node.(*syntax.CallExpr); ok {
			found, installs := installedBy(quotedWords(command.Args))
			names, tries = append(names, found...), tries || installs
		}
		return true
	})
	return slices.Compact(slices.Sorted(slices.Values(names))), tries
}

// commandsIn makes a shell command of the strings on each line that names a process or pip.
func commandsIn(python string) string {
	starts, quoted := regexp.MustCompile(`subprocess|os\.system|check_call|pip`), regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	var commands strings.Builder
	for line := range strings.Lines(python) {
		if command, magic := strings.CutPrefix(strings.TrimSpace(line), "!"); magic {
			commands.WriteString(command)
		} else if starts.MatchString(line) && !strings.Contains(line, "print(") {
			for _, match := range quoted.FindAllStringSubmatch(line, -1) {
				text := match[1] + match[2]
				if !strings.Contains(text, " ") {
					text = match[0]
				}
				commands.WriteString(text + " ")
			}
		}
		commands.WriteString("\n")
	}
	return commands.String()
}

// quotedWords gives a word that only the shell knows a value that is no name.
func quotedWords(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		text := ""
		syntax.Walk(word, func(node syntax.Node) bool {
			switch part := node.(type) {
			case nil, *syntax.Word, *syntax.DblQuoted:
				return true
			case *syntax.Lit:
				text += part.Value
			case *syntax.SglQuoted:
				text += part.Value
			default:
				text += "$"
			}
			return false
		})
		texts = append(texts, text)
	}
	return texts
}

func installedBy(words []string) (names []string, installs bool) {
	// Without its version, python3.11 is python, and the 60 of timeout 60 is nothing.
	program := func(word string) string { return strings.TrimRight(path.Base(word), "0123456789.") }
	start := slices.IndexFunc(words, func(word string) bool {
		return program(word) != "" && !among(lead, program(word)) && !strings.Contains(word, "=")
	})
	if start < 0 {
		return nil, false
	}
	var operands []string
	for i := start + 1; i < len(words); i++ {
		if among(valued, words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") && (len(operands) > 0 || !among("pip mod", words[i])) {
			operands = append(operands, words[i])
		}
	}
	for _, manager := range managers {
		if len(operands) == 0 || !among(manager.programs, program(words[start])) || !among(manager.verbs, operands[0]) {
			continue
		}
		for _, operand := range operands[1:] {
			name := manager.prefix + operand
			if manager.prefix != fromManifests && !strings.Contains(operand, ":") && !namesFile(operand) && !among("pip setuptools wheel", name) && ValidName(name) == nil {
				names = append(names, name)
			}
		}
		return names, true
	}
	return nil, false
}

func namesFile(name string) bool { return among(".txt .whl .gz .tgz .zip .deb", path.Ext(name)) }

// MissingPackage returns the package that output says is missing. It passes over a name that one of the project's files has:
// that is a wrong import, and the package of that name is a stranger's.
func MissingPackage(output string, files func() []string) (name string, ok bool) {
	if name, ok = Missing(output); !ok {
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
