package codescan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxSource  = 1 << 20
	maxPerKind = 50
	// maxDepth bounds the syntax tree; maxNesting, commands that run commands.
	maxDepth   = 2000
	maxNesting = 16
)

// Shell returns the findings for a bash command line, in line order.
// When allowCommands is not empty, each command outside it is a "not-allowed" finding.
func Shell(command string, allowCommands []string) []Finding {
	n := &notes{allowed: allowCommands, counts: map[string]int{}}
	if len(command) > maxSource {
		n.unreadable(1, "too long to be screened")
	} else {
		(&script{notes: n}).check(command)
	}
	return n.sorted()
}

type notes struct {
	allowed []string
	found   []Finding
	counts  map[string]int
}

func (n *notes) add(line int, kind, text string) {
	f := Finding{line, kind, shorten(text, 120)}
	if slices.Contains(n.found, f) {
		return
	}
	n.counts[kind]++
	if n.counts[kind] <= maxPerKind {
		n.found = append(n.found, f)
	} else if n.counts[kind] == maxPerKind+1 {
		n.found = append(n.found, Finding{line, kind, "and more of this kind"})
	}
}

// forbid notes what would get round an allow-list, when there is one.
func (n *notes) forbid(line int, text string) {
	if len(n.allowed) > 0 {
		n.add(line, notAllowed, text+", which is not allowed with --allow-command")
	}
}

// unreadable notes commands that will run but cannot be read.
func (n *notes) unreadable(line int, text string) {
	n.add(line, dynamic, text)
	n.forbid(line, text)
}

func (n *notes) sorted() []Finding {
	slices.SortStableFunc(n.found, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return n.found
}

func shorten(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), 8*limit)], "?")), " ")
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// script is the command line, or a piece of it that another shell will read.
type script struct {
	*notes
	// offset is the number of lines before this piece.
	offset, nesting int
	functions       map[string]bool
}

func (s *script) line(node syntax.Node) int { return s.offset + max(int(node.Pos().Line()), 1) }

var errTooDeep = errors.New("too deeply nested to be screened")

// shallowReader stops the parser, which recurses without a limit, before it can exhaust the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(4*maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

func (s *script) check(source string) {
	s.functions = map[string]bool{}
	// The parser takes a carriage return for a blank; to bash it is part of a word.
	source = strings.ReplaceAll(source, "\r", "␍")
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(shallowReader{strings.NewReader(source)}, "")
	if errors.Is(err, errTooDeep) {
		s.unreadable(s.offset+1, err.Error())
		return
	}
	if err != nil {
		line, text := s.offset+1, err.Error()
		if parse, ok := errors.AsType[syntax.ParseError](err); ok {
			line, text = s.offset+max(int(parse.Pos.Line()), 1), parse.Text
		}
		s.add(line, badSyntax, text)
		// Unlike Python, bash runs the lines before an error.
		s.unreadable(line, "cannot be screened, yet part of it may run")
		return
	}
	for _, stmt := range file.Stmts {
		// Only a definition that is sure to have run may stand in for a command of its name.
		if decl, ok := stmt.Cmd.(*syntax.FuncDecl); ok && decl.Name != nil && !stmt.Background {
			s.functions[decl.Name.Value] = true
		}
		s.walk(stmt)
	}
}

func (s *script) walk(root syntax.Node) {
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
		case depth >= maxDepth:
			s.unreadable(s.offset+1, errTooDeep.Error())
			return false
		default:
			depth++
			s.visit(node)
		}
		return true
	})
}

