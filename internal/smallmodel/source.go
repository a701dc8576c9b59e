package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/outline"
)

// source is code as lines.
type source []string

func sourceOf(text string) source { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func (s source) String() string               { return strings.Join(s, "\n") + "\n" }
func (s source) pieces() []outline.Piece      { return outline.Split(s, 0, len(s)) }
func (s source) head(p outline.Piece) string  { return strings.TrimSpace(s[p.Head]) }
func (s source) definitions() []outline.Piece { return outline.Definitions(s, 0, len(s)) }

func (s source) defines(name string) bool {
	return slices.ContainsFunc(s.definitions(), func(p outline.Piece) bool { return p.Name == name })
}

func (s source) startsWith(p outline.Piece, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(s.head(p), start) })
}

func (s source) isImport(p outline.Piece) bool {
	return s.startsWith(p, "import ", "from ", "use ", "#include", "package ", "using ", "require ")
}

func (s source) isString(p outline.Piece) bool { return s.startsWith(p, `"""`, `'''`, `r"""`, `r'''`) }

// isContainer reports whether a definition is a class or the like, whose members stand on their own.
func (s source) isContainer(p outline.Piece) bool {
	before, _, _ := strings.Cut(s.head(p), " "+p.Name)
	return p.Name != "" && p.Body < p.End && slices.ContainsFunc(strings.Fields(before), func(word string) bool {
		return slices.Contains([]string{"class", "impl", "trait", "module"}, word)
	})
}

// owner is what tells methods of one name apart: Go's receiver, or that there is a self.
func (s source) owner(p outline.Piece) string {
	if rest, ok := strings.CutPrefix(s.head(p), "func ("); ok {
		receiver, _, _ := strings.Cut(rest, ")")
		return strings.Trim(receiver[strings.LastIndexByte(receiver, ' ')+1:], "*")
	}
	if slices.Contains(agent.WordsIn(singleSpaced(s[p.Head:p.Body])), "self") {
		return "self"
	}
	return ""
}

// setting returns the name that a statement gives a value to, if it does. A group of constants goes by its first.
func (s source) setting(p outline.Piece) string {
	head := s.head(p)
	if s.startsWith(p, "const (", "var (") && p.Head+1 < p.End {
		head = strings.TrimSpace(s[p.Head+1])
	}
	name, value, assigns := strings.Cut(head, "=")
	name, _, _ = strings.Cut(name, ":")
	if !assigns || p.Name != "" || strings.HasPrefix(value, "=") || strings.ContainsAny(name, "([<>!+-") {
		return ""
	}
	return strings.TrimSpace(name)
}

// hasEffect reports whether a statement does something, where others only define, import, set or describe.
func (s source) hasEffect(p outline.Piece) bool {
	return p.Name == "" && !s.isImport(p) && s.setting(p) == "" && !s.startsWith(p, `"`, `'`, "...")
}

// statements are the lines of all that has an effect.
func (s source) statements() (lines []string) {
	for _, p := range s.pieces() {
		if s.hasEffect(p) {
			lines = append(lines, s[p.Start:p.End]...)
		}
	}
	return lines
}

func (s source) docstring(p outline.Piece) []string {
	inner := outline.Split(s, p.Body, p.End)
	if len(inner) > 0 && s.isString(inner[0]) {
		return s[p.Body:inner[0].End]
	}
	return nil
}

// nameless is the code of a definition without its name, its docstring and its layout.
func (s source) nameless(p outline.Piece) string {
	code := slices.Concat(s[p.Head:p.Body], s[p.Body+len(s.docstring(p)):p.End])
	return strings.ReplaceAll(strings.Replace(singleSpaced(code), " "+p.Name, " ", 1), p.Name+"(", "(")
}

// mentions counts how often the code has a word.
func (s source) mentions(word string) int {
	return len(indexes(agent.WordsIn(s.String()), func(other string) bool { return other == word }))
}

// names lists the definitions, decorators and keys.
func (s source) names() (names []string) {
	definitions := s.definitions()
	for _, p := range definitions {
		names = append(names, p.Name)
	}
	for _, line := range s {
		decorator, _, _ := strings.Cut(strings.TrimSpace(line), "(")
		switch key := keyOf(line); {
		case strings.HasPrefix(decorator, "@"):
			names = append(names, decorator[1:])
		case key != "" && (len(definitions) == 0 || outline.Indent(line) == ""):
			names = append(names, key)
		}
	}
	return names
}

// step is the indentation of one level within a definition, if it has a body.
func (s source) step(p outline.Piece) string {
	for _, line := range s[p.Body:p.End] {
		step := strings.TrimPrefix(outline.Indent(line), outline.Indent(s[p.Head]))
		if step != "" && strings.TrimSpace(line) != "" {
			return step
		}
	}
	return ""
}

func singleSpaced(lines []string) string {
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}

// reindent moves lines from one margin to another, and from one step a level to another where both are known.
func reindent(lines []string, margin, newMargin, step, newStep string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		rest, ok := strings.CutPrefix(line, margin)
		if !ok || strings.TrimSpace(line) == "" {
			continue
		}
		if step != "" && newStep != "" {
			indent := outline.Indent(rest)
			rest = strings.ReplaceAll(indent, step, newStep) + rest[len(indent):]
		}
		lines[i] = newMargin + rest
	}
	return lines
}
