package llm

import (
	"encoding/json"
	"testing"
)

func TestPromptDescribesNestedSchemas(t *testing.T) {
	s := &streamer{}
	tools := append([]Tool{{Name: "edit", Description: "Edit.", Parameters: json.RawMessage(`{
		"$defs": {"Edit": {"properties": {"old": {"type": "string"}, "more": {"$ref": "#/$defs/Edit"}}, "required": ["old"]}},
		"properties": {"edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}}, "mode": {"enum": ["a", "b"], "default": "a"},
			"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "x": true},
		"required": ["edits"]}`)}}, testTools...)
	if _, err := PromptTools(s).Chat(t.Context(), Request{Tools: tools, Messages: []Message{{Role: RoleUser, Content: "hi"}}}, nil); err != nil {
		t.Fatal(err)
	}
	want := toolsPreamble + `
- edit(edits: [{old: string, more?: object}], mode?: "a"|"b" = "a", n?: integer|null, x?: any): Edit.
- cat(path: string, limit?: integer /* lines */): Read a file.
- python(code: string): Run code.`
	if got := s.got.Messages[0]; got.Role != RoleSystem || got.Content != want || s.got.Tools != nil {
		t.Errorf("got %s", got.Content)
	}
}
