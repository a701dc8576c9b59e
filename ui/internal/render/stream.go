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
)

// Stream renders Markdown that is still arriving.
//
// Text is settled into blocks of bounded size as it comes, and a settled block never changes. So a frame
// renders only the unsettled end, and a new width only wraps again. Where the text was split between
// calls of Append makes no difference to the result.
type Stream struct {
	parser  blockParser
	unread  strings.Builder // appended, not yet looked at
	partial string          // the start of a line
	blocks  []block

	settled layout // of blocks[:laidOut]
	laidOut int
	tail    []string // lines for what is not settled
	fresh   bool     // tail is up to date
}

// Stream returns an empty stream.
func (r *Renderer) Stream() *Stream {
	return &Stream{parser: blockParser{r: r, colouring: new(colouringTime)}}
}

// Append adds text. The work is put off until lines are asked for.
func (s *Stream) Append(text string) {
	s.unread.WriteString(text)
	s.fresh = s.fresh && text == ""
}

// Len returns the number of lines at this width.
func (s *Stream) Len(width int) int {
	s.update(max(width, 1))
	return len(s.settled.lines) + len(s.tail)
}

// Lines returns those of the lines from to to-1 that exist.
func (s *Stream) Lines(width, from, to int) []string {
	to = min(to, s.Len(width))
	var lines []string
	for i := max(from, 0); i < to; i++ {
		if n := len(s.settled.lines); i < n {
			lines = append(lines, s.settled.lines[i])
		} else {
			lines = append(lines, s.tail[i-n])
		}
	}
	return lines
}

func (s *Stream) update(width int) {
	if s.settled.width != width {
		s.settled, s.laidOut, s.fresh = layout{r: s.parser.r, width: width}, 0, false
	}
	if s.fresh {
		return
	}
	if left := s.parser.colouring; *left > 0 { // text that once used up a frame's time stays without colour
		*left = colouringTime
	}
	s.settle()
	for _, b := range s.blocks[s.laidOut:] {
		s.settled.add(b)
	}
	s.laidOut = len(s.blocks)

	// The end is rendered on copies, as if the text stopped here.
	parser, tail := s.parser.clone(), s.settled
	tail.lines = nil
	if s.partial != "" || parser.midLine {
		parser.feed(s.partial, false)
	}
	parser.flush()
	for _, b := range parser.take() {
		tail.add(b)
	}
	s.tail, s.fresh = tail.lines, true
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
	}
	s.partial = strings.Clone(rest)
	s.blocks = append(s.blocks, s.parser.take()...)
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
