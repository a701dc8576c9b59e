// Package smallmodel takes the code blocks of a small model's reply as proposed calls: a file or a function as an edit,
// and a command or a program as something to run. Each gets a card like any other call.
package smallmodel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
)

const (
	// mostProseBeforeFix is how many bytes of prose a model may write before a fix. Past that, a new try is cheaper.
	mostProseBeforeFix = 700
	// mostProseAfterFix is how many it may write after one, unless a second version seems to be coming.
	mostProseAfterFix = 80
	// mostBlocks is room for the faulty code, two versions of the fix, and an import.
	mostBlocks = 4
)

// Editor turns the code blocks of each reply into proposed calls. It serves one turn.
type Editor struct {
	Tools    *tools.Set
	Recorder *conversation.Recorder
	Brief    *locate.Brief
	Check    *verify.TurnCheck
	Hooks    *verify.TurnHooks
	Request  string

	// written are the edits of the present try.
	written []action
	// mustRemember is set once the conversation holds something that must not be lost by starting afresh.
	mustRemember bool
	// ran holds the code that has run well, and failures counts the blocks that did not.
	ran      []string
	failures int
	reminded bool
	advised  bool
	// declined is set when the user has said no and not why, which ends the turn.
	declined bool
}

// actions reads a reply. other is set if it has a second version of a fix.
func (e *Editor) actions(text string) (actions, other []action) {
	blocks, _, _ := blocksOf(text)
	r := reader{
		request: e.Request, files: e.files(), text: e.text, mayCompute: !e.Brief.Fixing,
		unseen: e.Brief.Unseen, focus: e.Brief.Focus,
	}
	if e.Brief.Fixing {
		actions, other = r.versions(blocks)
	} else {
		actions = r.actions(blocks)
	}
	// An answer may quote the code that led to it.
	hasRun := func(a action) bool { return a.file == "" && slices.Contains(e.ran, singleSpaced([]string{a.text})) }
	return slices.DeleteFunc(actions, hasRun), other
}

