package session

import (
	"context"
	"fmt"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/tools"
)

// sandboxes holds the sandbox of the workspace and that of its copy, and changes what is in them.
type sandboxes struct {
	*core
	box, copyBox *box
	// planBox opens on the first shell command of plan mode.
	planBox *box
	outside *outside
	image   *image
	// trusting is closed by the questions about trust at the start.
	trusting gate
}

func (s *sandboxes) onCopy(ctx context.Context, dir string) (tools.Sandbox, error) {
	if s.copyBox == nil {
		s.copyBox = &box{session: s.core, trialDir: dir}
	}
	opened, err := s.copyBox.get(ctx)
	if err != nil {
		return nil, err
	}
	// No run on the copy may sway the next.
	if err := s.copyBox.cache.Reset(ctx, opened); err != nil {
		return nil, fmt.Errorf("reset the copy's build cache: %w", err)
	}
	return opened, nil
}

func (s *sandboxes) endCopy() {
	if s.copyBox != nil {
		s.copyBox.close()
	}
}

// reopen gives later calls a sandbox with the present skills, files and image, and the MCP servers that waited for
// trust. The caller holds the assistant.
func (s *sandboxes) reopen() {
	s.skills.Store(s.Skills())
	s.assistant.Tools.Skills = s.skills.Load()
	s.restart()
	s.outside.connect()
}

// restart is reopen for the sandbox alone, which may come in the middle of a turn.
func (s *sandboxes) restart() {
	s.endCopy()
	s.planBox.close()
	s.assistant.Check.Reset()
	s.assistant.Jobs.Halt("as the sandbox was restarted")
	s.box.close()
	s.box.warm()
	if s.assistant.Tools.KeepState {
		s.image.tellModel("The sandbox was restarted, so Python variables from earlier calls are gone.")
	}
}

func (s *sandboxes) reset(context.Context, string) error {
	s.reopen()
	s.tell(events.Info, "The sandbox was restarted.")
	return nil
}

// makeOffers asks, behind the first frame, about what the workspace brings along.
func (s *sandboxes) makeOffers(ctx context.Context) {
	reopen := func(context.Context) error { s.reopen(); return nil }
	if s.Review(ctx, gatedUser{s.user, &s.trusting}) {
		s.report(ctx, s.withAssistant(ctx, reopen))
		s.showSkipped()
	}
	s.trusting.open()
	s.image.offerAtStart(ctx)
}

// awaitTrust comes before all that is submitted, since even the list of commands depends on what is trusted.
func (s *sandboxes) awaitTrust(ctx context.Context) error {
	return s.trusting.pass(ctx, s.user, "your answer about trust")
}

// awaitImage comes before what makes calls.
func (s *sandboxes) awaitImage(ctx context.Context) error {
	return s.image.await(ctx)
}

func (s *sandboxes) trust(ctx context.Context, _ string) error {
	trusted := s.Review(ctx, s.user)
	if trusted {
		s.reopen()
		s.showSkipped()
	}
	offered, err := s.image.trustBase(ctx)
	if !trusted && !offered && err == nil {
		s.tell(events.Info, "Nothing was newly trusted.")
	}
	return err
}
