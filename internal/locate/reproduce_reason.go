package locate

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

var (
	errorName = textutil.Pattern(`\b[A-Z]\w*(?:Error|Exception)\b`)
	// testMistake matches what a test fails with when it is itself wrongly written.
	testMistake = textutil.Pattern(`\b(?:(?:Name|Import|ModuleNotFound|Syntax|Indentation|Reference)Error)\b|` +
		`fixture '\w+' not found|` +
		`(?i:cannot find|undefined:|could not compile|compilation (?:error|failed))`)
	// raised matches the start of a message that is an exception's, and no assertion's.
	raised = textutil.Pattern(`^[\w.]*(?:Error|Exception)\b`)
)

// judge says whether some test fails for the reason that the request states.
func judge(request string, trace *Trace) Reproduction {
	evidence := trace.Evidence
	if trace.Report == nil {
		return Reproduction{Problem: "The tests could not be run on the old code."}
	}
	if evidence.Passed {
		return Reproduction{Problem: "The tests pass on the old code, so none of them shows the bug. " +
			"Expect the right result, not the present one, in a file that `" + evidence.Check + "` runs."}
	}
	var problem string
	for _, failure := range evidence.Failures {
		test := failure.Result()
		gist, _, _ := strings.Cut(failure.Message, "\n")
		named := strings.TrimPrefix(failure.Name+": "+tools.Clip(gist, 160), ": ")
		why := wrongReason(request, test)
		if why == "" {
			return Reproduction{Failure: named, evidence: evidence}
		}
		problem = cmp.Or(problem, "The test fails, but "+why+": "+named)
	}
	return Reproduction{Problem: problem}
}

// wrongReason says why a failure is not the one in the request, or is empty.
func wrongReason(request string, test project.TestResult) string {
	stated := errorName().FindAllString(request, -1)
	isStated := slices.ContainsFunc(stated, func(name string) bool { return strings.Contains(test.Message, name) })
	inSource := slices.ContainsFunc(test.Stack, func(frame project.Frame) bool { return index.IsSource(frame.Path) })
	thrown := raised().FindString(test.Message)
	isException := thrown != "" && !strings.Contains(thrown, "Assertion")
	switch {
	case isStated && (inSource || !testMistake().MatchString(test.Message)):
		return ""
	case test.LoadError || !inSource && (isException || testMistake().MatchString(test.Message)):
		return "from a mistake of its own"
	case isException && len(stated) > 0:
		return "not with the " + stated[0] + " of the request"
	case test.Covered != nil && !runsSource(test):
		return "it runs none of the project's code"
	}
	return ""
}

func runsSource(test project.TestResult) bool {
	for path := range test.Covered {
		if index.IsSource(path) {
			return true
		}
	}
	return false
}
