package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// What the workspace's memory holds of its services.
const (
	// servicesAccepted is the digest of the plan that the user accepted, or servicesDeclined.
	servicesAccepted = "services.accepted"
	servicesDeclined = "declined"
	// servicesNamed has the names that the user chose, if they chose any.
	servicesNamed = "services.named"
	// servicesBare is set if the user wants none of the application's variables.
	servicesBare = "services.without_variables"
)

const servicesTerms = "They have no network and no folder of yours, and end with Sandpiper. " +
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
	// seen is the digest of the plan that was last read, so that one change is asked about once.
	seen string
}

func newServices(options Options, user conversation.Notifier) *Services {
	s := &Services{setup: options.Setup, user: user, interactive: options.Interactive}
	s.firstChoice = sync.OnceValue(func() error { return s.chooseUnasked(options.Life.Context()) })
	return s
}

// requestedServices returns the plan for --service, or nil without that flag.
func (s Setup) requestedServices(ctx context.Context) (*servicePlan, error) {
	if len(s.Config.Services) == 0 {
		return nil, nil
	}
	if err := sandbox.CanRunServices(s.Config.Sandbox); err != nil {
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

// OfferedServices names those that a start with a screen would offer.
func (s Setup) OfferedServices(ctx context.Context) ([]string, error) {
	plan, err := s.planServices(ctx, nil)
	if plan == nil {
		return nil, err
	}
	return plan.names(), nil
}

// AddServices gives a sandbox outside a session the services of --service, and says what will run.
func (s Setup) AddServices(ctx context.Context, config *sandbox.Config) (notice string, err error) {
	plan, err := s.requestedServices(ctx)
	if plan == nil {
		return "", err
	}
	plan.addTo(config)
	return plan.summary(), nil
}

// chooseUnasked starts what needs no question: without a screen the services of --service, and with one those that
// the user has accepted just as they are now.
func (s *Services) chooseUnasked(ctx context.Context) error {
	requested, memory := s.setup.Config.Services, s.setup.Memory()
	if !s.interactive {
		plan, err := s.setup.requestedServices(ctx)
		if plan != nil {
			s.use(plan, requested, true)
			s.user.Tell(conversation.Info, "%s", plan.summary())
		}
		return err
	}
	accepted, remembered := memory.Get(servicesAccepted), strings.Fields(memory.Get(servicesNamed))
	hasAccepted := accepted != "" && accepted != servicesDeclined
	if !hasAccepted && len(requested) == 0 || sandbox.CanRunServices(s.setup.Config.Sandbox) != nil {
		return nil
	}
	names := s.wanted()
	plan, _ := s.setup.planServices(ctx, names) // the offer reports an error
	// The flag counts as a yes, until there is an earlier version to differ from.
	if plan == nil || hasAccepted && plan.digest() != accepted {
		return nil
	}
	if missing, err := sandbox.MissingImages(ctx, plan.images()); err != nil || len(missing) > 0 {
		return nil
	}
	s.use(plan, names, memory.Get(servicesBare) == "")
	s.user.Tell(conversation.Info, "%s", plan.summary())
	if !hasAccepted || !slices.Equal(names, remembered) {
		s.user.Report(ctx, s.remember(plan.digest(), names, memory.Get(servicesBare) == ""))
	}
	return nil
}

// wanted returns the names of --service, or else those that were chosen the last time.
func (s *Services) wanted() []string {
	if names := s.setup.Config.Services; len(names) > 0 {
		return names
	}
	return strings.Fields(s.setup.Memory().Get(servicesNamed))
}

// use takes effect in each sandbox that opens from now on.
func (s *Services) use(plan *servicePlan, names []string, withVariables bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.named = plan, names
	if plan == nil {
		return
	}
	s.seen = plan.digest()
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
	s.seen = plan.digest()
	return s.seen != before
}

func (s *Services) remember(digest string, names []string, withVariables bool) error {
	memory, bare := s.setup.Memory(), "yes"
	if withVariables {
		bare = ""
	}
	return errors.Join(
		memory.Set(servicesNamed, strings.Join(names, " ")),
		memory.Set(servicesBare, bare),
		memory.Set(servicesAccepted, digest),
	)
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
		lines = append(lines, "the compose file's variables for "+plan.application+" are set")
	}
	return lines
}

// offerAtStart reports whether the sandboxes must restart.
func (s *Services) offerAtStart(ctx context.Context, user conversation.User) (changed bool, err error) {
	_ = s.firstChoice() // it has no error with a screen
	declined := s.setup.Memory().Get(servicesAccepted) == servicesDeclined && len(s.setup.Config.Services) == 0
	if running, _ := s.current(); running != nil || declined || sandbox.CanRunServices(s.setup.Config.Sandbox) != nil {
		return false, nil
	}
	names := s.wanted()
	plan, err := s.setup.planServices(ctx, names)
	if err != nil {
		s.user.Tell(conversation.Warning, "No service is started: %v", err)
	}
	if plan == nil {
		return false, nil
	}
	missing, err := sandbox.MissingImages(ctx, plan.images())
	if err != nil {
		return false, nil // the sandbox says that there is no engine
	}
	return s.offer(ctx, user, plan, names, missing)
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

// offer shows all that would run. It reports whether the user took it.
func (s *Services) offer(
	ctx context.Context, user conversation.User, plan *servicePlan, names, missing []string,
) (changed bool, err error) {
	running, _ := s.current()
	accepted := s.setup.Memory().Get(servicesAccepted)
	plan.teach(s.redactor.Load())
	lead, yes := fmt.Sprintf("From %s. %s", plan.source, servicesTerms), "start"
	if accepted != "" && accepted != servicesDeclined && accepted != plan.digest() {
		lead = fmt.Sprintf("This differs from what you accepted before, and a call can write %s. %s",
			plan.source, servicesTerms)
	}
	if len(missing) > 0 {
		lead += "\nNot on this machine, and pulled if you say yes: " + strings.Join(missing, ", ") + "."
		yes = "pull and start"
	}
	choices := []conversation.Choice{{Key: 'y', Label: yes}, {Key: 'n', Label: "go without"}}
	if running != nil {
		choices[1].Label = "keep those that run"
	}
	if len(plan.Variables) > 0 {
		choices = append(choices, conversation.Choice{Key: 's', Label: yes + " without the variables"})
	}
	const withVariables, no = 0, 1
	answer, err := user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Start %s beside the sandbox?", strings.Join(plan.names(), ", ")),
		Body:    append([]conversation.Section{{Text: lead}}, plan.describe(s.redactor.Load())...),
		Choices: choices,
	})
	switch {
	case err != nil:
		return false, err
	case answer == no && running == nil:
		s.user.Tell(conversation.Info, "/services start offers them again.")
		return false, s.remember(servicesDeclined, nil, true)
	case answer == no || answer == conversation.Dismissed:
		return false, nil
	}
	if err := s.pull(ctx, missing); err != nil {
		return false, err
	}
	s.use(plan, names, answer == withVariables)
	return true, s.remember(plan.digest(), names, answer == withVariables)
}

func (s *Services) pull(ctx context.Context, images []string) error {
	for _, image := range images {
		progress := NewBuildProgress(s.user, "Pulling "+image)
		err := sandbox.Pull(ctx, image, progress.Line)
		progress.Finish()
		if err != nil {
			return fmt.Errorf("%w, and then /services start", err)
		}
	}
	return nil
}
