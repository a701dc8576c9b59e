package index

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	mostParts = 200
	// followed is how many of the best definitions lend weight to their callers and callees.
	followed = 10
)

// candidate is a part with its score.
type candidate struct {
	file  *fileMatch
	part  int
	score float64
}

func (c candidate) definition() *definition {
	return &c.file.definitions[c.file.parts[c.part].definition]
}

// Search returns the code that a request or a bug report is most likely about, the best first. A short definition
// is one span. Of a long one the parts that matter are returned, the first of them followed by its heading.
func (x *Index) Search(ctx context.Context, text string) ([]Span, error) {
	files, err := x.current(ctx)
	if err != nil {
		return nil, err
	}
	e := gather(files, readRequest(text))
	e.follow(e.best(mostParts))
	var spans []Span
	seen := map[*definition]bool{}
	for _, c := range e.best(mostParts) {
		d, part := c.definition(), c.file.parts[c.part]
		spans = append(spans, Span{c.file.path, d.Name, int(part.first), int(part.last)})
		if d.Name != "" && !seen[d] && int(part.first) > d.HeadEnd {
			spans = append(spans, Span{c.file.path, d.Name, d.Head, d.HeadEnd})
		}
		seen[d] = true
	}
	return spans, nil
}

// best returns the n parts with the highest scores. Equal ones keep the order of the files.
func (e *evidence) best(n int) (found []candidate) {
	least := math.Inf(-1)
	keepBest := func() {
		slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
		if len(found) >= n {
			found, least = found[:n], found[n-1].score
		}
	}
	var c clues
	for i := range e.files {
		f := &e.files[i]
		e.noteFile(&c, f)
		for j, part := range f.parts {
			if j == 0 || part.definition != f.parts[j-1].definition {
				e.noteDefinition(&c, f, part.definition)
			}
			e.notePart(&c, f, j)
			if score := c.score(); score > least && c.pointHere() {
				found = append(found, candidate{f, j, score})
			}
			if len(found) == 2*n {
				keepBest()
			}
		}
	}
	keepBest()
	return found
}

// follow notes the calls into and out of the best definitions: a report often names the function next to the fault.
func (e *evidence) follow(best []candidate) {
	e.callees, e.callers = map[term]float64{}, map[term]float64{}
	var taken []*definition
	for _, c := range best {
		d := c.definition()
		if d.Name == "" || slices.Contains(taken, d) || len(taken) == followed {
			continue
		}
		taken = append(taken, d)
		weight := 1 / math.Sqrt(float64(len(taken)))
		for _, name := range d.uses {
			e.callees[name] += weight / float64(max(e.namesakes[name], 1))
		}
		e.callers[d.name] += weight / float64(e.namesakes[d.name])
	}
}
