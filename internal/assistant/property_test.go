package assistant

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/git"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

// desk is a user and a model at work in one repository. Each write adds a line that no other has, and neither of them
// removes any, so a line of the user's that is missing was lost by Sandpiper.
type desk struct {
	*world
	git    testkit.Repository
	random *rand.Rand
	count  int
	// typed are the user's lines. adopted are the model's lines in the files that the user has moved.
	typed, adopted []string
	story          []string
	done           map[string]int
}

func (d *desk) unique(prefix string) string {
	d.count++
	return fmt.Sprint(prefix, d.count)
}

func (d *desk) tell(format string, args ...any) {
	d.story = append(d.story, fmt.Sprintf(format, args...))
}

func (d *desk) fail(format string, args ...any) {
	d.t.Helper()
	d.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(d.story, "\n"))
}

// files returns the lines of each file.
func (d *desk) files() map[string][]string {
	lines := map[string][]string{}
	for _, name := range must(filepath.Glob(filepath.Join(d.dir, "f*"))) {
		text, _ := os.ReadFile(name) // a job may have moved it
		lines[filepath.Base(name)] = strings.Fields(string(text))
	}
	return lines
}

func (d *desk) lines() []string { return slices.Concat(slices.Collect(maps.Values(d.files()))...) }

// anyFile is now and then a new one.
func (d *desk) anyFile() string {
	names := append(slices.Sorted(maps.Keys(d.files())), d.unique("f"))
	return names[d.random.IntN(len(names))]
}

func (d *desk) userActs() {
	name := d.anyFile()
	path := filepath.Join(d.dir, name)
	old, err := os.ReadFile(path)
	switch choice := d.random.IntN(8); {
	case choice == 0 && err == nil:
		to := d.unique("f")
		d.tell("user: mv %s %s", name, to)
		d.adopted = append(d.adopted, strings.Fields(string(old))...)
		err = os.Rename(path, filepath.Join(d.dir, to))
	case choice == 1 && err == nil:
		d.tell("user: git commit %s", name)
		d.git.Git("add", name)
		d.git.Git("commit", "-q", "--allow-empty", "-m", "Mine")
	default:
		line := d.unique("user")
		d.tell("user: %s into %s", line, name)
		d.typed = append(d.typed, line)
		text := string(old) + line + "\n"
		if choice%2 == 0 {
			err = os.WriteFile(path, []byte(text), 0o644)
		} else {
			err = d.Tools.Workspace.WriteFile(name, []byte(text)) // by a rename, as many editors save
		}
	}
	if err != nil {
		d.t.Error(err)
	}
}

func (d *desk) modelCommand() string {
	name := d.anyFile()
	add := fmt.Sprintf("echo %s >>%s", d.unique("model"), name)
	switch d.random.IntN(4) {
	case 0:
		return fmt.Sprintf("[ ! -e %s ] || mv %[1]s %s", name, d.unique("f"))
	case 1:
		return fmt.Sprintf("%s; sed -i '' %s", add, name)
	}
	return add
}

// pausing returns a command that waits for the user's next action.
func (d *desk) pausing() string {
	return fmt.Sprintf("echo pausing; until [ -e .go-%d ]; do sleep .01; done", len(d.story))
}

// run has the model make a call. If it pauses, the user acts, and then the call goes on, or Sandpiper is killed.
func (d *desk) run(step llmtest.Step, signal string, kill bool) {
	ctx, cancel := context.WithCancel(d.t.Context())
	defer cancel()
	var log []byte
	logFile := func() string {
		return must(filepath.Glob(filepath.Join(d.store.Dir, "*"+d.Recorder.ID()+"*.jsonl")))[0]
	}
	d.onEvent = func(event conversation.Event) {
		if output, ok := event.(conversation.CallOutput); !ok || !strings.Contains(output.Text, "pausing") {
			return
		}
		d.userActs()
		if !kill {
			d.git.Write(signal, "")
			return
		}
		// Nothing more reaches the conversation's log or the store of checkpoints.
		log = must(os.ReadFile(logFile()))
		d.Tools.Checkpoints.Close()
		cancel()
	}
	d.server.Add(step)
	if !kill {
		d.server.Add(done())
	}
	if _, err := d.Turn(ctx, "go on"); err != nil {
		d.fail("the turn failed: %v", err)
	}
	d.onEvent = nil
	if kill {
		id, name := d.Recorder.ID(), logFile()
		d.Close()
		if err := os.WriteFile(name, log, 0o600); err != nil {
			d.t.Fatal(err)
		}
		d.userActs()
		d.assemble(d.Tools.Workspace, d.Tools.Sandbox.(box))
		d.prepare()
		d.Open(d.t.Context(), must(conversation.Resume(d.store, id, d.dir)))
	}
}

