package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/audition"
	"sandpiper/internal/index"
)

//go:embed aider_tests.py
var aiderTests []byte

// aiderSolver gives Aider the same words, files and test command. The tests run in Sandpiper's sandbox,
// and all else by which Aider could run the model's code on the host is off: its linter and its shell commands.
func (o options) aiderSolver(d description, server string) audition.Solver {
	return func(ctx context.Context, f *audition.Folder) (w audition.Work, err error) {
		if d.tests == "" {
			return w, errors.New("this task has no test command to give to Aider; use a set of bugs, with SET=")
		}
		in := func(name string) string { return filepath.Join(f.Dir, name) }
		model, window := "openai/"+o.model, fmt.Sprint(o.window)
		// Without this, Aider looks the model up on the internet.
		metadata := fmt.Appendf(nil, `{%q: {"max_input_tokens": %s, "litellm_provider": "openai", "mode": "chat"}}`,
			model, window)
		if err := errors.Join(os.WriteFile(in("model.json"), metadata, 0o644),
			os.WriteFile(in("tests.py"), aiderTests, 0o644), os.Mkdir(in("builds"), 0o755)); err != nil {
			return w, err
		}
		tests := []string{"--timeout", d.testLimit.String(), "--mount", in("builds") + ":/builds:rw",
			in("tests.py"), "--", d.tests}
		message, flags := strings.ReplaceAll(d.request, "@", ""), []string{"--edit-format", "whole", "--no-git"}
		if d.inRepository {
			// This is how Aider's own /test puts a failure into the chat.
			failure, _ := f.Sandpiper(ctx, "exec", tests...).CombinedOutput()
			message += fmt.Sprintf("\n\nI ran this command:\n\n%s\n\nAnd got this output:\n\n%s", d.tests, failure)
			if err := os.WriteFile(in("aiderignore"), largeTests(f.Workspace(), o.window), 0o644); err != nil {
				return w, err
			}
			// No small model can write a real file out whole.
			flags = []string{"--edit-format", "diff", "--map-tokens", "1024", "--aiderignore", in("aiderignore"),
				"--no-auto-commits", "--no-dirty-commits", "--no-gitignore"}
		}
		command := f.Command(ctx, o.aider, slices.Concat([]string{
			"--model", model, "--openai-api-base", server + "/v1", "--openai-api-key", "none",
			"--model-metadata-file", in("model.json"), "--message", message,
			"--auto-test", "--test-cmd", shellWords(f.Sandpiper(ctx, "exec", tests...).Args...),
			"--yes-always", "--no-auto-lint", "--no-suggest-shell-commands", "--no-detect-urls", "--no-check-update",
			"--no-analytics", "--no-show-release-notes", "--no-show-model-warnings", "--no-pretty", "--no-fancy-input",
			"--no-stream", "--timeout", fmt.Sprint(o.limit.Seconds()),
			// By default it has a small window's history summarised after each failure, which doubles its time.
			"--max-chat-history-tokens", window,
			"--chat-history-file", in("chat.md"), "--input-history-file", in("input.txt"),
			"--llm-history-file", in("requests.txt"),
		}, flags, o.args, d.files)...)
		command.Env = append(command.Env, "LITELLM_LOCAL_MODEL_COST_MAP=True", "PYTHONSAFEPATH=1", "PYTHONUNBUFFERED=1",
			// Aider runs git on the host, in a folder that the model writes.
			"GIT_CONFIG_PARAMETERS='core.fsmonitor=' 'core.hooksPath=/dev/null'")
		// Aider takes one interrupt as the end of a reply, and goes on.
		command.Cancel = func() error { return command.Process.Kill() }
		out, err := command.CombinedOutput()
		if err != nil && ctx.Err() == nil {
			return w, fmt.Errorf("%s: %w\n%s", o.aider, err, out)
		}
		return readAider(out), os.WriteFile(in("output.txt"), out, 0o644)
	}
}

// aiderGaveUp matches what Aider says when it has no tries left, or its request is too long for the server.
var aiderGaveUp = regexp.MustCompile(`reflections\s+allowed,\s+stopping|has\s+hit\s+a\s+token\s+limit|` +
	`exceeds\s+the\s+available\s+context`)

// readAider goes by Aider's words, since it exits with 0 either way.
// It claims success unless it says that it gave up, or answers a failure with no edit.
func readAider(out []byte) audition.Work {
	if aiderGaveUp.Match(out) {
		return audition.Work{Ending: "gave_up"}
	}
	edit := bytes.LastIndex(out, []byte("Applied edit to"))
	failure := bytes.LastIndex(out, []byte("of output to the chat"))
	return audition.Work{Ending: "done", Claimed: edit > failure}
}

// largeTests lists, for an .aiderignore, the test files that would take over a quarter of the window.
// Aider offers to add each file that a failure names; a user would decline these, but --yes-always cannot.
func largeTests(workspace string, windowTokens int) (list []byte) {
	const bytesPerToken = 4
	_ = fs.WalkDir(os.DirFS(workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !index.IsTest(name) {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Size() > int64(windowTokens*bytesPerToken/4) {
			list = fmt.Appendf(list, "/%s\n", name)
		}
		return nil
	})
	return list
}
