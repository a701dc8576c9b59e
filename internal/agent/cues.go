package agent

import (
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// This file guesses from its wording what a request wants, or what an answer claims. The patterns are English:
// in another language a request counts as a plain change, and an answer as claiming nothing.
// A cue is a guess, so it may only add help: it must never drop an edit or delete content.

// cue returns a test for a pattern in any case of letters.
func cue(expression string) func(string) bool {
	compiled := textutil.Pattern("(?i)" + expression)
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	asks = cue(`(^|[.:]\s+)(what|which|why|how|who|is|are|does|where (is|are|do|does)|explain|describe|` +
		`summari[sz]e|tell me|show me)\b|[?？؟]\s*$`)
	orders = cue(`^(please )?(can|could|would|will) you (please )?(correct|mend|improve|rewrite|move|put|use|turn|` +
		`clean|tidy|get rid)|(^|[.?!:,;]\s+|\b(and|then|please|you)\s+)(fix|repair|add|change|make|write|create|` +
		`rename|remove|delete|update|set|implement|refactor|replace|convert|save|move)\b`)

	// AboutTests reports whether a request speaks of failing tests.
	AboutTests = cue(`\b(fail\w*|broken|red|fix)\b[^.]{0,24}\b(tests?|pytest|specs?|suite|checks?|CI|build)\b` +
		`|\b(tests?|pytest|specs?|suite|checks?|CI|build)\b[^.]{0,32}\b(fail\w*|pass\w*|broken?|red|green|fix)\b|` +
		`\bwhat fails\b`)
	// MentionsTests reports whether a text has the word for a test, in any of the most widely written languages.
	MentionsTests = cue(`\btest|prueba|тест|测试|測試|テスト|테스트|اختبار|परीक्षण|kiểm thử|pengujian`)
	// Removes reports whether a request speaks of deleting something, if only to forbid it.
	Removes = cue(`\b(remove|delete|drop|get rid)\b`)
	// Reconsiders reports whether an answer has second thoughts about what it has just written.
	Reconsiders = cue(`\b(wait|however|actually|alternatively|oops|sorry|hmm+|on second thought|` +
		`not (quite )?right|still (wrong|fails))\b`)
	// AnyFault reports whether a request asks for a fix and does not say of what.
	AnyFault = cue(`^\W*(please |can you )?(find and )?fix( (the|this|a|all|any|my))*( (it|bugs?|errors?|crash|` +
		`code))?( here| please)?\W*$`)
	// AboutFault reports whether a request speaks of something that does not work.
	AboutFault = cue(`\b(bugs?|buggy|\w*errors?|crash\w*|broken|wrong\w*|incorrect\w*|fail\w*)\b|^\W*fix( it|` +
		` this)?\W*$`)

	builds = cue(`^\W*(please |can you |could you )?(add|create|write|implement|rename|refactor|document|move|` +
		`remove|delete|bump)\b`)

	succeeds = cue(`\b(tests?|test cases?|suite|checks?|everything|all)\b[^.\n]{0,40}\b(pass(es|ed|ing)?|green|` +
		`succeed(s|ed)?|successful(ly)?)\b|\bpass(es|ed)? (all|the) (the )?test`)
	hedges = cue(`\b(not|no|n't|cannot|fail\w*|except|until|whether|if|once|to (make|get|see))\b|n't\b`)

	announces = cue(`^(ok(ay)?|so|now|next|first|then|alright|[,. ])*(let me|let's|let us|i'll|i will|` +
		`i am going to|i'm going to|i need to|we need to)\b`)
	offers = cue(`let me know|\bif\b|\bonce\b|\bwait\b|\b(leave|stop|keep|be happy)\b`)
)

// IsQuestion reports whether a request wants an answer and no change.
func IsQuestion(request string) bool {
	request = strings.TrimSpace(request)
	return asks(request) && !orders(request)
}

// ReportsFault is AboutFault, but not for a request such as "add error handling".
func ReportsFault(request string) bool { return AboutFault(request) && !builds(request) }

// AsksForOtherWork reports whether a request is about something else than a fault or the tests.
func AsksForOtherWork(request string) bool {
	return !AboutTests(request) && (builds(request) || !AboutFault(request) && len(FilesIn(request)) > 0)
}

// ClaimsSuccess reports whether an answer says that tests pass.
func ClaimsSuccess(answer string) bool {
	answer = noFailures().ReplaceAllString(answer, "")
	return slices.ContainsFunc(sentences(answer), func(sentence string) bool {
		return succeeds(sentence) && !hedges(sentence)
	})
}

// Announces reports whether an answer ends by saying what its writer is about to do.
func Announces(answer string) bool {
	answer = strings.TrimSpace(strings.ReplaceAll(answer, "’", "'"))
	all := sentences(answer)
	if len(all) == 0 {
		return false
	}
	last := strings.TrimSpace(all[len(all)-1])
	return strings.HasSuffix(answer, ":") ||
		announces(last) && !offers(last) && !strings.HasSuffix(answer, "?") && !strings.Contains(last, ": ")
}

func sentences(text string) []string {
	return strings.FieldsFunc(strings.NewReplacer(". ", "\n", "! ", "\n").Replace(text), func(r rune) bool {
		return r == '\n'
	})
}

var (
	noFailures = textutil.Pattern(`(?i)\b(no|0|zero|without( any)?) (\w+ )?(fail|error|issue)\w*`)
	word       = textutil.Pattern(`[\pL_][\pL\d_]*`)
	fileName   = textutil.Pattern(`[\pL\d_./-]*[\pL\d_]\.[a-zA-Z]\w{0,7}\b`)
	codeName   = textutil.Pattern("`(\\w+)`|(\\w+)\\(|\\b(?:function|class|method|variable|constant) (\\w+)|" +
		"\\b([a-zA-Z\\d]+_\\w+|[a-zA-Z][a-z]*[A-Z]\\w*)\\b|\\b(\\w+) (?:function|class|method)\\b")
)

// WordsIn lists the words and identifiers of a text.
func WordsIn(text string) []string { return word().FindAllString(text, -1) }

// FilesIn lists what looks like a file's name in a text, whether or not there is one.
func FilesIn(text string) (names []string) {
	for _, name := range fileName().FindAllString(text, -1) {
		name = strings.TrimPrefix(strings.TrimPrefix(name, "/workspace/"), "./")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// commonWords can stand next to "function" or "class" without being its name.
var commonWords = []string{
	"a", "an", "the", "this", "new", "each", "that", "which", "to", "in", "is", "for", "and", "named", "called",
	"with", "of",
}

// NamesIn lists the words of a text that are plainly names in code.
func NamesIn(text string) (names []string) {
	// Spelt out twice, the word "function" can serve the names on both of its sides.
	for _, kind := range []string{"function", "class", "method"} {
		text = strings.ReplaceAll(text, " "+kind+" ", " "+kind+" "+kind+" ")
	}
	for _, match := range codeName().FindAllStringSubmatch(text, -1) {
		name := strings.Join(match[1:], "")
		if len(name) > 1 && !slices.Contains(names, name) && !slices.Contains(commonWords, name) {
			names = append(names, name)
		}
	}
	return names
}
