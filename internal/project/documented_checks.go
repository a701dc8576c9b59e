package project

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/textutil"
)

// These belong to no language that has an Ecosystem.
var (
	otherRunners = []string{
		`(?:make|just|task|rake) (?:tests?|check)`, `rspec`, `(?:[\w.-]*[_-])?(?:run)?(?:tests?|check)\.(?:sh|py)`,
	}
	otherRunnerPrefixes = []string{`\w+=\S+`, `timeout \S+`, `bundle exec`, `bash`, `sh`, pythonProgram, `-m`}
)

// testCommand matches a command of a shell line that runs tests. Its groups are the runner and its arguments.
var testCommand = sync.OnceValue(func() *regexp.Regexp {
	prefixes := append(collect(func(f Facts) []string { return f.Launchers }), otherRunnerPrefixes...)
	runners := append(collect(func(f Facts) []string { return f.TestRunners }), otherRunners...)
	return regexp.MustCompile(`(?m)(?:^|[;&|(] *)(?:(?:` + strings.Join(prefixes, "|") + `) )*(?:[\w./-]*/)?(` +
		strings.Join(runners, "|") + `)(?:$|[;&|)]|[ \t]([^;&|)\n]*))`)
})

// picksTests matches arguments that name single tests or files.
var picksTests = sync.OnceValue(func() *regexp.Regexp {
	options := strings.Join(collect(func(f Facts) []string { return f.FilterOptions }), "|")
	return regexp.MustCompile(`(?:^|\s)(?:(?:` + options + `)(?:[ =]|$)|` +
		`[^\s*=-][^\s*=]*(?:::|\.(?:py|go|rb|[cm]?[jt]sx?)\b))`)
})

var (
	inlineCode = textutil.Pattern("`([^`\n]+)`")
	// checkLabel matches the start of a line that says that what follows is the check.
	checkLabel = textutil.Pattern(`(?i)^[\s*#|-]*(?:(?:the )?(?:checks?|tests?|test command)[\s*]*[:|]|` +
		`(?:run (?:the |all )*tests(?: with)?|(?:check|test) with)[\s*]*:?)[\s*]*` + "`")
	placeholder = textutil.Pattern(`<[\w/. -]+>|path/to|\{\w+\}|--watch\b(?:[^=]|$)|--watchAll(?:[^=]|$)|--ui\b|` +
		`--collect-only|--help|--update|(?:jest|vitest|--) -u\b|\s\.\.\.|…`)
	forbids = textutil.Pattern(`(?i)\b(?:never|not|don't|avoid|instead of)\b[^.;,:]*$`)
	example = textutil.Pattern(`(?i)\b(?:single|one|specific|individual|example|e\.g)\b`)
	// looksOnly matches the programs that a rule may ask for, but that check nothing.
	looksOnly = textutil.Pattern(`^(?:git|gh|ls|cat|grep|rg|find|echo|cd)(?: [^;&|]*)?$`)
)

// How likely a command is to run all the tests, the best first.
const (
	labelled = iota
	whole
	someFolders
	notACheck
)

// NamedChecks returns the commands in an AGENTS.md that run the project's whole tests, the best first.
func NamedChecks(rules string) []string {
	var ranked [notACheck + 1][]string
	fenced := false
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(rules, "\r", ""), "\\\n", "")) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced
		case fenced:
			command, _, _ := strings.Cut(strings.TrimPrefix(line, "$ "), " #")
			command = strings.TrimSpace(command)
			rank := rankOf(command)
			ranked[rank] = append(ranked[rank], command)
		default:
			rankLine(line, func(rank int, command string) { ranked[rank] = append(ranked[rank], command) })
		}
	}
	var commands []string
	for _, command := range slices.Concat(ranked[:notACheck]...) {
		if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// rankLine ranks each piece of code in a line of prose.
func rankLine(line string, add func(rank int, command string)) {
	underLabel, end := checkLabel().MatchString(line), 0
	isExample := example().MatchString(inlineCode().ReplaceAllString(line, ""))
	forbidden := false
	for _, span := range inlineCode().FindAllStringSubmatchIndex(line, -1) {
		before, command := line[end:span[0]], strings.TrimSpace(line[span[2]:span[3]])
		isAlternative := end > 0 && slices.Contains([]string{"or", "/", ""}, strings.Trim(before, " ,("))
		forbidden = forbidden && isAlternative || forbids().MatchString(before)
		underLabel = underLabel && (end == 0 || isAlternative)
		end = span[1]
		rank := rankOf(command)
		switch {
		case forbidden:
		case underLabel && isCommand(command) && (rank != notACheck || !isExample):
			add(labelled, command)
		default:
			add(rank, command)
		}
	}
}

// isCommand tells a command that can be run as it stands from a file's name or a pattern.
func isCommand(text string) bool {
	isFile := !strings.Contains(text, " ") && !strings.HasPrefix(text, "./") && !strings.HasSuffix(text, ".sh") &&
		strings.ContainsAny(text, ".*") && !strings.Contains(text, "bin/")
	isScriptName := strings.HasSuffix(text, ".sh") && !strings.ContainsAny(text, " /")
	isFolder := strings.HasSuffix(text, "/") && !strings.Contains(text, " ")
	return text != "" && !isFile && !isScriptName && !isFolder && !strings.HasPrefix(text, "#") &&
		!placeholder().MatchString(text) && !looksOnly().MatchString(text)
}

func rankOf(command string) int {
	matches := testCommand().FindAllStringSubmatch(command, -1)
	if len(matches) == 0 || !isCommand(command) {
		return notACheck
	}
	rank := whole
	for _, match := range matches {
		rank = max(rank, rankOfArguments(match[1], match[2]))
	}
	return rank
}

func rankOfArguments(runner, arguments string) int {
	if picksTests().MatchString(arguments) && !strings.Contains(arguments, "discover") {
		return notACheck
	}
	rank, previous := whole, ""
	for word := range strings.FieldsSeq(arguments) {
		isValue := strings.HasPrefix(previous, "-") &&
			!slices.Contains([]string{"--", "-v", "-q", "-x", "-race"}, previous)
		previous = word
		switch {
		case strings.HasPrefix(runner, "make") && strings.Contains(word, "="):
			rank = someFolders
		case isValue || strings.HasPrefix(word, "-") || strings.ContainsAny(word, "<>"):
		case slices.Contains([]string{".", "./...", "discover", "test", "tests"}, strings.TrimSuffix(word, "/")):
		case strings.HasSuffix(word, "/..."), strings.HasPrefix(runner, "make"), strings.Contains(word, "*"),
			strings.Contains(word, "/") && runner != "go test":
			rank = someFolders
		default:
			return notACheck
		}
	}
	return rank
}
