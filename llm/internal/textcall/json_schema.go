package textcall

import (
	"slices"
	"strings"
)

// maxInlined bounds the references followed in one schema, which could otherwise grow exponentially.
const maxInlined = 200

// InlineSchema returns a JSON Schema with its local references and allOf parts written in place, for readers
// that cannot follow them. A reference to an enclosing definition becomes a plain object.
func InlineSchema(schema Value) Value {
	budget := maxInlined
	return inline(schema, schema, []string{"#"}, &budget)
}

func inline(v, root Value, open []string, budget *int) Value {
	out := Value{Kind: v.Kind, Text: v.Text}
	if v.Kind == Array {
		for _, item := range v.Items {
			out.Items = append(out.Items, inline(item, root, open, budget))
		}
	}
	var parts []Value
	for i, key := range v.Keys {
		item := v.Items[i]
		switch key {
		case "$defs", "definitions":
		case "$ref":
			target := lookUp(root, item.Text)
			*budget--
			if *budget < 0 || target.Kind != Object || slices.Contains(open, item.Text) {
				target = Value{
					Kind: Object, Keys: []string{"type"}, Items: []Value{{Kind: String, Text: "object"}},
				}
			}
			parts = append(parts, inline(target, root, append(slices.Clip(open), item.Text), budget))
		case "allOf":
			parts = append(parts, inline(item, root, open, budget).Items...)
		case "properties":
			properties := Value{Kind: Object}
			for j, name := range item.Keys {
				properties.Set(name, inline(item.Items[j], root, open, budget))
			}
			out.Set(key, properties)
		case "items", "prefixItems", "anyOf", "oneOf", "additionalProperties":
			out.Set(key, inline(item, root, open, budget))
		default:
			out.Set(key, item)
		}
	}
	for _, part := range parts {
		merge(&out, part)
	}
	return out
}

func merge(into *Value, part Value) {
	for i, key := range part.Keys {
		own, other := into.Get(key), part.Items[i]
		switch {
		case own.Kind == Missing:
			own = other
		case key == "properties":
			merge(&own, other)
		case key == "required" && own.Kind == Array:
			own.Items = slices.Concat(own.Items, other.Items)
		}
		into.Set(key, own)
	}
}

func lookUp(root Value, pointer string) Value {
	path, local := strings.CutPrefix(pointer, "#/")
	if !local {
		return Value{}
	}
	for step := range strings.SplitSeq(path, "/") {
		root = root.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return root
}
