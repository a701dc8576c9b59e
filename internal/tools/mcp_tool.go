package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"sandpiper/sandbox/redact"
)

// MCPTool is a tool of an MCP server.
type MCPTool struct {
	Spec
	Call func(ctx context.Context, name string, args json.RawMessage) (text string, failed bool, err error)
}

// Describe returns what the server said of the tool.
func (t MCPTool) Describe() Spec { return t.Spec }

// Prepare holds the arguments against the server's schema.
func (t MCPTool) Prepare(_ context.Context, s *Set, raw json.RawMessage) (*Call, error) {
	args, ok := decodeValue(raw).(map[string]any)
	if !ok || !json.Valid(raw) {
		return nil, errNoObject
	}
	// Encoding again drops repeated keys, which the card and the server might read differently.
	raw = marshal(args)
	if hidden := redact.Placeholders(string(raw)); len(hidden) > 0 {
		return nil, fmt.Errorf("%s stands for a value that is hidden from you; leave it out", hidden[0])
	}
	if err := validate(t.Schema, raw); err != nil {
		return nil, fmt.Errorf("the arguments do not fit the schema of %s: %w", t.Name, err)
	}
	call := &Call{tool: t}
	call.Card = Card{
		Tool: t.Name, Place: MCP, Arguments: raw, Summary: head(string(raw), 200), Source: indent(raw),
		Language: "json",
	}
	call.run = func(ctx context.Context, env Env) Output {
		text, failed, err := t.Call(ctx, t.Name, raw)
		if err != nil {
			return failure(err)
		}
		out := s.fitOutput(call.Card.ID, text, env)
		out.Failed = failed
		return out
	}
	return call, nil
}

// validate leaves the check to the server when its schema is one that we cannot read.
func validate(rawSchema, args json.RawMessage) error {
	var schema jsonschema.Schema
	if json.Unmarshal(rawSchema, &schema) != nil {
		return nil
	}
	schema.Schema = "" // the validator refuses drafts that it does not know, though what tools use is common to all
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(args, &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}
