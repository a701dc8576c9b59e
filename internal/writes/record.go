package writes

import (
	"cmp"
	"slices"
)

// Record is what some logs held at one moment.
type Record struct {
	// Unsure says that a path without spans may have been written too.
	Unsure bool
	// Spans has those of each path, oldest first.
	Spans map[string][]Span
}

// Include adds another record's spans of the paths that r has too.
func (r Record) Include(other Record) {
	for name, spans := range r.Spans {
		if more := other.Spans[name]; len(more) > 0 {
			spans = slices.Concat(more, spans)
			slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Since, b.Since) })
			r.Spans[name] = spans
		}
	}
}

// Explains reports whether the sandbox alone took a path from one state to the other.
func (r Record) Explains(path string, from, to Stamp) bool {
	return slices.ContainsFunc(r.chain(path, from), func(s Span) bool {
		return s.After.same(to) || s.passesThrough(to)
	})
}

// RemovedOthersWork reports whether the sandbox deleted or moved a file that someone else had written since from.
func (r Record) RemovedOthersWork(path string, from Stamp) bool {
	spans, own := r.Spans[path], r.chain(path, from)
	if len(own) > 0 {
		spans = spans[r.start(path, from)+len(own):]
	}
	return slices.ContainsFunc(spans, func(s Span) bool {
		return !s.After.exists() && !s.Before.isDir() && (s.Before.Size > 0 || s.Mixed)
	})
}

func (r Record) start(path string, from Stamp) int {
	return slices.IndexFunc(r.Spans[path], func(s Span) bool { return s.Before.same(from) || s.passesThrough(from) })
}

// chain returns the spans that follow from a state, up to the first write by someone else.
func (r Record) chain(path string, from Stamp) []Span {
	start := r.start(path, from)
	if start < 0 {
		return nil
	}
	spans := r.Spans[path][start:]
	for i, span := range spans {
		if span.Mixed || i > 0 && !spans[i-1].After.same(span.Before) {
			return spans[:i]
		}
	}
	return spans
}
