package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/workspace"
)

// The ranks of a search's matches, in the order in which they are shown.
const (
	definesName = iota
	definesLongerName
	inSource
	inTests
	inOtherFiles
	inVendored
)

var rankNames = map[int]string{
	inSource: "source", inTests: "tests",
	inOtherFiles: "docs and other files", inVendored: "vendored or generated files",
}

func rankFile(name string) int {
	switch {
	case index.IsVendored(name):
		return inVendored
	case index.IsTest(name):
		return inTests
	case index.IsSource(name) && !index.IsExample(name):
		return inSource
	}
	return inOtherFiles
}

// rankMatches puts first the lines of source on which the match is the name being defined, or a part of it.
func rankMatches(file, text string) func(line int, matched string) int {
	rank, names := rankFile(file), map[int]string{}
	if rank == inSource {
		for _, d := range outline.Parse(file, text).Definitions {
			names[d.Head] = d.OwnName()
		}
	}
	return func(line int, matched string) int {
		name := names[line]
		switch {
		case name != "" && strings.Contains(matched, name):
			return definesName
		case name != "" && strings.Contains(name, matched):
			return definesLongerName
		}
		return rank
	}
}

// countRest counts the matches that are not shown, by kind of file and then for as many files as fit in room.
func countRest(counts map[string]int, shown []workspace.Match, room int) string {
	counts = maps.Clone(counts)
	for _, match := range shown {
		counts[match.Path]--
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	ranks, byRank := map[string]int{}, map[int]int{}
	for name, count := range counts {
		ranks[name] = rankFile(name)
		byRank[ranks[name]] += count
	}
	var kinds []string
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		kinds = append(kinds, fmt.Sprintf("%d in %s", byRank[rank], rankNames[rank]))
	}
	text := "[more matches are left out: " + strings.Join(kinds, ", ")
	const advice = "; narrow the pattern, path or glob]\n"
	separator := "; among them "
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(ranks[a]-ranks[b], counts[b]-counts[a], strings.Compare(a, b))
	}) {
		entry := fmt.Sprintf("%s%d in %s", separator, counts[name], name)
		if len(text)+len(entry)+len(advice) > room {
			break
		}
		text, separator = text+entry, ", "
	}
	return text + advice
}
