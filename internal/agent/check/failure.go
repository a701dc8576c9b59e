package check

import (
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/agent/intent"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace/index"
)

// failureBytes bounds a failure as the model gets it. It can run the check itself for more.
const failureBytes = 1200

// Failure is one failing test, or of output that names none, the part that looks like its trouble.
type Failure struct {
	// Name and File tell the same failure again in another run.
	Name, File, Text string
	// Named is set if Name is that of a test.
	Named bool
}

var (
	// failureStart knows pytest, unittest, go test, cargo, Jest, Vitest and TAP. Its one group that matches is the name.
	failureStart = lazy(`^(?:_+ ([^_ ].*?) _+|(?:FAIL|ERROR): (\w+ \(.*\))|\s*--- FAIL: (\S+).*|---- (\S+) stdout ----|` +
		`\s*● (.+)|\s*FAIL +(\S+ > .+)|\s*not ok \d+ - (.+))$`)
	failureEnd = lazy(`^(?:={3,}|Ran \d+ test|FAIL\b|ok\s|failures:|Test Suites:|# Subtest|1\.\.\d|\d+ (?:failed|error))`)
	trouble    = lazy(`(?i)\b(?:fail\w*|\w*error|panic\w*|traceback|exception|assert\w*|undefined)\b|^\S+:\d+:`)
	// pytestFact is a line of a pytest traceback that is more than a quotation of the source.
	pytestFact  = lazy(`^(?:[>E] |\S+:\d+:|\w+ = )`)
	pytestNoise = lazy(`^E\s*(?:Use -v.*|Full diff:|Hint: .*)?$|-packages/|^/usr/lib/`)
	// buildError is trouble that belongs to no test.
	buildError  = lazy(`^\S+:\d+(?::\d+)?: (?:fatal )?error|^\S+\.go:\d+:\d+: |^(?:Sorry: )?\w*Error: |^error(?:\[\w+\])?: [^t]`)
	failedTally = lazy(`(?m)\b[1-9]\d* (?:failed|failing)\b|^FAIL(?:ED)?\b`)
	shortFrame  = lazy(`^\S+:\d+: in `)
	address     = lazy(`<(?:function )?([\w.]+)(?: object)? at 0x\w+>`)
	varying     = lazy(`0x[0-9a-f]+|\d+`)
	passedCount = lazy(`(\d+) (?:passed|passing)\b`)
	tally       = lazy(`\d+ (?:passed|failed|errors?|passing|failing)\b(?:[,;] \d+ \w+)*`)
)

// Failures reads the output of a check that failed. It returns at least one.
func Failures(output string) (found []Failure) {
	lines := strings.Split(strings.TrimRight(output, "\n"), "\n")
	stray := -1
	for i := 0; i < len(lines); i++ {
		match := failureStart().FindStringSubmatch(lines[i])
		if match == nil {
			if stray < 0 && buildError().MatchString(lines[i]) {
				stray = i
			}
			continue
		}
		end := i + 1
		// Go names a test, and then each of its subtests.
		for end < len(lines) && !failureEnd().MatchString(lines[end]) &&
			(!failureStart().MatchString(lines[end]) || end == i+1 && strings.Contains(lines[i], "--- FAIL")) {
			end++
		}
		name := strings.Join(match[1:], "")
		text := trim(name, lines[i:end])
		found = append(found, Failure{Name: name, File: testFile(text), Text: text, Named: true})
		i = end - 1
	}
	if len(found) > 0 {
		if stray >= 0 {
			found = append(found, Failure{Name: varying().ReplaceAllString(lines[stray], ""), Text: ends(strings.Join(lines[max(stray-3, 0):stray+1], "\n"))})
		}
		return found
	}
	first := slices.IndexFunc(lines, trouble().MatchString)
	if first < 0 {
		first = len(lines) - 15
	}
	text := ends(strings.Join(lines[max(first-1, 0):], "\n"))
	return []Failure{{Name: varying().ReplaceAllString(text, ""), Text: text}}
}

// testFile returns the first test that a failure names by its file.
func testFile(text string) string {
	for _, file := range intent.Files(text) {
		if index.IsTest(file) {
			return file
		}
	}
	return ""
}

func trim(name string, lines []string) string {
	if strings.HasPrefix(lines[0], "_") && slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "E ") }) {
		facts := []string{name}
		for i, line := range lines[1:] {
			// A short traceback has no > before the line that ran; it follows the line that says where.
			ran := shortFrame().MatchString(lines[i]) && !pytestNoise().MatchString(lines[i]) && strings.HasPrefix(line, " ")
			line = address().ReplaceAllString(strings.Join(strings.Fields(line), " "), "$1")
			// Of a deep recursion, one round says all.
			if (ran || pytestFact().MatchString(line)) && !pytestNoise().MatchString(line) && !slices.Contains(facts, line) {
				facts = append(facts, tools.Clip(line, 240))
			}
		}
		lines = facts
	}
	return ends(strings.TrimSpace(strings.Join(lines, "\n")))
}

// ends keeps both ends of a long failure: compilers lead with the cause, and tracebacks end with it.
func ends(text string) string {
	if len(text) <= failureBytes {
		return text
	}
	tail := text[len(text)-failureBytes/3:]
	if _, whole, ok := strings.Cut(tail, "\n"); ok {
		tail = whole
	}
	return strings.TrimSuffix(tools.Head(text, failureBytes*2/3), "\n") + "\n[…]\n" + strings.ToValidUTF8(tail, "")
}

func passedIn(output string) (passed int) {
	for _, match := range passedCount().FindAllStringSubmatch(output, -1) {
		n, _ := strconv.Atoi(match[1]) // too many digits count as many
		passed += min(n, 1<<30)
	}
	return passed
}

// tallyOf returns the runner's own count, such as "1 failed, 2 passed", if it gives just one at its end.
func tallyOf(output string) string {
	if strings.Count(output, "test result:") > 1 {
		return "" // cargo counts each binary apart
	}
	all := tally().FindAllString(output[max(len(output)-400, 0):], -1)
	if len(all) == 0 {
		return ""
	}
	return all[len(all)-1]
}
