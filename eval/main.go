// Eval runs small tasks against a real model through `sandpiper run`, and prints how many it solved.
// Arguments after the flags go to `sandpiper run`.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	mostSteps = "8"
	patience  = 15 * time.Minute
)

// tally is what one or more turns took.
type tally struct {
	passed, steps, promptTokens, replyTokens int
	answer, ending                           string
}

func main() {
	log.SetFlags(0)
	binary := flag.String("binary", "bin/sandpiper", "the program to measure")
	only := flag.String("only", "", "run just these tasks, separated by commas")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := evaluate(ctx, *binary, *only, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func evaluate(ctx context.Context, binary, only string, args []string) error {
	tasks, err := loadTasks()
	if err != nil {
		return err
	}
	if only != "" {
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return !slices.Contains(strings.Split(only, ","), t.Name) })
	}
	if len(tasks) == 0 {
		return fmt.Errorf("no task is named %s; eval/tasks.toml has the names", only)
	}
	folder, err := os.MkdirTemp("", "sandpiper-eval-")
	if err != nil {
		return err
	}
	fmt.Printf("%-16s %-4s %5s %8s %6s %5s\n", "task", "", "steps", "prompt", "reply", "time")
	var total tally
	for _, t := range tasks {
		start := time.Now()
		a := attempt{task: t, binary: binary, dir: filepath.Join(folder, t.Name)}
		turn, err := a.solve(ctx, args)
		if err != nil {
			return err
		}
		fault, err := a.judge(ctx, turn.answer)
		if err != nil {
			return err
		}
		verdict := "FAIL"
		if fault == "" {
			verdict = "pass"
			total.passed++
		}
		total.steps += turn.steps
		total.promptTokens += turn.promptTokens
		total.replyTokens += turn.replyTokens
		fmt.Printf("%-16s %s %5d %8d %6d %4.0fs  %s %.70q\n", t.Name, verdict, turn.steps, turn.promptTokens, turn.replyTokens,
			time.Since(start).Seconds(), turn.ending, fault)
	}
	n := len(tasks)
	fmt.Printf("\n%d of %d solved (%d%%); a task took %.1f steps, %d prompt tokens and %d reply tokens on average.\nTranscripts: %s\n",
		total.passed, n, 100*total.passed/n, float64(total.steps)/float64(n), total.promptTokens/n, total.replyTokens/n, folder)
	return nil
}

// solve gives the task to the model.
func (a attempt) solve(ctx context.Context, args []string) (turn tally, err error) {
	if err := a.layOut(); err != nil {
		return turn, err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stderr bytes.Buffer
	command := a.command(limited, a.Prompt, append([]string{"run", "--json", "--approve", "all", "--max-steps", mostSteps, "--temperature", "0"}, args...)...)
	command.Stderr = &stderr
	out, _ := command.Output() // a turn that ends badly is a result too
	for line := range bytes.Lines(out) {
		var event struct {
			Type, Text, Reason string
			Usage              struct {
				Prompt int `json:"prompt_tokens"`
				Reply  int `json:"reply_tokens"`
			}
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return turn, err
		}
		switch event.Type {
		case "replied":
			turn.steps++
			turn.promptTokens += event.Usage.Prompt
			turn.replyTokens += event.Usage.Reply
			turn.answer = event.Text
		case "turn_ended":
			turn.ending = event.Reason
		}
	}
	if turn.ending == "" || ctx.Err() != nil {
		return turn, fmt.Errorf("%s did not run: %s", a.Name, &stderr)
	}
	return turn, os.WriteFile(filepath.Join(a.dir, "events.jsonl"), out, 0o644)
}
