package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// anchor is a line of a block, and the line of the file that it repeats or changes.
type anchor struct {
	given, file int
	// guessed is set if the two are merely alike.
	guessed bool
}

// lineMerger puts a block into text that has no definitions: settings, prose or a script.
// Lines that the block leaves out stay.
type lineMerger struct {
	file, given source
	// keyed is set where lines such as "port: 80" are settings, and are known by their keys.
	keyed bool
}

// isWhole reports whether the block is a new version of all of the text.
func (m lineMerger) isWhole() bool {
	switch {
	case len(nonBlank(m.given)) < len(nonBlank(m.file)):
		return false
	case m.keyed && isSettings(m.file):
		return hasEveryKey(m.given, m.file)
	}
	kept, all := wordsKept(m.given.String(), m.file.String())
	return 3*kept > 2*all
}

// merge returns the text with the block in it. ok is false if it is unclear where a line goes, or what it replaces.
func (m lineMerger) merge() (merged source, ok bool) {
	anchors := m.anchors()
	first := slices.IndexFunc(anchors, func(a anchor) bool { return !a.guessed })
	if first < 0 {
		return nil, false
	}
	margin, newMargin := outline.Indent(m.given[anchors[first].given]), outline.Indent(m.file[anchors[first].file])
	if margin == outline.Indent(m.given[0]) {
		m.given = reindent(m.given, margin, newMargin, "", "")
	}
	isConfig := m.keyed && isSettings(m.file)
	previous := anchor{given: -1, file: -1}
	for _, a := range anchors {
		gap, placed := m.mergeGap(previous, a)
		line, replaced := m.given[a.given], true
		if isConfig && keyOf(line) != "" {
			line, replaced = replaceSetting(m.file[a.file], line)
		}
		if !placed || !replaced {
			return nil, false
		}
		merged, previous = append(append(merged, gap...), line), a
	}
	gap, ok := m.mergeGap(previous, anchor{given: len(m.given), file: len(m.file)})
	return append(merged, gap...), ok
}

// anchors pairs each line of the block with the line of the file that it stands for, if there is just one.
func (m lineMerger) anchors() (anchors []anchor) {
	filePaths, givenPaths := keyPaths(m.file), keyPaths(m.given)
	texts := nonBlank(m.given)
	for i, line := range m.given {
		text, path := strings.TrimSpace(line), givenPaths[i]
		differs := func(at int) bool { return strings.TrimSpace(m.file[at]) != text }
		var found []int
		var guessed bool
		switch {
		case i == 0 && text == "{" && !differs(0):
			found = []int{0}
		case isBrackets(text):
		case m.keyed && path != "":
			found = indexes(filePaths, func(old string) bool { return old == path })
			if len(found) == 0 {
				found = indexes(filePaths, func(old string) bool { return strings.HasSuffix(old, path) })
			}
			if len(found) > 1 {
				found = slices.DeleteFunc(found, differs)
			}
		default:
			found = indexes(m.file, func(old string) bool { return strings.TrimSpace(old) == text })
			guessed = len(found) == 0
			if guessed {
				found = indexes(m.file, func(old string) bool { return similar(strings.TrimSpace(old), text) })
			}
		}
		// A line that the block also has as it is has not been changed into this one.
		if len(found) == 1 && (!guessed || !hasAll(texts, nonBlank(m.file[found[0]:found[0]+1]))) {
			anchors = append(anchors, anchor{given: i, file: found[0], guessed: guessed})
		}
	}
	return anchors
}

// mergeGap merges the lines that the file and the block have between two anchors.
func (m lineMerger) mergeGap(above, below anchor) (lines []string, ok bool) {
	from, to := above.file+1, below.file
	if from > to {
		return nil, false // the block has another order than the file
	}
	old, given := m.file[from:to], m.given[above.given+1:below.given]
	switch {
	case isSubsequence(nonBlank(given), nonBlank(old)):
		return old, true
	case isSubsequence(nonBlank(old), nonBlank(given)):
		return given, true
	case !m.keyed || !isSettings(given):
		return given, from > 0 && to < len(m.file) && len(nonBlank(old)) == len(nonBlank(given))
	}
	// The file has the braces that close what the block's anchors opened.
	for strings.Count(given.String(), "}") > strings.Count(given.String(), "{") && isBrackets(given[len(given)-1]) {
		given = given[:len(given)-1]
	}
	places := []int{from, to}
	if from == 0 {
		places = []int{to}
	}
	at := placeForSettings(m.file, places, given, keyPaths(m.given)[above.given+1:][:len(given)])
	if at < 0 {
		return nil, false
	}
	return slices.Concat(m.file[from:at], given, m.file[at:to]), true
}

// appendSettings adds a block whose keys are all new: sections at the end, and other keys above the first section.
func (m lineMerger) appendSettings() (merged source, ok bool) {
	known := keyPaths(m.file)
	paths := keyPaths(m.given)
	isKnown := func(path string) bool {
		return path != "" && slices.ContainsFunc(known, func(old string) bool { return strings.HasSuffix(old, path) })
	}
	if !m.keyed || !isSettings(m.file) || !isSettings(m.given) || slices.ContainsFunc(paths, isKnown) {
		return nil, false
	}
	at := slices.IndexFunc(m.file, isSection)
	if at < 0 || isSection(m.given[0]) {
		at = len(m.file)
	}
	for at > 0 && strings.TrimSpace(m.file[at-1]) == "" {
		at--
	}
	if !isSettings(m.file[:at]) || outline.Indent(m.given[0]) != "" {
		return nil, false // it belongs under some key or section
	}
	if isSection(m.given[0]) {
		m.given = slices.Insert(slices.Clip(m.given), 0, "")
	}
	return slices.Concat(m.file[:at], m.given, m.file[at:]), true
}

// similar reports whether two lines differ only in one stretch, of at most a third of the longer.
func similar(a, b string) bool {
	start, end, shorter := 0, 0, min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return shorter > 0 && 3*(start+end) >= 2*max(len(a), len(b))
}

// nonBlank returns the lines that are not blank, without their indentation and any comma at their end.
func nonBlank(lines []string) (texts []string) {
	for _, line := range lines {
		if text := strings.TrimSuffix(strings.TrimSpace(line), ","); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// hasAll reports whether lines has each of the wanted ones, as often, in any order.
func hasAll(lines, wanted []string) bool {
	return isSubsequence(slices.Sorted(slices.Values(wanted)), slices.Sorted(slices.Values(lines)))
}

func isSubsequence(part, all []string) bool {
	for _, line := range all {
		if len(part) > 0 && part[0] == line {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func indexes(lines []string, matches func(string) bool) (found []int) {
	for i, line := range lines {
		if matches(line) {
			found = append(found, i)
		}
	}
	return found
}

// wordsKept counts the words of old, and those of them that text has too.
func wordsKept(text, old string) (kept, all int) {
	has := map[string]bool{}
	for _, word := range agent.WordsIn(text) {
		has[word] = true
	}
	words := agent.WordsIn(old)
	for _, word := range words {
		if has[word] {
			kept++
		}
	}
	return kept, len(words)
}

// resembles reports whether text has at least half of the words of old, as a new version of it would.
func resembles(text, old string) bool {
	kept, all := wordsKept(text, old)
	return kept > 0 && 2*kept >= all
}
