package textcall

import (
	"slices"
	"strings"
)

// form reads a call in whichever family's markers come next.
func (p *Parser) form(s *Scanner) match {
	switch {
	case s.Take("<tool_call>"): // Qwen, Hermes, SmolLM2
		return p.wrapped(s, "</tool_call>")
	case s.Take("<tools>"): // Qwen2.5-Coder
		return p.listed(s)
	case s.Take("<function_call>"):
		return p.wrapped(s, "</function_call>")
	case s.Take("<|python_tag|>"): // Llama 3
		return p.wrapped(s, "<|eom_id|>")
	case s.Take("```tool_code", "```tool_call\n"): // Gemma 3
		return p.wrapped(s, "```")
	case s.Sees("<function="): // Qwen3-Coder without its opener, Llama 3.1
		return p.body(s, "</function>", p.xml)
	case s.Take("[TOOL_CALLS]"):
		return p.mistral(s)
	case s.Take("<|tool_call>"): // Gemma 4
		return p.closed(s, "<tool_call|>", gemma)
	case s.Take("<start_function_call>"): // FunctionGemma
		return p.closed(s, "<end_function_call>", gemma)
	case s.Take("<｜tool▁calls▁begin｜>", "<｜DSML｜function_calls>", "<｜DSML｜tool_calls>"):
		return match{kind: markup}
	case s.Take("<｜tool▁call▁begin｜>"):
		return p.closed(s, "<｜tool▁call▁end｜>", deepSeek)
	case s.Take(`<｜DSML｜invoke name="`):
		return p.body(s, "</｜DSML｜invoke>", dsml)
	}
	return match{}
}

// closed is body for a form that ends with closer. Servers often strip it, so a whole call does without.
func (p *Parser) closed(s *Scanner, closer string, read func(*Scanner) ([]Call, bool)) match {
	return p.body(s, closer, func(s *Scanner) ([]Call, bool) {
		calls, ok := read(s)
		if !ok {
			return calls, false
		}
		// Closing brackets beyond the last open one are a common slip.
		end := s.Pos
		s.While(func(c byte) bool { return c == '}' || c == ']' || IsSpace(c) })
		switch {
		case s.Take(closer):
		case strings.HasPrefix(closer, s.Text[s.Pos:]):
			s.Pos = len(s.Text)
		default:
			s.Pos = end
		}
		return calls, true
	})
}

// wrapped reads what a marker holds, which varies more than the markers do.
func (p *Parser) wrapped(s *Scanner, closer string) match {
	s.Space()
	start := s.Pos
	s.Next("[")
	s.Space()
	python := s.Word() != "" && s.Sees("(")
	s.Pos = start
	name := s.Word()
	s.Space()
	tagged := name != "" && s.Sees("<arg_key>") || p.known(name) && s.Sees("</tool_call>")
	named := p.known(name) && s.Sees("{")
	s.Pos = start
	switch {
	case tagged:
		return p.closed(s, closer, p.glm)
	case named:
		return p.closed(s, closer, func(s *Scanner) ([]Call, bool) { return withArguments(s, s.Word()) })
	case python:
		return p.closed(s, closer, p.python)
	case s.Sees("<function="):
		return p.closed(s, closer, p.xml)
	case s.Sees("{", "[", "```json"):
		return p.closed(s, closer, p.json)
	case s.Take(closer):
		return match{kind: markup}
	}
	return p.cutOffCall(s)
}

// listed reads calls in the tag that the prompt lists the tools in. A copy of that list is text.
func (p *Parser) listed(s *Scanner) match {
	s.Space()
	start := s.Pos
	v, _ := s.Value()
	objects := callObjects(v)
	for _, item := range objects {
		name, arguments := nameAndArguments(item)
		if name == "" || arguments.Kind == Missing || arguments.Get("properties").Kind == Object ||
			item.Get("description").Kind != Missing || item.Get("function").Get("description").Kind != Missing {
			objects = nil
		}
	}
	if len(objects) == 0 {
		return p.cutOffCall(s)
	}
	s.Pos = start
	return p.closed(s, "</tools>", p.json)
}

// cutOffCall drops the start of a call that was cut off too early to be read. Anything else that is no call stays text.
func (p *Parser) cutOffCall(s *Scanner) match {
	if !p.cutOff || !s.NeedsMore {
		return match{}
	}
	s.Pos = len(s.Text)
	return match{kind: markup}
}

func (p *Parser) mistral(s *Scanner) match {
	s.Space()
	if s.Sees("[", "{") {
		return p.closed(s, "</s>", p.json)
	}
	start := s.Pos
	if s.Word() == "" || !s.Sees("[ARGS]", "[CALL_ID]", "{") {
		return p.cutOffCall(s)
	}
	s.Pos = start
	return p.closed(s, "</s>", func(s *Scanner) ([]Call, bool) {
		name := s.Word()
		if s.Take("[CALL_ID]") {
			s.Word()
		}
		s.Take("[ARGS]")
		return withArguments(s, name)
	})
}

