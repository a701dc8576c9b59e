package render

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const (
	// A longer line is parsed in pieces, which flow together again on screen.
	maxPiece = 768
	// A table's row cannot be cut, so it gets more.
	maxRowPiece = 8 << 10
	// A part ends with a line, unless that goes on and on: then its last row is left short.
	partBytes, maxPartBytes = 1 << 10, 12 << 10
	// What a block counts for in a part beside its text, which may be none.
	blockCost = 16
)

// Stream renders Markdown that is still arriving.
//
// Text is settled into blocks of bounded size as it comes, and a settled block never changes. Blocks are grouped into
// parts, each styled and wrapped only when its lines are asked for. So a frame renders only the unsettled end, and a
// new width only the parts in view. Where the text was split between calls of Append makes no difference to the result.
type Stream struct {
	parser  blockParser
	unread  strings.Builder // appended, not yet looked at
	partial string          // the start of a line
	parts   []*part         // only the last grows

	ending []string // the last part's lines, with what is not settled; nil when out of date
}

type part struct {
	blocks  []block
	size    int
	wrapped bool // it starts in the middle of a line

	layout  layout // of blocks[:laidOut]
	laidOut int
}

// Stream returns an empty stream.
func (r *Renderer) Stream() *Stream {
	return &Stream{parser: blockParser{r: r, colouring: new(colouringTime)}, parts: []*part{{}}}
}

// Append adds text. The work is put off until lines are asked for.
func (s *Stream) Append(text string) { s.unread.WriteString(text) }

// Parts returns the number of parts, which is at least 1 and never falls.
func (s *Stream) Parts() int {
	if s.unread.Len() > 0 {
		s.settle()
		s.ending = nil
	}
	return len(s.parts)
}

// Part returns the lines of one part. The caller must not change them.
func (s *Stream) Part(i, width int) []string {
	last, p := i == s.Parts()-1, s.parts[i]
	if width = max(width, 1); p.layout.width != width {
		p.layout, p.laidOut = layout{r: s.parser.r, width: width, wrapped: p.wrapped}, 0
		if last {
			s.ending = nil
		}
	}
	renew(s.parser.colouring)
	for ; p.laidOut < len(p.blocks); p.laidOut++ {
		p.layout.add(p.blocks[p.laidOut])
	}
	if !last {
		return p.layout.lines
	}
	if s.ending == nil {
		// The end is rendered on copies, as if the text stopped here.
		parser, tail := s.parser.clone(), p.layout
		tail.lines = slices.Clip(tail.lines)
		if s.partial != "" || parser.midLine {
			parser.feed(s.partial, false)
		}
		parser.flush()
		for _, b := range parser.out {
			tail.add(b)
		}
		s.ending = tail.lines
	}
	return s.ending
}

func (s *Stream) add(b block) {
	p := s.parts[len(s.parts)-1]
	p.size += b.size + blockCost
	if p.size >= partBytes && !b.open || p.size >= maxPartBytes {
		s.parts = append(s.parts, &part{wrapped: b.open})
		b.open = false
	}
	p.blocks = append(p.blocks, b)
}

func (s *Stream) settle() {
	rest := s.partial + s.unread.String()
	s.unread.Reset()
	for {
		limit := maxPiece
		if strings.HasPrefix(rest, "|") {
			limit = maxRowPiece
		}
		if end := strings.IndexByte(rest[:min(len(rest), limit+1)], '\n'); end >= 0 {
			s.parser.feed(rest[:end], false)
			rest = rest[end+1:]
		} else if len(rest) > limit {
			end = pieceEnd(rest[:limit+1])
			s.parser.feed(rest[:end], true)
			rest = rest[end:]
		} else {
			break
		}
		for _, b := range s.parser.out {
			s.add(b)
		}
		s.parser.out = s.parser.out[:0]
	}
	s.partial = strings.Clone(rest)
}

// pieceEnd picks where to cut an overlong line: after a blank, outside any markup if it can.
func pieceEnd(s string) int {
	var code, bold, italic bool
	brackets, clear, blank := 0, 0, 0
	for i := 0; i < len(s)-1; i++ {
		switch c := s[i]; {
		case c == ' ' && s[i+1] != ' ':
			if blank = i + 1; !code && !bold && !italic && brackets <= 0 {
				clear = blank
			}
		case c == '`':
			code = !code
		case code:
		case c == '*' && s[i+1] == '*':
			bold = !bold
			i++
		case c == '*':
			italic = !italic
		case c == '[':
			brackets++
		case c == ']':
			brackets--
		}
	}
	for _, end := range []int{clear, blank} {
		if end > len(s)/4 {
			return end
		}
	}
	end := len(s) - 1
	for end > len(s)-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return end
}

// CodeBlocks returns the source of each code block in markdown, untouched but for its final newline.
func CodeBlocks(markdown string) []string {
	src := []byte(markdown)
	var blocks []string
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(src))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && slices.Contains([]ast.NodeKind{ast.KindFencedCodeBlock, ast.KindCodeBlock}, n.Kind()) {
			blocks = append(blocks, strings.TrimSuffix(string(n.Lines().Value(src)), "\n"))
		}
		return ast.WalkContinue, nil
	})
	return blocks
}
