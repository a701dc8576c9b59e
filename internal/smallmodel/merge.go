package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// merger puts the definitions, imports and settings of a block in place of a file's own.
// What the block leaves out stays.
type merger struct {
	file, given source
	// named are the words of the request, and of the prose above the block. They choose among definitions of one name.
	named []string
	// originals are the definitions that the block repeats under new names, and renames those that it thereby replaces.
	originals, renames []string
	// placed is set once something has found its place; dropped counts what has not.
	placed  bool
	dropped int
}

func (m *merger) merge() {
	before, given := m.file, m.given
	for _, p := range given.definitions() {
		if old, ok := m.original(p); ok {
			m.originals = append(m.originals, old.Name)
		}
	}
	// A script that is given whole may change its statements too. Any others only try the code out.
	script := resembles(singleSpaced(given.statements()), singleSpaced(m.file.statements())) &&
		!slices.ContainsFunc(m.file.definitions(), func(p outline.Piece) bool {
			return !given.defines(p.Name) && !slices.Contains(m.originals, p.Name)
		})
	var settings, imports []outline.Piece
	for _, p := range given.pieces() {
		switch name := given.setting(p); {
		case p.Name != "":
			m.define(p, 0, len(m.file))
		case given.isImport(p):
			imports = append(imports, p)
		case name != "" && (!m.placed || script || name == strings.ToUpper(name)):
			settings = append(settings, p)
		case name != "" || given.hasEffect(p) && !script:
			m.dropped++
		}
	}
	if script {
		m.replaceStatements()
	}
	for _, p := range slices.Backward(settings) {
		m.set(p, 0, len(m.file))
	}
	for _, p := range imports {
		m.include(p, before)
	}
	m.placed = m.placed || len(imports) > 0 && m.dropped == 0
}

func (m *merger) splice(from, to int, lines ...[]string) {
	m.file = slices.Concat(m.file[:from], slices.Concat(lines...), m.file[to:])
}

// define puts a definition in place of the one with its name within lines from to to, or else adds it there.
func (m *merger) define(p outline.Piece, from, to int) {
	file, given := m.file, m.given
	sameNamed := m.sameNamed(p, from, to)
	switch {
	case len(sameNamed) > 1:
		m.dropped++ // nothing says which is meant
		return
	case len(sameNamed) == 0:
		m.add(p, from, to)
		return
	}
	old := sameNamed[0]
	m.placed = true
	if file.isContainer(old) && given.isContainer(p) {
		m.splice(old.Head, old.Body, m.fitted(p, old)[:p.Body-p.Head])
		old.Body, old.End = old.Head+p.Body-p.Head, old.End+len(m.file)-len(file)
		for _, member := range outline.Split(given, p.Body, p.End) {
			size := len(m.file)
			if member.Name != "" {
				m.define(member, old.Body, old.End)
			} else if given.setting(member) != "" {
				m.set(member, old.Body, old.End)
			}
			old.End += len(m.file) - size
		}
		return
	}
	lines := m.fitted(p, old)
	if p.Body < p.End && len(given.docstring(p)) == 0 {
		lines = slices.Insert(lines, p.Body-p.Head, file.docstring(old)...)
	}
	lead := reindent(given[p.Start:p.Head], outline.Indent(given[p.Head]), outline.Indent(file[old.Head]), "", "")
	m.splice(old.Start, old.End, mergeCommentsAbove(file[old.Start:old.Head], lead), lines)
}

// fitted returns a definition's lines with the indentation, and the visibility, of the one that it replaces.
func (m *merger) fitted(p, old outline.Piece) []string {
	margin := outline.Indent(m.file[old.Head])
	lines := reindent(m.given[p.Head:p.End], outline.Indent(m.given[p.Head]), margin, m.given.step(p), m.file.step(old))
	for _, visibility := range []string{"export default ", "export ", "pub(crate) ", "pub "} {
		if m.file.startsWith(old, visibility) && !m.given.startsWith(p, "export ", "pub") {
			lines[0] = margin + visibility + strings.TrimSpace(lines[0])
			break
		}
	}
	return lines
}

// mergeCommentsAbove keeps the comments above a definition unless it has new ones,
// and each decorator unless the block gives it again.
func mergeCommentsAbove(old, given []string) []string {
	decorator := func(line string) string {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "@") && !strings.HasPrefix(line, "#[") {
			return ""
		}
		name, _, _ := strings.Cut(line, "(")
		return name
	}
	isComment := func(line string) bool { return decorator(line) == "" }
	comments := slices.DeleteFunc(slices.Clone(given), func(line string) bool { return !isComment(line) })
	var merged []string
	for _, line := range old {
		i := slices.IndexFunc(given, func(other string) bool { return decorator(other) == decorator(line) })
		switch {
		case i >= 0 && !isComment(line):
			merged, given = append(merged, given[i]), slices.Delete(given, i, i+1)
		case i < 0:
			merged = append(merged, line)
		}
	}
	return slices.Concat(comments, merged, slices.DeleteFunc(given, isComment))
}

