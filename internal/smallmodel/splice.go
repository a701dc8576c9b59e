package smallmodel

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
)

// A splice takes some lines as the edit of a longer function. It lines them up with the function's own, as a diff does.
// Whatever the model has not seen, or replaced with three dots, stays.
type splice struct {
	path string
	file outline.File
	// from and to bound the lines that may change, counted from 0. near breaks a tie between places.
	from, to, near int
	unseen         func(line string) bool
}

// pair is a line of the block, and the line of the file that it repeats or changes.
type pair struct{ given, file int }

const (
	// leastAlike is how alike two lines must be to be taken for versions of one.
	leastAlike = 0.5
	// leastFit is more than a closing bracket alone is worth.
	leastFit = 0.15
	// goodFit is the score per line of a block that repeats its place with a small change.
	goodFit = 0.5
	// skipCost is for each line that is deleted between two pairs, up to mostSkipCost. It keeps the pairs together.
	skipCost, mostSkipCost = 0.12, 0.7
	// mostLinks bounds how far back a pair looks for the one before it, and so the time for a long block.
	mostLinks = 400
	// mostDeleted is how many lines may go with hardly any in their place. More were only left out.
	mostDeleted = 3
)

var (
	token   = textutil.Pattern(`[\pL\d_]+|\S`)
	elision = textutil.Pattern(`(?i)^\s*(?:(?:#|//|/\*)\s*)?(?:\.\.\.|…)(?:\s.*|\*/|\(.*)?$|` +
		`^\s*(?:#|//|/\*).*\b(?:rest of|existing|remaining|unchanged|as before|remains? the same|other code)\b`)
)

// place returns the file with the block in it, and how well the block fits. That is 0 if it has no place.
// It goes among lines that the model has not seen only if it fits there well, and much better.
func (s splice) place(given source) (merged source, fit float64) {
	merged, fit = s.apply(given)
	s.unseen = func(string) bool { return false }
	anywhere, wider := s.apply(given)
	lines := nonBlank(slices.DeleteFunc(slices.Clone(given), elision().MatchString))
	if wider > fit+2*leastFit && wider >= goodFit*float64(len(lines)) {
		return anywhere, wider
	}
	return merged, fit
}

// replace is for a block that was asked for in place of some lines. It is placed like any other if it repeats
// lines around them, or is plainly a version of others.
func (s splice) replace(given source, from, to int) (merged source, fit float64) {
	old := source(s.file.Lines[from:to])
	given = s.withoutOld(given, old)
	pairs, fit := s.align(given)
	isContext := func(p pair) bool {
		line := strings.TrimSpace(given[p.given])
		return (p.file < from || p.file >= to) && line == strings.TrimSpace(s.file.Lines[p.file]) && !isBrackets(line)
	}
	isAsked := func(p pair) bool { return from <= p.file && p.file < to }
	opensBlock := func(lines source) bool {
		return s.openBrackets(lines) > 0 || strings.HasSuffix(bareCode(s.path, lines.String()), ":")
	}
	elsewhere := !slices.ContainsFunc(pairs, isAsked) && fit >= 1.2*goodFit*float64(len(nonBlank(given)))
	if slices.ContainsFunc(pairs, isContext) || elsewhere ||
		opensBlock(old) && !opensBlock(given) && slices.ContainsFunc(pairs, isAsked) {
		return s.place(given)
	}
	if opensBlock(old) && !opensBlock(given) {
		to = from // it cannot take the place of an opening, so it goes before it
	}
	given = slices.DeleteFunc(slices.Clone(given), elision().MatchString)
	given = reindent(given, marginOf(given), outline.Indent(old[0]), stepOf(given), stepOf(s.file.Lines[s.from:s.to]))
	return slices.Concat(s.file.Lines[:from], given, s.file.Lines[to:]), max(fit, goodFit)
}

// withoutOld is for a block that quotes the old lines above their new version, with comments that say so.
func (s splice) withoutOld(given, old source) source {
	code := sourceOf(bareCode(s.path, given.String()))
	if len(code) <= len(old) || !slices.Equal(nonBlank(code[:len(old)]), nonBlank(old)) {
		return given
	}
	words := token().FindAllString
	if likeness(words(code[len(old)], -1), words(old[0], -1)) == 0 ||
		outline.Indent(code[len(old)]) != outline.Indent(code[0]) {
		return given
	}
	return code[len(old):]
}

