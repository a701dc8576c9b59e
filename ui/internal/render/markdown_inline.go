package render

import (
	"bytes"
	"html"
	"strings"
	"sync"

	glamour "github.com/charmbracelet/glamour/ansi"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"sandpiper/internal/textutil"
)

// Glamour decodes entities and backslashes again at each level of nesting, even in code. So these
// characters pass through it as control characters, which safe text never holds.
const (
	hiddenAmpersand = "\x01"
	hiddenBackslash = "\x02"
	hiddenNewline   = "\x03"
)

// Longer text keeps its markup: unmatched brackets and stars take Goldmark quadratic time.
// Only text full of | gets this long.
const maxStyled = 2 << 10

// prose styles the text of paragraphs, headings and cells with Glamour. Wrapping and indenting stay
// with us: Glamour cannot wrap CJK, hang a list item or go on from where it stopped.
type prose struct {
	parser     parser.Parser
	hide, show *strings.Replacer
	ticks      bool // code spans have no colour, so they keep their backticks

	mu      sync.Mutex // Glamour's renderer keeps state while it works
	glamour renderer.Renderer
}

func newProse(t *Theme) *prose {
	options := glamour.Options{ColorProfile: t.Profile, Styles: glamourStyle(t.Palette)}
	return &prose{
		// With no parser for HTML, Vec<String> is text; with none for link definitions, they stay in view.
		parser: parser.NewParser(
			parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
			parser.WithInlineParsers(
				util.Prioritized(parser.NewCodeSpanParser(), 1),
				util.Prioritized(parser.NewLinkParser(), 2),
				util.Prioritized(parser.NewAutoLinkParser(), 3),
				util.Prioritized(parser.NewEmphasisParser(), 4),
				util.Prioritized(extension.NewStrikethroughParser(), 5),
				util.Prioritized(extension.NewLinkifyParser(), 6),
			)),
		hide:    strings.NewReplacer("&", hiddenAmpersand, `\`, hiddenBackslash, "\n", hiddenNewline),
		show:    strings.NewReplacer(hiddenAmpersand, "&", hiddenBackslash, `\`, hiddenNewline, "\n"),
		ticks:   t.Palette.Sea == "",
		glamour: renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(glamour.NewRenderer(options), 1))),
	}
}

func glamourStyle(p Palette) glamour.StyleConfig {
	on := new(true)
	colour := func(c Colour) *string {
		if c == "" {
			return nil
		}
		return new(string(c))
	}
	block := func(s glamour.StylePrimitive) glamour.StyleBlock { return glamour.StyleBlock{StylePrimitive: s} }
	style := glamour.StyleConfig{
		Heading:       block(glamour.StylePrimitive{Bold: on}),
		H1:            block(glamour.StylePrimitive{Color: colour(p.Sand), Underline: on}),
		H2:            block(glamour.StylePrimitive{Color: colour(p.Sand)}),
		H3:            block(glamour.StylePrimitive{Color: colour(p.Sky)}),
		Code:          block(glamour.StylePrimitive{Color: colour(p.Sea)}),
		Strong:        glamour.StylePrimitive{Bold: on},
		Emph:          glamour.StylePrimitive{Italic: on},
		Strikethrough: glamour.StylePrimitive{CrossedOut: on},
		LinkText:      glamour.StylePrimitive{Color: colour(p.Sky), Underline: on},
	}
	if p.Sand == "" {
		style.H1.Prefix, style.H2.Prefix, style.H3.Prefix = "# ", "## ", "### "
	}
	return style
}

// style renders clean inline Markdown as a heading of some level, or a paragraph at level 0.
// It returns one element for each line of src.
func (p *prose) style(src string, level int) []spans {
	if len(src) > maxStyled {
		return splitColours(src)
	}
	var block ast.Node = ast.NewParagraph()
	if level > 0 {
		block = ast.NewHeading(level)
	}
	tree := safeTree{prose: p, src: []byte(src)}
	for parsed := p.parser.Parse(text.NewReader(tree.src)).FirstChild(); parsed != nil; parsed = parsed.NextSibling() {
		if block.HasChildren() {
			tree.addText(block, "\n")
		}
		tree.copyChildren(block, parsed, 0)
	}
	document := ast.NewDocument()
	document.AppendChild(document, block)

	var out bytes.Buffer
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.glamour.Render(&out, tree.text, document); err != nil {
		return splitColours(src)
	}
	return splitColours(textutil.OnlyColour(p.show.Replace(strings.ReplaceAll(out.String(), "\n", ""))))
}

// A safeTree is a copy of parsed text in the forms that Glamour shows faithfully.
type safeTree struct {
	*prose
	src  []byte // what was parsed
	text []byte // what the copy's nodes point into
}

func (t *safeTree) addText(parent ast.Node, s string) {
	start := len(t.text)
	t.text = append(t.text, t.hide.Replace(s)...)
	parent.AppendChild(parent, ast.NewTextSegment(text.NewSegment(start, len(t.text))))
}

// addLink styles s as a link. Glamour hides or rewrites some targets, so it is given none.
func (t *safeTree) addLink(parent ast.Node, s string) {
	link := ast.NewLink()
	link.Destination = []byte("#")
	parent.AppendChild(parent, link)
	t.addText(link, s)
}

func (t *safeTree) copyChildren(to, from ast.Node, depth int) {
	const maxLevels = 4 // each level repeats the colour codes of all those around it
	var pending strings.Builder
	flush := func() {
		if pending.Len() > 0 {
			t.addText(to, decode(pending.String()))
			pending.Reset()
		}
	}
	nest := func(node, content ast.Node) {
		if depth >= maxLevels {
			node = to
		} else {
			to.AppendChild(to, node)
		}
		t.copyChildren(node, content, depth+1)
	}
	target := func(node ast.Node, destination, title []byte) {
		url := decode(string(destination))
		if node.HasChildren() && t.source(node) != url {
			t.copyChildren(to, node, depth+1)
			t.addText(to, " (")
			defer t.addText(to, ")")
		}
		t.addLink(to, url)
		if len(title) > 0 {
			t.addText(to, " “"+decode(string(title))+"”")
		}
	}
	for child := from.FirstChild(); child != nil; child = child.NextSibling() {
		if n, ok := child.(*ast.Text); ok {
			pending.Write(n.Value(t.src))
			if n.SoftLineBreak() || n.HardLineBreak() {
				pending.WriteByte('\n')
			}
			continue
		}
		flush()
		switch n := child.(type) {
		case *ast.CodeSpan:
			code, content := ast.NewCodeSpan(), strings.ReplaceAll(t.source(n), "\n", " ")
			if t.ticks {
				content = "`" + content + "`"
			}
			to.AppendChild(to, code)
			t.addText(code, content)
		case *ast.Emphasis:
			if t.isDunder(n) {
				t.addText(to, "__"+t.source(n)+"__")
			} else {
				nest(ast.NewEmphasis(n.Level), n)
			}
		case *gfm.Strikethrough:
			nest(gfm.NewStrikethrough(), n)
		case *ast.Link:
			target(n, n.Destination, n.Title)
		case *ast.Image:
			t.addText(to, "image: ")
			target(n, n.Destination, n.Title)
		case *ast.AutoLink:
			label := string(n.Label(t.src))
			if n.AutoLinkType == ast.AutoLinkURL && !strings.ContainsAny(label, "/.@") {
				// Box<std::io::Error> is no link
				t.addText(to, "<"+label+">")
			} else {
				t.addLink(to, label)
			}
		}
	}
	flush()
}

// source returns the text directly inside a node.
func (t *safeTree) source(node ast.Node) string {
	var b strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		n, ok := child.(*ast.Text)
		if !ok {
			return ""
		}
		b.Write(n.Value(t.src))
	}
	return b.String()
}

// isDunder tells a Python name such as __init__ from bold text.
func (t *safeTree) isDunder(n *ast.Emphasis) bool {
	first, ok := n.FirstChild().(*ast.Text)
	name := t.source(n)
	return ok && n.Level == 2 && first.Segment.Start > 0 && t.src[first.Segment.Start-1] == '_' &&
		name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == ""
}

// decode resolves backslashes and entities. An entity can name any character, so it is cleaned again.
func decode(s string) string {
	if !strings.ContainsAny(s, `\&`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && util.IsPunct(s[i+1]) {
			i++
		} else if s[i] == '&' {
			// Only whole entities: "?a=1&copy=2" holds none.
			name, _, closed := strings.Cut(s[i+1:min(i+34, len(s))], ";")
			entity := "&" + name + ";"
			if char := html.UnescapeString(entity); closed && !strings.Contains(name, "&") &&
				(char == ";" || !strings.HasSuffix(char, ";")) {
				if char == "\u00a0" {
					char = " "
				}
				b.WriteString(textutil.SafeLine(char))
				i += len(entity) - 1
				continue
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// splitColours parses text whose only escapes are SGR sequences into lines of spans.
func splitColours(s string) []spans {
	lines := []spans{nil}
	var ink Ink
	for s != "" {
		end := strings.IndexAny(s, "\x1b\n")
		switch {
		case end < 0:
			end = len(s)
			fallthrough
		case end > 0:
			last := &lines[len(lines)-1]
			*last, s = append(*last, span{s[:end], ink}), s[end:]
		case s[0] == '\n':
			lines, s = append(lines, nil), s[1:]
		default:
			var params string
			params, s, _ = strings.Cut(s[2:], "m")
			if params == "" || params == "0" {
				ink = ""
			} else {
				ink = ink.With(Ink(params))
			}
		}
	}
	return lines
}
