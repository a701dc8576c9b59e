package session

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// image offers the workspace's own image, and brings a new one into use.
type image struct {
	*core
	sandboxes *sandboxes
	// asking holds back what the user submits, from the offer at the start until its build ends.
	// deciding holds back the calls of a turn that was quicker than that offer.
	asking, deciding gate
	// built is what those builds changed, until the sandbox has it.
	built atomic.Pointer[rebuild]
	// stamp is that of the manifests when they were last considered.
	stamp atomic.Pointer[string]
	// unbuildable has manifests whose build failed. They are offered again once they change, or in the next run.
	unbuildable atomic.Pointer[environment.Plan]
}

// rebuild is a new image. adds names the dependencies that it has gained, and is empty if only its base is new.
type rebuild struct{ adds string }

// offerAtStart runs beside whatever holds the assistant.
func (m *image) offerAtStart(ctx context.Context) {
	user := gatedUser{m.user, &m.asking}
	m.report(ctx, m.offerBase(ctx, user))
	m.report(ctx, m.offerManifests(ctx, user))
	m.deciding.open()
	m.asking.open()
	m.report(ctx, m.await(ctx))
}

func (m *image) offerBase(ctx context.Context, user conversation.User) error {
	base, err := m.Base(ctx, true)
	if err != nil {
		m.tell(conversation.Warning, "%v", err)
	}
	if base == nil || !m.holdCalls(ctx) {
		return nil
	}
	changed, err := m.OfferBase(ctx, user, base)
	if changed {
		m.built.Store(&rebuild{})
	}
	return err
}

func (m *image) offerManifests(ctx context.Context, user conversation.User) error {
	stamp := m.ManifestStamp(ctx)
	// Not before the offer holds the calls, or a turn might make the same one.
	defer m.stamp.Store(&stamp)
	plan, err := m.Plan(nil)
	if err == nil && !m.WorthOffering(plan, false) || !m.holdCalls(ctx) {
		return nil
	}
	if err != nil {
		return err
	}
	built, err := m.propose(ctx, user, plan)
	if built {
		m.built.Store(&rebuild{plan.Adds()})
	}
	if built || ctx.Err() != nil {
		return err
	}
	m.report(ctx, err)
	m.tell(conversation.Info, "/install builds the project's image when you want it.")
	if err != nil {
		return nil
	}
	return m.Decline(plan)
}

// propose is Offer, but remembers manifests that do not build.
func (m *image) propose(ctx context.Context, user conversation.User, plan *environment.Plan, lead ...conversation.Section) (built bool, err error) {
	built, err = m.Offer(ctx, user, plan, lead...)
	if !built && err != nil && ctx.Err() == nil && plan != nil && len(plan.Added) == 0 {
		m.unbuildable.Store(plan)
	}
	return built, err
}

// edits are all that the conversation's calls have changed. The caller holds the assistant.
func (m *image) edits() (changes []workspace.Change) {
	for _, c := range m.assistant.Recorder.Calls.All {
		if c.Stands() {
			changes = append(changes, c.Result.Changes...)
		}
	}
	return changes
}

// holdCalls comes before an offer at the start, and reports whether one can be made.
func (m *image) holdCalls(ctx context.Context) bool {
	m.deciding.close()
	return m.canBuild(ctx) == nil
}

// await comes before what makes calls. The caller does not hold the assistant.
func (m *image) await(ctx context.Context) error {
	if err := m.asking.pass(ctx, m.user, "the project's image"); err != nil || m.built.Load() == nil {
		return err
	}
	return m.withAssistant(ctx, func(ctx context.Context) error {
		changed, err := m.catchUp(ctx)
		if changed {
			m.sandboxes.outside.prefill.start()
		}
		return err
	})
}

// whenReady is withAssistant for a command that makes calls.
func (m *image) whenReady(ctx context.Context, job func(context.Context) error) error {
	if err := m.await(ctx); err != nil {
		return err
	}
	return m.withAssistant(ctx, job)
}

// catchUp is await for a caller who holds the assistant.
func (m *image) catchUp(ctx context.Context) (changed bool, err error) {
	if err := m.deciding.pass(ctx, m.user, "the project's image"); err != nil {
		return false, err
	}
	built := m.built.Swap(nil)
	if built != nil {
		m.use(ctx, built.adds)
	}
	return built != nil, nil
}

func (m *image) canBuild(ctx context.Context) error {
	opened, err := m.sandboxes.box.get(ctx)
	if err == nil && opened.Info().Engine == "bubblewrap" {
		return errors.New("bubblewrap has no image to add to; install the package for the system's Python, or use Docker")
	}
	return err
}

// losses warns of what a new image would cost.
func (m *image) losses() (warnings []conversation.Section) {
	if m.sandboxes.box.keepState.Load() {
		warnings = append(warnings, conversation.Section{Text: "The sandbox restarts, so Python variables are lost."})
	}
	if running := m.assistant.Jobs.Running(); len(running) > 0 {
		warnings = append(warnings, conversation.Section{Text: "The sandbox restarts, which stops " + textutil.Count(len(running), "job") + "."})
	}
	return warnings
}

// use restarts the sandbox in the image that was just built. The caller holds the assistant.
func (m *image) use(ctx context.Context, adds string) {
	m.sandboxes.restart()
	m.equip()
	if adds != "" {
		m.tell(conversation.Info, "The sandbox now has %s.", adds)
		m.tellModel("The user has now installed " + adds + ". Go on, with no need to install. The sandbox was restarted, so /tmp is empty.")
	}
	if m.assistant.Recorder.View.InTurn {
		m.assistant.Window.Prompt.Update(ctx)
	}
}

// equip fits the assistant to the image.
func (m *image) equip() {
	m.assistant.Window.Prompt.Surroundings.Toolchains, m.assistant.Tools.Timeout = m.Equipment()
}

func (m *image) tellModel(text string) {
	if recorder := m.assistant.Recorder; recorder.View.Began {
		recorder.Record(conversation.Told{Text: text, Plain: m.assistant.Model.Profile.Fenced(), Now: true})
	}
}

func (m *image) install(ctx context.Context, names string) error {
	if _, err := m.catchUp(ctx); err != nil {
		return err
	}
	if err := m.canBuild(ctx); err != nil {
		return err
	}
	plan, err := m.Plan(strings.Fields(names))
	if err != nil {
		return err
	}
	plan.ShowEdits(m.edits())
	built, err := m.propose(ctx, m.user, plan, m.losses()...)
	if built {
		m.use(ctx, plan.Adds())
	}
	return err
}

// trustBase is the devcontainer's part of /trust.
func (m *image) trustBase(ctx context.Context) (offered bool, err error) {
	if _, err := m.catchUp(ctx); err != nil {
		return false, err
	}
	base, err := m.Base(ctx, false)
	if base == nil {
		return false, err
	}
	changed, err := m.OfferBase(ctx, m.user, base, m.losses()...)
	if changed {
		m.use(ctx, "")
	}
	return true, err
}
