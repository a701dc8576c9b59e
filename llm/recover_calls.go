package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sandpiper/llm/internal/textcall"
)

// RecoverCalls returns a Provider that repairs a model's calls. Calls written as text become Calls, and their
// markup reaches neither the deltas nor the Content; arguments that are nearly JSON are repaired; markup
// inside a call is stripped, or makes it Malformed; a call that ends the thinking of an empty reply counts; and
// thinking left in the text becomes Thinking. A call that is only an example stays text, as does any call
// in the reply to a request with no tools. The end of a call is never guessed.
func RecoverCalls(p Provider) Provider { return recovering{Provider: p} }

// RecoverCallsTo is RecoverCalls for a model that may also call tools which its request does not offer.
func RecoverCallsTo(p Provider, tools []Tool) Provider { return recovering{p, tools} }

type recovering struct {
	Provider
	unoffered []Tool
}

func (r recovering) Chat(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error) {
	return chatAndRecover(ctx, r.Provider, req, slices.Concat(r.unoffered, req.Tools), req.Messages, onDelta)
}

func chatAndRecover(
	ctx context.Context, p Provider, req Request, tools []Tool, history []Message, onDelta func(Delta),
) (Reply, error) {
	if onDelta == nil {
		onDelta = func(Delta) {}
	}
	if req.RequireCall && len(req.Tools) == 0 && len(tools) > 0 {
		req.RequireCall, req.Schema = false, CallSchema(tools)
	}
	schemas := map[string]textcall.Value{}
	for _, t := range tools {
		schemas[t.Name] = t.schema()
	}
	parser := textcall.New(schemas, func(text, thinking string) { onDelta(Delta{Text: text, Thinking: thinking}) })
	streamed := 0
	reply, err := p.Chat(ctx, req, func(d Delta) {
		if d.Thinking != "" {
			onDelta(Delta{Thinking: d.Thinking})
		}
		streamed += len(d.Text)
		parser.Write(d.Text)
	})
	if err != nil {
		return Reply{}, err
	}
	m := &reply.Message
	parser.Write(m.Content[min(streamed, len(m.Content)):]) // all of it, from a Provider that does not stream
	found := parser.Close(reply.CutOff)
	m.Content, m.Thinking, m.Calls = found.Text, m.Thinking+found.Thinking, slices.Clone(m.Calls)
	if len(m.Calls)+len(found.Calls) == 0 && strings.TrimSpace(m.Content) == "" && !reply.CutOff {
		m.Thinking, found.Calls = endingCalls(m.Thinking, schemas)
	}
	cleaner := markupCleaner{schemas, history}
	for i := range m.Calls {
		repair(&m.Calls[i])
		cleaner.clean(&m.Calls[i])
	}
	native := m.Calls
	for _, c := range found.Calls {
		call := Call{Name: c.Name, Arguments: c.Arguments.JSON(), Malformed: c.Malformed, Recovered: true}
		cleaner.clean(&call)
		// Some servers parse a call and leave its text in too.
		same := func(n Call) bool { return n.Name == call.Name && slices.Equal(n.Arguments, call.Arguments) }
		if !slices.ContainsFunc(native, same) {
			m.Calls = append(m.Calls, call)
		}
	}
	reply.Garbled = len(m.Calls) == 0 && !reply.CutOff && (reply.Garbled || textcall.Garbled(m.Content, schemas))
	return reply, nil
}

// endingCalls takes whole calls of known tools off the end of thinking. One that the model thinks on after is a draft.
func endingCalls(thinking string, schemas map[string]textcall.Value) (string, []textcall.Call) {
	parser := textcall.New(schemas, func(string, string) {})
	parser.Write(thinking)
	found := parser.Close(false)
	doubtful := func(c textcall.Call) bool { _, known := schemas[c.Name]; return !known || c.Malformed != "" }
	if len(found.Last) == 0 || slices.ContainsFunc(found.Last, doubtful) {
		return thinking, nil
	}
	return found.Thinking + found.Text, found.Last
}

func repair(c *Call) {
	if strings.TrimSpace(c.Malformed) == "" {
		return
	}
	if arguments, ok := textcall.Arguments(textcall.Value{Kind: textcall.String, Text: c.Malformed}); ok {
		c.Arguments, c.Malformed, c.Recovered = arguments.JSON(), "", true
	}
}

func (t Tool) schema() textcall.Value {
	v, _ := textcall.ParseJSON(string(t.Parameters))
	return textcall.InlineSchema(v)
}

// CallSchema returns the JSON Schema of one call of any of the tools, in a form that RecoverCalls reads.
func CallSchema(tools []Tool) json.RawMessage {
	const call = `{"type":"object","properties":{"name":{"type":"string","enum":[%s]},"arguments":%s},` +
		`"required":["name","arguments"],"additionalProperties":false}`
	var choices []string
	for _, t := range tools {
		arguments := t.schema()
		arguments.Kind = textcall.Object
		arguments.Set("type", textcall.Value{Kind: textcall.String, Text: "object"})
		name := textcall.Value{Kind: textcall.String, Text: t.Name}
		choices = append(choices, fmt.Sprintf(call, name.JSON(), arguments.JSON()))
	}
	return json.RawMessage(`{"anyOf":[` + strings.Join(choices, ",") + `]}`)
}
