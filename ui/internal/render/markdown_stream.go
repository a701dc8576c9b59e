package render

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// A longer line is parsed in pieces, which flow together again on screen.
	maxPiece = 768
	// A table's row cannot be cut, so it gets more.
	maxRowPiece = 8 << 10
	// A part ends with a line, unless that goes on and on: then its last row is left short.
	partBytes, maxPartBytes = 1 << 10, 12 << 10
)

// Stream renders Markdown that is still arriving.
//
// Text is frozen into blocks of bounded size as it comes, and a frozen block never changes. Blocks are grouped into
// parts, each styled and wrapped only when its lines are asked for. So a frame renders only the end, and a
// new width only the parts in view. Where the text was split between calls of Append makes no difference to the result.
type Stream struct {
	documentEnd documentEnd
	unread      strings.Builder // appended, not yet looked at
	partial     string          // the start of a line
	parts       []*part         // only the last grows

	ending []string // the last part's lines, with what is not frozen; nil when out of date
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
	return &Stream{documentEnd: documentEnd{r: r, colouring: new(colouringTime)}, parts: []*part{{}}}
}

// Append adds text. The work is put off until lines are asked for.
func (s *Stream) Append(text string) { s.unread.WriteString(text) }

// Parts returns the number of parts, which is at least 1 and never falls.
func (s *Stream) Parts() int {
	if s.unread.Len() > 0 {
		s.read()
		s.ending = nil
	}
	return len(s.parts)
}

// Part returns the lines of one part. The caller must not change them.
func (s *Stream) Part(i, width int) []string {
	last, p := i == s.Parts()-1, s.parts[i]
	width = max(width, 1)
	if p.layout.width != width {
		p.layout, p.laidOut = layout{r: s.documentEnd.r, width: width, wrapped: p.wrapped}, 0
		if last {
			s.ending = nil
		}
	}
	resetColouringTime(s.documentEnd.colouring)
	for ; p.laidOut < len(p.blocks); p.laidOut++ {
		b := p.blocks[p.laidOut]
		b.open = b.open && (last || p.laidOut < len(p.blocks)-1) // no row is held back across parts
		p.layout.add(b)
	}
	if !last {
		return p.layout.lines
	}
	if s.ending == nil {
		tail := p.layout
		tail.lines = slices.Clip(tail.lines)
		for _, b := range s.lastBlocks() {
			tail.add(b)
		}
		s.ending = tail.lines
	}
	return s.ending
}

// lastBlocks returns the last blocks as they would be if the text stopped here.
func (s *Stream) lastBlocks() []block {
	w := s.documentEnd.clone()
	if s.partial != "" || w.midLine {
		w.feed(s.partial, false)
	}
	w.freeze(true)
	return w.out
}

func (s *Stream) add(b block) {
	p := s.parts[len(s.parts)-1]
	p.size += sizeOf(b.texts) + lineCost
	if p.size >= partBytes && !b.open || p.size >= maxPartBytes {
		s.parts = append(s.parts, &part{wrapped: b.open, blocks: make([]block, 0, len(p.blocks)+1)})
	}
	p.blocks = append(p.blocks, b)
}

func (s *Stream) read() {
	rest := s.partial + s.unread.String()
	s.unread.Reset()
	for {
		limit := maxPiece
		if strings.HasPrefix(rest, "|") {
			limit = maxRowPiece
		}
		if end := strings.IndexByte(rest[:min(len(rest), limit+1)], '\n'); end >= 0 {
			s.documentEnd.feed(rest[:end], false)
			rest = rest[end+1:]
		} else if len(rest) > limit {
			end = pieceEnd(rest[:limit+1])
			s.documentEnd.feed(rest[:end], true)
			rest = rest[end:]
		} else {
			break
		}
		for _, b := range s.documentEnd.out {
			s.add(b)
		}
		s.documentEnd.out = s.documentEnd.out[:0]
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
			blank = i + 1
			if !code && !bold && !italic && brackets <= 0 {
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

// CodeBlocks returns the source of each code block that is shown, untouched but for its line ends.
func (s *Stream) CodeBlocks() (sources []string) {
	var blocks []block
	for i := range s.Parts() {
		blocks = append(blocks, s.parts[i].blocks...)
	}
	blocks = append(blocks, s.lastBlocks()...)
	var code strings.Builder
	for i, b := range blocks {
		if b.kind != codeBlock {
			continue
		}
		code.WriteString(strings.Join(b.texts, "\n"))
		switch {
		case b.open:
		case i+1 < len(blocks) && blocks[i+1].continues:
			code.WriteByte('\n')
		case code.Len() > 0:
			sources = append(sources, code.String())
			code.Reset()
		}
	}
	return sources
}
