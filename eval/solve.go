package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	mostSteps = "8"
	// testSeconds ends tests that run into an endless loop. Sandpiper gives its check four times --timeout.
	testSeconds = 20
)

// work is what a tool said when it had finished.
type work struct {
	answer, ending string
	claimed        bool
}

func (o options) solveWithSandpiper(ctx context.Context, a attempt, server string) (w work, err error) {
	args := []string{"run", "--json", "--approve", "all", "--max-steps", mostSteps, "--server", server, "--model", o.model}
	if a.Tests != "" {
		args = append(args, "--check", a.Tests, "--timeout", fmt.Sprintf("%ds", testSeconds/4))
	}
	var stderr bytes.Buffer
	command := a.sandpiper(ctx, a.Prompt, append(args, o.args...)...)
	command.Stderr = &stderr
	out, _ := command.Output() // a turn that ends badly is a result too
	for line := range bytes.Lines(out) {
		var event struct{ Type, Text, Reason, Check string }
		if err := json.Unmarshal(line, &event); err != nil {
			return w, err
		}
		switch event.Type {
		case "replied":
			w.answer = event.Text
		case "turn_ended":
			w.ending, w.claimed = event.Reason, event.Check == "passed"
		}
	}
	if w.ending == "" {
		return w, fmt.Errorf("the turn did not run: %s", &stderr)
	}
	return w, os.WriteFile(filepath.Join(a.dir, "events.jsonl"), out, 0o644)
}

// solveWithAider gives Aider the same words, files and test command. The tests run in Sandpiper's sandbox,
// and all else by which Aider could run the model's code on the host is off: its linter and its shell commands.
func (o options) solveWithAider(ctx context.Context, a attempt, server string) (w work, err error) {
	if a.Tests == "" {
		return w, errors.New("this task has no test command to give to Aider; use a set of bugs, with SET=")
	}
	model := "openai/" + o.model
	script, metadata := filepath.Join(a.dir, "tests.py"), filepath.Join(a.dir, "model.json")
	if err := errors.Join(
		os.WriteFile(script, fmt.Appendf(nil, "import subprocess\nraise SystemExit(subprocess.call(%q, shell=True))\n", a.Tests), 0o644),
		// Without this, Aider looks the model up on the internet.
		os.WriteFile(metadata, fmt.Appendf(nil, `{%q: {"max_input_tokens": 8192, "litellm_provider": "openai", "mode": "chat"}}`, model), 0o644),
	); err != nil {
		return w, err
	}
	var tests []string
	for _, word := range []string{a.binary, "exec", "--workdir", a.workspace(), "--timeout", fmt.Sprintf("%ds", testSeconds), script} {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return w, err
		}
		tests = append(tests, quoted)
	}
	var files []string
	for name := range a.Files {
		if strings.Contains(a.Prompt, "@"+name) {
			files = append(files, name)
		}
	}
	command := a.command(ctx, o.aider, slices.Concat([]string{
		"--model", model, "--openai-api-base", server + "/v1", "--openai-api-key", "none", "--model-metadata-file", metadata,
		"--edit-format", "whole", "--auto-test", "--test-cmd", strings.Join(tests, " "), "--message", strings.ReplaceAll(a.Prompt, "@", ""),
		"--yes-always", "--no-auto-lint", "--no-suggest-shell-commands", "--no-git", "--no-detect-urls", "--no-check-update",
		"--no-analytics", "--no-show-release-notes", "--no-show-model-warnings", "--no-pretty", "--no-fancy-input", "--no-stream",
		// By default it has a small window's history summarised after each failure, which would count against it and doubles its time.
		"--max-chat-history-tokens", "8192", "--timeout", fmt.Sprint(patience.Seconds()),
		"--chat-history-file", filepath.Join(a.dir, "chat.md"), "--input-history-file", filepath.Join(a.dir, "input.txt"),
	}, o.args, files)...)
	command.Env = append(command.Env, "LITELLM_LOCAL_MODEL_COST_MAP=True", "PYTHONSAFEPATH=1")
	out, err := command.CombinedOutput()
	if err != nil {
		return w, fmt.Errorf("%s: %w\n%s", o.aider, err, out)
	}
	// Aider exits with 0 either way. It claims success unless it says that it gave up, or answers a failure with no edit.
	w = work{ending: "done", claimed: bytes.LastIndex(out, []byte("Applied edit to")) > bytes.LastIndex(out, []byte("of output to the chat"))}
	if bytes.Contains(out, []byte("reflections allowed, stopping")) || bytes.Contains(out, []byte("has hit a token limit")) {
		w = work{ending: "gave_up"}
	}
	return w, os.WriteFile(filepath.Join(a.dir, "output.txt"), out, 0o644)
}
