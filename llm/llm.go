// Package llm holds the messages of a conversation and the interface to a model server.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role     Role    `json:"role"`
	Content  string  `json:"content,omitempty"`
	Thinking string  `json:"thinking,omitempty"`
	Images   []Image `json:"images,omitempty"`
	Calls    []Call  `json:"calls,omitempty"`
	// CallID and ToolName name the call that a RoleTool message answers.
	CallID   string `json:"call_id,omitempty"`
	ToolName string `json:"tool_name,omitempty"`
}

// SentThinking returns the thinking that goes back to the server with the message: that which led to calls, since a
// model that lacks it loses its plan. It goes back in later turns too, so that each request extends the one before.
// Whether the model then sees it is up to the chat template.
func (m Message) SentThinking() string {
	if len(m.Calls) == 0 {
		return ""
	}
	return m.Thinking
}

// Image is an encoded picture for a vision model.
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID may be empty or repeated in a Reply; a caller that needs unique ones assigns them.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// Malformed holds the model's arguments when they were not a JSON object; Arguments is then {}.
	Malformed string `json:"malformed,omitempty"`
	// Recovered is set when the model wrote the call as text, or its JSON was repaired.
	Recovered bool `json:"recovered,omitempty"`
	// Signature is opaque JSON that the server attached to the call and wants back with it in later requests,
	// such as Gemini's thought signature.
	Signature json.RawMessage `json:"signature,omitempty"`
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON Schema for an object.
	Parameters json.RawMessage `json:"parameters"`
}

// Request asks for the next assistant message.
type Request struct {
	Model    string
	Messages []Message
	Tools    []Tool
	// Window is the context size in tokens, for servers that take it with the request.
	// Changing it makes Ollama reload the model.
	Window int
	// Think is "" for the model's default, or "off", "on", "low", "medium" or "high".
	Think string
	// MaxTokens caps the reply; 0 leaves it to the window.
	MaxTokens int
	// Temperature overrides the server's default when it is not nil.
	Temperature *float64
	Sampling    Sampling
	// ThinkTokens caps the thinking, on servers that can; 0 sets no cap.
	ThinkTokens int
	// RequireCall has a server that can constrain its output write one well-formed call of a tool in Tools.
	RequireCall bool
	// Schema, when set, is a JSON Schema that the reply's text must fit, on servers that can constrain it.
	Schema json.RawMessage
	// OnProgress, when set, is told how many of the prompt's tokens the server has read, on servers that say.
	OnProgress func(done, total int)
}

// Sampling holds further ways to pick tokens. A field that is 0 is left to the server.
type Sampling struct {
	TopP, MinP      float64
	TopK            int
	PresencePenalty float64
	RepeatPenalty   float64
	Seed            int
}

// Delta is a piece of a reply that is still streaming.
type Delta struct {
	Text     string
	Thinking string
}

// Usage is the server's count of tokens. A field is 0 when the server does not report it.
type Usage struct {
	// PromptTokens counts the whole prompt, cached or not.
	PromptTokens int `json:"prompt_tokens"`
	CachedTokens int `json:"cached_tokens,omitempty"`
	ReplyTokens  int `json:"reply_tokens"`
}

// Reply is a finished assistant message.
type Reply struct {
	Message Message
	Usage   Usage
	// ReadingSpeed is how many tokens of the prompt the server read in a second. It is 0 if the server does not say,
	// or read too few to tell.
	ReadingSpeed float64
	// CutOff is set when the reply ran out of room. A call that was cut off is not in Message.
	CutOff bool
	// Garbled is set when Message has no call, but its text holds markup that nothing here reads around a tool's name.
	Garbled bool
}

// Model is what a server says of one model.
type Model struct {
	Name string
	// Window is the context size that the server has fixed, or 0 where each request sets it.
	Window int
	// MaxWindow is the context size that the model was trained for, or 0 when unknown.
	MaxWindow int
	// Size is the model's size in bytes, or 0 when unknown.
	Size int64
	// Tools and Thinking are assumed where the server does not say.
	Tools, Thinking, Vision bool
	// Remote is set when the server passes requests for this model on to another machine.
	Remote bool
	// Parameters counts the model's weights, or is 0 when unknown.
	Parameters int64
	// Family is the server's name for the model's architecture, such as "qwen3" or "gptoss", or empty.
	Family string
}

// Provider is a model server.
type Provider interface {
	// Chat streams one reply to onDelta, which may be nil, and returns it whole.
	// A stream that ends early is an error, never a reply.
	Chat(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error)
	// Models lists the chat models; only Name, Size and Remote are sure to be set.
	Models(ctx context.Context) ([]Model, error)
	// Describe returns all that the server knows of a model.
	Describe(ctx context.Context, name string) (Model, error)
}

// Puller is a Provider that can download a model.
type Puller interface {
	Pull(ctx context.Context, model string, onProgress func(status string, done, total int64)) error
}

// Errors that callers act on. Providers wrap them with the server's own words.
var (
	// ErrOverflow means that the prompt does not fit the window.
	ErrOverflow = errors.New("the prompt is larger than the context window")
	// ErrUnavailable means that the server is unreachable or still loading; the request may be repeated.
	ErrUnavailable = errors.New("the model server is not available")
	// ErrIncomplete means that the stream ended before its final marker; the request may be repeated.
	ErrIncomplete = errors.New("the reply ended early")
	// ErrBadCall means that the server gave up on a call that the model wrote wrongly. It is an ErrIncomplete too.
	ErrBadCall = fmt.Errorf("%w: the server could not read the model's call", ErrIncomplete)
	// ErrRepeating means that the server stopped a reply that repeated itself. It is an ErrIncomplete too.
	ErrRepeating = fmt.Errorf("%w: the model repeated itself", ErrIncomplete)
	// ErrNoModel means that the server does not have the model.
	ErrNoModel = errors.New("the server does not have this model")
	// ErrNoTools means that the server refuses tools for this model.
	ErrNoTools = errors.New("the server cannot give tools to this model")
	// ErrNoVision means that the server refuses all images for this model.
	ErrNoVision = errors.New("the server cannot show images to this model")
	// ErrImage means that the server refuses an image in the request.
	ErrImage = errors.New("the server refuses an image")
	// ErrKey means that the server wants an API key, or another one.
	ErrKey = errors.New("the model server wants a valid API key")
)

// RetryAfter wraps an ErrUnavailable from a server that said how long to wait.
type RetryAfter struct {
	Err  error
	Wait time.Duration
}

func (r *RetryAfter) Error() string { return r.Err.Error() }
func (r *RetryAfter) Unwrap() error { return r.Err }
