package render

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Goldmark's time grows with the square of the depth, so deeper marks stay text.
const maxDepth = 24

// blockParser is Goldmark's, without HTML and link definitions, which would hide text.
var blockParser = sync.OnceValue(func() parser.Parser {
	var parsers []util.PrioritizedValue
	for i, p := range []parser.BlockParser{
		equalsHeadings{parser.NewSetextHeadingParser()}, parser.NewThematicBreakParser(),
		lenientList{parser.NewListParser()}, lenientList{parser.NewListItemParser()},
		lenientFence{parser.NewFencedCodeBlockParser()},
		parser.NewATXHeadingParser(), parser.NewBlockquoteParser(), parser.NewCodeBlockParser(),
		parser.NewParagraphParser(),
	} {
		parsers = append(parsers, util.Prioritized(positionRecorder{p}, i))
	}
	return parser.NewParser(parser.WithBlockParsers(parsers...),
		parser.WithParagraphTransformers(util.Prioritized(pipeTables{}, 0)))
})

// An opening is where a node began, which Goldmark does not keep.
type opening struct {
	offset, indent int
	line           []byte // what was left of it
}

var openingsKey = parser.NewContextKey()

func openings(pc parser.Context) map[ast.Node]opening {
	return pc.Get(openingsKey).(map[ast.Node]opening)
}

type positionRecorder struct{ parser.BlockParser }

func (p positionRecorder) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	// A list that has opened must get its item.
	if depth > maxDepth && p.Trigger() != nil && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	line, segment := reader.PeekLine()
	indent := pc.BlockIndent()
	node, state := p.BlockParser.Open(parent, reader, pc)
	if node != nil {
		openings(pc)[node] = opening{segment.Start, indent, line}
	}
	return node, state
}

// equalsHeadings leaves out dashes: while a list streams in, its first "-" would make a heading of the line above.
type equalsHeadings struct{ parser.BlockParser }

func (equalsHeadings) Trigger() []byte { return []byte{'='} }

// pipeTables makes a table only of text with a |, for the same reason.
type pipeTables struct{}

func (pipeTables) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	parent, lines := node.Parent(), *node.Lines()
	if lines.Len() < 2 || !bytes.ContainsRune(lines.Value(reader.Source()), '|') {
		return
	}
	extension.NewTableParagraphTransformer().Transform(node, reader, pc)
	if above := node.Lines().Len(); above < lines.Len() { // the rest became a table, which follows what is left
		table := parent.LastChild()
		for table.Kind() != gfm.KindTable {
			table = table.PreviousSibling()
		}
		openings(pc)[table] = opening{offset: lines.At(above).Start}
	}
}

// lenientList reads lists as models write them: indented by two under "1.", and inside a fence sometimes not at all.
type lenientList struct{ parser.BlockParser }

func (p lenientList) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	item, isItem := node.(*ast.ListItem)
	if !isItem {
		item = node.LastChild().(*ast.ListItem)
	}
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	inFence := pc.LastOpenedBlock().Node.Kind() == ast.KindFencedCodeBlock
	if !inFence && (util.IsBlank(line) || indent < openings(pc)[item].indent+2 || indent >= item.Offset) {
		return p.BlockParser.Continue(node, reader, pc)
	}
	if isItem {
		if !inFence {
			item.Offset = indent // a fence that opens here holds code indented by as much
		}
		skipIndent(reader, item.Offset)
	}
	return parser.Continue | parser.HasChildren
}

// lenientFence takes a fence at any indentation.
type lenientFence struct{ parser.BlockParser }

func (lenientFence) CanAcceptIndentedLine() bool { return true }

func (p lenientFence) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	line = util.TrimLeftSpace(line)
	if !bytes.HasPrefix(line, []byte("```")) && !bytes.HasPrefix(line, []byte("~~~")) {
		return nil, parser.NoChildren
	}
	skipIndent(reader, pc.BlockIndent())
	pc.SetBlockOffset(0)
	return p.BlockParser.Open(parent, reader, pc)
}

func (p lenientFence) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	skipIndent(reader, openings(pc)[node].indent)
	return p.BlockParser.Continue(node, reader, pc)
}

func skipIndent(reader text.Reader, most int) {
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	indent = min(indent, most)
	if indent > 0 {
		reader.AdvanceAndSetPadding(util.IndentPosition(line, reader.LineOffset(), indent))
	}
}

// A container is a quote or a list item.
type container struct {
	marker           string // as drawn; empty for a quote
	opens, continues string // source that opens one like it, and that continues it
	line             int
}

// A leaf is a paragraph, heading, code block, table or rule. Its numbers are lines of the source.
type leaf struct {
	kind       blockKind
	containers []container
	old        int // how many of them hold an earlier leaf
	// The lines from first to opened open the leaf and its new containers. Its texts are those from body on.
	first, opened, body int
	texts               []string

	level    int // of a heading
	fenced   bool
	language string
	table    *tableSource
}

func (l *leaf) end() int { return l.body + len(l.texts) }

// A leafFinder flattens a parsed document.
type leafFinder struct {
	src      []byte
	starts   []int // of the lines
	openings map[ast.Node]opening
	open     []container
	old      int
	leaves   []leaf
}

