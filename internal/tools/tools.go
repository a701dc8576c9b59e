// Package tools checks a model's calls, shows what each would do, and runs them.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
	"sandpiper/skills"
)

// Sandbox is where code is screened and run.
type Sandbox interface {
	Run(context.Context, sandbox.Call) (sandbox.Result, error)
	Screen(context.Context, sandbox.Call) ([]sandbox.Finding, error)
	Info() sandbox.Info
}

// Set is the tools of one turn, with what they work on.
type Set struct {
	Workspace *workspace.Workspace
	Sandbox   Sandbox
	Skills    *skills.Set
	Redactor  *redact.Redactor
	Outside   []OutsideTool
	// Screen is "advise", "block" or "off".
	Screen string
	// Timeout is the deadline of a call that asks for none.
	Timeout   time.Duration
	KeepState bool
	// Exact switches off the repair of names and types, so that its worth can be measured.
	Exact bool
}

// Spec describes a tool to the model.
type Spec struct {
	Name, Description string
	Schema            json.RawMessage
}

// Call is a checked call. Running it does what its Card shows, and nothing else.
type Call struct {
	Card Card
	// Writes lists the only paths that the call writes, where that is known.
	Writes []string
	// Refusal, when set, says why the call may not be offered.
	Refusal string
	run     func(context.Context, Env) Output
	// replaces is the text of the file that the call writes over.
	replaces string
}

// Env is what a call gets for one run.
type Env struct {
	// Budget is how many bytes of output the model can take.
	Budget int
	// Fit, when set, returns the budget for output like text: less, if that takes many tokens for its size.
	Fit func(text string, budget int) int
	// Folder keeps the conversation's long outputs and figures.
	Folder string
	// Live gets output as it is written.
	Live func(text string)
	// Sandbox, when set, is used in place of the Set's.
	Sandbox Sandbox
}

// Output is what a call returned.
type Output struct {
	Failed bool
	// Shown is for the user. Told is for the model: redacted, and within the budget.
	Shown, Told string
	// File, when set, holds more output than Shown.
	File  string
	Notes []string
	// Sandbox is set when code ran.
	Sandbox *sandbox.Result
	Figures []string
}

// ErrUnavailable marks an error of Prepare that is no fault of the call.
var ErrUnavailable = errors.New("the sandbox is not available")

// Run runs the call.
func (c *Call) Run(ctx context.Context, env Env) Output {
	out := c.run(ctx, env)
	// How dense a page is shows only once it is read. Reading again is harmless, and keeps its line numbers true.
	if budget := env.budgetFor(out.Told); c.Card.Place == HostReads && budget < min(env.Budget, len(out.Told)) {
		env.Budget, env.Fit = budget, nil
		out = c.run(ctx, env)
	}
	return out
}

func (e Env) budgetFor(text string) int {
	if e.Fit == nil {
		return e.Budget
	}
	return e.Fit(text, e.Budget)
}

// Specs lists the tools, always in the same order.
func (s *Set) Specs() []Spec {
	var specs []Spec
	for _, t := range builtIn() {
		specs = append(specs, Spec{Name: t.name, Description: t.description, Schema: t.schema()})
	}
	for _, t := range s.Outside {
		specs = append(specs, t.Spec)
	}
	return specs
}

// Prepare checks a call and builds its card. Its error tells the model what to change.
func (s *Set) Prepare(ctx context.Context, id, name string, raw json.RawMessage) (*Call, error) {
	if i := slices.IndexFunc(s.Outside, func(t OutsideTool) bool { return t.Name == name }); i >= 0 {
		return s.prepareOutside(id, s.Outside[i], raw)
	}
	args, err := decodeArguments(raw)
	if err != nil {
		return nil, err
	}
	t, known := lookUp(name)
	var notes []string
	if !s.Exact {
		if !known {
			t, args, known = s.guessTool(name, args)
			notes = append(notes, fmt.Sprintf("repaired: %s → %s", name, t.name))
		}
		notes = append(notes, t.repair(args)...)
	}
	if !known {
		return nil, s.unknownTool(name)
	}
	if err := t.check(args); err != nil {
		return nil, err
	}
	call, err := t.prepare(s, ctx, args)
	if err != nil {
		return nil, err
	}
	card := &call.Card
	card.ID, card.Tool, card.Place, card.Arguments = id, t.name, t.place, t.encode(args)
	card.Notes = append(notes, card.Notes...)
	if t.source == "" {
		card.Source, card.Language = indent(card.Arguments), "json"
	} else {
		card.Source = args.text(t.source)
	}
	if command, ok := shellLine(*card); ok && !s.Exact {
		delete(args, "code")
		args["command"] = command
		if call, err = s.Prepare(ctx, id, "bash", marshal(args)); err != nil {
			return nil, err
		}
		call.Card.Notes = append(call.Card.Notes, "repaired: python → bash")
	}
	return call, nil
}

// Edit prepares call again with the user's text in place of its card's Source.
func (s *Set) Edit(ctx context.Context, call *Call, source string) (*Call, error) {
	card, raw := call.Card, json.RawMessage(source)
	if t, ok := lookUp(card.Tool); ok && t.source != "" {
		args, err := decodeArguments(card.Arguments)
		if err != nil {
			return nil, err
		}
		args[t.source] = source
		raw = t.encode(args)
	}
	return s.Prepare(ctx, card.ID, card.Tool, raw)
}

func (s *Set) unknownTool(name string) error {
	var names []string
	for _, spec := range s.Specs() {
		names = append(names, spec.Name)
	}
	return fmt.Errorf("there is no tool %q; use one of: %s", name, strings.Join(names, ", "))
}

// failure is the output of a call that could not do its job.
func (s *Set) failure(err error) Output {
	return Output{Failed: true, Shown: err.Error(), Told: "Error: " + s.Redactor.Text(err.Error())}
}
