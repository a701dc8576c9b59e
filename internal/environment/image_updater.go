package environment

import (
	"context"
	"errors"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/workspace"
)

const waitingForImage = "the project's image"

// imageUpdater offers to build the project's own image, and restarts the sandboxes in it.
type imageUpdater struct {
	images    Images
	user      conversation.Notifier
	sandboxes *Sandboxes

	// inputGate holds back what the user submits, from the offer at the start until its build ends.
	// callGate holds back the calls of a turn that began before that offer.
	inputGate, callGate gate
	// pending is an image that was built at the start, until the sandbox uses it.
	pending atomic.Pointer[newImage]
	// stamp is the ManifestStamp at the last offer.
	stamp atomic.Pointer[string]
	// failedPlan has manifests whose build failed. They are offered again once they change, or in the next run.
	failedPlan atomic.Pointer[Plan]
}

type newImage struct {
	// adds names the dependencies that the image has gained. It is empty if only the base is new.
	adds string
}

// offerAtStart does not hold the assistant, so it leaves what it builds in pending.
func (m *imageUpdater) offerAtStart(ctx context.Context) {
	user := gatedUser{m.user, &m.inputGate}
	m.user.Report(ctx, m.offerBase(ctx, user))
	m.user.Report(ctx, m.offerManifests(ctx, user))
	m.callGate.open()
	m.inputGate.open()
}

func (m *imageUpdater) offerBase(ctx context.Context, user conversation.User) error {
	base, err := m.images.Base(ctx, true)
	if err != nil {
		m.user.Tell(conversation.Warning, "%v", err)
	}
	if base == nil || !m.holdCalls(ctx) {
		return nil
	}
	changed, err := m.images.OfferBase(ctx, user, base)
	if changed {
		m.pending.Store(&newImage{})
	}
	return err
}

func (m *imageUpdater) offerManifests(ctx context.Context, user conversation.User) error {
	stamp := m.images.ManifestStamp(ctx)
	// Store the stamp last. Otherwise a running turn could make the same offer again.
	defer m.stamp.Store(&stamp)
	plan, err := m.images.Plan(nil)
	if err == nil && !m.images.WorthOffering(plan, false) || !m.holdCalls(ctx) {
		return nil
	}
	if err != nil {
		return err
	}
	built, err := m.offer(ctx, user, plan)
	if built {
		m.pending.Store(&newImage{adds: plan.Adds()})
	}
	if built || ctx.Err() != nil {
		return err
	}
	m.user.Report(ctx, err)
	m.user.Tell(conversation.Info, "/install builds the project's image when you want it.")
	if err != nil {
		return nil
	}
	return m.images.Decline(plan)
}

// offer asks whether to build a plan, and remembers manifests that do not build.
func (m *imageUpdater) offer(
	ctx context.Context, user conversation.User, plan *Plan, lead ...conversation.Section,
) (built bool, err error) {
	built, err = m.images.Offer(ctx, user, plan, lead...)
	if !built && err != nil && ctx.Err() == nil && plan != nil && len(plan.Added) == 0 {
		m.failedPlan.Store(plan)
	}
	return built, err
}

// holdCalls closes callGate before an offer at the start, and reports whether an image can be built at all.
func (m *imageUpdater) holdCalls(ctx context.Context) bool {
	m.callGate.close()
	return m.canBuild(ctx) == nil
}

// usePending waits for the offer at the start, and restarts the sandboxes if that built an image.
func (m *imageUpdater) usePending(ctx context.Context, a Assistant) (changed bool, err error) {
	if err := m.callGate.pass(ctx, m.user, waitingForImage); err != nil {
		return false, err
	}
	built := m.pending.Swap(nil)
	if built != nil {
		m.use(ctx, a, *built)
	}
	return built != nil, nil
}

func (m *imageUpdater) canBuild(ctx context.Context) error {
	opened, err := m.sandboxes.Workspace.get(ctx)
	if err == nil && opened.Info().Engine == "bubblewrap" {
		return errors.New(
			"bubblewrap has no image to add to; install the package for the system's Python, or use Docker")
	}
	return err
}

// use restarts the sandboxes in the image that was just built.
func (m *imageUpdater) use(ctx context.Context, a Assistant, built newImage) {
	m.sandboxes.restart(a)
	if built.adds != "" {
		m.user.Tell(conversation.Info, "The sandbox now has %s.", built.adds)
		a.TellModel("The user has now installed " + built.adds +
			". Go on, with no need to install. The sandbox was restarted, so /tmp is empty.")
	}
	toolchains, timeout := m.images.Equipment()
	a.UseImage(ctx, toolchains, timeout)
}

func (m *imageUpdater) install(ctx context.Context, a Assistant, packages []string) error {
	if _, err := m.usePending(ctx, a); err != nil {
		return err
	}
	if err := m.canBuild(ctx); err != nil {
		return err
	}
	plan, err := m.images.Plan(packages)
	if err != nil {
		return err
	}
	_, err = m.offerAndUse(ctx, a, plan)
	return err
}

// offerAndUse asks whether to build a plan, and restarts the sandboxes in its image.
func (m *imageUpdater) offerAndUse(
	ctx context.Context, a Assistant, plan *Plan, lead ...conversation.Section,
) (built bool, err error) {
	plan.ShowEdits(activeChanges(a.Recorder().Calls.All))
	built, err = m.offer(ctx, m.user, plan, append(lead, m.sandboxes.restartWarnings(a)...)...)
	if built {
		m.use(ctx, a, newImage{adds: plan.Adds()})
	}
	return built, err
}

// activeChanges are those of the calls that were not undone.
func activeChanges(calls []*conversation.Call) (changes []workspace.Change) {
	for _, c := range calls {
		if c.HasActiveChanges() {
			changes = append(changes, c.Result.Changes...)
		}
	}
	return changes
}

// offerBaseAgain asks about the devcontainer, also if the user has answered before.
func (m *imageUpdater) offerBaseAgain(ctx context.Context, a Assistant) (offered bool, err error) {
	if _, err := m.usePending(ctx, a); err != nil {
		return false, err
	}
	base, err := m.images.Base(ctx, false)
	if base == nil {
		return false, err
	}
	changed, err := m.images.OfferBase(ctx, m.user, base, m.sandboxes.restartWarnings(a)...)
	if changed {
		m.use(ctx, a, newImage{})
	}
	return true, err
}
