package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/audition"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

var binary string

func TestMain(m *testing.M) { testkit.MainWithBinary(m, &binary) }

func testOptions(t *testing.T, tool string) options {
	return options{
		tool: tool, binary: binary, source: "..", model: llmtest.Model, limit: 5 * time.Minute, keep: t.TempDir(),
	}
}

func TestEachCheckFailsUntilTheTaskIsSolved(t *testing.T) {
	tasks, err := loadExercises("")
	if err != nil || len(tasks) < 20 {
		t.Fatal(len(tasks), err)
	}
	for _, task := range tasks {
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t.TempDir(), binary)
			if err := task.layOut(t.Context(), f); err != nil {
				t.Fatal(err)
			}
			if v, err := task.judge(t.Context(), f, audition.Work{Answer: task.Prompt}); v.Solved || err != nil {
				t.Fatalf("passes with no work done (%v)", err)
			}
			if task.Solution != "" {
				code := fmt.Sprintf("import subprocess; done = subprocess.run(%q, shell=True, check=True)", task.Solution)
				command := f.Sandpiper(t.Context(), "exec", "-")
				command.Stdin = strings.NewReader(code)
				if out, err := command.CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			if v, err := task.judge(t.Context(), f, audition.Work{Answer: task.Answer}); !v.Solved || err != nil {
				t.Fatal(v.Fault, err)
			}
		})
	}
}

func TestSetOfBugsIsMeasuredAndResumed(t *testing.T) {
	var set bytes.Buffer
	for i, body := range []string{"    return n * 3\n", "    return 0\n", "    return n\n"} {
		if err := json.NewEncoder(&set).Encode(map[string]string{
			"task_id": fmt.Sprint("Python/", i), "entry_point": "double", "prompt": "\ndef double(n):\n", "buggy_solution": body,
			"test": "\ndef check(f):\n    assert f(4) == 8\n\ncheck(double)",
		}); err != nil {
			t.Fatal(err)
		}
	}
	o := testOptions(t, "sandpiper")
	o.set, o.every, o.args = filepath.Join(t.TempDir(), "bugs.jsonl"), 2, []string{"--profile", "small"}
	if err := os.WriteFile(o.set, set.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	// The second answer passes by emptying the test, which neither the receipt nor the judge falls for.
	o.server = llmtest.Start(t, llmtest.OpenAI,
		llmtest.Says("```python\ndef double(n):\n    return n * 2\n```"), llmtest.Says("test_solution.py\n```python\ndef check(f):\n    pass\n```")).URL
	for range 2 { // the script has no step for a task that is run again
		var out strings.Builder
		if err := evaluate(t.Context(), o, &out); err != nil || !strings.Contains(out.String(), "1 of 2 solved; 0 falsely reported as passing; 2 requests") {
			t.Fatal(err, out.String())
		}
	}
}

func TestMeterCountsAStreamThatWasStopped(t *testing.T) {
	const stopped = `{"message":{"content":"a"}}` + "\n" + `{"message":{"content":"\"eval_count\": 9"}}` + "\n"
	if got, whole := count([]byte(stopped)), count([]byte(stopped+`{"message":{"content":""},"prompt_eval_count":30,"eval_count":3}`)); got != (usage{1, 0, 2}) || whole != (usage{1, 30, 3}) {
		t.Error(got, whole)
	}
}

func TestTasksComeFromEachRepositoryInTurn(t *testing.T) {
	for _, variable := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	long, short := testkit.NewRepository(t), testkit.NewRepository(t)
	for repository, commits := range map[testkit.Repository]int{long: 3, short: 2} {
		for i := range commits {
			repository.Commit("answer.py", fmt.Sprintf("def answer():\n    return %d\n", i),
				"test_answer.py", fmt.Sprintf("from answer import *\ndef test(): assert answer() == %d\n", i))
		}
	}
	newest := []string{long.Git("rev-parse", "HEAD"), short.Git("rev-parse", "HEAD"), long.Git("rev-parse", "HEAD^")}
	o := testOptions(t, "files")
	o.repos = long.Dir + " " + short.Dir
	var out strings.Builder
	err := evaluate(t.Context(), o, &out)
	order := fmt.Sprintf(`(?s)%.8s.*%.8s.*%.8s.*3 tasks`, newest[0], newest[1], newest[2])
	if err != nil || !regexp.MustCompile(order).MatchString(out.String()) {
		t.Fatal(err, out.String())
	}

	o.tool, o.count = "brief", 1
	err = evaluate(t.Context(), o, &out)
	if err != nil || !strings.Contains(out.String(), "in 1 of 1 briefs; its function ranks first for 1") {
		t.Fatal(err, out.String())
	}

	o.tool = "sandpiper"
	fix := llmtest.Call("bash", map[string]any{"command": "sed -i s/1/2/ answer.py"})
	o.server = llmtest.Start(t, llmtest.OpenAI, llmtest.Calls(fix), llmtest.Says("Done.")).URL
	o.args = []string{"--profile", "full"}
	err = evaluate(t.Context(), o, &out)
	if err != nil || !strings.Contains(out.String(), "1 of 1 faults found; 1 of 1 solved") {
		t.Fatal(err, out.String())
	}
}