// files are those that a block with no name may be for.
func (e *Editor) files() []string {
	others := e.Brief.Suspected()
	for _, c := range slices.Backward(e.Recorder.Calls.All) {
		if c.Card.Place == tools.HostWrites && c.Undoable() && e.Brief.Focus == nil {
			others = append(others, c.Card.Summary)
		}
	}
	files := slices.Clone(e.Brief.Files)
	for _, file := range others {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// text is a file as the model would read it.
func (e *Editor) text(file string) (_ string, exists bool) {
	text, err := e.Tools.Text(file)
	return e.Tools.Redactor.Text(text), err == nil
}

// Enough reports whether to cut a reply off: soon after a fix, or after code to run, whose output the model
// would otherwise make up.
func (e *Editor) Enough(text string) bool {
	blocks, after, open := blocksOf(text)
	if open || after != "" && !e.Brief.Fixing {
		return false
	}
	actions, _ := e.actions(text)
	switch {
	case e.Brief.Focus != nil && (len(blocks) >= mostBlocks || repeatsLast(blocks)):
		return true
	case len(actions) == 0 && (e.Brief.Focus == nil || len(blocks) == 0):
		return len(after) > mostProseBeforeFix
	case len(actions) > 0 && actions[len(actions)-1].file == "":
		return actions[len(actions)-1].prints() || len(after) > mostProseBeforeFix/2
	case strings.HasSuffix(after, ":") || agent.Reconsiders(after):
		return e.Brief.Fixing && len(after) > mostProseBeforeFix/2
	}
	return e.Brief.Fixing && len(after) > mostProseAfterFix
}

func repeatsLast(blocks []block) bool {
	last := len(blocks) - 1
	return last > 0 && slices.ContainsFunc(blocks[:last], func(b block) bool { return b.code == blocks[last].code })
}

// BeforeFinish proposes what the reply's blocks stand for, and keeps the turn open if the model must see a result.
func (e *Editor) BeforeFinish(ctx context.Context, turn *agent.Turn) (*agent.Objection, error) {
	if e.Brief.Fixing {
		e.written = nil
	}
	actions, _ := e.actions(turn.Reply.Message.Content)
	turn.Handled = len(actions) > 0 || e.Brief.Fixing && turn.Reply.Message.Content != ""
	advice := e.adviceFor(turn, actions)
	actions = e.worthProposing(actions)
	if len(actions) == 0 && advice.tell != "" && e.Brief.Focus == nil {
		return e.advise(advice), nil
	}
	if len(actions) == 0 && turn.Handled && !e.Brief.Fixing {
		e.Recorder.Notice(conversation.Info,
			"The reply's code is what the files already hold, so there is nothing to save.")
	}
	if reminder := e.reminder(turn); reminder != "" && !e.reminded {
		e.reminded = true
		return &agent.Objection{Tell: reminder}, nil
	}
	objection, err := e.proposeAll(ctx, turn, actions)
	if objection != nil || err != nil || e.declined || e.Brief.Fixing {
		return objection, err
	}
	if advice.tell != "" {
		objection = e.advise(advice)
	}
	if objection == nil && len(actions) > 0 {
		objection = e.askAboutOthers()
	}
	return objection, nil
}

// askAboutOthers asks once about a file of the request that no block has changed.
func (e *Editor) askAboutOthers() *agent.Objection {
	for _, file := range e.Brief.Named {
		text, _ := e.text(file)
		written := slices.ContainsFunc(e.written, func(a action) bool { return a.file == file })
		if !written && !e.mustRemember && len(sourceOf(text).definitions()) > 0 {
			e.mustRemember = true
			const question = "If %s must change too, write it now. If not, answer in one sentence."
			return &agent.Objection{Tell: fmt.Sprintf(question, file)}
		}
	}
	return nil
}

func (e *Editor) proposeAll(
	ctx context.Context, turn *agent.Turn, actions []action,
) (objection *agent.Objection, err error) {
	var proposals []call.Proposal
	for _, a := range actions {
		proposals = append(proposals, e.proposal(a))
	}
	for i, p := range call.NewBatch(proposals) {
		a := actions[i]
		finished, err := turn.Propose(ctx, p)
		switch {
		case err != nil:
			return nil, err
		case finished.Outcome == conversation.Denied:
			e.mustRemember = true
			if decision := e.Recorder.Calls.ByID(finished.ID).Decision; decision.Reason != "" && decision.By == "user" {
				return &agent.Objection{}, nil
			}
			e.declined = true
			return nil, nil
		case finished.Outcome == conversation.Cancelled:
			return &agent.Objection{}, nil
		case finished.Outcome != conversation.Succeeded && e.Brief.Focus != nil:
			return nil, nil // the next try costs no more than a correction
		case finished.Outcome != conversation.Succeeded:
			e.failures++
			return &agent.Objection{
				Tell: "Write a corrected block.", Next: agent.RequestOptions{Variation: e.failures - 1},
			}, nil
		case a.file == "":
			e.ran = append(e.ran, singleSpaced([]string{a.text}))
			if e.Brief.Focus == nil {
				e.mustRemember = true
				objection = &agent.Objection{Tell: "If all of the request is done, state the result in one sentence. " +
					"If not, write the next block."}
			}
			continue
		case len(finished.Notes) > 0 && !e.Brief.Fixing:
			objection = &agent.Objection{Tell: "Write a corrected block."} // a syntax error
		}
		e.written = append(e.written, a)
	}
	// A try is judged by the check, which shows a compiler's errors too.
	newErrors, err := e.Hooks.Run(ctx, turn, !e.Brief.Fixing)
	if newErrors {
		objection = &agent.Objection{Tell: "Write a corrected block."}
	}
	return objection, err
}

// reminder asks for code if the reply has none, nothing has been done, and the request seems to need an action.
func (e *Editor) reminder(turn *agent.Turn) string {
	switch {
	case turn.Handled || hasActed(turn) || turn.Reply.CutOff:
	case e.Brief.Table != "":
		return "You have seen only the start of " + e.Brief.Table +
			". Write a python block that works on the whole file and prints the result."
	case !agent.IsQuestion(e.Request) && len(agent.FilesIn(e.Request))+len(e.Brief.Named) > 0:
		return "Nothing was saved or run. If that is needed, write it now: " +
			"the file's name and a code block, or a bash or python block."
	}
	return ""
}

// hasActed reports whether the turn has a call that is the model's, and not part of its brief.
func hasActed(turn *agent.Turn) bool {
	return slices.ContainsFunc(turn.Calls(),
		func(c *conversation.Call) bool { return c.Card.Tool != "check" && c.Card.Tool != "brief" })
}

// worthProposing leaves out writes that change nothing, and a fix that has failed before.
func (e *Editor) worthProposing(actions []action) []action {
	actions = slices.DeleteFunc(actions, func(a action) bool {
		old, _ := e.text(a.file)
		return a.file != "" && a.text == old
	})
	if len(actions) > 0 && e.Brief.Fixing && e.Brief.Tries.Knows(patchKey(actions)) {
		e.Recorder.Notice(conversation.Info, "That edit has failed before, so it was not tried again.")
		return nil
	}
	return actions
}

func (e *Editor) proposal(a action) call.Proposal {
	p := call.Proposal{Plain: true, Notes: []string{"from the reply's code block"}}
	if e.Brief.Fixing {
		p.Provisional = true
		p.Notes = append(p.Notes, "taken back unless it helps the check")
	}
	if a.file == "" {
		argument := map[string]string{"bash": "command", "python": "code"}[a.tool]
		p.Call = call.New(a.tool, map[string]any{argument: a.text})
		p.Amend = func(finished *conversation.CallFinished) {
			if finished.ExitCode != nil {
				finished.ModelText = "Result of running it:\n" + textutil.CodeBlock("", finished.ModelText)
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
	if a.dropped > 0 {
		p.Notes = append(p.Notes, "without "+textutil.Count(a.dropped, "statement")+" that did not fit into the file")
	}
	return p
}
