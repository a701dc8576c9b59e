package acp

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// view turns events into the editor's updates. What happens between prompts waits for the next.
type view struct {
	files *workspace.Workspace

	mu    sync.Mutex
	out   *transcript
	live  *liveOutput
	calls *calls
	// builds are the entries of long work that reports its progress.
	builds map[string]entry

	// known is set once the editor has the session's id, and so can be sent updates. held are the events that came
	// between prompts.
	known, inPrompt, replaying bool
	held                       []conversation.Event
	modes                      modes
	commands                   []session.Command
	ending                     ending
}

// ending is how the latest turn of a prompt ended.
type ending struct {
	conversation.TurnEnded
	// problem is the last error that was shown.
	problem string
	// cutOff is set when the last request to the model ended at the limit on tokens.
	cutOff bool
}

func newView(files *workspace.Workspace, modes modes, send func(sdk.SessionUpdate)) *view {
	v := &view{files: files, modes: modes, out: &transcript{send: send}, builds: map[string]entry{}}
	v.live = &liveOutput{lock: &v.mu, send: send, tails: map[sdk.ToolCallId]*tail{}}
	v.calls = &calls{out: v.out, live: v.live, listed: map[string]bool{}}
	return v
}

func (v *view) Show(event conversation.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if status, ok := event.(conversation.Status); ok && status.Part == conversation.ModePart {
		v.showMode(modeID(status.Mode))
		return
	}
	if v.inPrompt {
		v.show(event)
	} else {
		v.hold(event)
	}
}

func (v *view) showMode(mode sdk.SessionModeId) {
	changed := mode != v.modes.CurrentModeId
	v.modes.CurrentModeId = mode
	if changed && v.known {
		options := sdk.SessionConfigOptionUpdate{ConfigOptions: v.modes.configOptions()}
		v.out.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: mode}})
		v.out.send(sdk.SessionUpdate{ConfigOptionUpdate: &options})
	}
}

// hold keeps only what is still worth saying at the next prompt.
func (v *view) hold(event conversation.Event) {
	switch e := event.(type) {
	case conversation.Opened:
		for _, stored := range e.Events {
			v.calls.state.Apply(stored, time.Time{})
		}
	case conversation.Status:
		v.held = append(slices.DeleteFunc(v.held, func(earlier conversation.Event) bool {
			status, ok := earlier.(conversation.Status)
			return ok && status.Part == e.Part
		}), e)
	case conversation.Progress:
		if e.Finished {
			v.progress(e)
		}
	case conversation.CallOutput, conversation.JobRunning, conversation.JobEnded:
		v.show(event) // these only keep the entry of a job current
	case conversation.Waiting, conversation.Measured, conversation.JobStatus:
	default:
		v.held = append(v.held, event)
	}
}

func (v *view) begin() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.known, v.inPrompt = true, true
	v.out.restart()
	for _, event := range v.held {
		v.show(event)
	}
	v.held, v.ending = nil, ending{}
}

func (v *view) end() ending {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.inPrompt = false
	return v.ending
}

// replay tells a conversation from its start.
func (v *view) replay(stored []conversation.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.calls, v.replaying = &calls{out: v.out, live: v.live, listed: map[string]bool{}}, true
	for _, event := range stored {
		v.show(event)
	}
	v.held = slices.DeleteFunc(v.held, func(held conversation.Event) bool {
		notice, isNotice := held.(conversation.Notice)
		if isNotice {
			return slices.ContainsFunc(stored, func(e conversation.Event) bool {
				other, _ := e.(conversation.Notice)
				return other == notice
			})
		}
		return conversation.IsStored(held)
	})
	v.replaying = false
}

func (v *view) show(event conversation.Event) {
	content := v.content()
	content.past = v.replaying
	v.calls.show(event, content)
	switch e := event.(type) {
	case conversation.TurnStarted:
		if v.replaying {
			v.out.user(e.Text)
		}
	case conversation.Steered:
		v.out.user(e.Text)
	case conversation.Streamed:
		v.out.stream(e.Thinking, e.Text)
	case conversation.Waiting:
		v.ending.cutOff = false
		v.out.waiting(e.For)
	case conversation.Replied:
		v.ending.cutOff = e.CutOff
		v.out.replied(e)
	case conversation.CallOutput:
		v.live.add(sdk.ToolCallId(e.ID), e.Text)
	case conversation.Undone:
		v.undone(e)
	case conversation.TurnEnded:
		v.receipt(e)
	case conversation.Notice:
		v.out.notice(e.Level, marked(e))
		if e.Level == conversation.Error {
			v.ending.problem = e.Text
		}
	case conversation.Status:
		v.status(e)
	case conversation.Progress:
		v.progress(e)
	case conversation.Measured:
		v.out.send(sdk.SessionUpdate{
			UsageUpdate: &sdk.SessionUsageUpdate{Used: int64(e.Tokens), Size: int64(e.Window)},
		})
	case conversation.Document:
		v.document(e)
	case conversation.Opened:
		v.out.notice(conversation.Info, "The conversation was rewound. The later messages above no longer count.")
	case conversation.Draft:
		v.out.notice(conversation.Info, "To edit and send again:\n"+e.Text)
	}
}

