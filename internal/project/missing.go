package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file reads from a call what the sandbox lacks. All that it finds was written by a model, or by its code.

// installCommands are the commands that install, each with the prefix of its packages.
var installCommands = []struct {
	programs, verbs []string
	prefix          string
}{
	{[]string{"pip", "uv", "poetry", "pdm", "pipenv", "pipx", "conda"}, []string{"install", "add", "sync"}, ""},
	{[]string{"npm", "pnpm", "yarn", "bun"}, []string{"install", "add", "i", "ci"}, "npm:"},
	{[]string{"apt", "apt-get"}, []string{"install"}, "apt:"},
	{[]string{"go"}, []string{"get", "download", "tidy"}, fromManifests},
	{[]string{"cargo"}, []string{"add", "fetch"}, fromManifests},
}

// fromManifests is the prefix of packages that /install does not take by name.
const fromManifests = "-"

var (
	// leadingWords may come before a package manager.
	leadingWords = []string{"sudo", "env", "time", "timeout", "python", "python3", "-m", "-y", "-E"}
	// optionsWithValues take the next word.
	optionsWithValues = []string{
		"-r", "--requirement", "--requirements", "-c", "--constraint", "--constraints", "-e", "--editable", "-i",
		"--index", "--index-url", "--extra-index-url", "--default-index", "--index-strategy", "--find-links", "-t",
		"--target", "--prefix", "--root", "--trusted-host", "--proxy", "--timeout", "--retries", "--only-binary",
		"--no-binary", "--python", "-p", "--python-version", "--platform", "--upgrade-strategy",
		"--upgrade-package", "--cache-dir", "--cache", "--registry", "--filter", "-F", "-C", "--cwd", "--dir",
		"--directory", "--project", "--package", "--script", "--group", "-G", "--extra", "--extras", "--with",
		"--without", "--only", "--source", "--tag", "--branch", "--rev", "--marker", "--bounds", "--resolution",
		"--prerelease", "--categories", "--channel", "--name", "--omit", "--include", "--loglevel", "-o", "-n",
	}
)

// takesValue knows the options that are a switch for one package manager, and take a value for another.
func takesValue(program, option string) bool {
	switch option {
	case "-w", "--workspace":
		return program == "npm"
	case "-E":
		return program == "poetry"
	case "--optional":
		return program == "uv"
	case "-P", "-f":
		return program == "uv" || program == "pip"
	}
	return slices.Contains(optionsWithValues, option)
}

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
	starts := regexp.MustCompile(`subprocess|os\.system|check_call|pip`)
	quoted := regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	var commands strings.Builder
	for line := range strings.Lines(python) {
		command, isMagic := strings.CutPrefix(strings.TrimSpace(line), "!")
		if isMagic {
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
		return program(word) != "" && !slices.Contains(leadingWords, program(word)) && !strings.Contains(word, "=")
	})
	if start < 0 {
		return nil, false
	}
	manager := program(words[start])
	var operands []string
	for i := start + 1; i < len(words); i++ {
		isSubcommandGroup := len(operands) == 0 && (words[i] == "pip" || words[i] == "mod")
		if takesValue(manager, words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") && !isSubcommandGroup {
			operands = append(operands, words[i])
		}
	}
	for _, command := range installCommands {
		if len(operands) == 0 || !slices.Contains(command.programs, manager) ||
			!slices.Contains(command.verbs, operands[0]) {
			continue
		}
		for _, operand := range operands[1:] {
			if command.prefix != fromManifests && isPackage(command.prefix, operand) {
				names = append(names, command.prefix+operand)
			}
		}
		return names, true
	}
	return nil, false
}

// isPackage leaves out files, and what only pip itself needs.
func isPackage(prefix, operand string) bool {
	isFile := matches(operand, "*.txt", "*.whl", "*.gz", "*.tgz", "*.zip", "*.deb")
	isForPip := prefix == "" && matches(operand, "pip", "setuptools", "wheel")
	return !isFile && !isForPip && !strings.Contains(operand, ":") && ValidName(prefix+operand) == nil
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
