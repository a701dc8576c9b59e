package textcall

import (
	"slices"
	"strings"
)

var (
	nameKeys     = []string{"name", "tool", "tool_name", "function"}
	argumentKeys = []string{"arguments", "parameters", "args", "params", "input"}
)

// json reads objects that each name a tool, alone, in a row or in an array.
func (p *Parser) json(s *Scanner) ([]Call, bool) {
	fenced := s.Next("```json")
	var calls []Call
	for {
		v, ok := s.Value()
		for _, item := range callObjects(v) {
			name, arguments := nameAndArguments(item)
			if arguments.Kind == Missing {
				arguments = argumentsBesideName(item)
			}
			calls = append(calls, newCall(name, arguments))
			ok = ok && name != ""
		}
		if !ok {
			return calls, false
		}
		end := s.Pos
		s.Next(";", ",")
		s.Space()
		if !s.Sees(`{"name"`) {
			s.Pos = end
			if fenced {
				s.Next("```")
			}
			// A comma here means that a stray brace closed the call before its last arguments.
			return calls, !s.Sees(`, "`, `,"`)
		}
	}
}

// callObjects takes the calls out of an array, or out of OpenAI's envelope.
func callObjects(v Value) []Value {
	listed := v.Get("tool_calls")
	if listed.Kind == Array && len(listed.Items) > 0 {
		v = listed
	}
	if v.Kind == Array {
		return v.Items
	}
	return []Value{v}
}

func nameAndArguments(v Value) (string, Value) {
	inner := v.Get("function")
	if inner.Kind == Object {
		v = inner
	}
	name := v.Get(nameKeys...)
	if name.Kind == String {
		return strings.TrimPrefix(name.Text, "functions."), v.Get(argumentKeys...)
	}
	return "", v.Get(argumentKeys...)
}

// argumentsBesideName returns the arguments of a call that lists them next to its name.
func argumentsBesideName(v Value) Value {
	arguments := Value{Kind: Object}
	for i, key := range v.Keys {
		if !slices.Contains(nameKeys, key) && v.Items[i].Text != "function" {
			arguments.Set(key, v.Items[i])
		}
	}
	return arguments
}

func newCall(name string, arguments Value) Call {
	call := Call{Name: strings.TrimPrefix(name, "functions.")}
	var ok bool
	call.Arguments, ok = Arguments(arguments)
	if !ok {
		call.Arguments, call.Malformed = Value{Kind: Object}, string(arguments.JSON())
	}
	return call
}

// withArguments reads the arguments of a call whose name came before them.
func withArguments(s *Scanner, name string) ([]Call, bool) {
	v, ok := s.Value()
	return []Call{newCall(name, v)}, ok && name != "" && v.Kind != Literal
}

// python reads calls such as cat(path="a.go"), in a list or on lines of their own.
func (p *Parser) python(s *Scanner) ([]Call, bool) {
	listed := s.Next("[")
	var calls []Call
	for {
		s.Space()
		printed := s.Take("print(")
		call, ok := p.pythonCall(s)
		calls = append(calls, call)
		if !ok || printed && !s.Next(")") {
			return calls, false
		}
		s.Next(",")
		end := s.Pos
		s.Space()
		another := s.Word() != "" && s.Sees("(")
		s.Pos = end
		if !another {
			return calls, !listed || s.Next("]")
		}
	}
}

func (p *Parser) pythonCall(s *Scanner) (Call, bool) {
	name := s.Word()
	call := Call{Name: name[strings.LastIndexByte(name, '.')+1:], Arguments: Value{Kind: Object}}
	if call.Name == "" || !s.Take("(") {
		return call, false
	}
	positions := p.tools[call.Name].Get("properties").Keys
	for i := 0; !s.Next(")"); i++ {
		s.Space()
		start := s.Pos
		key := s.Word()
		if key == "" || !s.Next("=") {
			s.Pos = start
			if i >= len(positions) {
				return call, false
			}
			key = positions[i]
		}
		value, ok := s.Value()
		if !ok {
			return call, false
		}
		call.Arguments.Set(key, value)
		if !s.Next(",") {
			return call, s.Next(")")
		}
	}
	return call, true
}
