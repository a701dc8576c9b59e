package textcall

import (
	"maps"
	"slices"
	"strings"
)

type kind int

const (
	none           kind = iota // ordinary text
	example                    // a call that is only talked about
	markup                     // leaves the text; may hold calls
	thinkingStart              // thinking follows, up to the closer
	thinkingSoFar              // the text so far was thinking, opened by the chat template
	inventedResult             // the model writes the tool's result itself
)

// match is what stands at a position. Except for none, the scanner is left at its end.
type match struct {
	kind   kind
	calls  []Call
	closer string
}

// unnamed stands in for the name of a call too broken to have one.
const unnamed = "unknown"

func (p *Parser) match(s *Scanner) match {
	tries := []func(*Scanner) match{p.thinkingMarker, p.harmony, p.leftover, p.marked, p.unmarked, p.opening}
	for _, try := range tries {
		s.Pos = 0
		m := try(s)
		if m.kind != none {
			return m
		}
	}
	if s.Text[0] == '<' && (len(s.Text) > 1 || p.text.gap) {
		return p.cutOffCall(s) // half a marker
	}
	return match{}
}

func (p *Parser) thinkingMarker(s *Scanner) match {
	if !p.prose.begun {
		for _, pair := range [][2]string{{"<think>", "</think>"}, {"[THINK]", "[/THINK]"},
			{"<|channel>thought", "<channel|>"}} {
			if s.Take(pair[0]) {
				return match{kind: thinkingStart, closer: pair[1]}
			}
		}
	}
	if !p.thought && !p.prose.midLine() && s.Take("</think>") {
		return match{kind: thinkingSoFar}
	}
	return match{}
}

// leftover matches the wrapping that outlives a call, and what a model writes when it does not stop after one.
func (p *Parser) leftover(s *Scanner) match {
	if len(p.calls) > 0 && s.Take("<tool_response>", "<|tool_response>", "<start_function_response>", "[TOOL_RESULTS]",
		"<｜tool▁outputs▁begin｜>") {
		return match{kind: inventedResult}
	}
	if len(p.tools) > 0 && (p.text.gap || !p.prose.midLine()) && s.Take(
		"</tool_call>", "<|eom_id|>", "<|eot_id|>", "<|im_end|>", "<|call|>", "<｜tool▁calls▁end｜>",
		"</｜DSML｜function_calls>", "</｜DSML｜tool_calls>") {
		return match{kind: markup}
	}
	return match{}
}

// marked matches a call that begins with a family's marker. Any tool name will do.
func (p *Parser) marked(s *Scanner) match {
	if len(p.tools) == 0 {
		return match{}
	}
	m := p.form(s)
	if m.kind == none {
		return m
	}
	nameless := len(m.calls) > 0 && m.calls[0].Name == unnamed
	end := s.Pos
	defer func() { s.Pos = end }()
	if p.prose.midLine() {
		s.While(func(c byte) bool { return c == ' ' || c == '\t' })
		if nameless || !s.End() && !s.Sees("\n", "\r", "<", "[TOOL_") {
			return match{kind: example}
		}
	}
	if p.prose.announcesExample() {
		s.Space()
		if !s.End() && !s.Sees("<", "[TOOL_") {
			return match{kind: example}
		}
	}
	return m
}

// unmarked matches bare or fenced JSON, or a Python list of calls. With no marker to go by, it must
// be the whole reply, or the end of one that has just announced an action.
func (p *Parser) unmarked(s *Scanner) match {
	if len(p.tools) == 0 || p.prose.midLine() || !s.Sees("{", "[", "```") ||
		p.prose.begun && !p.prose.announcesAction() {
		return match{}
	}
	var calls []Call
	for {
		start := s.Pos
		s.Space()
		fenced := s.Take("```")
		if fenced && !slices.Contains([]string{"", "json", "xml", "tool_call", "tool_calls", "tool"}, s.Word()) {
			return match{}
		}
		m := p.bare(s, fenced)
		if m.kind == none {
			// A bare call that starts the reply counts, whatever follows it.
			s.Pos = start
			if len(calls) > 0 && !p.prose.begun && s.Text[0] != '`' && p.known(calls[0].Name) {
				return match{kind: markup, calls: calls}
			}
			return match{}
		}
		calls = append(calls, m.calls...)
		if fenced {
			s.Next("```")
		}
		s.Next(";", ",")
		end := s.Pos
		s.Space()
		if s.End() || s.Sees("</tool_call>", "<|", "<tool_response>") {
			return match{kind: markup, calls: calls}
		}
		s.Pos = end
	}
}

