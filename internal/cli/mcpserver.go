package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/conversation"
	"sandpiper/internal/jsonrpc"
	"sandpiper/internal/session"
	"sandpiper/internal/tools"
	"sandpiper/sandbox/redact"
)

// mcpOptions say what is served.
type mcpOptions struct {
	session.Options
	Version string
	// User gets what belongs to no call, such as the sandbox's warnings.
	User conversation.User
}

type mcpServer struct {
	session  session.Direct
	redactor *redact.Redactor
}

// serveMCP answers the requests on in until that or ctx ends, and then closes the sandbox.
func serveMCP(ctx context.Context, in io.Reader, out io.Writer, options mcpOptions) error {
	box, err := options.Sandbox(nil)
	if err != nil {
		return err
	}
	_, box.Limits.Timeout = options.Images().Equipment() // a project's image gives calls more time
	s := &mcpServer{session: session.NewDirect(options.Options, options.User)}
	about := &mcp.Implementation{Name: "sandpiper", Title: "Sandpiper", Version: options.Version}
	protocol := mcp.NewServer(about, &mcp.ServerOptions{
		Instructions: mcpInstructions(box), Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range mcpTools(box) {
		schema, err := tool.InputSchema.(*jsonschema.Schema).Resolve(nil)
		if err != nil {
			return err
		}
		protocol.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return s.call(ctx, request, schema)
		})
	}
	return s.session.RunWhile(ctx, func(ctx context.Context) (err error) {
		s.redactor, err = s.session.Redactor(ctx)
		if err != nil {
			return err
		}
		stream := jsonrpc.Open(ctx, in, out, nil)
		err = protocol.Run(ctx, &mcp.IOTransport{Reader: stream, Writer: stream})
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return cmp.Or(ctx.Err(), err)
	})
}

func (s mcpServer) call(
	ctx context.Context, request *mcp.CallToolRequest, schema *jsonschema.Resolved,
) (*mcp.CallToolResult, error) {
	name := request.Params.Name
	arguments, err := validArguments(request.Params.Arguments, schema)
	if err != nil {
		// A result reaches the client's model, which can correct the call. An error of the protocol may not.
		problem := tools.Clip(fmt.Sprintf("The arguments do not fit %s: %v", name, err), 1000)
		invalid := conversation.CallFinished{Result: conversation.Result{Outcome: conversation.Invalid}}
		return s.result(session.Done{Finished: invalid}, errors.New(problem)), nil
	}
	var done session.Done
	if name == "undo" {
		id, _ := arguments["call"].(string)
		done, err = s.session.Undo(ctx, id)
	} else {
		encoded, _ := json.Marshal(arguments) // it was JSON
		done, err = s.session.Call(ctx, callerOf(request), name, encoded)
	}
	return s.result(done, err), nil
}

func validArguments(raw json.RawMessage, schema *jsonschema.Resolved) (map[string]any, error) {
	arguments := map[string]any{}
	if len(raw) > 0 && json.Unmarshal(raw, &arguments) != nil {
		return nil, errors.New("they must be a JSON object")
	}
	return arguments, schema.Validate(arguments)
}

// callerOf names the client in the log. The prefix keeps it from posing as the user or as a rule.
func callerOf(request *mcp.CallToolRequest) string {
	info := request.ClientInfo()
	if info != nil && info.Name != "" {
		return "the MCP client " + tools.Head(info.Name, 60)
	}
	return "an MCP client"
}
