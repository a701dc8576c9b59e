package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

//go:embed tasks.toml
var ownTasks []byte

// loadExercises reads the set in a file, or with no name, our own.
func loadExercises(name string) (tasks []exercise, err error) {
	data := ownTasks
	if name != "" {
		data, err = os.ReadFile(name)
		if err != nil {
			return nil, err
		}
	}
	if strings.HasSuffix(name, ".jsonl") {
		tasks, err = readBugs(data)
	} else {
		var file struct{ Task []exercise }
		err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&file)
		tasks = file.Task
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a set of tasks: %w", name, err)
	}
	return tasks, nil
}

// closingCall is how a test of HumanEvalFix runs itself.
var closingCall = regexp.MustCompile(`(?m)^check\(.*\)\s*\z`)

// readBugs lays out each function of HumanEvalFix as a file beside its failing test.
func readBugs(data []byte) (tasks []exercise, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var bug struct {
			ID           string `json:"task_id"`
			Prompt, Test string
			Body         string `json:"buggy_solution"`
			Function     string `json:"entry_point"`
		}
		if err := decoder.Decode(&bug); err != nil {
			return nil, fmt.Errorf("task %d: %w", len(tasks), err)
		}
		if bug.ID == "" || bug.Body == "" || bug.Test == "" || bug.Function == "" {
			return nil, fmt.Errorf("task %d lacks task_id, buggy_solution, test or entry_point", len(tasks))
		}
		test := fmt.Sprintf("from solution import *\n\n\n%s\n\n\ndef test_%s():\n    check(%[2]s)\n",
			strings.TrimSpace(closingCall.ReplaceAllString(bug.Test, "")), bug.Function)
		tasks = append(tasks, exercise{
			Name:   "bug-" + path.Base(bug.ID),
			Prompt: "The tests fail. Fix the bug in @solution.py.",
			Files: map[string]string{
				"solution.py": strings.TrimLeft(bug.Prompt, "\n") + bug.Body, "test_solution.py": test,
			},
			Tests: "pytest -q --tb=short",
			// The judge has its own copy of the test, so a changed test solves nothing.
			Check: test + "test_" + bug.Function + "()\n",
		})
	}
	return tasks, nil
}
