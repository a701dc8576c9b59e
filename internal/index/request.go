package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"sandpiper/internal/textutil"
)

const (
	// requestBytes is how much is read at each end of a long request.
	requestBytes = 8 << 10
	// A word this far into the request counts half. Reports say what is wrong first, and list versions last.
	halfWeightBytes = 1500
	// titleWeight is added to that of a word in the first line.
	titleWeight = 2
	// proseWeight is that of a name that may be just a word, where one that looks like code has 1.
	proseWeight = 0.3
)

// request is what a text says about where to look. It is read by its shape, so its language does not matter.
type request struct {
	// terms are sorted.
	terms []wanted
	// names has a weight for each word as it is written, and members has the pairs of them that a dot joins.
	names   map[term]float64
	members map[term]bool
	places  []place
}

type wanted struct {
	term            term
	weight          float64
	isPair, inTitle bool
}

// boilerplate matches the hidden instructions of an issue's template, and the start of a link.
var boilerplate = textutil.Pattern(`(?s)<!--.*?-->|https?://[^/\s]+`)

func readRequest(text string) request {
	if len(text) > 2*requestBytes {
		text = text[:requestBytes] + "\n" + text[len(text)-requestBytes:]
	}
	text = strings.TrimSpace(boilerplate().ReplaceAllString(text, " "))
	r := request{names: map[term]float64{}, members: map[term]bool{}, places: readPlaces(text)}
	terms, offset := map[term]wanted{}, 0
	for line := range strings.Lines(text) {
		nearness := halfWeightBytes / float64(halfWeightBytes+offset)
		eachWordTerm(line, func(t term, isPair bool) {
			terms[t] = wanted{t, terms[t].weight + nearness, isPair, terms[t].inTitle || offset == 0}
		})
		r.addNames(line, offset == 0)
		offset += len(line)
	}
	for _, w := range terms {
		if w.weight > 1 {
			w.weight = 1 + math.Log(w.weight)
		}
		if w.inTitle && !w.isPair {
			w.weight += titleWeight
		}
		r.terms = append(r.terms, w)
	}
	slices.SortFunc(r.terms, func(a, b wanted) int { return cmp.Compare(a.term, b.term) })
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
		weight := proseWeight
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