// harmony reads a header of gpt-oss's format. The recipient may stand before or after the channel.
func (p *Parser) harmony(s *Scanner) match {
	if p.text.cut && s.Take("<|end|>", "<|return|>") {
		return match{kind: markup}
	}
	if !s.Sees("<|start|>", "<|channel|>", "<|end|><|start|>") && (p.prose.midLine() || !s.Sees("to=functions.")) {
		return match{}
	}
	var name, channel string
	for !s.Take("<|message|>") {
		switch {
		case s.Take("<|channel|>"):
			channel = s.Word()
		case s.Take("to="):
			name = s.Word()
		case s.Pos < 300 && (s.Take("<|end|>", "<|start|>", "<|constrain|>", " ") || s.Word() != ""):
		default:
			return p.cutOffCall(s)
		}
	}
	switch {
	case name != "" && len(p.tools) == 0:
		return match{kind: example}
	case name != "":
		return p.closed(s, "<|call|>", func(s *Scanner) ([]Call, bool) { return withArguments(s, name) })
	case channel == "analysis":
		return match{kind: thinkingStart, closer: "<|end|>"}
	}
	return match{kind: markup}
}

func gemma(s *Scanner) ([]Call, bool) {
	s.Next("call:")
	return withArguments(s, s.Word())
}

func deepSeek(s *Scanner) ([]Call, bool) {
	name := s.Word()
	if !s.Next("<｜tool▁sep｜>") {
		return nil, false
	}
	if name == "function" {
		name = s.Word()
	}
	fenced := s.Next("```json")
	calls, ok := withArguments(s, name)
	if fenced {
		s.Next("```")
	}
	return calls, ok
}

func dsml(s *Scanner) ([]Call, bool) {
	call := Call{Name: s.Word(), Arguments: Value{Kind: Object}}
	if !s.Take(`">`) {
		return nil, false
	}
	for s.Next(`<｜DSML｜parameter name="`) {
		key, _ := s.Until(`"`)
		attributes, _ := s.Until(">")
		text, ok := s.Until("</｜DSML｜parameter>")
		if !ok {
			return []Call{call}, false
		}
		value, ok := ParseJSON(text)
		if !ok || !strings.Contains(attributes, `string="false"`) {
			value = Value{Kind: String, Text: text}
		}
		call.Arguments.Set(key, value)
	}
	return []Call{call}, s.Next("</｜DSML｜invoke>")
}

// xml reads Qwen3-Coder's form, in which values are not escaped and have no type of their own.
func (p *Parser) xml(s *Scanner) ([]Call, bool) {
	var calls []Call
	for s.Next("<function=") {
		name := s.Word()
		if !s.Take(">") {
			return calls, false
		}
		call := Call{Name: name, Arguments: Value{Kind: Object}}
		s.Space()
		if s.Sees("{") {
			read, ok := withArguments(s, name)
			if !ok {
				return read, false
			}
			call = read[0]
		}
		for s.Next("<parameter=") {
			key := s.Word()
			text, ok := parameterText(s)
			if !ok {
				return append(calls, call), false
			}
			call.Arguments.Set(key, typed(text, p.tools[name].Get("properties").Get(key)))
		}
		calls = append(calls, call)
		if !s.Next("</function>") && !s.Next("</tool_call>") {
			return calls, false
		}
	}
	return calls, true
}

// glm reads a name and then tagged keys and values, which are no more escaped or typed than xml's.
func (p *Parser) glm(s *Scanner) ([]Call, bool) {
	call := Call{Name: s.Word(), Arguments: Value{Kind: Object}}
	// Nothing but the closer shows that no argument is to come.
	ends := func() bool { s.Space(); return s.Sees("</tool_call>") || s.End() && !p.cutOff }
	for s.Next("<arg_key>") {
		s.Space()
		key := s.Word()
		if !s.Next("</arg_key>") || !s.Next("<arg_value>") {
			return []Call{call}, false
		}
		for start := s.Pos; ; {
			if _, ok := s.Until("</arg_value>"); !ok {
				return []Call{call}, false
			}
			text := s.Text[start : s.Pos-len("</arg_value>")]
			if ends() || s.Sees("<arg_key>") {
				call.Arguments.Set(key, typed(text, p.tools[call.Name].Get("properties").Get(key)))
				break
			}
		}
	}
	return []Call{call}, ends()
}

// parameterText ends at a </parameter> that more markup follows, since a file's content may hold one too.
func parameterText(s *Scanner) (string, bool) {
	if !s.Take(">") {
		return "", false
	}
	s.Take("\r\n", "\n")
	for start := s.Pos; ; {
		if _, ok := s.Until("</parameter>"); !ok {
			return "", false
		}
		text := s.Text[start : s.Pos-len("</parameter>")]
		s.Space()
		if s.Sees("<parameter=", "</function>", "</tool_call>") {
			return strings.TrimSuffix(text, "\n"), true
		}
	}
}

// typed leaves text a string unless the schema asks for something else.
func typed(text string, schema Value) Value {
	types := schema.Get("type").Strings()
	for _, choice := range schema.Get("anyOf", "oneOf").Items {
		types = append(types, choice.Get("type").Strings()...)
	}
	if v, ok := ParseJSON(text); ok && len(types) > 0 && !slices.Contains(types, "string") {
		return v
	}
	return Value{Kind: String, Text: text}
}