// marked returns a notice's text. Each line of a /prove report gets a mark for or against the change.
func marked(notice conversation.Notice) (text string) {
	if notice.Proof == nil {
		return notice.Text
	}
	for _, line := range notice.Proof.Lines() {
		text += line.Mark.Symbol() + textutil.SafeLine(line.Text) + "\n"
	}
	return text
}

func (v *view) undone(e conversation.Undone) {
	for _, remark := range conversation.DescribeUndo(e) {
		level := conversation.Info
		if remark.Warning {
			level = conversation.Warning
		}
		v.out.notice(level, remark.Text)
	}
}

// receipt puts the verdict and every caution into the title, since editors fold the rest away.
func (v *view) receipt(ended conversation.TurnEnded) {
	v.ending.TurnEnded = ended
	lines := conversation.ReceiptLines(ended.Receipt)
	if len(lines) == 0 {
		return
	}
	var grave []string
	status := sdk.ToolCallStatusCompleted
	for _, line := range lines {
		if line.Mark != conversation.Plain && !line.InDiff {
			grave = append(grave, line.Text)
		}
		if line.Mark == conversation.Bad {
			status = sdk.ToolCallStatusFailed
		}
	}
	v.out.entry(newEntry(cmp.Or(strings.Join(grave, " · "), lines[0].Text), status, receipt(ended.Receipt)))
}

// status leaves out a missing model, for which the prompt fails with the same words.
func (v *view) status(e conversation.Status) {
	switch {
	case e.Part != conversation.SandboxPart:
	case e.Problem != "":
		v.out.notice(conversation.Error, e.Problem)
	case e.Sandbox.Network || e.Sandbox.AllowedHosts > 0:
		v.out.notice(conversation.Warning, "The sandbox: "+e.Text+".")
	}
}

func (v *view) progress(e conversation.Progress) {
	job, listed := v.builds[e.Job]
	switch {
	case e.Finished && listed:
		delete(v.builds, e.Job)
		v.live.stop(job.id)
		job.status, job.title = sdk.ToolCallStatusCompleted, job.title+" has ended"
		v.out.send(job.updated())
	case !e.Finished:
		if !listed {
			job = newEntry(e.Job, sdk.ToolCallStatusInProgress, nil)
			v.builds[e.Job] = job
			v.out.entry(job)
			v.live.start(job.id, nil)
		}
		if e.Total > 0 {
			v.live.add(job.id, "\r"+e.Line+": "+workspace.Size(e.Done)+" of "+workspace.Size(e.Total))
		} else {
			v.live.add(job.id, e.Line+"\n")
		}
	}
}

// document needs an entry for its diffs. Without any it is a message, which no editor folds away.
func (v *view) document(e conversation.Document) {
	content := v.content().sections(e.Body, after)
	if slices.ContainsFunc(content, func(c sdk.ToolCallContent) bool { return c.Diff != nil }) {
		v.out.entry(newEntry(e.Title, sdk.ToolCallStatusCompleted, content))
		return
	}
	v.out.paragraph("**" + words(e.Title) + "**")
	for _, c := range content {
		v.out.paragraph(c.Content.Content.Text.Text)
	}
}

func (v *view) content() *content { return &content{files: v.files, room: wholeFileBytes} }

func (v *view) add(e entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.out.entry(e)
}

func (v *view) update(e entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live.stop(e.id)
	v.out.send(e.updated())
}

func (v *view) currentModes() modes {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.modes
}

func (v *view) setApproval(approval sdk.SessionConfigValueId) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.modes.approval = approval
}

func (v *view) listCommands(commands []session.Command, evenIfSame bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !evenIfSame && slices.Equal(commands, v.commands) {
		return
	}
	v.known, v.commands = true, commands
	var available []sdk.AvailableCommand
	for _, c := range commands {
		command := sdk.AvailableCommand{Name: c.Name, Description: textutil.SafeLine(c.Description)}
		if c.Args != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Args}}
		}
		available = append(available, command)
	}
	v.out.send(sdk.SessionUpdate{
		AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: available},
	})
}
