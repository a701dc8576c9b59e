package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/agent"
	"sandpiper/internal/session"
	"sandpiper/internal/workspace"
)

// thread is one of the editor's sessions: a conversation, with a session and a sandbox of its own.
type thread struct {
	id      sdk.SessionId
	files   *workspace.Workspace
	session *session.Session
	view    *view
	prompts *prompts

	end   context.CancelFunc
	ended chan struct{}
}

func newThread(editor editor, options session.Options) *thread {
	t := &thread{
		id: sdk.SessionId(options.Conversation.ID()), files: options.Workspace, prompts: newPrompts(),
		ended: make(chan struct{}),
	}
	t.view = newView(t.files, modesFor(options.Config.Approve), func(update sdk.SessionUpdate) {
		// It fails only when the editor has gone, which ends the thread.
		_ = editor.SendNotification(context.Background(), sdk.ClientMethodSessionUpdate, sdk.SessionNotification{
			SessionId: t.id, Update: update,
		})
	})
	t.session = session.New(options, editorUser{t.view, t.prompts, editor, t.id})
	return t
}

func (t *thread) run(life context.Context) {
	defer close(t.ended)
	defer t.files.Close()
	_ = t.session.Run(life) // whatever is asked of the session from then on gets the same error
}

// prompt calls arrived once a cancel can reach it.
func (t *thread) prompt(ctx context.Context, blocks []sdk.ContentBlock, arrived func()) (any, error) {
	text, attached, err := compose(t.files, blocks)
	if err != nil {
		return nil, err
	}
	ctx, began := t.prompts.begin(ctx)
	if !began {
		return nil, busy("send the next")
	}
	defer t.prompts.end()
	t.view.begin()
	t.prompts.takeQuestions()
	arrived()
	err = t.submit(ctx, text, attached)
	t.prompts.awaitAnswers()
	t.view.listCommands(t.commands(), false)
	ended := t.view.end()
	response := sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}
	if ended.Check != "" {
		_ = response.Meta.Set("sandpiper", map[string]string{"check": ended.Check}) // it is only text
	}
	switch {
	case ctx.Err() != nil:
		response.StopReason = sdk.StopReasonCancelled
	case err != nil:
		return nil, err
	case ended.cutOff:
		response.StopReason = sdk.StopReasonMaxTokens
	case ended.Reason == "error":
		return nil, errors.New(cmp.Or(ended.problem, "the turn failed"))
	case ended.Reason == "step_limit":
		response.StopReason = sdk.StopReasonMaxTurnRequests
	}
	return response, nil
}

func busy(then string) error {
	return refusal(invalidRequest,
		"a prompt is still running in this session; wait for its answer or cancel it, then %s", then)
}

func (t *thread) submit(ctx context.Context, text string, attached []agent.Attachment) error {
	name, _, _ := session.ParseCommand(text)
	if leavesThread(name) {
		return refusal(invalidParams,
			"/%s would put another conversation into this thread; open one from the editor's list of threads", name)
	}
	if err := t.session.AwaitOffers(ctx); err != nil {
		return err
	}
	return t.session.SubmitWith(ctx, text, attached)
}

func leavesThread(command string) bool { return command == "new" || command == "resume" }

func (t *thread) commands() []session.Command {
	return slices.DeleteFunc(t.session.Commands(), func(c session.Command) bool { return leavesThread(c.Name) })
}

func (t *thread) replay(ctx context.Context) error {
	if t.prompts.running() {
		return busy("load it")
	}
	stored, err := t.session.Events(ctx)
	t.view.replay(stored)
	return err
}