func (s splice) apply(given source) (merged source, fit float64) {
	pairs, fit := s.align(given)
	if len(pairs) == 0 {
		return nil, 0
	}
	given = s.indented(given, pairs)
	merged = s.merge(given, pairs)
	// A closing bracket at the block's end may be its own, or stand for one that the function has further down.
	want := s.openBrackets(s.file.Lines)
	for trial := merged; s.openBrackets(trial) != want; trial = s.merge(given, pairs) {
		last, end := pairs[len(pairs)-1], lastNonBlank(given)
		switch surplus := s.openBrackets(trial) < want; {
		case surplus && end > last.given && isBrackets(strings.TrimSpace(given[end])):
			given = given[:end]
		case len(pairs) > 1 && isBrackets(strings.TrimSpace(given[last.given])):
			pairs = pairs[:len(pairs)-1]
		default:
			return merged, fit
		}
	}
	return s.merge(given, pairs), fit
}

func lastNonBlank(lines source) int {
	end := len(lines) - 1
	for end > 0 && strings.TrimSpace(lines[end]) == "" {
		end--
	}
	return end
}

func (s splice) openBrackets(lines source) int {
	return outline.OpenBrackets(strings.Join(outline.Parse(s.path, lines.String()).Code, "\n"))
}

// link is a pair, with the best run of pairs that ends in it.
type link struct {
	pair
	total    float64
	previous *link
}

// align finds the pairs, in order, whose likeness less the cost of the steps between them is greatest.
func (s splice) align(given source) (pairs []pair, fit float64) {
	var links []*link
	best := &link{total: leastFit}
	givenCode := outline.Parse(s.path, given.String())
	for i, line := range given {
		if elision().MatchString(line) || i >= len(givenCode.Code) {
			continue
		}
		tokens, earlier := tokensOf(givenCode, i), links[max(len(links)-mostLinks, 0):]
		for j := s.from; j < s.to; j++ {
			worth := likeness(tokens, tokensOf(s.file, j))
			if worth == 0 || s.unseen(s.file.Lines[j]) {
				continue
			}
			worth -= 1e-5 * float64(max(j-s.near, s.near-j))
			l := &link{pair: pair{i, j}, total: worth}
			for _, before := range earlier {
				if before.file >= j || before.total+worth <= l.total {
					continue
				}
				if total := before.total + worth - s.stepCost(given, before.pair, l.pair); total > l.total {
					l.total, l.previous = total, before
				}
			}
			links = append(links, l)
			if l.total > best.total {
				best = l
			}
		}
	}
	if best.total == leastFit {
		return nil, 0
	}
	for l := best; l != nil; l = l.previous {
		pairs = append(pairs, l.pair)
	}
	slices.Reverse(pairs)
	return pairs, best.total
}

// stepCost is for the code that would be deleted between two pairs, and for a change in how they are nested.
func (s splice) stepCost(given source, from, to pair) (cost float64) {
	depth := func(lines []string, a, b int) int {
		return cmp.Compare(len(outline.Indent(lines[a])), len(outline.Indent(lines[b])))
	}
	if depth(given, from.given, to.given) != depth(s.file.Lines, from.file, to.file) {
		cost = 2 * skipCost
	}
	if slices.ContainsFunc(given[from.given:to.given], elision().MatchString) {
		return cost
	}
	for j := from.file + 1; j < to.file && cost < mostSkipCost; j++ {
		if !s.file.IsProse(j + 1) {
			cost += skipCost
		}
	}
	return cost
}

// tokensOf leaves out a comment at the line's end.
func tokensOf(file outline.File, i int) []string {
	return token().FindAllString(file.Lines[i][:len(strings.TrimRight(file.Code[i], " \t\r"))], -1)
}

// likeness is 1 for equal lines, less for short or changed ones, and 0 for lines that are not alike.
func likeness(a, b []string) float64 {
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	if slices.Equal(a, b) {
		if isBrackets(strings.Join(a, "")) {
			return 0.1
		}
		return min(0.4+0.2*float64(len(a)), 1)
	}
	rest, shared := slices.Clone(b), 0
	for _, t := range a {
		if i := slices.Index(rest, t); i >= 0 {
			rest, shared = slices.Delete(rest, i, i+1), shared+1
		}
	}
	alike := 2 * float64(shared) / float64(len(a)+len(b))
	if a[0] == b[0] && !isBrackets(a[0]) {
		alike = 0.75*alike + 0.3
	}
	if alike < leastAlike {
		return 0
	}
	return 1.1 * (min(alike, 1) - 0.35)
}

