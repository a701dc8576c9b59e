package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sandpiper/internal/audition"
)

const (
	mostSteps = "8"
	// testLimit ends tests that run into an endless loop. Sandpiper gives its check four times --timeout.
	testLimit = 20 * time.Second
)

// exercise is a small task that brings its own files.
type exercise struct {
	Name, Prompt string
	Files        map[string]string
	// Tests, when set, is the test command that the tool is given. Check judges the work, and the tool never sees it.
	Tests, Check     string
	Solution, Answer string
}

func (e exercise) describe() description {
	d := description{name: e.Name, request: e.Prompt, tests: e.Tests, testLimit: testLimit}
	d.flags = []string{"--max-steps", mostSteps}
	if e.Tests != "" {
		d.flags = append(d.flags, "--timeout", (testLimit / 4).String())
	}
	for name := range e.Files {
		if strings.Contains(e.Prompt, "@"+name) {
			d.files = append(d.files, name)
		}
	}
	return d
}

func (e exercise) layOut(_ context.Context, f *audition.Folder) error {
	err := errors.Join(f.Empty(), os.Mkdir(f.Workspace(), 0o755))
	for name, text := range e.Files {
		path := filepath.Join(f.Workspace(), name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	return err
}

func (e exercise) judge(ctx context.Context, f *audition.Folder, work audition.Work) (verdict, error) {
	quoted, err := json.Marshal(work.Answer)
	if err != nil {
		return verdict{}, err
	}
	var stderr bytes.Buffer
	command := f.Sandpiper(ctx, "exec", "--json", "-")
	// The marker keeps a module that exits early from passing for a finished check.
	command.Stdin = strings.NewReader(fmt.Sprintf("answer = %s\n%s\nresult = 'checked'\n", quoted, e.Check))
	command.Stderr = &stderr
	out, _ := command.Output() // a failed check is a failed command
	var result struct {
		Error string
		Data  any
	}
	if err := json.Unmarshal(out, &result); err != nil {
		return verdict{}, fmt.Errorf("the check of %s did not run: %s", e.Name, &stderr)
	}
	if result.Data == "checked" {
		return verdict{Solved: true}, nil
	}
	lines := strings.Split(strings.TrimSpace("the check did not finish\n"+result.Error), "\n")
	return verdict{Fault: lines[len(lines)-1]}, nil
}
