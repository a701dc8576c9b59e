package index

import (
	"math"
	"slices"
	"strings"

	"sandpiper/internal/outline"
)

const (
	// wholeLines is the length up to which a definition stays in one part. Longer ones are cut near partLines.
	wholeLines = 30
	partLines  = 20
	// proseLines is the length from which a comment or docstring in a long definition is a part of its own.
	proseLines = 6
	// closureLines is the length up to which a function within a function counts as lines of the outer one.
	closureLines = 12
)

// parsed is all that the index knows of one content. It is never changed, so copies of a workspace share it.
type parsed struct {
	definitions []definition
	parts       []part
	// postings are sorted by term, then by part.
	postings []posting
	words    int
}

// definition is also a stretch of the top level, which has no name.
type definition struct {
	outline.Definition
	// name is the last piece of Name, and owner the one before it or 0.
	name, owner term
	nameTerms   []term
	// uses has the names that it calls, and the capitalised ones that it mentions, sorted.
	uses  []term
	words int
}

// part is the lines that a search returns together. No two parts overlap.
type part struct {
	definition, first, last, words, bytes int32
	isProse                               bool
}

type posting struct {
	term term
	part uint16
	// inCode counts the term in code and its strings, and inProse in comments and docstrings.
	inCode, inProse uint8
}

func lastName(name string) string { return outline.Definition{Name: name}.OwnName() }

func parse(path, text string) *parsed {
	if isGenerated(text) {
		return &parsed{}
	}
	source := outline.Parse(path, text)
	p := &parsed{}
	for _, d := range source.Definitions {
		p.define(d)
	}
	owners := ownersOfLines(source)
	for first := 1; first <= len(source.Lines); {
		last := first
		for last < len(source.Lines) && owners[last+1] == owners[first] {
			last++
		}
		p.addLines(source, owners[first], first, last)
		first = last + 1
	}
	p.parts = p.parts[:min(len(p.parts), math.MaxUint16)]
	p.count(source)
	return p
}

func (p *parsed) define(found outline.Definition) {
	found.Name = strings.Clone(found.Name) // or it would keep the whole text alive
	name := found.OwnName()
	d := definition{Definition: found, name: exact(name)}
	if owner, nested := strings.CutSuffix(found.Name, "."+name); nested {
		d.owner = exact(lastName(owner))
	}
	eachTerm(name, func(t term) { d.nameTerms = append(d.nameTerms, t) })
	p.definitions = append(p.definitions, d)
}

