package ollama

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/ollama/ollama/api"

	"sandpiper/llm/internal/textcall"
)

// parameters fits a JSON Schema into the part of it that Ollama's types hold.
func parameters(schema json.RawMessage) (api.ToolFunctionParameters, error) {
	v, ok := textcall.ParseJSON(string(schema))
	if len(schema) > 0 && (!ok || v.Kind != textcall.Object) {
		return api.ToolFunctionParameters{}, errors.New("its parameters are not a JSON Schema object")
	}
	v = textcall.InlineSchema(v)
	return api.ToolFunctionParameters{
		Type: "object", Required: v.Get("required").Strings(), Properties: properties(v),
	}, nil
}

func properties(schema textcall.Value) *api.ToolPropertiesMap {
	all := api.NewToolPropertiesMap()
	listed := schema.Get("properties")
	for i, name := range listed.Keys {
		all.Set(name, property(listed.Items[i]))
	}
	return all
}

// property moves the keywords that Ollama would drop, such as default and minimum, into the description.
func property(schema textcall.Value) api.ToolProperty {
	var p api.ToolProperty
	var notes []string
	for i, key := range schema.Keys {
		v := schema.Items[i]
		switch key {
		case "type":
			p.Type = v.Strings()
		case "description":
			p.Description = v.Text
		case "items":
			p.Items = v.JSON()
		case "properties":
			p.Properties = properties(schema)
		case "const":
			p.Enum = append(p.Enum, v.JSON())
		case "enum":
			for _, item := range v.Items {
				p.Enum = append(p.Enum, item.JSON())
			}
		case "anyOf", "oneOf":
			for _, item := range v.Items {
				p.AnyOf = append(p.AnyOf, property(item))
			}
		case "title", "$schema", "$id", "$comment":
		default:
			if key != "additionalProperties" || v.Kind == textcall.Object {
				notes = append(notes, key+": "+string(v.JSON()))
			}
		}
	}
	if len(notes) > 0 {
		p.Description = strings.TrimSpace(p.Description + " (" + strings.Join(notes, ", ") + ")")
	}
	// Some templates index the first type, and fail the request on a property that has none.
	if len(p.Type) == 0 {
		p.Type = impliedType(p)
	}
	return p
}

func impliedType(p api.ToolProperty) api.PropertyType {
	var types api.PropertyType
	seen := map[string]bool{}
	for _, choice := range p.AnyOf {
		for _, t := range choice.Type {
			if !seen[t] {
				seen[t], types = true, append(types, t)
			}
		}
	}
	switch {
	case len(types) > 0:
		return types
	case p.Properties != nil:
		return api.PropertyType{"object"}
	case p.Items != nil:
		return api.PropertyType{"array"}
	}
	return api.PropertyType{"string", "number", "boolean", "object", "array"}
}