// indented gives the block the margin, and the tabs or spaces, of the lines that it replaces.
func (s splice) indented(given source, pairs []pair) source {
	given = slices.Clone(given)
	first, last := pairs[0], pairs[len(pairs)-1]
	keeps := func(p pair) bool { return outline.Indent(given[p.given]) == outline.Indent(s.file.Lines[p.file]) }
	if len(pairs) > 1 && keeps(last) && keeps(pairs[1]) {
		if outline.Indent(given[first.given]) == "" {
			// Only its margin was lost.
			given[first.given] = outline.Indent(s.file.Lines[first.file]) + given[first.given]
		}
		return given
	}
	var old []string
	for _, p := range pairs {
		old = append(old, s.file.Lines[p.file])
	}
	code := slices.DeleteFunc(slices.Clone(given), elision().MatchString)
	return reindent(given, marginOf(code), marginOf(old), stepOf(code), stepOf(s.file.Lines[s.from:s.to]))
}

func marginOf(lines []string) (margin string) {
	found := false
	for _, line := range lines {
		if indent := outline.Indent(line); strings.TrimSpace(line) != "" && (!found || len(indent) < len(margin)) {
			margin, found = indent, true
		}
	}
	return margin
}

// stepOf returns one level of indentation: that of the first line which a colon or a brace leads into.
func stepOf(lines []string) string {
	for i := 1; i < len(lines); i++ {
		above := strings.TrimSpace(lines[i-1])
		step, deeper := strings.CutPrefix(outline.Indent(lines[i]), outline.Indent(lines[i-1]))
		if deeper && step != "" &&
			(strings.HasSuffix(above, "{") || strings.HasSuffix(above, ":") && !strings.HasPrefix(above, ")")) {
			return step
		}
	}
	return ""
}

func (s splice) merge(given source, pairs []pair) source {
	lines := s.file.Lines
	first, last := pairs[0], pairs[len(pairs)-1]
	merged := slices.Concat(lines[:first.file], s.edge(given[:first.given], lines[max(first.file-3, 0):first.file]))
	for i, p := range pairs {
		if i > 0 {
			merged = append(merged, s.between(given[pairs[i-1].given+1:p.given], pairs[i-1].file+1, p.file)...)
		}
		merged = append(merged, given[p.given])
	}
	after := lines[last.file+1:]
	return slices.Concat(merged, s.edge(given[last.given+1:], after[:min(3, len(after))]), after)
}

// edge returns the new lines at one end of the block, unless the file has them there already.
func (s splice) edge(given, beside source) source {
	given = slices.DeleteFunc(slices.Clone(given), elision().MatchString)
	if isSubsequence(nonBlank(given), nonBlank(beside)) && !slices.ContainsFunc(nonBlank(given), isBrackets) {
		return nil
	}
	return given
}

// between merges what the block and the file have between two pairs.
func (s splice) between(given source, from, to int) source {
	old := s.file.Lines[from:to]
	var code, comments []string
	for j := from; j < to; j++ {
		if s.file.IsProse(j + 1) {
			comments = append(comments, s.file.Lines[j])
		} else {
			code = append(code, s.file.Lines[j])
		}
	}
	dots := slices.IndexFunc(given, elision().MatchString)
	added := len(nonBlank(given))
	switch {
	case dots >= 0:
		return slices.Concat(s.edge(given[:dots], old), old, s.edge(given[dots:], old))
	case isSubsequence(nonBlank(given), nonBlank(comments)) && len(code) == 0:
		return old
	case slices.ContainsFunc(code, s.unseen), len(code) > mostDeleted && len(code) > 3*added:
		return slices.Concat(old, s.edge(given, old))
	case len(nonBlank(comments)) > 0 && !hasAll(nonBlank(given), nonBlank(comments)[:1]) &&
		(len(code) == 0 || s.file.IsProse(from+1)):
		// A docstring or a comment that the model did not repeat.
		end := from
		for end < to && s.file.IsProse(end+1) {
			end++
		}
		return slices.Concat(s.file.Lines[from:end], given)
	}
	return given
}