// ownersOfLines gives each line, from 1, the index of its innermost definition, or -1.
func ownersOfLines(source outline.File) []int {
	owners := slices.Repeat([]int{-1}, len(source.Lines)+1)
	for i, d := range source.Definitions {
		outer := owners[d.Head]
		if outer >= 0 && !source.Definitions[outer].IsType && d.Last-d.First < closureLines {
			continue
		}
		for line := d.First; line <= d.Last; line++ {
			owners[line] = i
		}
	}
	return owners
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// trim drops the blank lines at both ends of a range. If all are blank, first ends up after last.
func trim(lines []string, first, last int) (int, int) {
	for first <= last && isBlank(lines[first-1]) {
		first++
	}
	for first <= last && isBlank(lines[last-1]) {
		last--
	}
	return first, last
}

// addLines adds the parts of some lines that have one owner.
func (p *parsed) addLines(source outline.File, owner, first, last int) {
	first, last = trim(source.Lines, first, last)
	for first <= last {
		end, isProse := partEnd(source, first, last)
		from, to := trim(source.Lines, first, end)
		index := owner
		if owner < 0 {
			index = len(p.definitions)
			p.define(outline.Definition{First: from, Last: to})
		}
		p.parts = append(p.parts, part{definition: int32(index), first: int32(from), last: int32(to), isProse: isProse})
		first, _ = trim(source.Lines, end+1, last)
	}
}

// partEnd returns where the part that begins at first ends, at last at the latest.
func partEnd(source outline.File, first, last int) (end int, isProse bool) {
	prose := func(from int) (n int) {
		for from+n <= last && n < wholeLines && source.IsProse(from+n) {
			n++
		}
		return n
	}
	if n := prose(first); n >= proseLines && (last-first >= partLines || first+n > last) {
		return first + n - 1, true
	}
	if last-first < partLines {
		return last, false
	}
	for line := first + 1; line <= min(last, first+wholeLines); line++ {
		if prose(line) >= 2*proseLines {
			return line - 1, false
		}
	}
	if last-first < wholeLines {
		return last, false
	}
	// Cut before the least indented statement nearby, and rather after a blank line.
	end, least := first+partLines, math.MaxInt
	for line := first + partLines*2/3; line <= min(first+partLines*4/3, last-proseLines); line++ {
		text := source.Lines[line-1]
		indent := outline.Indent(text)
		if isBlank(text) || strings.Contains(")]}", text[len(indent):len(indent)+1]) {
			continue
		}
		cost := 2 * len(indent)
		if !isBlank(source.Lines[line-2]) {
			cost++
		}
		if cost < least {
			end, least = line-1, cost
		}
	}
	return end, false
}

// count fills in the terms of the parts.
func (p *parsed) count(source outline.File) {
	var found []uint64 // the term, the part, and 1 for prose: so packed, they sort fast
	for i := range p.parts {
		part := &p.parts[i]
		d := &p.definitions[part.definition]
		if d.Depth > 0 && d.words == 0 { // a method is about its class too, which its lines need not name
			owner := strings.TrimSuffix(d.Name, d.OwnName())
			eachWordTerm(owner, func(t term, _ bool) { found = append(found, uint64(t)<<32|uint64(i)<<1) })
		}
		for line := int(part.first); line <= int(part.last); line++ {
			place := uint64(i) << 1
			if source.IsProse(line) {
				place++
			}
			eachWordTerm(source.Lines[line-1], func(t term, isPair bool) {
				found = append(found, uint64(t)<<32|place)
				if !isPair {
					part.words++
				}
			})
			part.bytes += int32(len(source.Lines[line-1]) + 1)
			d.addUses(source.Code[line-1])
		}
		d.words += int(part.words)
		p.words += int(part.words)
	}
	for i := range p.definitions {
		d := &p.definitions[i]
		slices.Sort(d.uses)
		d.uses = slices.Clone(slices.Compact(d.uses))
	}
	slices.Sort(found)
	postings := make([]posting, 0, len(found))
	for i, packed := range found {
		if i == 0 || packed>>1 != found[i-1]>>1 {
			postings = append(postings, posting{term: term(packed >> 32), part: uint16(packed >> 1)})
		}
		counter := &postings[len(postings)-1].inCode
		if packed&1 == 1 {
			counter = &postings[len(postings)-1].inProse
		}
		*counter = min(*counter, math.MaxUint8-1) + 1
	}
	p.postings = slices.Clone(postings)
}

func (d *definition) addUses(code string) {
	for at, word := range words(code) {
		called := strings.HasPrefix(code[at+len(word):], "(")
		if name := exact(word); (called || 'A' <= word[0] && word[0] <= 'Z') && name != d.name {
			d.uses = append(d.uses, name)
		}
	}
}

// Enclosing returns the innermost definition around a line of a file's text. Outside any, it is a stretch of the
// top level, with no name. A line that the text lacks is taken as its first or last.
func Enclosing(path, text string, line int) Span {
	source := outline.Parse(path, text)
	line = min(max(line, 1), len(source.Lines))
	first, last := 1, len(source.Lines)
	for _, d := range slices.Backward(source.Definitions) {
		switch {
		case d.First > line:
			last = d.First - 1
		case d.Last < line:
			first = max(first, d.Last+1)
		default:
			return Span{Path: path, Name: d.Name, First: d.First, Last: d.Last}
		}
	}
	var stretches parsed
	stretches.addLines(source, -1, first, last)
	for _, part := range stretches.parts {
		if int(part.first) <= line && line <= int(part.last) {
			return Span{Path: path, First: int(part.first), Last: int(part.last)}
		}
	}
	return Span{Path: path, First: line, Last: line}
}
