package index

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	mostParts = 200
	// followed is how many of the best definitions raise the scores of their callers and callees.
	followed     = 10
	calleeWeight = 0.8
	callerWeight = 0.6
)

// candidate is a part with its score.
type candidate struct {
	file  *fileMatch
	score float64
	part  int32
	// isRelated tells that something in the request leads to it.
	isRelated bool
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
	all := e.candidates()
	e.followCalls(all)
	var spans []Span
	seen := map[*definition]bool{}
	for _, c := range best(all) {
		d, part := c.definition(), c.file.parts[c.part]
		spans = append(spans, Span{c.file.path, d.Name, int(part.first), int(part.last)})
		if d.Name != "" && !seen[d] && int(part.first) > d.HeadEnd {
			spans = append(spans, Span{c.file.path, d.Name, d.Head, d.HeadEnd})
		}
		seen[d] = true
	}
	return spans, nil
}

// candidates scores every part.
func (e *evidence) candidates() []candidate {
	all := make([]candidate, 0, e.parts)
	var c clues
	for i := range e.files {
		f := &e.files[i]
		e.noteFile(&c, f)
		for j, part := range f.parts {
			if j == 0 || part.definition != f.parts[j-1].definition {
				e.noteDefinition(&c, f, part.definition)
			}
			e.notePart(&c, f, j)
			all = append(all, candidate{f, c.score(), int32(j), c.pointHere()})
		}
	}
	return all
}

// best returns the related candidates with the highest scores. Equal ones keep their order.
func best(all []candidate) (found []candidate) {
	least := math.Inf(-1)
	keepBest := func() {
		slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
		if len(found) >= mostParts {
			found, least = found[:mostParts], found[mostParts-1].score
		}
	}
	for _, c := range all {
		if c.isRelated && c.score > least {
			found = append(found, c)
		}
		if len(found) == 2*mostParts {
			keepBest()
		}
	}
	keepBest()
	return found
}

// followCalls raises the callees and callers of the best definitions: a report often names the function next to
// the fault. A call is known by its name alone, so the definitions of a name share what it gives.
func (e *evidence) followCalls(all []candidate) {
	top := best(all)
	callees := map[term]float64{}
	var taken []*definition
	var shares []float64
	for _, c := range top {
		d := c.definition()
		if d.Name == "" || slices.Contains(taken, d) || len(taken) == followed {
			continue
		}
		weight := 1 / math.Sqrt(float64(len(taken)+1))
		taken, shares = append(taken, d), append(shares, weight/float64(e.sameName[d.name]))
		for _, name := range d.uses {
			callees[name] += weight / float64(max(e.sameName[name], 1))
		}
	}
	for i := range all {
		c := &all[i]
		if len(top) == mostParts && c.score+calleeWeight+callerWeight < top[mostParts-1].score {
			continue // it cannot get among the best
		}
		d, calls := c.definition(), 0.0
		for j, called := range taken {
			if _, uses := slices.BinarySearch(d.uses, called.name); uses {
				calls = max(calls, shares[j])
			}
		}
		bonus := calleeWeight*min(callees[d.name], 1) + callerWeight*calls
		c.score, c.isRelated = c.score+bonus, c.isRelated || bonus > 0
	}
}
