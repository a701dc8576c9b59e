// Package fence takes the code blocks of a small model's reply as proposed calls: a file or a function as an edit,
// and a command or a program as something to run. Each gets a card like any other call.
package fence

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/brief"
	"sandpiper/internal/agent/call"
	"sandpiper/internal/agent/check"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/agent/reply"
	"sandpiper/internal/conversation"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/english"
	"sandpiper/internal/text/prose"
	"sandpiper/internal/tools"
)

// longestMusing is how many bytes of prose a model may write while it owes a fix. Past that, another attempt costs less.
const longestMusing = 700

// Editor is a reviewer for one turn.
type Editor struct {
	Tools    *tools.Set
	Recorder *conversation.Recorder
	Brief    *brief.Brief
	Check    *check.Review
	Request  string

	// found holds each file that this has written, as the turn found it, and left as this left it.
	found, left map[string]string
	// afresh is set while the model knows the files only as the turn found them.
	afresh bool
	// committed is set once the turn holds something that a fresh attempt would forget.
	committed bool
	// ran holds the code that has run well, and attempts counts the replies that came to nothing.
	ran      []string
	tried    []string
	attempts int
	reminded bool
	advised  bool
	// declined is set when the user has said no and not why, which ends the turn.
	declined bool
}

func (e *Editor) actions(text string) []action {
	blocks, _, _ := blocksOf(text)
	files := slices.Clone(e.Brief.Files)
	for _, c := range slices.Backward(e.Recorder.Calls.All) {
		if file := c.Card.Summary; c.Card.Place == tools.HostWrites && c.Undoable() && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	actions := reader{request: e.Request, files: files, text: e.known, mayCompute: !e.Brief.Mending}.actions(blocks)
	// An answer may quote the code that led to it.
	return slices.DeleteFunc(actions, func(a action) bool { return a.file == "" && slices.Contains(e.ran, squeeze([]string{a.text})) })
}

func (e *Editor) known(file string) (string, bool) {
	now, exists := e.current(file)
	// The user may have edited it while the model wrote.
	if text, ok := e.found[file]; ok && e.afresh && now == e.left[file] {
		return text, true
	}
	return now, exists
}

func (e *Editor) current(file string) (string, bool) {
	text, err := e.Tools.Text(file)
	return e.Tools.Redactor.Text(text), err == nil
}

// Enough ends a reply at code to run, whose output the model would otherwise make up, and at the fix for a failure.
func (e *Editor) Enough(text string) bool {
	_, after, open := blocksOf(text)
	if open || after != "" && !e.Brief.Mending {
		return false
	}
	actions := e.actions(text)
	if len(actions) == 0 {
		return len(after) > longestMusing
	}
	last := actions[len(actions)-1]
	// A model may quote the faulty code before it mends it.
	if old, _ := e.known(last.file); last.file == "" || last.text == old {
		return last.prints() || len(after) > longestMusing/2
	}
	// One block mends most faults. Once that has failed, the reply may go on to a second.
	return e.Brief.Mending && (e.attempts == 0 || len(after) > longestMusing/8)
}

// BeforeFinish proposes what the reply's blocks stand for, and keeps the turn open if the model must see a result.
func (e *Editor) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	actions := e.actions(turn.Reply.Message.Content)
	turn.Handled = len(actions) > 0 || e.Brief.Mending && turn.Reply.Message.Content != ""
	advice := e.adviceFor(turn, actions)
	if actions = e.worthProposing(actions); len(actions) == 0 && advice.tell != "" {
		return e.advise(advice), nil
	}
	if len(actions) == 0 && turn.Handled && !e.Brief.Mending {
		e.Recorder.Notice(events.Info, "The reply's code is what the files already hold, so there is nothing to save.")
	}
	if reminder := e.reminder(turn); reminder != "" && !e.reminded {
		e.reminded = true
		return &agent.Objection{Tell: reminder}, nil
	}
	var goOn *agent.Objection
	var proposals []call.Proposal
	for _, a := range actions {
		proposals = append(proposals, e.proposal(a))
	}
	for i, p := range call.NewBatch(proposals) {
		a := actions[i]
		finished, err := e.propose(ctx, turn, a, p, i+1 == len(actions))
		switch {
		case err != nil:
			return nil, err
		case finished.Outcome == events.Denied:
			e.committed = true
			if decision := e.Recorder.Calls.ByID(finished.ID).Decision; decision.Reason != "" && decision.By == "user" {
				return &agent.Objection{}, nil
			}
			e.declined = true
			return nil, nil
		case finished.Outcome == events.Cancelled:
			e.committed = true
			return &agent.Objection{}, nil
		case finished.Outcome != events.Succeeded:
			e.attempts++
			return &agent.Objection{Tell: "Write a corrected block.", Next: reply.Options{Variation: e.attempts - 1}}, nil
		case a.file == "":
			e.ran, e.committed = append(e.ran, squeeze([]string{a.text})), true
			goOn = &agent.Objection{Tell: "If all of the request is done, state the result in one sentence. If not, write the next block."}
		case len(finished.Notes) > 0 && !e.Brief.Mending:
			goOn = &agent.Objection{Tell: "Write a corrected block."} // a syntax error
		}
	}
	if goOn == nil && advice.tell != "" {
		goOn = e.advise(advice)
	}
	if untouched := slices.DeleteFunc(slices.Clone(e.Brief.Files), func(file string) bool { return e.left[file] != "" || !hasDefinitions(e.current(file)) }); goOn == nil &&
		len(actions) > 0 && len(untouched) > 0 && !e.Brief.Mending && !e.committed {
		e.committed = true
		goOn = &agent.Objection{Tell: fmt.Sprintf("If %s must change too, write it now. If not, answer in one sentence.", untouched[0])}
	}
	return goOn, nil
}

