package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file finds the packages that a call tried to install. All that it reads was written by a model.

// An installCommand is a way to install packages, such as `pip install`.
type installCommand struct {
	programs, verbs []string
	// group is a word that may come before the verb, as in `uv pip install`.
	group string
	// valueOptions take the next word as their value.
	valueOptions []string
	// prefix turns an operand into a name for /install.
	prefix string
	// ignored are the operands that need no install.
	ignored []string
}

// fromManifests is the prefix of packages that /install does not take by name.
const fromManifests = "-"

var aptInstall = installCommand{
	programs: []string{"apt", "apt-get"}, verbs: []string{"install"}, valueOptions: []string{"-c", "-o", "-t"},
	prefix: "apt:",
}

// leadingWords may come before a package manager.
var leadingWords = []string{"sudo", "env", "time", "timeout", "python", "python3", "-m", "-y", "-E"}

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

// quotedWords removes the quotes. It writes $ for a part that only the shell can expand, so that the word is no name.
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
	for _, command := range append(collect(func(f Facts) []installCommand { return f.Installers }), aptInstall) {
		if slices.Contains(command.programs, program(words[start])) {
			return command.packages(words[start+1:])
		}
	}
	return nil, false
}

// packages reports whether the arguments ask for an install, and lists the packages among them.
func (c installCommand) packages(arguments []string) (names []string, installs bool) {
	var operands []string
	for i := 0; i < len(arguments); i++ {
		word := arguments[i]
		isGroup := len(operands) == 0 && word == c.group
		if slices.Contains(c.valueOptions, word) {
			i++
		} else if !strings.HasPrefix(word, "-") && !isGroup {
			operands = append(operands, word)
		}
	}
	if len(operands) == 0 || !slices.Contains(c.verbs, operands[0]) {
		return nil, false
	}
	for _, operand := range operands[1:] {
		if c.isPackage(operand) {
			names = append(names, c.prefix+operand)
		}
	}
	return names, true
}

func (c installCommand) isPackage(operand string) bool {
	isFile := matches(operand, "*.txt", "*.whl", "*.gz", "*.tgz", "*.zip", "*.deb")
	return c.prefix != fromManifests && !isFile && !slices.Contains(c.ignored, operand) &&
		!strings.Contains(operand, ":") && ValidName(c.prefix+operand) == nil
}
