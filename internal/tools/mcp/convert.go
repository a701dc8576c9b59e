package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxName = 64

// toolName keeps to ASCII letters, digits and underscores, which also suits models that write calls as Python.
// A name that is too long or taken ends in a hash of the real one.
func toolName(server, tool string, taken map[string]string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, server+"_"+tool)
	if '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	_, clash := taken[name]
	if clash || len(name) > maxName {
		sum := sha256.Sum256([]byte(server + "/" + tool))
		return fmt.Sprintf("%.*s_%x", maxName-9, name, sum[:4])
	}
	return name
}

// schema returns an object schema with properties, which chat templates take for granted.
func schema(input any) json.RawMessage {
	object, _ := input.(map[string]any)
	if object == nil {
		object = map[string]any{}
	}
	object["type"] = "object"
	if object["properties"] == nil {
		object["properties"] = map[string]any{}
	}
	// This would spend the window and tell the model nothing.
	delete(object, "$schema")
	data, _ := json.Marshal(object) // it was decoded from JSON
	return data
}

// resultText gives the text of a result and names each part that is not text.
func resultText(result *sdk.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts, hasText = append(parts, c.Text), true
		case *sdk.ImageContent:
			parts = append(parts, notShown("image", c.MIMEType, c.Data))
		case *sdk.AudioContent:
			parts = append(parts, notShown("audio", c.MIMEType, c.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", cmp.Or(c.Name, "a resource"), c.URI))
		case *sdk.EmbeddedResource:
			r := c.Resource
			if r == nil {
				parts = append(parts, "[empty resource]")
			} else if len(r.Blob) > 0 {
				parts = append(parts, notShown("resource "+r.URI, r.MIMEType, r.Blob))
			} else {
				parts = append(parts, fmt.Sprintf("[resource %s]\n%s", r.URI, r.Text))
			}
		default:
			parts = append(parts, "[content of an unknown kind, not shown]")
		}
	}
	// Servers usually repeat structured content as text; twice would waste the window.
	if data, err := json.Marshal(result.StructuredContent); err == nil && !hasText && result.StructuredContent != nil {
		parts = append(parts, string(data))
	}
	return strings.Join(parts, "\n")
}

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s, %s, %d bytes, not shown]", what, cmp.Or(mimeType, "unknown type"), len(data))
}