// opening matches a call that starts a reply with its tool's name, as one does whose server has stripped the markers.
func (p *Parser) opening(s *Scanner) match {
	if p.prose.begun {
		return match{}
	}
	return p.named(s)
}

// named matches a known tool's name and then its arguments, in braces or parentheses, with no more on their line.
func (p *Parser) named(s *Scanner) match {
	s.Take("call:", "functions.")
	start := s.Pos
	// Sees waits only while the text could still become a name, so other words are not held back.
	if !s.Sees(slices.Sorted(maps.Keys(p.tools))...) {
		return match{}
	}
	name := s.Word()
	if !p.known(name) {
		return match{}
	}
	var calls []Call
	var ok bool
	switch {
	case s.Take("({"):
		s.Pos--
		calls, ok = withArguments(s, name)
		ok = ok && s.Next(")")
	case s.Sees("("):
		s.Pos = start
		calls = make([]Call, 1)
		calls[0], ok = p.pythonCall(s)
	default:
		s.Take(":")
		s.Space()
		if s.Sees("{") {
			calls, ok = withArguments(s, name)
		}
	}
	s.While(func(c byte) bool { return c == ' ' || c == '\t' || c == ';' })
	if !ok || !s.End() && !s.Sees("\n", "\r", "<") {
		return match{}
	}
	return match{kind: markup, calls: calls}
}

func (p *Parser) bare(s *Scanner, fenced bool) match {
	s.Space()
	start := s.Pos
	if fenced && s.Sees("<") {
		return p.form(s)
	}
	if s.Take("[") {
		s.Space()
		name := s.Word()
		if p.known(name) && s.Sees("(") {
			s.Pos = start
			return p.body(s, "```", p.python)
		}
		s.Pos = start
	}
	if !s.Sees("{", "[") {
		return p.named(s)
	}
	// A look at the start lets other JSON stream without waiting for its end.
	const peekBytes = 160
	head := Scanner{Text: s.Text[:min(start+peekBytes, len(s.Text))], Pos: start}
	v, _ := head.Value()
	s.NeedsMore = s.NeedsMore || head.NeedsMore && len(head.Text) < start+peekBytes
	if !onlyCallKeys(v) {
		return match{}
	}
	v, ok := s.Value()
	if !onlyCallKeys(v) || v.Kind == Array && len(v.Items) == 0 {
		return match{}
	}
	for _, item := range callObjects(v) {
		name, arguments := nameAndArguments(item)
		// "parameters" beside an unknown name is as likely to be a schema.
		sure := ok && !p.prose.begun && name != "" && item.Get("arguments").Kind == Object
		if !sure && (!p.known(name) || ok && arguments.Kind == Missing) {
			return match{}
		}
	}
	s.Pos = start
	return p.body(s, "```", p.json)
}

func onlyCallKeys(v Value) bool {
	for _, item := range callObjects(v) {
		if item.Kind != Object && item.Kind != Missing {
			return false
		}
		for _, key := range item.Keys {
			if !slices.Contains(nameKeys, key) && !slices.Contains(argumentKeys, key) && key != "type" && key != "id" {
				return false
			}
		}
	}
	return true
}

func (p *Parser) known(name string) bool {
	_, ok := p.tools[name]
	return ok
}

// body reads calls with read, which returns what it understood even when it fails. Then
// the text up to closer is one broken call, or nothing if the reply was cut off inside it.
func (p *Parser) body(s *Scanner, closer string, read func(*Scanner) ([]Call, bool)) match {
	start := s.Pos
	calls, ok := read(s)
	if ok {
		return match{kind: markup, calls: calls}
	}
	reachedEnd := s.NeedsMore
	s.Pos = start
	text, closed := s.Until(closer)
	switch {
	case !closed && !reachedEnd && p.prose.midLine(): // a marker named in a sentence
		return match{}
	case !closed && p.cutOff:
		return match{kind: markup}
	}
	// The closer shows where the model meant to end, so only the outer brace is missing.
	if closed && strings.HasSuffix(strings.TrimSpace(text), "}") {
		repaired := Scanner{Text: text + "}"}
		if whole, ok := read(&repaired); ok && repaired.End() {
			return match{kind: markup, calls: whole}
		}
	}
	broken := Call{Name: unnamed, Arguments: Value{Kind: Object}, Malformed: strings.TrimSpace(text)}
	if len(calls) > 0 && calls[len(calls)-1].Name != "" {
		broken.Name = calls[len(calls)-1].Name
	}
	if broken.Malformed == "" {
		broken.Malformed = "(nothing)"
	}
	return match{kind: markup, calls: []Call{broken}}
}
