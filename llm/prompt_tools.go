package llm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/llm/internal/textcall"
)

// PromptTools returns a Provider for a model that has no native tools. It describes the tools in the
// system prompt, writes calls and results as the text of strictly alternating messages, and reads the
// reply as RecoverCalls does. The same messages always come out as the same bytes.
func PromptTools(p Provider) Provider { return prompting{p} }

type prompting struct{ Provider }

const toolsPreamble = `To use a tool, reply in exactly this form and then stop:
<tool_call>{"name": "TOOL", "arguments": {"ARGUMENT": "VALUE"}}</tool_call>
Its result comes back in <tool_response>. When you need no tool, answer in plain text.
Tools (? marks an optional argument):`

func (p prompting) Chat(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error) {
	tools, history := req.Tools, req.Messages
	req.Messages, req.Tools = asText(history, tools), nil
	return chatAndRecover(ctx, p.Provider, req, tools, history, onDelta)
}

func asText(messages []Message, tools []Tool) []Message {
	var all []Message
	add := func(m Message) {
		if len(all) == 0 || all[len(all)-1].Role != m.Role {
			all = append(all, m)
			return
		}
		last := &all[len(all)-1]
		last.Content, last.Images = last.Content+"\n\n"+m.Content, slices.Concat(last.Images, m.Images)
	}
	if len(messages) > 0 && messages[0].Role == RoleSystem {
		add(messages[0])
		messages = messages[1:]
	}
	if len(tools) > 0 {
		add(Message{Role: RoleSystem, Content: describeTools(tools)})
	}
	for _, m := range messages {
		plain := Message{Role: m.Role, Content: m.Content, Images: m.Images}
		if m.Role == RoleTool {
			// Output must not be able to close its own frame and speak as the user.
			output := strings.ReplaceAll(m.Content, "</tool_response>", `<\/tool_response>`)
			plain.Role, plain.Content = RoleUser, "<tool_response>\n"+output+"\n</tool_response>"
		}
		for _, c := range m.Calls {
			if plain.Content != "" {
				plain.Content += "\n"
			}
			name := textcall.Value{Kind: textcall.String, Text: c.Name}
			plain.Content += fmt.Sprintf(`<tool_call>{"name": %s, "arguments": %s}</tool_call>`, name.JSON(),
				cmp.Or(string(c.Arguments), "{}"))
		}
		add(plain)
	}
	return all
}

func describeTools(tools []Tool) string {
	var b strings.Builder
	b.WriteString(toolsPreamble)
	for _, t := range tools {
		fmt.Fprintf(&b, "\n- %s(%s): %s", t.Name, fields(t.schema()), oneLine(t.Description))
	}
	return b.String()
}

// fields writes an object's schema as a signature, in about half the bytes of its JSON.
func fields(schema textcall.Value) string {
	properties, required := schema.Get("properties"), schema.Get("required").Strings()
	var all []string
	for i, name := range properties.Keys {
		if !slices.Contains(required, name) {
			name += "?"
		}
		field := name + ": " + typeName(properties.Items[i])
		description := properties.Items[i].Get("description").Text
		if description != "" {
			field += " /* " + oneLine(description) + " */"
		}
		fallback := properties.Items[i].Get("default")
		if fallback.Kind != textcall.Missing {
			field += " = " + string(fallback.JSON())
		}
		all = append(all, field)
	}
	return strings.Join(all, ", ")
}

func typeName(schema textcall.Value) string {
	var choices []string
	for _, value := range schema.Get("enum").Items {
		choices = append(choices, string(value.JSON()))
	}
	value := schema.Get("const")
	if value.Kind != textcall.Missing {
		choices = append(choices, string(value.JSON()))
	}
	for _, choice := range schema.Get("anyOf", "oneOf").Items {
		choices = append(choices, typeName(choice))
	}
	switch {
	case len(choices) > 0:
	case len(schema.Get("properties").Keys) > 0:
		return "{" + fields(schema) + "}"
	case schema.Get("items").Kind == textcall.Object:
		return "[" + typeName(schema.Get("items")) + "]"
	default:
		choices = schema.Get("type").Strings()
	}
	return cmp.Or(strings.Join(choices, "|"), "any")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
