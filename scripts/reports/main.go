// Command reports measures how often the index finds the faulty lines from a bug report. See docs/performance.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/workspace"
)

// budgets are the sizes of the brief, in bytes.
var budgets = []int{4_000, 8_000, 12_000, 24_000}

// task is a bug report with its fix, under the names that SWE-bench gives them.
type task struct {
	ID     string `json:"instance_id"`
	Repo   string `json:"repo"`
	Commit string `json:"base_commit"`
	Report string `json:"problem_statement"`
	Patch  string `json:"golden_patch"`
}

func main() {
	data := flag.String("data", "", "a JSON list of SWE-bench tasks, each with its fix as golden_patch")
	list := flag.String("tasks", "", "a file with the instance_id of each task to run")
	clones := flag.String("clones", "", "a folder with a clone of each repository, as OWNER/NAME")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, *data, *list, *clones); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, data, list, clones string) error {
	if data == "" || list == "" || clones == "" {
		return errors.New("give -data, -tasks and -clones; -help describes them")
	}
	tasks, err := readTasks(data, list)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reports")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	folder, err := workspace.OpenCopy(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// One folder and one index serve all tasks, so only what differs between two commits is written and parsed.
	tree, definitions := &checkout{files: folder}, index.New(folder)
	held, rightFile := make([]int, len(budgets)), make([]int, len(budgets))
	for _, t := range tasks {
		if err := tree.switchTo(ctx, filepath.Join(clones, t.Repo), t.Commit); err != nil {
			return fmt.Errorf("%s: %w", t.ID, err)
		}
		spans, err := definitions.Search(ctx, t.Report)
		if err != nil {
			return err
		}
		var fits []int
		for i, budget := range budgets {
			_, shown := index.Quote(tree.read, spans, budget)
			lines, file := holds(shown, faults(t.Patch))
			if lines {
				held[i]++
				fits = append(fits, budget)
			}
			if file {
				rightFile[i]++
			}
		}
		fmt.Println(t.ID, "found in", fits)
	}
	for i, budget := range budgets {
		fmt.Printf("%d bytes: the faulty lines for %d of %d, their file for %d\n",
			budget, held[i], len(tasks), rightFile[i])
	}
	return nil
}

// readTasks returns the listed tasks, those of a repository together.
func readTasks(data, list string) (tasks []task, err error) {
	listed, err := os.ReadFile(list)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(data)
	if err != nil {
		return nil, err
	}
	var all []task
	if err := json.Unmarshal(text, &all); err != nil {
		return nil, fmt.Errorf("%s is no JSON list of tasks: %w", data, err)
	}
	for _, id := range slices.Sorted(strings.FieldsSeq(string(listed))) {
		i := slices.IndexFunc(all, func(t task) bool { return t.ID == id })
		if i < 0 {
			return nil, fmt.Errorf("%s has no task %s; correct it in %s", data, id, list)
		}
		tasks = append(tasks, all[i])
	}
	return tasks, nil
}
