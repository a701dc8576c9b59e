package session

import (
	"context"
	"fmt"
	"sync"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

// sandboxes holds the sandbox of the workspace and that of its copy, and changes what is in them.
type sandboxes struct {
	*core
	box *box
	// The baseline opens one of copyBoxes from the background, hence the lock.
	copyBoxes   map[copyKind]*box
	copyBoxesMu sync.Mutex
	// planBox opens on the first shell command of plan mode.
	planBox *box
	outside *outside
	image   *image
	// trusting is closed by the questions about trust at the start.
	trusting gate
}

// onCopy returns the sandbox of a copy, without what earlier runs left in it.
func (s *sandboxes) onCopy(ctx context.Context, dir string) (tools.Sandbox, error) {
	return cleaned(ctx, s.copyBox(copyKind{dir: dir}))
}

// onCopyWithHosts is onCopy with the allowed hosts open.
func (s *sandboxes) onCopyWithHosts(ctx context.Context, dir string) (tools.Sandbox, error) {
	return cleaned(ctx, s.copyBox(copyKind{dir: dir, withHosts: true}))
}

type copyKind struct {
	dir       string
	withHosts bool
}

func cleaned(ctx context.Context, box *box) (tools.Sandbox, error) {
	opened, err := box.get(ctx)
	if err != nil {
		return nil, err
	}
	if err := box.cache.Reset(ctx, opened); err != nil {
		box.close() // the next one starts empty
		return nil, fmt.Errorf("clear the copy's sandbox: %w", err)
	}
	return opened, nil
}

func (s *sandboxes) copyBox(kind copyKind) *box {
	s.copyBoxesMu.Lock()
	defer s.copyBoxesMu.Unlock()
	if s.copyBoxes == nil {
		s.copyBoxes = map[copyKind]*box{}
	}
	if s.copyBoxes[kind] == nil {
		s.copyBoxes[kind] = &box{session: s.core, trialDir: kind.dir, withHosts: kind.withHosts}
	}
	return s.copyBoxes[kind]
}

// restartCopy makes the next sandbox of a copy a new one. Its build cache stays.
func (s *sandboxes) restartCopy(dir string) { s.copyBox(copyKind{dir: dir}).stop() }

func (s *sandboxes) closeCopies() {
	s.copyBoxesMu.Lock()
	defer s.copyBoxesMu.Unlock()
	var closing sync.WaitGroup
	for _, box := range s.copyBoxes {
		closing.Go(box.close)
	}
	closing.Wait()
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
	s.assistant.Check.Reset()
	s.closeCopies()
	s.planBox.close()
	s.assistant.Jobs.Halt("as the sandbox was restarted")
	s.box.close()
	s.box.warm()
	if s.assistant.Tools.KeepState {
		s.image.tellModel("The sandbox was restarted, so Python variables from earlier calls are gone.")
	}
}

func (s *sandboxes) reset(context.Context, string) error {
	s.reopen()
	s.tell(conversation.Info, "The sandbox was restarted.")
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
		s.tell(conversation.Info, "Nothing was newly trusted.")
	}
	return err
}
