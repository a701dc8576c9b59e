package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/conversation/events"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
)

// sandboxes holds the sandbox of the workspace and that of its copy, and changes what is in them.
type sandboxes struct {
	*core
	box, copyBox *box
	outside      *outside
	// trusting and building are closed by the offers that are made at the start.
	trusting, building gate
}

func (s *sandboxes) onCopy(ctx context.Context, dir string) (tools.Sandbox, error) {
	if s.copyBox == nil {
		s.copyBox = &box{session: s.core, trialDir: dir}
	}
	// The copy's files go back in time, which make and cargo would take for no change; and no run may sway the next.
	if err := s.copyBox.cache.Empty(); err != nil {
		return nil, fmt.Errorf("empty the copy's build cache: %w", err)
	}
	return s.copyBox.get(ctx)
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
	s.endCopy()
	s.assistant.Check.Reset()
	s.box.close()
	s.box.warm()
	s.outside.connect()
	if s.Config.KeepState {
		s.assistant.Recorder.Note("The sandbox was restarted, so Python variables from earlier calls are gone.")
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
	defer s.building.open()
	if s.canBuild(ctx) != nil {
		return
	}
	built, err := s.OfferDependencies(ctx, gatedUser{s.user, &s.building})
	s.report(ctx, err)
	if built {
		s.report(ctx, s.withAssistant(ctx, s.useNewImage))
	}
}

// awaitTrust comes before all that is submitted, since even the list of commands depends on what is trusted.
func (s *sandboxes) awaitTrust(ctx context.Context) error {
	return s.trusting.pass(ctx, s.user, "your answer about trust")
}

// awaitImage comes before what makes calls.
func (s *sandboxes) awaitImage(ctx context.Context) error {
	return s.building.pass(ctx, s.user, "the project's image")
}

func (s *sandboxes) canBuild(ctx context.Context) error {
	opened, err := s.box.get(ctx)
	if err == nil && opened.Info().Engine == "bubblewrap" {
		return errors.New("bubblewrap has no image to add to; install the package for the system's Python, or use Docker")
	}
	return err
}

func (s *sandboxes) useNewImage(context.Context) error {
	s.reopen()
	s.assistant.Recorder.Note("The user installed the project's dependencies in the sandbox.")
	s.tell(events.Info, "The sandbox now has the project's dependencies.")
	return nil
}

func (s *sandboxes) install(ctx context.Context, names string) error {
	if err := s.canBuild(ctx); err != nil {
		return err
	}
	built, err := s.Install(ctx, s.user, strings.Fields(names))
	if !built {
		return err
	}
	return errors.Join(err, s.useNewImage(ctx))
}

func (s *sandboxes) trust(ctx context.Context, _ string) error {
	if s.Review(ctx, s.user) {
		s.reopen()
		s.showSkipped()
	} else {
		s.tell(events.Info, "Nothing was newly trusted.")
	}
	return nil
}

// advisingUser follows a call that failed on a missing module with the way to get it.
type advisingUser struct{ events.User }

func (u advisingUser) Show(event events.Event) {
	u.User.Show(event)
	if finished, ok := event.(events.CallFinished); ok && finished.Outcome == events.Failed && finished.ExitCode != nil {
		if name, ok := project.Missing(finished.Output); ok {
			u.User.Show(events.Notice{Level: events.Info, Text: fmt.Sprintf("The sandbox lacks a package. If you want it there: /install %s", name)})
		}
	}
}
