// Package acp lets an editor run Sandpiper, over the Agent Client Protocol. It never uses the editor's files or
// terminals, which lie outside the sandbox and the checkpoints.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/jsonrpc"
	"sandpiper/internal/session"
	"sandpiper/internal/tools"
)

// Options say how threads start.
type Options struct {
	// Open returns the settings of a session in the folder dir, which exists.
	Open    func(dir string) (session.Options, error)
	Version string
}

// editor is the other end of the connection.
type editor struct {
	*sdk.Connection
	// showsOnlyTitles is set for an editor that asks for permission without showing the request's content, unless
	// that starts with a diff.
	showsOnlyTitles bool
}

// server routes the editor's messages. The library's own router lets a second prompt cancel the first, which loses
// work.
type server struct {
	threads *threads
	version string
	// arriving holds back the next line until a prompt is under way, so that a cancel cannot overtake it.
	arriving sync.WaitGroup
}

// Serve answers the editor until in or ctx ends, and then puts every sandbox away.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	life, end := context.WithCancel(ctx)
	defer end()
	a := &server{
		version: options.Version,
		threads: &threads{life: life, settings: options.Open, byID: map[sdk.SessionId]*thread{}},
	}
	stream := jsonrpc.Open(ctx, in, out, a.admit)
	// The first request may come before NewConnection returns.
	a.threads.mu.Lock()
	connection := sdk.NewConnection(a.handle, stream, stream)
	connection.SetLogger(slog.New(slog.DiscardHandler))
	a.threads.editor.Connection = connection
	a.threads.mu.Unlock()
	<-connection.Done()
	end()
	a.threads.wait()
	return ctx.Err()
}

// admit deals with notifications itself, in the order of the lines.
func (a *server) admit(m jsonrpc.Message) bool {
	a.arriving.Wait()
	switch {
	case m.IsRequest():
		if m.Method == sdk.AgentMethodSessionPrompt {
			a.arriving.Add(1)
		}
		return true
	case m.Method == sdk.AgentMethodSessionCancel:
		var cancel sdk.CancelNotification
		_ = json.Unmarshal(m.Params, &cancel) // a notification can get no error, and a bad one names no thread
		if t, err := a.threads.find(cancel.SessionId); err == nil {
			t.prompts.cancel()
		}
	}
	return m.Method == "" || m.Method == "$/cancel_request"
}

func (a *server) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	result, err := a.route(ctx, method, params)
	var fault *sdk.RequestError
	if err != nil && !errors.As(err, &fault) {
		fault = refusal(internalError, "%v", err)
	}
	return result, fault
}

func (a *server) route(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case sdk.AgentMethodInitialize:
		return with(ctx, params, a.initialize)
	case sdk.AgentMethodSessionNew:
		return with(ctx, params, a.threads.create)
	case sdk.AgentMethodSessionLoad:
		return with(ctx, params, a.threads.load)
	case sdk.AgentMethodSessionResume:
		return with(ctx, params, a.threads.resume)
	case sdk.AgentMethodSessionList:
		return with(ctx, params, list)
	case sdk.AgentMethodSessionClose:
		return with(ctx, params, a.threads.close)
	case sdk.AgentMethodSessionSetMode:
		return with(ctx, params, a.threads.setMode)
	case sdk.AgentMethodSessionSetConfigOption:
		return with(ctx, params, a.threads.setConfigOption)
	case sdk.AgentMethodSessionPrompt:
		arrived := sync.OnceFunc(a.arriving.Done)
		defer arrived()
		return with(ctx, params, func(ctx context.Context, r sdk.PromptRequest) (any, error) {
			t, err := a.threads.find(r.SessionId)
			if err != nil {
				return nil, err
			}
			return t.prompt(ctx, r.Prompt, arrived)
		})
	}
	return nil, refusal(unknownMethod, "Sandpiper has no method %q", method)
}

// with decodes and checks the parameters of a method.
func with[R any, P interface {
	*R
	Validate() error
}](ctx context.Context, params json.RawMessage, method func(context.Context, R) (any, error)) (any, error) {
	var request R
	if len(params) > 0 {
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, refusal(invalidParams, "%s does not have the form that the protocol gives it: %v",
				faultyPart[R](params), err)
		}
	}
	if err := P(&request).Validate(); err != nil {
		return nil, refusal(invalidParams, "%v", err)
	}
	return method(ctx, request)
}

// faultyPart names the parameter that cannot be decoded, which the library's error does not always do.
func faultyPart[R any](params json.RawMessage) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(params, &fields) // what is no object has no parts
	for name, value := range fields {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: value})
		if json.Unmarshal(alone, new(R)) != nil {
			return "params." + name
		}
	}
	return "params"
}

func (a *server) initialize(_ context.Context, r sdk.InitializeRequest) (any, error) {
	a.threads.mu.Lock()
	defer a.threads.mu.Unlock()
	a.threads.editor.showsOnlyTitles = r.ClientInfo != nil && strings.HasPrefix(r.ClientInfo.Name, "CodeCompanion")
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "sandpiper", Title: new("Sandpiper"), Version: a.version},
		AuthMethods:     []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
				Close: &sdk.SessionCloseCapabilities{},
			},
		},
	}, nil
}

// The codes of errors.
const (
	notFound       = -32002
	invalidRequest = -32600
	unknownMethod  = -32601
	invalidParams  = -32602
	internalError  = -32603
)

// refusal has the cause in its message, which is the part that editors show.
func refusal(code int, format string, args ...any) *sdk.RequestError {
	return &sdk.RequestError{Code: code, Message: tools.Clip(fmt.Sprintf(format, args...), 4<<10)}
}