// parseLeaves takes lines that each end in a newline.
func parseLeaves(lines []string) []leaf {
	f := leafFinder{openings: make(map[ast.Node]opening, len(lines)), leaves: make([]leaf, 0, len(lines))}
	for _, line := range lines {
		f.starts, f.src = append(f.starts, len(f.src)), append(f.src, line...)
	}
	pc := parser.NewContext()
	pc.Set(openingsKey, f.openings)
	f.children(blockParser().Parse(text.NewReader(f.src), parser.WithContext(pc)))
	return f.leaves
}

func (f *leafFinder) lineAt(offset int) int { return sort.SearchInts(f.starts, offset+1) - 1 }

func (f *leafFinder) children(parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.List:
			f.children(n)
		case *ast.Blockquote:
			f.enter(n, container{opens: "> ", continues: "> "})
		case *ast.ListItem:
			f.enter(n, f.item(n))
		default:
			f.add(f.leaf(n))
		}
	}
}

func (f *leafFinder) enter(n ast.Node, c container) {
	c.line = f.lineAt(f.openings[n].offset)
	f.open = append(f.open, c)
	f.children(n)
	if !n.HasChildren() {
		f.add(leaf{kind: proseBlock, first: c.line, opened: c.line + 1, body: c.line, texts: []string{""}})
	}
	f.open = f.open[:len(f.open)-1]
	f.old = min(f.old, len(f.open))
}

func (f *leafFinder) item(n *ast.ListItem) container {
	o := f.openings[n]
	mark := string(bytes.Fields(o.line)[0])
	c := container{
		marker: mark + " ", opens: blanks(o.indent) + mark + blanks(max(n.Offset-o.indent-len(mark), 1)),
		continues: blanks(n.Offset),
	}
	if len(mark) == 1 {
		c.marker = "• "
		if slices.ContainsFunc(f.open, func(c container) bool { return c.marker != "" }) {
			c.marker = "◦ "
		}
	}
	return c
}

func (f *leafFinder) leaf(n ast.Node) leaf {
	if table, ok := n.(*gfm.Table); ok {
		return f.table(table)
	}
	l := leaf{kind: proseBlock, body: f.lineAt(f.openings[n].offset)}
	for i := range n.Lines().Len() {
		segment := n.Lines().At(i)
		if i == 0 {
			l.body = f.lineAt(segment.Start)
		}
		l.texts = append(l.texts, strings.TrimSuffix(strings.TrimSuffix(string(segment.Value(f.src)), "\n"), "\r"))
	}
	l.first, l.opened = l.body, l.body+1
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		l.first = f.lineAt(f.openings[n].offset)
		l.kind, l.fenced, l.language = codeBlock, true, string(n.Language(f.src))
		l.opened, l.body = l.first+1, l.first+1
		return l
	case *ast.CodeBlock:
		l.kind = codeBlock
	case *ast.ThematicBreak:
		l.kind = ruleBlock
	case *ast.Heading:
		l.level = n.Level
	}
	if l.texts == nil {
		l.texts = []string{""}
	}
	return l
}

func (f *leafFinder) add(l leaf) {
	l.containers, l.old, f.old = slices.Clone(f.open), f.old, len(f.open)
	if l.old < len(l.containers) {
		l.first = l.containers[l.old].line
		l.drawCheckBox(&l.containers[len(l.containers)-1])
	}
	f.leaves = append(f.leaves, l)
}

// drawCheckBox puts a task's box in place of its bullet, or after its number.
func (l *leaf) drawCheckBox(item *container) {
	if l.kind != proseBlock || item.marker == "" {
		return
	}
	for _, box := range [][2]string{{"[ ] ", "☐ "}, {"[x] ", "☑ "}, {"[X] ", "☑ "}} {
		switch task, ok := strings.CutPrefix(l.texts[0], box[0]); {
		case !ok:
		case util.IsNumeric(item.marker[0]):
			l.texts[0] = box[1] + task
		default:
			l.texts[0], item.marker = task, box[1]
		}
	}
}

func (f *leafFinder) table(n *gfm.Table) leaf {
	first := f.lineAt(f.openings[n].offset)
	l := leaf{
		kind: tableBlock, first: first, opened: first + 2, body: first + 2,
		table: &tableSource{align: make([]alignment, len(n.Alignments))},
	}
	for i, a := range n.Alignments {
		l.table.align[i] = [...]alignment{gfm.AlignCenter: centre, gfm.AlignRight: right, gfm.AlignNone: left}[a]
	}
	l.table.heading = f.cells(n.FirstChild())
	for row := n.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		cells := f.cells(row)
		l.table.rows, l.texts = append(l.table.rows, cells), append(l.texts, strings.Join(cells, " | "))
	}
	return l
}

// cells lets the last one run to the end of its line, since Markdown would drop a row's extra cells.
func (f *leafFinder) cells(row ast.Node) (cells []string) {
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		source := cell.Lines().Value(f.src)
		if cell.NextSibling() == nil && cell.Lines().Len() > 0 {
			source, _, _ = bytes.Cut(f.src[cell.Lines().At(0).Start:], []byte("\n"))
			source = bytes.TrimSuffix(bytes.TrimSpace(source), []byte("|"))
		}
		cells = append(cells, strings.ReplaceAll(string(bytes.TrimSpace(source)), `\|`, "|"))
	}
	return cells
}
