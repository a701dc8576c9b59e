package index

import "math"

// inProseWeight is what a word in a comment or docstring counts, against one in code.
const inProseWeight = 0.3

// similarity is BM25 for three sets of a request's terms: its words, its pairs of words,
// and the words of its first line.
type similarity struct{ words, pairs, title float64 }

// halfCount is how often a text of so many words must have a term, to get half of what the term can give.
func halfCount(words int, average float64) float64 {
	const k, b = 1.2, 0.75
	return k * (1 - b + b*float64(words)/average)
}

func (l *similarity) add(w *wanted, worth, count, halfCount float64) {
	score := worth * count / (count + halfCount)
	if w.isPair {
		l.pairs += score
		return
	}
	l.words += score
	if w.inTitle {
		l.title += score
	}
}

func (l *similarity) raiseTo(other similarity) {
	l.words, l.pairs, l.title = max(l.words, other.words), max(l.pairs, other.pairs), max(l.title, other.title)
}

func rarity(with, all int) float64 {
	return math.Log(1 + (float64(max(all-with, 0))+0.5)/(float64(with)+0.5))
}

// fileMatch is how like the request a file is, and each of its definitions and parts.
type fileMatch struct {
	*file
	whole                similarity
	ofDefinition, ofPart []similarity
	hits                 []hit
	// ofName is for the name of each definition. It and places are filled in by gather.
	ofName []float64
	places []place
}

// hit is the postings of one of the request's terms.
type hit struct{ wanted, from, to int32 }

// matches is the result of BM25 at three sizes of text.
type matches struct {
	files []fileMatch
	parts int
	// The best of each size, by which the scores are divided.
	bestFile, bestDefinition, bestPart similarity
	// worth is the weight of each of the request's terms, times its rarity.
	worth map[term]float64
}

// corpus is what BM25 needs to know of all files together.
type corpus struct {
	// amongFiles and amongParts have the weight of each of the request's terms, times its rarity.
	amongFiles, amongParts []float64
	// These are average lengths, in words.
	file, definition, part float64
}

func match(files []*file, terms []wanted) matches {
	m := matches{files: make([]fileMatch, len(files)), worth: make(map[term]float64, len(terms))}
	inParallel(len(files), func(i int) { m.files[i] = fileMatch{file: files[i], hits: files[i].find(terms)} })
	inFiles, inParts := make([]int, len(terms)), make([]int, len(terms))
	definitions, words := 0, 0
	for _, f := range m.files {
		definitions, m.parts, words = definitions+len(f.definitions), m.parts+len(f.parts), words+f.words
		for _, h := range f.hits {
			inFiles[h.wanted]++
			inParts[h.wanted] += int(h.to - h.from)
		}
	}
	average := func(texts int) float64 { return float64(max(words, 1)) / float64(max(texts, 1)) }
	all := corpus{file: average(len(files)), definition: average(definitions), part: average(m.parts)}
	for i, w := range terms {
		all.amongFiles = append(all.amongFiles, w.weight*rarity(inFiles[i], len(files)))
		all.amongParts = append(all.amongParts, w.weight*rarity(inParts[i], m.parts))
		m.worth[w.term] = all.amongParts[i]
	}
	inParallel(len(files), func(i int) { m.files[i].score(terms, all) })
	for i := range m.files {
		m.noteBest(&m.files[i])
	}
	return m
}

func (f *fileMatch) score(terms []wanted, all corpus) {
	f.ofDefinition, f.ofPart = make([]similarity, len(f.definitions)), make([]similarity, len(f.parts))
	partHalves, definitionHalves := make([]float64, len(f.parts)), make([]float64, len(f.definitions))
	for i, part := range f.parts {
		partHalves[i] = halfCount(int(part.words), all.part)
		definitionHalves[part.definition] = halfCount(f.definitions[part.definition].words, all.definition)
	}
	counts, fileHalf := make([]float64, len(f.definitions)), halfCount(f.words, all.file)
	for _, h := range f.hits {
		w, worth, inFile := &terms[h.wanted], all.amongParts[h.wanted], 0.0
		for _, p := range f.postings[h.from:h.to] {
			count := float64(p.inCode) + inProseWeight*float64(p.inProse)
			f.ofPart[p.part].add(w, worth, count, partHalves[p.part])
			counts[f.parts[p.part].definition] += count
			inFile += count
		}
		for _, p := range f.postings[h.from:h.to] {
			if d := f.parts[p.part].definition; counts[d] > 0 {
				f.ofDefinition[d].add(w, worth, counts[d], definitionHalves[d])
				counts[d] = 0
			}
		}
		f.whole.add(w, all.amongFiles[h.wanted], inFile, fileHalf)
	}
}

func (m *matches) noteBest(f *fileMatch) {
	m.bestFile.raiseTo(f.whole)
	for _, l := range f.ofDefinition {
		m.bestDefinition.raiseTo(l)
	}
	for _, l := range f.ofPart {
		m.bestPart.raiseTo(l)
	}
}

// find reads the two sorted lists side by side, which suits the memory cache better than a search for each term.
func (p *parsed) find(terms []wanted) []hit {
	const stride = 8
	hits, at := make([]hit, 0, min(len(terms), len(p.postings))/2), 0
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