func (d *desk) prepare() {
	d.limitWindow(1 << 20)
	d.Check.Setting = "true"
}

func (d *desk) call(kill bool) {
	signal := fmt.Sprint(".go-", len(d.story))
	command := strings.Join([]string{d.modelCommand(), d.pausing(), d.modelCommand()}, "\n")
	d.tell("call (kill: %v): %q", kill, command)
	d.run(shell(command), signal, kill)
}

// check has a file tool write, so that the check runs, and the user act while it does.
func (d *desk) check() {
	signal, name := fmt.Sprint(".go-", len(d.story)), d.unique("f")
	d.tell("write_file %s, and the check", name)
	d.Check.Setting = "echo check >report; echo pausing; sleep .1"
	d.run(writes(name, d.unique("model")+"\n"), signal, false)
	d.Check.Setting = "true"
}

func (d *desk) job() {
	if len(d.Jobs.Running()) == 0 {
		d.tell("a job starts")
		d.run(llmtest.Calls(calling("bash", "background", true, "command",
			`rm -f /tmp/orders; mkfifo /tmp/orders; python3 -m http.server 8000 &>/dev/null & while :; do eval "$(cat /tmp/orders)"; done`)), "", false)
	}
	command := d.modelCommand()
	d.tell("job: %s", command)
	d.order(command)
	d.userActs()
	d.Jobs.Settle(d.t.Context())
}

func (d *desk) undo() {
	standing := slices.DeleteFunc(slices.Clone(d.Recorder.Calls.All), func(c *conversation.Call) bool { return !c.Undoable() })
	if len(standing) == 0 {
		return
	}
	c := standing[len(standing)-1-d.random.IntN(min(len(standing), 3))]
	d.tell("undo %s: %v", c.Label(), c.Result.Changes)
	if err := d.Undoer.Undo(d.t.Context(), c.Card.ID); err != nil {
		d.fail("%v", err)
	}
	d.done["undo"]++
}

func (d *desk) redo() {
	if len(d.Recorder.Calls.Redoable()) == 0 {
		return
	}
	d.tell("redo")
	if err := d.Undoer.Redo(d.t.Context()); err != nil {
		d.fail("%v", err)
	}
	d.done["redo"]++
}

func (d *desk) commit() {
	d.tell("commit")
	before := strings.Fields(d.git.Git("grep", "-h", "", "HEAD"))
	if _, err := git.ProposeCommit(d.t.Context(), d.Calls, &d.Window, git.CommitRequest{Message: "Work"}); err != nil {
		d.tell("%v", err)
	}
	for _, line := range strings.Fields(d.git.Git("grep", "-h", "", "HEAD")) {
		switch {
		case slices.Contains(before, line):
		case !strings.HasPrefix(line, "model"):
			d.fail("%s was committed", line)
		default:
			d.done["commit"]++
		}
	}
}

func TestNothingOfTheUsersIsLostOrCommittedAndAllOfTheModelsCanBeUndone(t *testing.T) {
	done := map[string]int{}
	for seed := range uint64(2) {
		git := testkit.NewRepository(t)
		git.Commit("fa", "a\n", "fb", "b\n", "fc", "c\n", ".gitignore", ".go-*\n")
		d := &desk{world: startIn(t, git.Dir, llmtest.Ollama), git: git, random: rand.New(rand.NewPCG(seed, 21)), done: done}
		d.prepare()
		// As --yes does: go on, and keep each file that is asked about.
		d.answer = func(conversation.Question) int { return 0 }
		call, kill := func() { d.call(false) }, func() { d.call(true) }
		actions := []func(){d.userActs, call, call, call, kill, d.check, d.job, d.job, d.undo, d.undo, d.undo, d.redo, d.redo, d.commit, d.commit}
		call()
		for _, i := range d.random.Perm(2 * len(actions)) {
			actions[i/2]()
			present := d.lines()
			for _, line := range d.typed {
				if !slices.Contains(present, line) {
					d.fail("seed %d: %s is lost", seed, line)
				}
			}
		}

		d.Jobs.End(t.Context(), "as the test is over")
		d.answer = func(q conversation.Question) int {
			return slices.IndexFunc(q.Choices, func(c conversation.Choice) bool { return c.Key == 'y' })
		}
		if err := d.Undoer.Rewind(t.Context(), 1, true, false); err != nil {
			d.fail("%v", err)
		}
		for _, line := range d.lines() {
			if strings.HasPrefix(line, "model") && !slices.Contains(d.adopted, line) {
				d.fail("seed %d: %s was not undone: %v", seed, line, d.files())
			}
		}
	}
	if len(done) != 3 {
		t.Errorf("only these took effect: %v", done)
	}
}
