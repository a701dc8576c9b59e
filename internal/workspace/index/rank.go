package index

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
)

const (
	mostSpans = 200
	// followed is how many of the best definitions lend weight to their callers and callees.
	followed = 10
)

// clue is one kind of evidence for a part. Most are between 0 and 1.
type clue int

const (
	partWords clue = iota
	definitionWords
	fileWords
	partPairs
	definitionPairs
	filePairs
	nameWords
	pathWords
	named
	ownerNamed
	memberNamed
	fileDefinesNamed
	fileNamed
	moduleNamed
	inFrame
	atLine
	called
	calling
	partTitle
	definitionTitle
	definitionCode
	partCode
	isProse
	isExample
	isTopLevel
	isType
	length
	definitionLength
	fileLength
	clueCount
)

var weights = [clueCount]float64{
	partWords: 2, definitionWords: 3, fileWords: 3, partPairs: 1, nameWords: 1, pathWords: 1, named: 1, ownerNamed: 0.5,
	memberNamed: 1, fileNamed: 1, inFrame: 2, atLine: 1, called: 1, calling: 0.3, isProse: -3, isExample: -3,
}

// candidate is a part that has something in common with the request.
type candidate struct {
	file       *file
	part       *part
	definition *definition
	clues      [clueCount]float32
	score      float64
}

// Search returns the code that a request or a bug report is most likely about, the best first. A short definition
// is one span. Of a long one the parts that matter are returned, the first of them followed by its heading.
func (x *Index) Search(ctx context.Context, text string) ([]Span, error) {
	files, err := x.current(ctx)
	if err != nil {
		return nil, err
	}
	var spans []Span
	headed := map[*definition]bool{}
	for _, c := range rank(files, readRequest(text)) {
		if len(spans) >= mostSpans {
			break
		}
		d := c.definition
		span := Span{c.file.path, d.Name, int(c.part.first), int(c.part.last)}
		spans = append(spans, span)
		if d.Name != "" && !headed[d] && span.First > d.HeadEnd {
			spans = append(spans, Span{c.file.path, d.Name, d.Head, d.HeadEnd})
		}
		headed[d] = true
	}
	return spans, nil
}

