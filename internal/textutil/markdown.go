package textutil

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	mdtext "github.com/yuin/goldmark/text"
)

// maxParsedBytes bounds a reply that keeps its Markdown, since parsing hostile Markdown is not linear.
const maxParsedBytes = 32 << 10

// clean comes before any quoting: once a colour code is dropped, the backticks around it may form a fence.
func clean(text string) string {
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = SafeText(cell)
	}
	return strings.Join(cells, "\t")
}

var (
	// active finds what could be markup within a line. An underscore inside a word is none, nor is a bare bracket.
	active = regexp.MustCompile("[\\\\`*<&#|~$]|\\b_+|_+\\b|\\][(:]")
	// opener finds what could begin a list, a quotation or a heading's underline.
	opener = regexp.MustCompile(`^(\d+[.)](?: |$)|[-+=>])`)
)

// MarkdownInline escapes text to stay words on one line.
func MarkdownInline(text string) string {
	text = active.ReplaceAllStringFunc(strings.TrimSpace(SafeLine(text)), escape)
	return opener.ReplaceAllStringFunc(text, escape)
}

func escape(marks string) string {
	var out strings.Builder
	for _, c := range marks {
		if !strings.ContainsRune("] 0123456789", c) {
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}

// MarkdownSpan is text as code on one line, or as words if it could end that.
func MarkdownSpan(text string) string {
	if text == "" || strings.Contains(text, "`") {
		return MarkdownInline(text)
	}
	return "`" + SafeLine(text) + "`"
}

// MarkdownBlock is text as a block of code.
func MarkdownBlock(language, text string) string {
	if strings.ContainsAny(language, "` ") || SafeLine(language) != language {
		language = "text"
	}
	return CodeBlock(language, clean(text))
}

// MarkdownLiteral leaves plain lines as they are, and fences any other text.
func MarkdownLiteral(text string) string {
	text = clean(text)
	for line := range strings.SplitSeq(text, "\n") {
		if MarkdownInline(line) != line {
			return MarkdownBlock("text", text)
		}
	}
	return text
}

// MarkdownContained keeps a reply's own Markdown only if it fetches nothing, holds no HTML,
// cannot pass for the export's headings, and leaves what follows it alone.
func MarkdownContained(text string) string {
	text = clean(text)
	if len(text) > maxParsedBytes {
		return MarkdownBlock("markdown", text)
	}
	context := parser.NewContext()
	document := goldmark.DefaultParser().Parse(mdtext.NewReader([]byte(text+"\n\n***\n")), parser.WithContext(context))
	safe := document.LastChild().Kind() == ast.KindThematicBreak && len(context.References()) == 0
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // the walker never fails
		switch node := node.(type) {
		case *ast.HTMLBlock, *ast.RawHTML, *ast.Image, *ast.AutoLink:
			safe = false
		case *ast.Heading:
			safe = safe && node.Level > 3
		case *ast.Link:
			safe = safe && !html.IsDangerousURL(node.Destination)
		}
		return ast.WalkContinue, nil
	})
	if !safe {
		return MarkdownBlock("markdown", text)
	}
	return text
}
