package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/index"
	"sandpiper/sandbox/redact"
	"sandpiper/skills"
)

// Set is the tools of a conversation, with what they work on. It is not safe for concurrent use.
type Set struct {
	Site
	Skills   *skills.Set
	Redactor *redact.Redactor
	MCP      []Tool
	// Web, if set, adds the tool fetch.
	Web *Web
	// Helper, if set, adds the tool task.
	Helper Helper
	// Offered names the built-in tools that the model is told of; nil means all. Most others can still be called.
	Offered []string
	// ReadOnly, if set, returns the read-only sandbox for shell commands in plan mode, and otherwise nil.
	ReadOnly func() Sandbox
	// Screen is "advise", "block" or "off".
	Screen string
	// Timeout is the deadline of a call that asks for none.
	Timeout   time.Duration
	KeepState bool
	// Exact switches off the repair of names and types, to measure how much it helps.
	Exact bool

	// onlyOffered refuses a call of any tool that Offered does not name.
	onlyOffered bool
	seen        seenFiles
	definitions *index.Index
}

// Definitions returns the index of the workspace's source. It reads nothing before it is first used.
// Unlike the set, the index is safe for concurrent use.
func (s *Set) Definitions() *index.Index {
	if s.definitions == nil {
		s.definitions = index.New(s.Workspace)
	}
	return s.definitions
}

// At returns the built-in tools as they work at another site, where nothing is kept from call to call.
func (s *Set) At(site Site) *Set {
	other := *s
	other.definitions = s.Definitions().At(site.Workspace)
	other.Site, other.MCP, other.KeepState, other.seen = site, nil, false, seenFiles{}
	other.Web = nil // calls on a copy run unasked
	return &other
}

// Specs lists the tools, always in the same order.
func (s *Set) Specs() []Spec {
	var specs []Spec
	for _, t := range s.callable() {
		if s.offers(t.name) {
			specs = append(specs, t.Describe())
		}
	}
	for _, t := range s.MCP {
		specs = append(specs, t.Describe())
	}
	return specs
}

// callable lists the built-in tools that the model can call.
func (s *Set) callable() []*builtIn {
	return slices.DeleteFunc(slices.Clone(builtIns), func(t *builtIn) bool {
		if t.available != nil {
			return !t.available(s) || !s.offers(t.name)
		}
		return s.onlyOffered && !s.offers(t.name)
	})
}

func (s *Set) offers(name string) bool { return s.Offered == nil || slices.Contains(s.Offered, name) }

// firstOffered picks the tool that an error suggests. If none is offered, it returns the last.
func (s *Set) firstOffered(names ...string) string {
	if i := slices.IndexFunc(names, s.offers); i >= 0 {
		return names[i]
	}
	return names[len(names)-1]
}

// Prepare checks a call and builds its card. Its error tells the model what to change.
func (s *Set) Prepare(ctx context.Context, id, name string, raw json.RawMessage) (*Call, error) {
	if t := s.lookUp(name); t != nil {
		return s.prepare(ctx, id, t, raw)
	}
	t, raw := s.guessTool(name, raw)
	if t == nil || s.Exact {
		return nil, s.unknownTool(name)
	}
	call, err := s.prepare(ctx, id, t, raw)
	if err != nil {
		return nil, err
	}
	call.Card.Notes = slices.Insert(call.Card.Notes, 0, fmt.Sprintf("repaired: %s → %s", name, t.name))
	return call, nil
}

func (s *Set) prepare(ctx context.Context, id string, t Tool, raw json.RawMessage) (*Call, error) {
	prepare := t.Prepare
	if shell, _ := t.(*builtIn); shell == bash && s.ReadOnly != nil && s.ReadOnly() != nil {
		prepare = prepareReadOnly
	}
	call, err := prepare(ctx, s, raw)
	if err != nil {
		return nil, err
	}
	call.Card.ID = id
	return call, nil
}

func (s *Set) lookUp(name string) Tool {
	if i := slices.IndexFunc(s.MCP, func(t Tool) bool { return t.Describe().Name == name }); i >= 0 {
		return s.MCP[i]
	}
	for _, t := range s.callable() {
		if t.name == name {
			return t
		}
	}
	return nil
}

// Edit prepares call again with the user's text in place of its card's Source.
func (s *Set) Edit(ctx context.Context, call *Call, source string) (*Call, error) {
	t, ok := call.tool.(*builtIn)
	if !ok || t.source == "" {
		return s.prepare(ctx, call.Card.ID, call.tool, json.RawMessage(source))
	}
	args, err := decodeArguments(call.Card.Arguments)
	if err != nil {
		return nil, err
	}
	args[t.source] = source
	if t == writeFile {
		t = rewriteFile // what the user leaves out is meant to go
	}
	edited, err := s.prepare(ctx, call.Card.ID, t, t.encode(args))
	if err == nil {
		edited.Execute, edited.Card.Purpose, edited.Card.After = call.Execute, call.Card.Purpose, call.Card.After
	}
	return edited, err
}

func (s *Set) unknownTool(name string) error {
	return fmt.Errorf("there is no tool %q; use one of: %s", name, strings.Join(s.Names(), ", "))
}

// Names lists the tools on offer.
func (s *Set) Names() (names []string) {
	for _, spec := range s.Specs() {
		names = append(names, spec.Name)
	}
	return names
}
