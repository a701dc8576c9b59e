package index

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sandpiper/internal/text/outline"
)

// requestBytes is how much is read at each end of a long request.
const requestBytes = 8 << 10

// request is what a text in words says about where to look. None of it depends on the text's language.
type request struct {
	// terms and pairs have a weight each: more for what is repeated, or is in the first line.
	terms, pairs map[term]float64
	// title has the terms of the first line.
	title map[term]bool
	// names has each word as it is written: 1 if it looks like code, and less if it may be just a word.
	names map[term]float64
	// members has the pairs of names that a dot joins.
	members map[term]bool
	// places are the files that it names, with the line and function if it is a frame of a traceback.
	places []place
	// modules are its dotted names, with slashes for the dots.
	modules []string
}

type place struct {
	path     string
	line     int
	function string
	// weight is 1 for the innermost frame, and falls with each call further out.
	weight float64
}

var (
	// placePattern matches `"a/b.py", line 3, in f`, `a/b.js:3`, `a/b.py#L3`, `a/b.cs(3,1)` and a path alone.
	placePattern = lazy(`([\w@./\\-]*\w\.[A-Za-z]\w{0,5})\b(?:(?:", line |:|#L|\()(\d+))?(?:[,:]? in (\w+))?`)
	// callerPattern matches the start of a frame of JavaScript or Java, which has the function before the file.
	callerPattern = lazy(`^\s*at (?:async |new )?[\w$.<>/]*?([\w$]+) ?\(`)
	modulePattern = lazy(`\w+(?:(?:\.|::)\w+)+`)
)

func readRequest(text string) request {
	text = strings.TrimSpace(text)
	if len(text) > 2*requestBytes {
		text = text[:requestBytes] + "\n" + text[len(text)-requestBytes:]
	}
	r := request{
		terms: map[term]float64{}, pairs: map[term]float64{}, title: map[term]bool{},
		names: map[term]float64{}, members: map[term]bool{},
	}
	for i, line := range strings.Split(text, "\n") {
		eachWordTerm(line, func(t term, isPair bool) {
			if isPair {
				r.pairs[t] = 1
				return
			}
			r.terms[t]++
			if i == 0 {
				r.title[t] = true
			}
		})
		r.addNames(line, i == 0)
		r.addPlaces(line)
	}
	for t, count := range r.terms {
		r.terms[t] = 1 + math.Log(count)
		if r.title[t] {
			r.terms[t] += 2
		}
	}
	r.weighFrames(strings.Contains(text, `", line `) || strings.Contains(text, ": in "))
	for _, name := range modulePattern().FindAllString(text, -1) {
		r.modules = append(r.modules, strings.NewReplacer("::", "/", ".", "/").Replace(name))
	}
	slices.Sort(r.modules)
	r.modules = slices.Compact(r.modules)
	return r
}

func (r *request) addNames(line string, isTitle bool) {
	var previous term
	for at, word := range words(line) {
		before, after, name := line[:at], line[at+len(word):], exact(word)
		isMember := endsWith(before, ".", "::", "#") && previous != 0
		if isMember {
			r.members[pair(previous, name)] = true
		}
		weight := 0.3
		if isMember || endsWith(before, "`") || strings.HasPrefix(after, "(") || strings.Contains(word, "_") ||
			strings.ContainsFunc(word[1:], unicode.IsUpper) {
			weight = 1
		}
		if isTitle {
			weight *= 2
		}
		r.names[name], previous = max(r.names[name], weight), name
	}
}

func (r *request) addPlaces(line string) {
	for _, found := range placePattern().FindAllStringSubmatch(line, -1) {
		p := place{path: path.Clean(strings.ReplaceAll(found[1], `\`, "/")), function: found[3], weight: 1}
		if !outline.IsCode(p.path) {
			continue
		}
		p.line, _ = strconv.Atoi(found[2]) // 0 if there is none
		if caller := callerPattern().FindStringSubmatch(line); caller != nil {
			p.function = caller[1]
		}
		r.places = append(r.places, p)
	}
}

// weighFrames takes the order of a traceback: Python's ends with the innermost call, and the others begin with it.
func (r *request) weighFrames(innermostLast bool) {
	if innermostLast || slices.ContainsFunc(r.places, func(p place) bool { return p.function != "" && path.Ext(p.path) == ".py" }) {
		slices.Reverse(r.places)
	}
}