// sameNamed finds the likeliest of what a definition could replace: those of its name, or one that it renames.
func (m *merger) sameNamed(p outline.Piece, from, to int) (best []outline.Piece) {
	file, given := m.file, m.given
	body := singleSpaced(given[p.Body+len(given.docstring(p)) : p.End])
	name := p.Name
	if old, ok := m.original(p); ok && slices.Contains(m.renames, old.Name) {
		name = old.Name
	}
	all, most := outline.Definitions(file, from, to), 0
	for _, old := range all {
		otherKind := file.isContainer(old) != given.isContainer(p) && p.Body < p.End && old.Body < old.End
		if old.Name != name || file.owner(old) != given.owner(p) || otherKind {
			continue
		}
		score := 1
		if file.head(old) == given.head(p) {
			score += 1000
		}
		for _, around := range all {
			if around.Head < old.Head && old.End <= around.End && slices.Contains(m.named, around.Name) {
				score += 2000
			}
		}
		for _, line := range file[old.Body:old.End] {
			if strings.Contains(body, singleSpaced([]string{line})) && len(strings.TrimSpace(line)) > 1 {
				score++
			}
		}
		if score > most {
			best, most = nil, score
		}
		if score == most {
			best = append(best, old)
		}
	}
	return best
}

// add puts a new definition after the last of its neighbours, and so before any statements that would call it.
// A method goes into the file's one class.
func (m *merger) add(p outline.Piece, from, to int) {
	file, given := m.file, m.given
	neighbours := outline.Split(file, from, to)
	classes := slices.DeleteFunc(slices.Clone(neighbours), func(p outline.Piece) bool { return !file.isContainer(p) })
	isMethod := given.owner(p) == "self" || !slices.ContainsFunc(agent.WordsIn(given.head(p)), func(word string) bool {
		return slices.Contains(definitionKeywords, word)
	})
	if from == 0 && isMethod && len(classes) == 1 {
		m.add(p, classes[0].Body, classes[0].End)
		return
	}
	at, margin, step := to, outline.Indent(given[p.Head]), ""
	statement := slices.IndexFunc(neighbours, file.hasEffect)
	if statement >= 0 && from == 0 {
		at = neighbours[statement].Start
	}
	for _, neighbour := range neighbours {
		margin = outline.Indent(file[neighbour.Head])
		if neighbour.Name != "" || from > 0 {
			at, step = neighbour.End, file.step(neighbour)
		}
	}
	lines := reindent(given[p.Start:p.End], outline.Indent(given[p.Head]), margin, given.step(p), step)
	gap := []string{""}
	if margin == "" && strings.HasSuffix(given[p.Body-1], ":") {
		gap = []string{"", ""} // as Python is written
	}
	m.placed = true
	if at == 0 || strings.TrimSpace(file[at-1]) == "" {
		m.splice(at, at, lines, gap)
	} else {
		m.splice(at, at, gap, lines)
	}
}

// set replaces a setting within lines from to to. A new one is added if it belongs to a class, or the file uses it.
func (m *merger) set(p outline.Piece, from, to int) {
	file, name := m.file, m.given.setting(p)
	neighbours, words := outline.Split(file, from, to), agent.WordsIn(name)
	at := slices.IndexFunc(neighbours, func(old outline.Piece) bool { return file.setting(old) == name })
	replaces := at >= 0
	if !replaces {
		at = slices.IndexFunc(neighbours, func(user outline.Piece) bool {
			uses := len(words) > 0 &&
				slices.Contains(agent.WordsIn(singleSpaced(file[user.Head:user.End])), words[len(words)-1])
			return from > 0 && !file.isString(user) || uses && (user.Name == "" || name == strings.ToUpper(name))
		})
	}
	if at < 0 {
		m.dropped++
		return
	}
	old := neighbours[at]
	lines := reindent(m.given[p.Head:p.End], outline.Indent(m.given[p.Head]), outline.Indent(file[old.Head]), "", "")
	m.placed = true
	switch {
	case !replaces:
		m.splice(old.Start, old.Start, lines, []string{""})
	case file.startsWith(old, "const (", "var ("):
		for _, member := range outline.Split(m.given, p.Head+1, p.End) {
			if m.given.setting(member) != "" {
				m.set(member, old.Head+1, old.End+len(m.file)-len(file))
			}
		}
	default:
		m.splice(old.Head, old.End, lines)
	}
}

// replaceStatements merges the block's statements with the file's, and puts them where the last of the file's were.
func (m *merger) replaceStatements() {
	file := m.file
	statements := lineMerger{file: file.statements(), given: m.given.statements()}
	lines, ok := statements.given, true
	if len(nonBlank(statements.given)) < len(nonBlank(statements.file)) {
		lines, ok = statements.merge()
	}
	if !ok {
		m.dropped += len(statements.given.pieces())
		return
	}
	m.placed = true
	if singleSpaced(lines) == singleSpaced(statements.file) {
		return
	}
	for _, p := range slices.Backward(file.pieces()) {
		if file.hasEffect(p) {
			m.splice(p.Start, p.End, lines)
			lines = nil
		}
	}
}

var definitionKeywords = []string{
	"def", "class", "fn", "func", "function", "const", "let", "var",
	"struct", "enum", "type", "interface", "impl", "trait",
}