func rank(files []*file, r request) []*candidate {
	var all []*candidate
	type hit struct {
		weight float64
		t      term
		found  [][]posting
	}
	parts, definitions, total := 0, 0, 0
	namesakes := map[term]int{}
	for _, f := range files {
		parts, definitions, total = parts+len(f.parts), definitions+len(f.definitions), total+f.words
		for i := range f.definitions {
			namesakes[f.definitions[i].name]++
		}
	}
	start := make([]int, len(files))
	store := make([]candidate, 0, parts)
	for i, f := range files {
		start[i] = len(store)
		for j := range f.parts {
			store = append(store, candidate{file: f, part: &f.parts[j], definition: &f.definitions[f.parts[j].definition]})
		}
	}
	defScores := make([][][4]float64, len(files))
	fileScores := make([][2]float64, len(files))
	for i, f := range files {
		defScores[i] = make([][4]float64, len(f.definitions))
	}
	idfs := map[term]float64{}
	found := make([][]posting, len(files))
	for kind, terms := range []map[term]float64{r.terms, r.pairs} {
		for _, t := range slices.Sorted(maps.Keys(terms)) {
			inParts, inFiles := 0, 0
			for i, f := range files {
				found[i] = f.find(t)
				inParts, inFiles = inParts+len(found[i]), inFiles+min(len(found[i]), 1)
			}
			w, fw := terms[t]*idf(inParts, parts), terms[t]*idf(inFiles, len(files))
			idfs[t] = idf(inParts, parts)
			for i, f := range files {
				inFile, inDef, inDefCode := 0.0, 0.0, 0.0
				for j, p := range found[i] {
					c := &store[start[i]+int(p.part)]
					n := float64(p.inCode) + float64(p.inProse)/2
					rel := float64(c.part.words) * float64(parts) / float64(total)
					s := w * saturate(n, rel)
					inFile, inDef, inDefCode = inFile+n, inDef+n, inDefCode+float64(p.inCode)
					if kind == 0 {
						c.clues[partWords] += float32(s)
						c.clues[partCode] += float32(w * saturate(float64(p.inCode), rel))
						if r.title[t] {
							c.clues[partTitle] += float32(s)
						}
					} else {
						c.clues[partPairs] += float32(s)
					}
					if j+1 == len(found[i]) || f.parts[found[i][j+1].part].definition != c.part.definition {
						rel := float64(c.definition.words) * float64(definitions) / float64(total)
						d := &defScores[i][c.part.definition]
						d[kind] += w * saturate(inDef, rel)
						if kind == 0 {
							d[2] += w * saturate(inDefCode, rel)
							if r.title[t] {
								d[3] += w * saturate(inDef, rel)
							}
						}
						inDef, inDefCode = 0, 0
					}
				}
				if inFile > 0 {
					fileScores[i][kind] += fw * saturate(inFile, float64(f.words)*float64(len(files))/float64(total))
				}
			}
		}
	}
	inPaths := map[term]int{}
	for _, f := range files {
		for _, t := range f.pathTerms {
			inPaths[t]++
		}
	}
	places := locate(files, r.places)
	for i, f := range files {
		pathScore, defines, module := 0.0, 0.0, 0.0
		for j, t := range f.pathTerms {
			if !slices.Contains(f.pathTerms[:j], t) {
				pathScore += r.terms[t] * idf(min(inPaths[t], len(files)), len(files))
			}
		}
		for j := range f.definitions {
			if d := &f.definitions[j]; d.Name != "" {
				defines += r.names[d.name] / float64(namesakes[d.name])
			}
		}
		stem := "/" + strings.TrimSuffix(strings.TrimSuffix(f.path, path.Ext(f.path)), "/__init__") + "/"
		tail := "/" + path.Base(path.Dir(path.Dir(stem))) + "/" + path.Base(stem) + "/"
		for _, m := range r.modules {
			if strings.Contains("/"+m+"/", tail) {
				module = 1
			}
		}
		for j := range f.parts {
			c := &store[start[i]+j]
			d, s := c.definition, defScores[i][c.part.definition]
			set := func(k clue, v float64) { c.clues[k] = max(c.clues[k], float32(v)) }
			flag := func(k clue, v bool) {
				if v {
					c.clues[k] = 1
				}
			}
			set(definitionWords, s[0])
			set(definitionPairs, s[1])
			set(definitionCode, s[2])
			set(definitionTitle, s[3])
			set(fileWords, fileScores[i][0])
			set(filePairs, fileScores[i][1])
			set(pathWords, pathScore)
			set(fileDefinesNamed, math.Log1p(defines))
			set(moduleNamed, module)
			sum := 0.0
			for _, t := range d.nameTerms {
				sum += r.terms[t] * idfs[t]
			}
			set(nameWords, sum/math.Sqrt(float64(max(len(d.nameTerms), 1))))
			if d.Name != "" {
				set(named, r.names[d.name]/math.Sqrt(float64(namesakes[d.name])))
			}
			if d.owner != 0 {
				set(ownerNamed, r.names[d.owner]/math.Sqrt(float64(max(namesakes[d.owner], 1))))
				flag(memberNamed, r.members[pair(d.owner, d.name)])
			}
			for _, p := range places[f] {
				set(fileNamed, p.weight)
				here := int(c.part.first) <= p.line && p.line <= int(c.part.last)
				if p.function != "" && lastName(d.Name) == p.function || p.function == "" && d.First <= p.line && p.line <= d.Last && !d.IsType {
					set(inFrame, p.weight)
				}
				if here {
					set(atLine, p.weight)
				}
			}
			flag(isProse, c.part.isProse)
			flag(isExample, f.isExample)
			flag(isTopLevel, d.Name == "")
			flag(isType, d.IsType)
			set(length, math.Log(float64(c.part.bytes))/5)
			set(definitionLength, math.Log1p(float64(d.words))/5)
			set(fileLength, math.Log1p(float64(f.words))/5)
			if s[0] > 0 || s[1] > 0 || len(places[f]) > 0 || c.clues[ownerNamed] > 0 || c.clues[named] > 0 || pathScore > 0 {
				all = append(all, c)
			}
		}
	}
	for _, k := range []clue{partWords, definitionWords, fileWords, partPairs, definitionPairs, filePairs, nameWords, pathWords, partTitle, definitionTitle, definitionCode, partCode} {
		top := float32(1e-9)
		for _, c := range all {
			top = max(top, c.clues[k])
		}
		for _, c := range all {
			c.clues[k] /= top
		}
	}
	order := func() {
		for _, c := range all {
			c.score = 0
			for k, v := range c.clues {
				c.score += weights[k] * float64(v)
			}
		}
		slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
	}
	order()
	callees, callers := map[term]float64{}, map[term]float64{}
	var best []*definition
	for _, c := range all {
		if d := c.definition; !slices.Contains(best, d) && d.Name != "" {
			best = append(best, d)
			w := 1 / math.Sqrt(float64(len(best)))
			for _, name := range d.uses {
				callees[name] += w / float64(max(namesakes[name], 1))
			}
			callers[d.name] += w / float64(namesakes[d.name])
		}
		if len(best) == followed {
			break
		}
	}
	for _, c := range all {
		c.clues[called] = float32(min(callees[c.definition.name], 1))
		for _, name := range c.definition.uses {
			c.clues[calling] = max(c.clues[calling], float32(callers[name]))
		}
	}
	order()
	return all
}

func idf(with, all int) float64 { return math.Log(1 + (float64(all-with)+0.5)/(float64(with)+0.5)) }

func saturate(count, length float64) float64 {
	const k, b = 1.2, 0.75
	return count * (k + 1) / (count + k*(1-b+b*length))
}

// locate finds the files of places.
func locate(files []*file, places []place) map[*file][]place {
	byName := map[string][]*file{}
	for _, f := range files {
		byName[path.Base(f.path)] = append(byName[path.Base(f.path)], f)
	}
	located, frames := map[*file][]place{}, 0
	for _, p := range places {
		var best []*file
		most := 0
		for _, f := range byName[path.Base(p.path)] {
			ours, theirs := strings.Split(f.path, "/"), strings.Split(p.path, "/")
			n := 0
			for n < min(len(ours), len(theirs)) && ours[len(ours)-1-n] == theirs[len(theirs)-1-n] {
				n++
			}
			switch {
			case n == 1 && len(ours) > 1 && len(theirs) > 1: // the same name in another project
			case n > most:
				best, most = []*file{f}, n
			case n == most:
				best = append(best, f)
			}
		}
		if len(best) > 0 && p.line > 0 {
			frames++
			p.weight /= math.Sqrt(float64(frames))
		}
		p.weight /= float64(max(len(best), 1))
		for _, f := range best {
			located[f] = append(located[f], p)
		}
	}
	return located
}
