package environment

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// Installer runs before and after each call of a turn, and offers to install missing dependencies.
// No rule and no --approve answers its question: the names come from a model, and a build runs their code with a
// network. It is a part of its assistant, and like that not safe for concurrent use.
type Installer struct {
	workspace *workspace.Workspace
	images    Images
	user      conversation.Notifier
	updater   *imageUpdater
	assistant Assistant
	hints     *InstallHints

	// offered holds the packages that are not offered again in this run.
	offered map[string]bool
	// declinedInTurn is set once the user has declined manifests in this turn.
	declinedInTurn bool
}

// BeforeTurn offers the manifests that have appeared or changed since the last turn.
func (i *Installer) BeforeTurn(ctx context.Context) error {
	i.declinedInTurn = false
	then, now := i.updater.stamp.Load(), i.images.ManifestStamp(ctx)
	// Without a stamp, the offer at the start is still open.
	if then == nil || *then == now {
		return nil
	}
	if _, err := i.updater.usePending(ctx, i.assistant); err != nil {
		return err
	}
	if _, err := i.offerManifests(ctx, false); err != nil {
		return err
	}
	i.updater.stamp.Store(&now)
	return nil
}

// BeforeCall makes a call that runs code wait for the offer at the start.
func (i *Installer) BeforeCall(ctx context.Context, c llm.Call) (err error) {
	i.hints.muted.Store(true)
	if c.Name == "bash" || c.Name == "python" || c.Name == "check" || c.Name == "hook" {
		_, err = i.updater.usePending(ctx, i.assistant)
	}
	return err
}

// AfterCall offers what the call tried to install, lacked, or wrote into a manifest.
// It reports whether the call failed for lack of something that the sandbox now has.
func (i *Installer) AfterCall(ctx context.Context, c *conversation.Call) (again bool, err error) {
	var names []string
	var tried, missing bool
	if c.Result.ExitCode != nil &&
		(c.Result.Outcome == conversation.Failed || c.Result.Outcome == conversation.Killed) {
		names, tried = project.PackagesInstalledBy(c.Card.Language, c.Card.Source)
		if !tried {
			names = make([]string, 1)
			names[0], missing = project.MissingPackage(c.Result.Output, func() []string {
				files, _ := i.workspace.Files(ctx, 20_000)
				return files
			})
		}
	}
	edited := slices.ContainsFunc(c.Result.Changes, func(c workspace.Change) bool { return project.IsManifest(c.Path) })
	if !tried && !missing && !edited {
		return false, nil
	}
	changed, err := i.updater.usePending(ctx, i.assistant)
	if err != nil || changed && missing {
		return changed, err
	}
	if tried && len(names) > 0 {
		_, err = i.offerPackages(ctx, names, "The model tried to install this.")
		return false, err
	}
	// The manifests may well name what is missing, and that is better than a guess.
	result, err := i.offerManifests(ctx, edited)
	if missing && result == notOffered && !i.declinedInTurn && err == nil {
		result, err = i.offerPackages(ctx, names, "The call's error suggests that "+names[0]+" is missing.")
	}
	return missing && result == installed, err
}

// offerOutcome is what came of an offer.
type offerOutcome int

const (
	notOffered offerOutcome = iota
	installed
	declined
	buildFailed
)

func (i *Installer) offerManifests(ctx context.Context, edited bool) (offerOutcome, error) {
	plan, _ := i.images.Plan(nil) // a manifest that is half written is offered once it is whole
	worthAsking := !i.declinedInTurn && i.images.WorthOffering(plan, edited)
	if !worthAsking || plan.SameManifests(i.updater.failedPlan.Load()) || i.updater.canBuild(ctx) != nil {
		return notOffered, ctx.Err()
	}
	result, err := i.offer(ctx, plan, "The sandbox lacks "+plan.Adds()+".")
	if result == declined {
		i.declinedInTurn = true
		err = i.images.Decline(plan)
	}
	return result, err
}

func (i *Installer) offerPackages(ctx context.Context, names []string, why string) (offerOutcome, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return i.offered[name] })
	if len(names) == 0 {
		return notOffered, nil
	}
	for _, name := range names {
		i.offered[name] = true
	}
	plan, err := i.images.Plan(names)
	if err := errors.Join(err, i.updater.canBuild(ctx)); err != nil {
		i.user.Report(ctx, err)
		return notOffered, ctx.Err()
	}
	if plan == nil || len(plan.Added) == 0 {
		return notOffered, nil
	}
	return i.offer(ctx, plan, why+" Check that it is the package you want: a model can invent names.")
}

// offer asks the user, and tells the model what came of it. Its error ends the turn.
func (i *Installer) offer(ctx context.Context, plan *Plan, why string) (offerOutcome, error) {
	i.user.Show(conversation.Waiting{For: waitingForImage})
	built, err := i.updater.offerAndUse(ctx, i.assistant, plan, conversation.Section{Text: why})
	switch {
	case built:
		return installed, err
	case ctx.Err() != nil:
		return notOffered, ctx.Err()
	case err != nil:
		recorder := i.assistant.Recorder()
		recorder.Notice(conversation.Error, "%v", err)
		reason := tools.Clip(recorder.Redactor.Text(err.Error()), 2000)
		i.assistant.TellModel("Installing " + plan.Adds() + " failed: " + reason)
		return buildFailed, nil
	}
	command := strings.Join(append([]string{"/install"}, plan.Added...), " ")
	i.user.Tell(conversation.Info, "Nothing was installed. To be asked again: %s", command)
	if i.assistant.KnowsSandbox() {
		i.assistant.TellModel("The user chose not to install " + plan.Adds() + ". Do without, or say what you need.")
	}
	return declined, nil
}

// InstallHints wraps a user. After a call that failed on a missing package, it names the /install that gets it.
type InstallHints struct {
	conversation.User
	// muted is set during a turn in which an Installer asks instead.
	muted atomic.Bool
}

// Show passes the event on, and then any hint.
func (u *InstallHints) Show(event conversation.Event) {
	u.User.Show(event)
	switch event := event.(type) {
	case conversation.TurnEnded:
		u.muted.Store(false)
	case conversation.CallFinished:
		if event.Outcome != conversation.Failed || event.ExitCode == nil || u.muted.Load() {
			return
		}
		if name, ok := project.Missing(event.Output); ok {
			hint := "The sandbox lacks a package. If you want it there: /install " + name
			u.User.Show(conversation.Notice{Level: conversation.Info, Text: hint})
		}
	}
}
