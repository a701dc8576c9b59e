package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// include adds an import. It replaces one from the same place if the only names that go are those whose last use
// the block has taken out of the file as it was before.
func (m *merger) include(p outline.Piece, before source) {
	file, given := m.file, m.given
	lines, at := given[p.Head:p.End], 0
	isGo := slices.ContainsFunc(file.pieces(), func(old outline.Piece) bool { return file.startsWith(old, "package ") })
	if isGo && given.startsWith(p, "import (", `import "`) {
		m.includeInGo(lines)
		return
	}
	origin := func(head string) string {
		from, _, _ := strings.Cut(head, " import ")
		return from
	}
	for i, old := range file.pieces() {
		switch {
		case singleSpaced(file[old.Head:old.End]) == singleSpaced(lines), given.startsWith(p, "package "):
			return
		case file.isImport(old) && origin(file.head(old)) == origin(given.head(p)):
			oldNames, names := agent.WordsIn(singleSpaced(file[old.Head:old.End])), agent.WordsIn(singleSpaced(lines))
			mustStay := func(name string) bool {
				return !slices.Contains(names, name) && (file.mentions(name) > 1 || before.mentions(name) == 1)
			}
			if !slices.ContainsFunc(oldNames, mustStay) {
				m.splice(old.Head, old.End, lines)
				return
			}
			if hasAll(oldNames, names) && !slices.Contains(oldNames, "as") {
				return
			}
			at = old.End
		case file.isImport(old), i == 0 && file.isString(old):
			at = old.End
		}
	}
	if at == 0 && strings.HasPrefix(file[0], "#!") {
		at = 1
	}
	if at < len(file) && strings.TrimSpace(file[at]) != "" {
		lines = append(slices.Clip(lines), "")
	}
	m.splice(at, at, lines)
}

// includeInGo adds the packages that the file lacks, since Go refuses one that is imported twice.
func (m *merger) includeInGo(lines []string) {
	for _, line := range slices.Backward(lines) {
		spec := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "import"))
		imports := slices.DeleteFunc(m.file.pieces(), func(p outline.Piece) bool { return !m.file.isImport(p) })
		last := imports[len(imports)-1]
		switch {
		case !strings.HasSuffix(spec, `"`):
		case strings.Contains(singleSpaced(m.file[:last.End]), spec[strings.IndexByte(spec, '"'):]):
		case m.file.head(last) == "import (":
			m.splice(last.Head+1, last.Head+1, []string{"\t" + spec})
		default:
			m.splice(last.End, last.End, []string{"", "import " + spec})
		}
	}
}
