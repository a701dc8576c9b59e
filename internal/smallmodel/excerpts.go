package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/outline"
)

// longestSplice bounds a function that a block is lined up with, since the work grows fast with its length.
const longestSplice = 2000

// spliced takes a block for some lines of a function, if it is that: it has no heading, it leaves lines out,
// or the model has seen only part of the function. old is the text of each file, after the reply's earlier blocks.
func (r reader) spliced(b block, old func(file string) string) (write action, ok bool) {
	if b.isShell() || b.whole || b.isDiffOf("") {
		return write, false
	}
	files := filesOfLanguage(b, r.files)
	if b.label != "" {
		files = []string{r.resolve(b.label)}
	}
	best := 0.0
	for i, file := range files {
		// Of the suspects' other files, only a function is taken, by its name.
		if i > 0 && r.focus != nil && isFragment(outline.Parse(file, b.code)) {
			continue
		}
		if !outline.IsCode(file) {
			continue
		}
		text, fit := r.spliceInto(b, file, old(file))
		if fit > best {
			write, best = action{tool: "write_file", file: file, text: text, merged: true}, fit
		}
	}
	return write, best > 0
}

func (r reader) spliceInto(b block, file, old string) (text string, fit float64) {
	s := splice{path: file, file: outline.Parse(file, old)}
	s.unseen = func(line string) bool { return r.unseen != nil && r.unseen(file, line) }
	if r.focus != nil && r.focus.Path == file {
		s.near = r.focus.Line - 1
	}
	given := outline.Parse(file, b.code)
	var merged source
	if d, namesake, ok := r.redefined(s, given); ok {
		merged, fit = r.spliceFunction(b, s, given, d, namesake)
	} else if isFragment(given) {
		merged, fit = r.spliceLines(b, s, given)
	}
	if fit == 0 {
		return "", 0
	}
	if !strings.HasSuffix(old, "\n") {
		return strings.TrimSuffix(merged.String(), "\n"), fit
	}
	return merged.String(), fit
}

// isFragment reports whether code is more than definitions of the top level, which the merger has a place for.
func isFragment(given outline.File) bool {
	return !slices.ContainsFunc(given.Definitions, func(d outline.Definition) bool {
		return outline.Indent(given.Lines[d.Head-1]) == marginOf(given.Lines)
	})
}

func shortName(d outline.Definition) string { return d.Name[strings.LastIndexByte(d.Name, '.')+1:] }

// redefined finds the first function of the block that the file has too.
// If the file has several, it is the one that was shown.
func (r reader) redefined(s splice, given outline.File) (d, namesake outline.Definition, ok bool) {
	for _, d := range given.Definitions {
		most := -1
		for _, old := range s.file.Definitions {
			if d.IsType || old.IsType || shortName(old) != shortName(d) {
				continue
			}
			seen := 0
			for _, line := range s.file.Lines[old.Head-1 : old.Last] {
				if !s.unseen(line) && slices.Contains(nonBlank(given.Lines), strings.TrimSpace(line)) {
					seen++
				}
			}
			if r.focus != nil && r.focus.Path == s.path && old.First <= r.focus.Line && r.focus.Line <= old.Last {
				seen += longestSplice
			}
			if seen > most {
				namesake, most = old, seen
			}
		}
		if most >= 0 {
			return d, namesake, true
		}
	}
	return d, namesake, false
}

// spliceFunction is for a function that the block has only part of. The rest of the block goes to the merger.
func (r reader) spliceFunction(b block, s splice, given outline.File, d, old outline.Definition) (source, float64) {
	s.from, s.to = old.Head-1, old.Last
	lines := source(given.Lines[d.Head-1 : d.Last])
	partlySeen := false
	for j := s.from; j < s.to; j++ {
		partlySeen = partlySeen || !s.file.IsProse(j+1) && s.unseen(s.file.Lines[j])
	}
	leavesOut := slices.ContainsFunc(given.Lines[d.Head-1:], elision().MatchString) &&
		!slices.ContainsFunc(s.file.Lines[s.from:s.to], elision().MatchString)
	// A model that writes out a short function which it was not shown means all of it.
	guessed := s.unseen(s.file.Lines[s.from]) && resembles(lines.String(), source(s.file.Lines[s.from:s.to]).String())
	if (!partlySeen || guessed && s.to-s.from <= 2*len(lines)) && !leavesOut || s.to-s.from > longestSplice {
		return nil, 0
	}
	merged, fit := s.place(lines)
	if fit == 0 {
		return s.file.Lines, leastFit // the merger would replace lines that the model never saw
	}
	rest := slices.DeleteFunc(slices.Concat(given.Lines[:d.First-1], given.Lines[d.Last:]), elision().MatchString)
	b.code = source(rest).String()
	if m := r.merger(b, merged.String()); d.Depth == 0 && len(nonBlank(rest)) > 0 {
		m.merge()
		merged = m.file
	}
	return merged, fit
}

// spliceLines is for lines with no heading. They go into the suspect, or else into the function that they fit best.
func (r reader) spliceLines(b block, s splice, given outline.File) (merged source, fit float64) {
	if r.focus != nil && r.focus.Path == s.path && r.focus.Last <= len(s.file.Lines) {
		s.from, s.to = r.focus.First-1, min(r.focus.Last, r.focus.First+longestSplice)
		merged, fit = s.place(given.Lines)
		// The user may have moved the lines since.
		asked := r.focus.Statement
		if asked != nil && asked.Last <= s.to &&
			slices.Equal(s.file.Lines[asked.First-1:asked.Last], asked.Lines) {
			s.near = asked.First - 1
			merged, fit = s.replace(given.Lines, asked.First-1, asked.Last)
		}
	}
	// Elsewhere, a loose likeness may be that of an example or of code to run.
	least := max(fit+leastFit, goodFit*float64(len(nonBlank(given.Lines))))
	if r.mayCompute && b.label == "" {
		least = max(least, 0.9) // above the fit of a single changed line
	}
	for _, d := range s.file.Definitions {
		if d.IsType || d.Last-d.Head > longestSplice || r.focus == nil && s.unseen(s.file.Lines[d.Head-1]) {
			continue
		}
		s.from, s.to = d.HeadEnd, d.Last
		other, otherFit := s.place(given.Lines)
		if otherFit > least {
			merged, fit, least = other, otherFit, otherFit
		}
	}
	return merged, fit
}
