// Package textcall separates a model's streamed text into prose, thinking and the tool calls written in it.
//
// The result does not depend on how the stream is split: a decision is taken only once it
// no longer rests on the end of the text so far, or the stream has ended.
package textcall

import (
	"strings"
)

// Call is a call found in text.
type Call struct {
	Name string
	// Arguments is an object, which is empty when Malformed is set.
	Arguments Value
	// Malformed is the text of a call that could not be read.
	Malformed string
}

// Result is a whole reply.
type Result struct {
	Text, Thinking string
	Calls          []Call
	// Last is those of the Calls that no text follows.
	Last []Call
}

// Parser reads one reply.
type Parser struct {
	tools map[string]Value
	emit  func(text, thinking string)

	// pending[done:] is undecided. It is read again once it has grown to retryAt, which keeps the work linear.
	pending       strings.Builder
	done, retryAt int
	ended, cutOff bool

	prose          prose
	text, thinking output
	// thinkingEnd is the marker that ends the thinking now being read.
	thinkingEnd string
	thought     bool
	// discarding is set once the model has begun to invent a call's result.
	discarding bool
	calls      []Call
	// callsBeforeText counts the calls that text has come after.
	callsBeforeText int
}

// New returns a parser for a reply that may call tools, given as names and schemas.
// With no tools it only separates thinking. emit gets each piece as soon as it is certain.
func New(tools map[string]Value, emit func(text, thinking string)) *Parser {
	return &Parser{tools: tools, emit: emit}
}

// Write adds a piece of the stream.
func (p *Parser) Write(piece string) {
	p.pending.WriteString(piece)
	if p.pending.Len() >= p.retryAt {
		p.advance()
	}
}

// Close ends the stream. An unfinished call is dropped when the reply was cut off, and is Malformed otherwise.
func (p *Parser) Close(cutOff bool) Result {
	p.ended, p.cutOff = true, cutOff
	p.advance()
	p.text.finish()
	p.flush()
	return Result{
		Text: p.text.all.String(), Thinking: p.thinking.all.String(), Calls: p.calls, Last: p.calls[p.callsBeforeText:],
	}
}

func (p *Parser) advance() {
	all := p.pending.String()
	for p.done < len(all) {
		n := p.step(all[p.done:])
		if n == 0 {
			break
		}
		p.done += n
	}
	p.retryAt = len(all) + (len(all)-p.done)/32
	p.flush()
}

func (p *Parser) flush() {
	thinking := p.thinking.takeUnsent()
	if thinking != "" {
		p.emit("", thinking)
	}
	text := p.text.takeUnsent()
	if text != "" {
		p.emit(text, "")
	}
}

// step decides on the start of rest, and returns how many bytes that covered: 0 when it needs more.
func (p *Parser) step(rest string) int {
	s := &Scanner{Text: rest}
	switch {
	case p.discarding:
		return len(rest)
	case p.thinkingEnd != "":
		if s.Take(p.thinkingEnd) {
			p.thinkingEnd, p.thinking.gap = "", true
			return s.Pos
		}
		if s.NeedsMore && !p.ended {
			return 0
		}
		p.thinking.add(rest[:1])
		return 1
	case p.prose.begun && strings.IndexByte("<[{`t", rest[0]) < 0, IsSpace(rest[0]), p.prose.quoting():
		p.addText(rest[:1])
		return 1
	}
	m := p.match(s)
	if s.NeedsMore && !p.ended {
		return 0
	}
	switch m.kind {
	case none:
		p.addText(rest[:1])
		return 1
	case example:
		p.addText(rest[:s.Pos])
		return s.Pos
	case thinkingStart:
		p.thinkingEnd, p.thought = m.closer, true
	case thinkingSoFar:
		p.thinking.add(p.text.all.String())
		p.thinking.sent = p.thinking.all.Len() // it has been shown already, as text
		p.text, p.prose, p.thought = output{}, prose{}, true
	case inventedResult:
		p.discarding = true
	case markup:
		p.calls = append(p.calls, m.calls...)
		p.prose.line = p.prose.line[:0]
	}
	p.text.gap, p.text.cut = true, true
	return s.Pos
}

func (p *Parser) addText(text string) {
	if !IsSpace(text[0]) {
		p.callsBeforeText = len(p.calls)
	}
	p.text.add(text)
	p.prose.add(text)
}

// output is text from which markup was taken. It holds white space back, so that none is left where the markup was.
type output struct {
	all   strings.Builder
	sent  int
	space []byte
	// gap is set when markup came last, and cut when any came at all.
	gap, cut bool
}

func (o *output) add(text string) {
	for _, c := range []byte(text) {
		if IsSpace(c) {
			o.space = append(o.space, c)
			continue
		}
		if !o.gap {
			o.all.Write(o.space)
		} else if o.all.Len() > 0 {
			o.all.WriteString("\n\n")
		}
		o.all.WriteByte(c)
		o.space, o.gap = o.space[:0], false
	}
}

func (o *output) finish() {
	if !o.gap {
		o.all.Write(o.space)
	}
}

func (o *output) takeUnsent() string {
	text := o.all.String()[o.sent:]
	o.sent += len(text)
	return text
}
