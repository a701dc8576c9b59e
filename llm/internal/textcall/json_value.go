package textcall

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Kind is the type of a Value.
type Kind int

// The kinds of value. A Literal is a number, true, false or null.
const (
	Missing Kind = iota
	Literal
	String
	Array
	Object
)

// Value is a JSON value that keeps the order of its keys and the digits of its numbers.
type Value struct {
	Kind Kind
	// Text is a String's content or a Literal's JSON.
	Text string
	// Keys names the Items of an Object.
	Keys  []string
	Items []Value
}

// Get returns an object's value for the first of the keys that it has.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		i := slices.Index(v.Keys, key)
		if i >= 0 {
			return v.Items[i]
		}
	}
	return Value{}
}

// Set adds a key to an object. A repeated key keeps its last value, so that no two readers can disagree on it.
func (v *Value) Set(key string, item Value) {
	i := slices.Index(v.Keys, key)
	if i >= 0 {
		v.Items[i] = item
		return
	}
	v.Keys, v.Items = append(v.Keys, key), append(v.Items, item)
}

// Strings returns the strings of an array, or a string by itself.
func (v Value) Strings() []string {
	if v.Kind == String {
		return []string{v.Text}
	}
	var all []string
	for _, item := range v.Items {
		if item.Kind == String {
			all = append(all, item.Text)
		}
	}
	return all
}

// JSON returns the value in compact form, with no more escapes than JSON needs.
func (v Value) JSON() json.RawMessage { return v.appendTo(nil) }

func (v Value) appendTo(out []byte) []byte {
	switch v.Kind {
	case Missing:
		return append(out, "null"...)
	case Literal:
		return append(out, v.Text...)
	case String:
		return appendQuoted(out, v.Text)
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, item := range v.Items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Object {
			out = append(appendQuoted(out, v.Keys[i]), ':')
		}
		out = item.appendTo(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