// reminder is for a reply that stands for no call, though nothing has been done and it seems that something must be.
func (e *Editor) reminder(turn *agent.Turn) string {
	switch {
	case turn.Handled || len(turn.Calls()) > 0 || turn.Reply.CutOff:
	case e.Brief.Table != "":
		return "You have seen only the start of " + e.Brief.Table + ". Write a python block that works on the whole file and prints the result."
	case !intent.IsQuestion(e.Request) && len(intent.Files(e.Request))+len(e.Brief.Files) > 0:
		return "Nothing was saved or run. If that is needed, write it now: the file's name and a code block, or a bash or python block."
	}
	return ""
}

func hasDefinitions(text string, _ bool) bool { return len(sourceOf(text).definitions()) > 0 }

// worthProposing leaves out writes that change nothing or have failed the check before,
// and adds those that take back what an abandoned attempt did to other files.
func (e *Editor) worthProposing(actions []action) []action {
	actions = slices.DeleteFunc(actions, func(a action) bool {
		known, _ := e.known(a.file)
		return a.file != "" && (a.text == known || e.afresh && slices.Contains(e.tried, a.file+squeeze([]string{a.text})))
	})
	if len(actions) == 0 || !e.afresh {
		return actions
	}
	for _, file := range slices.Sorted(maps.Keys(e.found)) {
		if now, _ := e.current(file); now == e.left[file] && now != e.found[file] && !slices.ContainsFunc(actions, func(a action) bool { return a.file == file }) {
			actions = slices.Insert(actions, 0, action{tool: "write_file", file: file, text: e.found[file], merged: true})
		}
	}
	return actions
}

func (e *Editor) proposal(a action) call.Proposal {
	p := call.Proposal{Plain: true, Notes: []string{"from the reply's code block"}}
	if a.file == "" {
		p.Call = call.New(a.tool, map[string]any{map[string]string{"bash": "command", "python": "code"}[a.tool]: a.text})
		p.Amend = func(finished *events.CallFinished) {
			if finished.ExitCode != nil {
				finished.Told = "Result of running it:\n" + prose.Fenced("", finished.Told)
			}
		}
		return p
	}
	p.Call = call.New(a.tool, map[string]any{"path": a.file, "content": a.text})
	if a.merged {
		p.Prepare = func(ctx context.Context, id string) (*tools.Call, error) {
			return e.Tools.PrepareRewrite(ctx, id, a.file, a.text)
		}
	}
	if e.afresh && e.found[a.file] == a.text {
		p.Notes = []string{"takes back the attempt before"}
	} else if a.dropped > 0 {
		p.Notes = append(p.Notes, "without "+english.Count(a.dropped, "statement")+" that had no place")
	}
	return p
}

func (e *Editor) propose(ctx context.Context, turn *agent.Turn, a action, p call.Proposal, last bool) (events.CallFinished, error) {
	if a.file == "" {
		return turn.Propose(ctx, p)
	}
	before, existed := e.current(a.file)
	finished, err := turn.Propose(ctx, p)
	if finished.Outcome == events.Succeeded {
		if e.found == nil {
			e.found, e.left = map[string]string{}, map[string]string{}
		}
		if _, ok := e.found[a.file]; !ok {
			e.found[a.file] = before
		}
		e.left[a.file], _ = e.current(a.file)
		e.tried = append(e.tried, a.file+squeeze([]string{a.text}))
		e.afresh = e.afresh && !last
		e.committed = e.committed || !existed || e.left[a.file] != a.text
	}
	return finished, err
}

// Checked is the check as a reviewer of this editor's work. Shown its own wrong answer, a small model gives it again,
// so an attempt that mended nothing is forgotten and the request sampled anew. The server has that request cached.
func (e *Editor) Checked() agent.Reviewer { return checked{e} }

type checked struct{ *Editor }

func (c checked) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	objection, err := c.Check.BeforeFinish(ctx, turn)
	if objection == nil || err != nil || c.declined {
		return nil, err
	}
	c.attempts++
	objection.Next.Variation = c.attempts
	if !c.mayStartAfresh(turn) {
		objection.Tell += "\n" + brief.MendWithBlock
		return objection, nil
	}
	c.afresh = true
	c.Recorder.Notice(events.Info, "That did not mend it. The model starts again from the request, with other sampling.")
	return &agent.Objection{Afresh: true, Next: objection.Next}, nil
}

// mayStartAfresh reports whether all that the turn has done can be taken back by writing the files again.
func (e *Editor) mayStartAfresh(turn *agent.Turn) bool {
	for file, left := range e.left {
		if now, _ := e.current(file); now != left {
			return false
		}
	}
	return e.Brief.Mending && !e.committed && !e.Check.Improved() && !slices.ContainsFunc(turn.Calls(), func(c *conversation.Call) bool {
		return c.Card.Tool != "check" && e.left[c.Card.Summary] == ""
	})
}
