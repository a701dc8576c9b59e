package ui

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// script is a Session that plays a function for each submission.
type script struct {
	user   conversation.User
	run    func(context.Context, conversation.User) error
	submit func(context.Context, conversation.User, string) error
	active atomic.Int32
}

func (s *script) Run(ctx context.Context) error { return s.run(ctx, s.user) }

func (s *script) Submit(ctx context.Context, text string) error {
	if s.active.Add(1) > 1 {
		panic("two submissions at once")
	}
	defer s.active.Add(-1)
	return s.submit(ctx, s.user, text)
}

// The action of a key is played like a line, which names the method and its arguments.

func (s *script) Undo(ctx context.Context, id string) error { return s.Submit(ctx, "Undo "+id) }

func (s *script) StopJob(number int) error {
	return s.submit(context.Background(), s.user, fmt.Sprint("StopJob ", number))
}

func (s *script) Review(ctx context.Context, all bool) error {
	return s.Submit(ctx, fmt.Sprint("Review ", all))
}

func (s *script) RevertHunk(ctx context.Context, id string) error {
	return s.Submit(ctx, "RevertHunk "+id)
}

func (s *script) UndoRevert(ctx context.Context) error { return s.Submit(ctx, "UndoRevert") }

func (s *script) Comment(ctx context.Context, id, comment string) error {
	return s.Submit(ctx, "Comment "+id+": "+comment)
}

func (s *script) Commands() []session.Command {
	return []session.Command{
		{Name: "undo", Args: "[CALL-ID]", Description: "Take back the latest call that changed the workspace"},
		{Name: "diff", Description: "Show all changes since the conversation began"},
		{Name: "install", Args: "NAME…", Description: "Add packages to the sandbox"},
		{Name: "model", Args: "[NAME]", Description: "Switch the model"},
		{Name: "review", Description: "Go through the change"},
	}
}

func show(u conversation.User, shown ...conversation.Event) {
	for _, event := range shown {
		u.Show(event)
	}
}

var ready = []conversation.Event{
	conversation.Status{Part: conversation.ModelPart, Text: "qwen3.5:9b", Ready: true},
	conversation.Status{Part: conversation.SandboxPart, Text: "docker, no network, 512 MB", Ready: true, Sandbox: conversation.SandboxFacts{Engine: "docker", MemoryBytes: 512 << 20}},
}

const (
	calcSource = "def mean(xs):\n    \"\"\"The arithmetic mean.\"\"\"\n    return sum(xs) / len(xs)\n"
	calcDiff   = "@@ -1,3 +1,3 @@\n def mean(xs):\n     \"\"\"The arithmetic mean.\"\"\"\n-    return sum(xs) / (len(xs) - 1)\n+    return sum(xs) / len(xs)\n"
)

var calcChange = workspace.Change{Path: "src/calc.py", Kind: workspace.Modified, Diff: workspace.ParseHunks(calcDiff), Added: 1, Removed: 1}

func sampleFiles(dir string) error {
	for path, text := range map[string]string{
		"README.md": "# Calc\n", "src/calc.py": calcSource, "tests/test_calc.py": "import calc\n",
		"sales.csv": "region,units\nnorth,12\nsouth,7\n",
	} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writePlot(path string) error {
	img := image.NewRGBA(image.Rect(0, 0, 160, 90))
	for y := range 90 {
		for x := range 160 {
			img.Set(x, y, color.White)
			if float64(y) > 45+25*math.Sin(float64(x)/15) {
				img.Set(x, y, color.RGBA{31, 119, 180, 255})
			}
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return png.Encode(file, img)
}

func python(id, code string) tools.Card {
	first, _, _ := strings.Cut(code, "\n")
	return tools.Card{ID: id, Tool: "python", Place: tools.InSandbox, Summary: first, Source: code, Language: "python"}
}

func ran(card tools.Card, result conversation.Result) []conversation.Event {
	return []conversation.Event{
		conversation.CallProposed{Card: card}, conversation.CallDecided{ID: card.ID, Decision: "allow", By: "user"},
		conversation.CallStarted{ID: card.ID}, conversation.CallFinished{ID: card.ID, Result: result},
	}
}

// fixing is a turn up to its last call, which runTests is.
func fixing() []conversation.Event {
	shown := []conversation.Event{
		conversation.TurnStarted{Text: "Fix the failing test"},
		conversation.Replied{Thinking: "The test is about the mean.\n\nI should read the module first."},
	}
	shown = append(shown, ran(tools.Card{ID: "1", Tool: "read_file", Place: tools.HostReads, Summary: "src/calc.py", Source: `{"path": "src/calc.py"}`},
		conversation.Result{Outcome: conversation.Succeeded, Output: calcSource, DurationMS: 2})...)
	shown = append(shown, ran(tools.Card{ID: "2", Tool: "edit_file", Place: tools.HostWrites, Summary: "src/calc.py", Diff: workspace.ParseHunks(calcDiff), Language: "calc.py"},
		conversation.Result{Outcome: conversation.Succeeded, DurationMS: 1, Changes: []workspace.Change{calcChange}, Checkpoint: "c2"})...)
	return append(shown,
		conversation.Replied{Text: "`mean` divides by **one too few**. I changed it; now the tests."},
		conversation.Measured{Tokens: 983, Window: 8192, TokensPerSecond: 41, FirstTokenMS: 420})
}

var runTests = python("3", "import pytest\npytest.main([\"-q\"])")

var testsPassed = conversation.Result{
	Outcome: conversation.Succeeded, Output: "...\n3 passed in 0.02s\n", ExitCode: new(0), DurationMS: 310,
	Usage: &sandbox.ResourceUsage{CPUSeconds: 0.21, PeakMemoryBytes: 38 << 20},
}

const summing = "All **3 tests** pass.\n\n```python\ndef mean(xs):\n    return sum(xs) / len(xs)\n```\n\n- an empty list still raises\n- nothing else changed"

// longScript has 43 lines, of which the last deletes a file.
func longScript(id string) tools.Card {
	code := "import os\n"
	for i := 2; i < 43; i++ {
		code += fmt.Sprintf("total_%d = %d * 2\n", i, i)
	}
	card := python(id, code+`os.remove("sales.csv")`)
	card.Findings = []sandbox.Finding{{Line: 43, Kind: "delete", Text: "deletes a file (os.remove)"}}
	card.Notes = []string{"recovered from text"}
	return card
}
