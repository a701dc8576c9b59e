package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func mcpInstructions(box sandbox.Config) string {
	return fmt.Sprintf("python and bash run in a locked sandbox, where the user's folder %s is /workspace and the "+
		"working directory. %s .git is read-only, and packages cannot be installed. Calls run one at a time, and "+
		"nothing that one starts outlives it.", box.Workspace, describeNetwork(box))
}

// mayConnect errs towards yes: what the user's own compose file allows is known only once the sandbox runs.
func mayConnect(box sandbox.Config) bool { return len(box.AllowHosts) > 0 || box.ComposeFile != "" }

func describeNetwork(box sandbox.Config) string {
	switch {
	case box.ComposeFile != "":
		return "The user's own settings say whether there is a network."
	case len(box.AllowHosts) > 0:
		return "The network reaches only " + strings.Join(box.AllowHosts, ", ") + "."
	}
	return "There is no network."
}

func mcpTools(box sandbox.Config) []*mcp.Tool {
	variables := "Variables are not kept from call to call."
	if box.KeepState {
		variables = "Variables are kept from call to call."
	}
	common := " It runs in a sandbox, in /workspace, and may change or delete files there; the result lists them, " +
		"and undo takes that back. " + describeNetwork(box)
	code := func(name, description string) *jsonschema.Schema {
		return objectSchema(map[string]*jsonschema.Schema{
			name: {Type: "string", Description: description, MinLength: new(1)},
			"timeout": {
				Type: "integer", Description: fmt.Sprintf("seconds; %.0f unless given",
					cmp.Or(box.Limits.Timeout, sandbox.DefaultTimeout).Seconds()),
				Minimum: new(1.0), Maximum: new(sandbox.MaxTimeout.Seconds()),
			},
		}, name)
	}
	// Each can be undone, but not always wholly, so none is called harmless.
	writes := func(openWorld bool) *mcp.ToolAnnotations {
		return &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: &openWorld}
	}
	diffIsText := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[workspace.Hunks](): {Type: "string"}}
	// It cannot fail, since all other types are plain.
	reported, _ := jsonschema.For[mcpReport](&jsonschema.ForOptions{TypeSchemas: diffIsText})
	return []*mcp.Tool{{
		Name: "python", Title: "Run Python in the sandbox", Annotations: writes(mayConnect(box)),
		Description: "Run Python, with numpy, pandas and matplotlib. Figures come back as images. " + variables +
			common,
		InputSchema: code("code", "the program; the value of a last expression is printed"), OutputSchema: reported,
	}, {
		Name: "bash", Title: "Run a shell command in the sandbox", Annotations: writes(mayConnect(box)),
		Description: "Run a shell command." + common,
		InputSchema: code("command", "one or more lines for bash"), OutputSchema: reported,
	}, {
		Name: "undo", Title: "Take back a call's changes", Annotations: writes(false),
		Description: "Take back the changes to files of the latest python or bash call that made any. Call it again " +
			"to go further back. Files that someone has changed since are kept, and listed.",
		InputSchema: objectSchema(map[string]*jsonschema.Schema{
			"call": {Type: "string", Description: "the id of another call, from its result"},
		}),
		OutputSchema: reported,
	}}
}

func objectSchema(properties map[string]*jsonschema.Schema, required ...string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Type: "object", Properties: properties, Required: required,
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
}
