package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// installer offers what a turn turns out to need, while the model waits. It asks a question, which no rule and no
// --approve can answer: the names come from a model, and a build runs their code with a network.
type installer struct {
	*image
	hints *advisingUser
	// offered holds the packages that are not offered again in this run.
	offered map[string]bool
	// quiet is set once the user has declined manifests in this turn.
	quiet bool
}

// beforeTurn offers the manifests that have appeared or changed since the last turn: by the user's hand, an undo or an attempt.
func (i *installer) beforeTurn(ctx context.Context) error {
	i.quiet = false
	if !i.Interactive || i.assistant.Policy.Plan {
		return nil
	}
	// Without a stamp, the offer at the start is still to be decided.
	then, now := i.stamp.Load(), i.ManifestStamp(ctx)
	if then == nil || *then == now {
		return nil
	}
	_, err := i.catchUp(ctx)
	if err == nil {
		_, err = i.manifests(ctx, false)
	}
	if err == nil {
		i.stamp.Store(&now)
	}
	return err
}

// BeforeCall has code wait for the offer that was made at the start.
func (i *installer) BeforeCall(ctx context.Context, c llm.Call) (err error) {
	i.hints.muted.Store(true)
	if c.Name == "bash" || c.Name == "python" || c.Name == "check" {
		_, err = i.catchUp(ctx)
	}
	return err
}

// AfterCall implements agent.Supplier.
func (i *installer) AfterCall(ctx context.Context, c *conversation.Call) (again bool, err error) {
	if i.assistant.Policy.Plan {
		return false, nil
	}
	var names []string
	var tried, missing bool
	if c.Result.ExitCode != nil && (c.Result.Outcome == conversation.Failed || c.Result.Outcome == conversation.Killed) {
		names, tried = project.PackagesInstalledBy(c.Card.Language, c.Card.Source)
		if !tried {
			names = make([]string, 1)
			names[0], missing = project.MissingPackage(c.Result.Output, func() []string { files, _ := i.Workspace.Files(ctx, 20_000); return files })
		}
	}
	edited := slices.ContainsFunc(c.Result.Changes, func(c workspace.Change) bool { return project.IsManifest(c.Path) })
	if !tried && !missing && !edited {
		return false, nil
	}
	if changed, err := i.catchUp(ctx); err != nil || changed && missing {
		return changed, err
	}
	if tried && len(names) > 0 {
		_, err = i.packages(ctx, names, "The model tried to install this.")
		return false, err
	}
	// The manifests may well name what is missing, and that is better than a guess.
	result, err := i.manifests(ctx, edited)
	if missing && result == notOffered && !i.quiet && err == nil {
		result, err = i.packages(ctx, names, "The call failed for lack of this, to guess by its error.")
	}
	return missing && result == installed, err
}

// outcome is what came of an offer.
type outcome int

const (
	notOffered outcome = iota
	installed
	declined
	failed
)

func (i *installer) manifests(ctx context.Context, edited bool) (outcome, error) {
	plan, _ := i.Plan(nil) // one that is half written is offered once it is whole
	if i.quiet || !i.WorthOffering(plan, edited) || plan.SameManifests(i.unbuildable.Load()) || i.canBuild(ctx) != nil {
		return notOffered, ctx.Err()
	}
	result, err := i.offer(ctx, plan, "The sandbox lacks "+plan.Adds()+".")
	if result == declined {
		i.quiet, err = true, i.Decline(plan)
	}
	return result, err
}

func (i *installer) packages(ctx context.Context, names []string, why string) (outcome, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return i.offered[name] })
	if len(names) == 0 {
		return notOffered, nil
	}
	for _, name := range names {
		i.offered[name] = true
	}
	plan, err := i.Plan(names)
	if err = errors.Join(err, i.canBuild(ctx)); err != nil {
		i.report(ctx, err)
		return notOffered, ctx.Err()
	}
	if plan == nil || len(plan.Added) == 0 {
		return notOffered, nil
	}
	return i.offer(ctx, plan, why+" Check that it is the package you want: a model can invent names.")
}

// offer tells the model what came of it. Its error ends the turn.
func (i *installer) offer(ctx context.Context, plan *environment.Plan, why string) (outcome, error) {
	i.user.Show(conversation.Waiting{For: "the project's image"})
	plan.ShowEdits(i.edits())
	built, err := i.propose(ctx, i.user, plan, append([]conversation.Section{{Text: why}}, i.losses()...)...)
	switch {
	case built:
		i.use(ctx, plan.Adds())
		return installed, err
	case ctx.Err() != nil:
		return notOffered, ctx.Err()
	case err != nil:
		i.assistant.Recorder.Notice(conversation.Error, "%v", err)
		i.tellModel("Installing " + plan.Adds() + " failed: " + tools.Clip(i.assistant.Tools.Redactor.Text(err.Error()), 2000))
		return failed, nil
	}
	i.tell(conversation.Info, "Nothing was installed. To be asked again: %s", strings.Join(append([]string{"/install"}, plan.Added...), " "))
	if i.assistant.Window.Prompt.Described() {
		i.tellModel("The user chose not to install " + plan.Adds() + ". Do without, or say what you need.")
	}
	return declined, nil
}

// advisingUser follows a call that failed on a missing module with the way to get it.
type advisingUser struct {
	conversation.User
	// muted is set for a turn's calls, where the installer asks instead.
	muted atomic.Bool
}

func (u *advisingUser) Show(event conversation.Event) {
	u.User.Show(event)
	switch event := event.(type) {
	case conversation.TurnEnded:
		u.muted.Store(false)
	case conversation.CallFinished:
		if event.Outcome != conversation.Failed || event.ExitCode == nil || u.muted.Load() {
			return
		}
		if name, ok := project.Missing(event.Output); ok {
			u.User.Show(conversation.Notice{Level: conversation.Info, Text: "The sandbox lacks a package. If you want it there: /install " + name})
		}
	}
}
