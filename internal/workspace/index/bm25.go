package index

import (
	"math"
	"slices"
)

// inProseWeight is what a word in a comment or docstring counts, against one in code.
const inProseWeight = 0.3

// likeness is BM25 for three sets of a request's terms: its words, its pairs of words, and the words of its first line.
type likeness struct{ words, pairs, title float64 }

// add counts a term that is found so many times, in a text whose length is relative to the average.
func (l *likeness) add(w wanted, rarity, count, length float64) {
	const k, b = 1.2, 0.75
	score := w.weight * rarity * count * (k + 1) / (count + k*(1-b+b*length))
	if w.isPair {
		l.pairs += score
		return
	}
	l.words += score
	if w.inTitle {
		l.title += score
	}
}

func (l *likeness) raiseTo(other likeness) {
	l.words, l.pairs, l.title = max(l.words, other.words), max(l.pairs, other.pairs), max(l.title, other.title)
}

func rarity(with, all int) float64 {
	return math.Log(1 + (float64(max(all-with, 0))+0.5)/(float64(with)+0.5))
}

// fileMatch is how like the request a file is, and each of its definitions and parts.
type fileMatch struct {
	*file
	whole                 likeness
	ofDefinition, ofParts []likeness
	hits                  []hit
}

// hit is the postings of one of the request's terms.
type hit struct{ wanted, from, to int32 }

// matches is the result of BM25 at three sizes of text.
type matches struct {
	files []fileMatch
	// The best of each size, by which the scores are divided.
	bestFile, bestDefinition, bestPart likeness
	// worth is the weight of each of the request's terms, times its rarity.
	worth map[term]float64
}

func match(files []*file, terms []wanted) matches {
	m := matches{files: make([]fileMatch, len(files)), worth: make(map[term]float64, len(terms))}
	inFiles, inParts := make([]int, len(terms)), make([]int, len(terms))
	definitions, parts, words := 0, 0, 0
	var hits []hit
	for i, f := range files {
		definitions, parts, words = definitions+len(f.definitions), parts+len(f.parts), words+f.words
		hits = f.appendHits(hits[:0], terms)
		for _, h := range hits {
			inFiles[h.wanted]++
			inParts[h.wanted] += int(h.to - h.from)
		}
		m.files[i] = fileMatch{file: f, hits: slices.Clone(hits)}
	}
	amongFiles, amongParts := make([]float64, len(terms)), make([]float64, len(terms))
	for i, w := range terms {
		amongFiles[i], amongParts[i] = rarity(inFiles[i], len(files)), rarity(inParts[i], parts)
		m.worth[w.term] = w.weight * amongParts[i]
	}
	perWord := func(texts int) float64 { return float64(texts) / float64(max(words, 1)) }
	perFile, perDefinition, perPart := perWord(len(files)), perWord(definitions), perWord(parts)
	for i := range m.files {
		f := &m.files[i]
		f.ofDefinition, f.ofParts = make([]likeness, len(f.definitions)), make([]likeness, len(f.parts))
		counts := make([]float64, len(f.definitions))
		for _, h := range f.hits {
			w, rare, inFile := terms[h.wanted], amongParts[h.wanted], 0.0
			for _, p := range f.postings[h.from:h.to] {
				part, count := &f.parts[p.part], float64(p.inCode)+inProseWeight*float64(p.inProse)
				f.ofParts[p.part].add(w, rare, count, float64(part.words)*perPart)
				counts[part.definition] += count
				inFile += count
			}
			for _, p := range f.postings[h.from:h.to] {
				if d := f.parts[p.part].definition; counts[d] > 0 {
					f.ofDefinition[d].add(w, rare, counts[d], float64(f.definitions[d].words)*perDefinition)
					counts[d] = 0
				}
			}
			f.whole.add(w, amongFiles[h.wanted], inFile, float64(f.words)*perFile)
		}
		m.noteBest(f)
	}
	return m
}

func (m *matches) noteBest(f *fileMatch) {
	m.bestFile.raiseTo(f.whole)
	for _, l := range f.ofDefinition {
		m.bestDefinition.raiseTo(l)
	}
	for _, l := range f.ofParts {
		m.bestPart.raiseTo(l)
	}
}

// appendHits reads the two sorted lists side by side, which suits the memory cache better than a search for each term.
func (p *parsed) appendHits(hits []hit, terms []wanted) []hit {
	const stride = 16
	at := 0
	for i := range terms {
		t := terms[i].term
		for at+stride < len(p.postings) && p.postings[at+stride].term < t {
			at += stride
		}
		for at < len(p.postings) && p.postings[at].term < t {
			at++
		}
		from := at
		for at < len(p.postings) && p.postings[at].term == t {
			at++
		}
		if at > from {
			hits = append(hits, hit{int32(i), int32(from), int32(at)})
		}
	}
	return hits
}