func (s *script) visit(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Stmt:
		s.statement(node)
	case *syntax.Redirect:
		s.redirect(node)
	case *syntax.DeclClause:
		s.checkAllowed(s.line(node), node.Variant.Value)
	case *syntax.LetClause:
		s.checkAllowed(s.line(node), "let")
	case *syntax.CoprocClause:
		s.add(s.line(node), process, "starts a background process (coproc)")
	case *syntax.Assign:
		if node.Name != nil {
			s.assign(s.line(node), node.Name.Value)
		}
	case *syntax.WordIter:
		s.assign(s.line(node), node.Name.Value)
	case *syntax.ParamExp:
		if node.Exp != nil && node.Exp.Op == syntax.OtherParamOps && node.Exp.Word != nil &&
			node.Exp.Word.Lit() == "P" {
			s.unreadable(s.line(node), "runs a variable's text (@P)")
		}
	case *syntax.SglQuoted:
		// Arithmetic runs the commands in a subscript, even one that came from quoted text.
		if strings.Contains(node.Value, "[$(") || strings.Contains(node.Value, "[`") {
			s.forbid(s.line(node), "quotes a command inside a subscript")
		}
	case *syntax.ExtGlob:
		// The parser leaves a pattern's substitutions unread.
		if strings.Contains(node.Pattern.Value, "$(") || strings.Contains(node.Pattern.Value, "`") {
			s.unreadable(s.line(node), "runs a command inside a pattern")
		}
	}
}

func (s *script) statement(stmt *syntax.Stmt) {
	if stmt.Background {
		s.add(s.line(stmt), process, "starts a background process (&)")
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	words := make([]word, len(call.Args))
	for i, arg := range call.Args {
		words[i] = s.word(arg)
	}
	if words[0].known && s.functions[words[0].text] {
		s.paths(words[1:])
		return
	}
	s.command(words)
}

func (s *script) assign(line int, name string) {
	if strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "BASH_") ||
		oneOf(name, "PATH", "ENV", "PS4", "SHELLOPTS") {
		s.forbid(line, "sets "+name)
	}
}

func (s *script) redirect(r *syntax.Redirect) {
	if r.Word == nil || r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
		return
	}
	to := s.word(r.Word)
	_, piped := r.Word.Parts[0].(*syntax.ProcSubst)
	descriptor := r.Op == syntax.DplOut && to.known && strings.Trim(to.text, "0123456789-") == ""
	switch {
	case strings.HasPrefix(to.text, "/dev/tcp/"), strings.HasPrefix(to.text, "/dev/udp/"):
		s.add(to.line, network, "uses the network ("+to.text+")")
		return
	case r.Op != syntax.RdrIn && r.Op != syntax.DplIn && !descriptor && !piped && !isStream(to.text):
		s.add(to.line, writes, fmt.Sprintf("writes %s (%s)", shorten(to.text, 60), r.Op))
	}
	s.paths([]word{to})
}

// checkAllowed checks a command against the allow-list, where a bare name also stands for the system's copy.
func (s *script) checkAllowed(line int, name string) {
	dir, base := path.Split(name)
	system := oneOf(dir, "/bin/", "/usr/bin/", "/usr/local/bin/")
	if len(s.allowed) == 0 || slices.Contains(s.allowed, name) || system && slices.Contains(s.allowed, base) {
		return
	}
	s.add(line, notAllowed, fmt.Sprintf("%s is not allowed; allowed: %s",
		shorten(name, 40), strings.Join(s.allowed, ", ")))
}

// word is an argument as far as it can be read: "…" stands for each part that is only known at run time.
type word struct {
	text string
	line int
	// known is set when text is exact; splits, when the word may become several.
	known, splits bool
}

func (s *script) word(w *syntax.Word) word {
	out := word{line: s.line(w), known: true}
	var text strings.Builder
	var read func(parts []syntax.WordPart, quoted bool)
	read = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				if unescape(&text, part.Value, quoted) && part.Value != "[" && part.Value != "{}" {
					out.known = false
				}
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
				out.known = out.known && (!part.Dollar || !strings.Contains(part.Value, `\`))
			case *syntax.DblQuoted:
				read(part.Parts, true)
			default:
				text.WriteString("…")
				out.known, out.splits = false, out.splits || !quoted
			}
		}
	}
	read(w.Parts, false)
	out.text = text.String()
	return out
}

// unescape writes a literal without its backslashes, and says whether it holds a pattern or braces to expand.
func unescape(to *strings.Builder, literal string, quoted bool) (expands bool) {
	for i := 0; i < len(literal); i++ {
		c := literal[i]
		if c == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
			c = literal[i]
		} else if !quoted && strings.IndexByte("*?[{", c) >= 0 && !strings.HasPrefix(literal[i:], "{}") {
			expands = true
		}
		to.WriteByte(c)
	}
	return expands
}

func oneOf(name string, names ...string) bool { return slices.Contains(names, name) }
