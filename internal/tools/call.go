package tools

import (
	"context"
	"strings"

	"sandpiper/sandbox"
)

// Call is a checked call. Running it does what its Card shows, and nothing else.
type Call struct {
	Card Card
	// Writes lists the only paths that the call writes, where that is known.
	Writes []string
	// Path is a file tool's path in the workspace, with symlinks resolved, for rules to match.
	// It is empty outside the workspace, and for a write with wider effects, such as one to a hard link.
	Path string
	// Host is the server that fetch asks, as a rule names it.
	Host string
	// Refusal, when set, says why the call may not be offered.
	Refusal string
	// Execute, when set, runs the code of a call in the sandbox in its own way.
	Execute Executor
	tool    Tool
	run     func(context.Context, Env) Output
	// remarks are the notes of the card that the model gets too, with the result.
	remarks []string
	// replaces is the text of the file that the call writes over.
	replaces string
}

// An Executor runs the code that a card showed.
type Executor func(context.Context, Sandbox, sandbox.Call) (sandbox.Result, error)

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
	// SeesImages is set when the model can be shown one.
	SeesImages bool
	// ByUser is set when the user allowed this very card, and not a rule or a flag.
	ByUser bool
}

// Output is what a call returned.
type Output struct {
	Failed bool
	// Shown is for the user. ModelText is within the model's budget. Text is redacted here only before it is cut.
	Shown, ModelText string
	// File, when set, holds more output than Shown.
	File  string
	Notes []string
	// Advice, when set, tells the model its next move after a failure.
	Advice string
	// Sandbox is set when code ran.
	Sandbox *sandbox.Result
	Figures []string
	// Image is a picture for the model, of a format that ImageType knows.
	Image []byte

	// markRead, if set, records what the model has seen. It runs only for the output that the model really gets.
	markRead func()
}

// Run runs the call.
func (c *Call) Run(ctx context.Context, env Env) Output {
	out := c.run(ctx, env)
	// Text that takes many tokens is read again with a smaller budget. Cutting it would falsify its line numbers.
	if budget := env.budgetFor(out.ModelText); c.Card.IsPlainRead() && budget < min(env.Budget, len(out.ModelText)) {
		env.Budget, env.Fit = budget, nil
		out = c.run(ctx, env)
	}
	if out.markRead != nil {
		out.markRead()
	}
	if len(c.remarks) > 0 {
		remarks := "[" + strings.Join(c.remarks, "; ") + "]"
		out.ModelText = strings.TrimLeft(strings.TrimRight(out.ModelText, "\n")+"\n", "\n") + remarks
	}
	return out
}

// then adds a step that may change the output after each run.
func (c *Call) then(review func(context.Context, *Output)) {
	run := c.run
	c.run = func(ctx context.Context, env Env) Output {
		out := run(ctx, env)
		review(ctx, &out)
		return out
	}
}

// note pins text on the card, and tells the model.
func (c *Call) note(text string) {
	c.Card.Notes, c.remarks = append(c.Card.Notes, text), append(c.remarks, text)
}

func (e Env) budgetFor(text string) int {
	if e.Fit == nil {
		return e.Budget
	}
	return e.Fit(text, e.Budget)
}

// failure is the output of a call that could not do its job.
func failure(err error) Output {
	return Output{Failed: true, Shown: err.Error(), ModelText: "Error: " + err.Error()}
}
