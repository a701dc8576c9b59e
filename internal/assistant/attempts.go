package assistant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

// Attempts is Turn on a copy of the workspace, up to count times. Only applying the result needs a decision.
func (a *Assistant) Attempts(
	ctx context.Context, count int, text string, attached ...agent.Attachment,
) (conversation.TurnEnded, error) {
	if a.Policy.Plan {
		return conversation.TurnEnded{}, errors.New(
			"attempts change files, which plan mode does not allow; /plan leaves it")
	}
	a.Steering.Open()
	defer a.Steering.Close()
	surroundings := &a.Window.Prompt.Surroundings
	surroundings.OnCopy = true
	defer func() { surroundings.OnCopy = false }()
	if err := a.begin(ctx, text, attached); err != nil {
		return conversation.TurnEnded{}, err
	}
	history := locate.TryHistory{}
	series := &verify.Attempts{
		Recorder: a.Recorder, Calls: a.Calls, Copy: a.Copy, Request: text, Count: count,
		Unasked: a.Policy.Approves() == "all", TestsMayChange: a.TestsMayChange,
		Work: func(
			ctx context.Context, site tools.Site, user conversation.User, number int,
		) (verify.AttemptResult, error) {
			a.Steering.Open() // the end of an attempt closes it
			other := a.forAttempt(site, user, number)
			defer other.Copy.Close()
			defer other.Copy.EndSandbox()
			return other.attempt(ctx, text, history)
		},
	}
	series.Check, _ = a.Check.Command(ctx)
	receipt, err := series.Run(ctx)
	return a.End(ctx, err, func(ctx context.Context) conversation.Receipt {
		a.Jobs.EndTurn(ctx)
		return receipt
	}), nil
}

// forAttempt returns an assistant like a that works on a copy, and asks about no call.
func (a *Assistant) forAttempt(site tools.Site, user conversation.User, number int) *Assistant {
	other := New(user, Options{
		Tools: a.Tools.At(site), Approve: "all", Check: a.Check.Setting, MaxSteps: a.MaxSteps,
		Steering: a.Steering, Stopper: a.Calls.Stopper,
		CopySandbox: a.Copy.Sandbox, EndCopySandbox: a.Copy.Restart,
	})
	other.Recorder.Conversation = a.Recorder.Fork()
	other.Hooks.Inherit(&a.Hooks)
	other.Use(a.Model)
	other.Check.Required, other.Check.Baselines, other.Replies.Attempt = true, a.Check.Baselines, number
	prompt := other.Window.Prompt
	prompt.WorkspaceImagesOnly, prompt.Original = a.Window.Prompt.WorkspaceImagesOnly, a.Tools.Workspace
	prompt.Surroundings = a.Window.Prompt.Surroundings
	prompt.Build()
	return other
}

func (a *Assistant) attempt(
	ctx context.Context, request string, history locate.TryHistory,
) (result verify.AttemptResult, err error) {
	checking := a.Check.Review(ctx, a.Model.Profile.Rounds)
	briefing := a.brief(checking, request, history)
	briefing.OnCopy = true
	helpers := a.helpers(briefing, request)
	testFirst := &locate.Reproducer{Brief: briefing, Check: checking, Recorder: a.Recorder}
	if helpers.Brief != nil {
		helpers.Brief = testFirst.Begin
	}
	// testFirst must come just before the check, which is the last reviewer.
	helpers.Reviewers = slices.Insert(helpers.Reviewers, len(helpers.Reviewers)-1, agent.Reviewer(testFirst))
	turn, stopped := a.Work(ctx, request, helpers)
	a.Calls.CloseAll(ctx, conversation.Cancelled)
	if stopped != nil {
		// The model was stopped before it finished, but its work so far may pass.
		_, err = testFirst.Judge(ctx, turn)
		if err == nil {
			_, err = checking.Failing(ctx, turn)
		}
	}
	a.Calls.CloseAll(ctx, conversation.Cancelled)
	result.Receipt = checking.Receipt(ctx, turn)
	result.Reproduced, result.NotReproduced = testFirst.Outcome()
	result.ByCheck = conversation.ChangedByCheck(turn.Calls())
	isWork := func(change workspace.Change) bool {
		return workspace.Cache(change.Path) == "" && !slices.Contains(result.ByCheck, change.Path)
	}
	result.Worked = slices.ContainsFunc(result.Changes, isWork) &&
		slices.ContainsFunc(turn.Calls(), (*conversation.Call).HasEdits)
	for _, c := range turn.Calls() {
		if c.Undoable() {
			result.Checkpoints = append(result.Checkpoints, c.Result.Checkpoint)
		}
	}
	return result, cmp.Or(err, stopped)
}
