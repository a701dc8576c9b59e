package session

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation/events"
)

// image offers the workspace's own image, and brings a new one into use.
type image struct {
	*core
	sandboxes *sandboxes
	// asking holds back what the user submits, from the offer at the start until its build ends.
	// deciding holds back the calls of a turn that was quicker than that offer.
	asking, deciding gate
	// built names what that build added, until the sandbox has it.
	built atomic.Pointer[string]
}

// offerAtStart runs beside whatever holds the assistant.
func (m *image) offerAtStart(ctx context.Context) {
	if adds := m.buildAtStart(ctx); adds != "" {
		m.built.Store(&adds)
	}
	m.deciding.open()
	m.asking.open()
	m.report(ctx, m.await(ctx))
}

func (m *image) buildAtStart(ctx context.Context) (adds string) {
	plan, err := m.Plan(nil)
	if err == nil && !m.WorthOffering(plan) {
		return ""
	}
	m.deciding.close()
	if m.canBuild(ctx) != nil {
		return ""
	}
	if err != nil {
		m.report(ctx, err)
		return ""
	}
	built, err := m.Offer(ctx, gatedUser{m.user, &m.asking}, plan)
	if m.report(ctx, err); built {
		return plan.Adds()
	}
	if ctx.Err() == nil {
		m.tell(events.Info, "/install builds the project's image when you want it.")
		m.report(ctx, m.Decline(plan))
	}
	return ""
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
	adds := m.built.Swap(nil)
	if adds != nil {
		m.use(ctx, *adds)
	}
	return adds != nil, nil
}

func (m *image) canBuild(ctx context.Context) error {
	opened, err := m.sandboxes.box.get(ctx)
	if err == nil && opened.Info().Engine == "bubblewrap" {
		return errors.New("bubblewrap has no image to add to; install the package for the system's Python, or use Docker")
	}
	return err
}

// losses warns of what a new image would cost.
func (m *image) losses() (warnings []events.Section) {
	if m.Config.KeepState {
		warnings = append(warnings, events.Section{Text: "The sandbox restarts, so Python variables are lost."})
	}
	return warnings
}

// use restarts the sandbox in the image that was just built. The caller holds the assistant.
func (m *image) use(ctx context.Context, adds string) {
	m.sandboxes.restart()
	m.equip()
	m.tell(events.Info, "The sandbox now has %s.", adds)
	m.tellModel("The user has now installed " + adds + ". The sandbox was restarted, so /tmp is empty. Go on, with no need to install.")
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
		recorder.Record(events.Told{Text: text, Plain: m.assistant.Model.Profile.Fenced(), Now: true})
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
	built, err := m.Offer(ctx, m.user, plan, m.losses()...)
	if built {
		m.use(ctx, plan.Adds())
	}
	return err
}
