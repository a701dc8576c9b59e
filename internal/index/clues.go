package index

import (
	"maps"
	"math"
	"slices"
)

// clue is one kind of evidence that a part holds what a request is about. Lengths are logarithms,
// and the others mostly lie between 0 and 1.
type clue int

const (
	fileWords clue = iota
	fileTitle
	pathWords
	fileDefinesNames
	fileIsNamed
	fileIsExample
	fileLength
	definitionWords
	definitionPairs
	definitionTitle
	nameWords
	isNamed
	shareOfNames
	ownerIsNamed
	bothAreNamed
	isFrame
	isType
	definitionLength
	partWords
	partPairs
	hasFrameLine
	isProse
	partLength
	clueCount
)

type clues [clueCount]float64

// weights were fitted on practice reports and then rounded. After a change, measure again with scripts/reports.
var weights = clues{
	fileWords:        1.2,
	fileTitle:        1.5,
	pathWords:        2,
	fileDefinesNames: 1,
	fileIsNamed:      0.7,
	fileIsExample:    -2,
	fileLength:       -0.4,

	definitionWords:  0.8,
	definitionPairs:  1.2,
	definitionTitle:  1.2,
	nameWords:        1.8,
	isNamed:          0.3,
	shareOfNames:     3,
	ownerIsNamed:     0.7,
	bothAreNamed:     0.7,
	isFrame:          3,
	isType:           -1.3,
	definitionLength: -0.6,

	partWords:    1.6,
	partPairs:    0.5,
	hasFrameLine: 0.9,
	isProse:      -2,
	partLength:   0.7,
}

func (c *clues) score() (sum float64) {
	for i, weight := range &weights {
		sum += weight * c[i]
	}
	return sum
}

// evidence is what one request has in common with the index.
type evidence struct {
	request
	matches
	// sameName counts the definitions of each name. A common name says little about any one of them.
	sameName map[term]int
	// pathWorth is like worth, by the rarity of a term among paths.
	pathWorth          map[term]float64
	bestPath, bestName float64
	// mentions sums the mention of every name.
	mentions float64
}

func gather(files []*file, r request) *evidence {
	e := &evidence{
		request: r, matches: match(files, r.terms),
		sameName: map[term]int{}, pathWorth: map[term]float64{},
	}
	inPaths, located := map[term]int{}, locate(files, r.places)
	for i := range e.files {
		f := &e.files[i]
		f.ofName, f.places = make([]float64, len(f.definitions)), located[f.file]
		for _, t := range f.pathTerms {
			inPaths[t]++
		}
		for i := range f.definitions {
			d := &f.definitions[i]
			e.sameName[d.name]++
			f.ofName[i] = e.nameLikeness(d)
			e.bestName = max(e.bestName, f.ofName[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.names)) {
		if e.sameName[name] > 0 {
			e.mentions += e.mention(name)
		}
	}
	for _, w := range r.terms {
		e.pathWorth[w.term] = w.weight * rarity(inPaths[w.term], len(files))
	}
	for _, f := range files {
		e.bestPath = max(e.bestPath, e.pathLikeness(f))
	}
	return e
}

func (e *evidence) pathLikeness(f *file) (sum float64) {
	for i, t := range f.pathTerms {
		if !slices.Contains(f.pathTerms[:i], t) {
			sum += e.pathWorth[t]
		}
	}
	return sum
}

func (e *evidence) nameLikeness(d *definition) (sum float64) {
	for _, t := range d.nameTerms {
		sum += e.worth[t]
	}
	return share(sum, math.Sqrt(float64(len(d.nameTerms))))
}

// mention is how surely the request means a definition of this name.
func (e *evidence) mention(name term) float64 {
	if e.names[name] == 0 {
		return 0
	}
	return e.names[name] / float64(max(e.sameName[name], 1))
}

func share(score, best float64) float64 {
	if best == 0 {
		return 0
	}
	return score / best
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// noteFile, noteDefinition and notePart each set their own clues, and leave the others.
func (e *evidence) noteFile(c *clues, f *fileMatch) {
	c[fileWords] = share(f.whole.words, e.bestFile.words)
	c[fileTitle] = share(f.whole.title, e.bestFile.title)
	c[pathWords] = share(e.pathLikeness(f.file), e.bestPath)
	mentions := 0.0
	for i := range f.definitions {
		mentions += e.mention(f.definitions[i].name)
	}
	c[fileDefinesNames] = math.Log1p(mentions)
	c[fileIsNamed] = 0
	for _, p := range f.places {
		c[fileIsNamed] = max(c[fileIsNamed], p.weight)
	}
	c[fileIsExample] = oneIf(f.isExample)
	c[fileLength] = math.Log1p(float64(f.words))
}

func (e *evidence) noteDefinition(c *clues, f *fileMatch, index int32) {
	d, l := &f.definitions[index], f.ofDefinition[index]
	c[definitionWords] = share(l.words, e.bestDefinition.words)
	c[definitionPairs] = share(l.pairs, e.bestDefinition.pairs)
	c[definitionTitle] = share(l.title, e.bestDefinition.title)
	c[nameWords] = share(f.ofName[index], e.bestName)
	mention := e.mention(d.name)
	c[isNamed], c[ownerIsNamed] = math.Sqrt(mention), math.Sqrt(e.mention(d.owner))
	c[shareOfNames] = mention / (1 + e.mentions) // a request that names one thing means it; a report names dozens
	c[bothAreNamed] = oneIf(e.members[pair(d.owner, d.name)])
	c[isFrame] = 0
	for _, p := range f.places {
		if p.isIn(d) {
			c[isFrame] = max(c[isFrame], p.weight)
		}
	}
	c[isType] = oneIf(d.IsType)
	c[definitionLength] = math.Log(float64(1 + d.words))
}

func (e *evidence) notePart(c *clues, f *fileMatch, index int) {
	part, l := &f.parts[index], f.ofPart[index]
	c[partWords] = share(l.words, e.bestPart.words)
	c[partPairs] = share(l.pairs, e.bestPart.pairs)
	c[hasFrameLine] = 0
	for _, p := range f.places {
		if int(part.first) <= p.line && p.line <= int(part.last) {
			c[hasFrameLine] = max(c[hasFrameLine], p.weight)
		}
	}
	c[isProse] = oneIf(part.isProse)
	c[partLength] = math.Log(float64(part.bytes))
}

// pointHere reports whether something in the request leads to the part,
// rather than the part just being of a likely kind.
func (c *clues) pointHere() bool {
	return c[definitionWords]+c[definitionPairs]+c[pathWords]+c[fileIsNamed]+c[isNamed]+c[ownerIsNamed] > 0
}
