package environment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

const servicesTerms = "Services have no network and no folder of yours, and end with Sandpiper. " +
	"Their data is thrown away then, and undo does not cover it."

// Services decides which of the project's services run beside each sandbox.
// What runs is the plan as it was accepted, whatever a call writes to the compose file afterwards.
type Services struct {
	setup       Setup
	user        conversation.Notifier
	interactive bool
	sandboxes   *Sandboxes
	// redactor, once set, learns the secrets of each plan.
	redactor atomic.Pointer[redact.Redactor]

	// firstChoice reads the compose file in the background, so that the launch does not wait for it.
	firstChoice func() error

	mu sync.Mutex
	// running is nil when no service runs.
	running *servicePlan
	// named is empty if the known servers were chosen.
	named []string
	// seen has the digests of the plan that was last read, so that one change is asked about once.
	seen map[string]string
}

func newServices(options Options, user conversation.Notifier) *Services {
	s := &Services{setup: options.Setup, user: user, interactive: options.Interactive}
	s.firstChoice = sync.OnceValue(func() error { return s.chooseUnasked(options.Life.Context()) })
	return s
}

// canRunServices says why not, before the user is asked in vain.
func (s Setup) canRunServices() error {
	if err := sandbox.CanRunServices(s.Config.Sandbox); err != nil {
		return err
	}
	if network, _, _ := s.Access(); network {
		return errors.New("services would share the sandbox's network; set network_mode: none in its compose file")
	}
	return nil
}

// requestedServices returns the plan for --service, or nil without that flag.
func (s Setup) requestedServices(ctx context.Context) (*servicePlan, error) {
	if len(s.Config.Services) == 0 {
		return nil, nil
	}
	if err := s.canRunServices(); err != nil {
		return nil, fmt.Errorf("--service: %w", err)
	}
	plan, err := s.planServices(ctx, s.Config.Services)
	if err != nil {
		return nil, fmt.Errorf("--service: %w", err)
	}
	return plan, nil
}

// CheckServices finds a mistake in --service before anything starts.
func (s Setup) CheckServices(ctx context.Context) error {
	_, err := s.requestedServices(ctx)
	return err
}

// offeredServices names those that a start with a screen would offer.
func (s Setup) offeredServices(ctx context.Context) ([]string, error) {
	plan, err := s.planServices(ctx, nil)
	if plan == nil {
		return nil, err
	}
	return plan.names(), nil
}

// ServicesAtHand names those of the offered services that can start without a pull.
func (s Setup) ServicesAtHand(ctx context.Context) ([]string, error) {
	plan, err := s.planServices(ctx, nil)
	if plan == nil {
		return nil, err
	}
	missing, err := sandbox.MissingImages(ctx, plan.images())
	return plan.namesWithout(missing), err
}

// AddServices gives a sandbox outside a session the services of --service, and says what will run.
// The redactor, which may be nil, learns their secrets.
func (s Setup) AddServices(
	ctx context.Context, config *sandbox.Config, redactor *redact.Redactor,
) (notice string, err error) {
	plan, err := s.requestedServices(ctx)
	if plan == nil {
		return "", err
	}
	plan.addTo(config)
	plan.teach(redactor)
	return plan.summary(), nil
}

// chooseUnasked starts what needs no question: without a screen the services of --service, and with one those that
// the user has accepted just as they are now.
func (s *Services) chooseUnasked(ctx context.Context) error {
	requested, remembered := s.setup.Config.Services, s.setup.servicesAnswer()
	if !s.interactive {
		return s.chooseRequested(ctx, remembered)
	}
	if !remembered.Start && len(requested) == 0 || s.setup.canRunServices() != nil {
		return nil
	}
	names := s.wanted(remembered)
	plan, _ := s.setup.planServices(ctx, names) // the offer reports an error
	// The flag names a service, and says nothing of what a call may have written into the file.
	if plan == nil || !remembered.covers(plan) {
		return nil
	}
	if missing, err := sandbox.MissingImages(ctx, plan.images()); err != nil || len(missing) > 0 {
		return nil
	}
	s.use(plan, names, !remembered.WithoutVariables)
	s.user.Tell(conversation.Info, "%s", plan.summary())
	return nil
}

func (s *Services) chooseRequested(ctx context.Context, remembered servicesAnswer) error {
	plan, err := s.setup.requestedServices(ctx)
	if plan != nil {
		s.use(plan, s.setup.Config.Services, true)
		s.user.Tell(conversation.Info, "%s", plan.summary())
	} else if err == nil && !remembered.Declined && s.setup.canRunServices() == nil {
		if names, _ := s.setup.offeredServices(ctx); len(names) > 0 {
			s.user.Tell(conversation.Info, "The project's services are not started; --service %s starts them.",
				strings.Join(names, ","))
		}
	}
	return err
}

// wanted returns the names of --service, or else those that were chosen the last time.
func (s *Services) wanted(remembered servicesAnswer) []string {
	if names := s.setup.Config.Services; len(names) > 0 {
		return names
	}
	return remembered.Named
}

// use takes effect in each sandbox that opens from now on.
func (s *Services) use(plan *servicePlan, names []string, withVariables bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.named = plan, names
	if plan == nil {
		return
	}
	s.seen = plan.digests()
	plan.teach(s.redactor.Load())
	if !withVariables {
		bare := *plan
		bare.Variables = nil
		s.running = &bare
	}
}

func (s *Services) current() (plan *servicePlan, names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running, s.named
}

// see reports whether the plan differs from the one before.
func (s *Services) see(plan *servicePlan) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.seen
	s.seen = plan.digests()
	return !maps.Equal(s.seen, before)
}

// RedactWith has a redactor hide the secrets of the services' variables. Call it before Environment.Start.
func (s *Services) RedactWith(redactor *redact.Redactor) { s.redactor.Store(redactor) }

// addTo gives a sandbox that is about to open its services.
func (s *Services) addTo(config *sandbox.Config) error {
	err := s.firstChoice()
	if plan, _ := s.current(); plan != nil {
		plan.addTo(config)
	}
	return err
}

// Addresses describes each service for the model.
func (s *Services) Addresses() (lines []string) {
	_ = s.firstChoice() // the sandbox reports it
	plan, _ := s.current()
	if plan == nil {
		return nil
	}
	for _, service := range plan.Services {
		lines = append(lines, service.title())
	}
	if len(plan.Variables) > 0 {
		lines = append(lines, "the variables of "+plan.variablesFrom+" are set")
	}
	return lines
}

// changedPlan returns the running services as the compose file has them now, the first time that they differ.
func (s *Services) changedPlan(ctx context.Context) *servicePlan {
	running, names := s.current()
	if running == nil || !s.interactive {
		return nil
	}
	// A file that is broken or gone changes nothing.
	if plan, _ := s.setup.planServices(ctx, names); plan != nil && s.see(plan) {
		return plan
	}
	return nil
}
