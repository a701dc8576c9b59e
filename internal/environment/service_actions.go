package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
)

// shownLogLines is how much of each log the list of all services has.
const shownLogLines = 8

var errNoServices = errors.New("no service runs; /services start offers those of the project's compose file")

// Show lists the services with the end of their logs. Those that are named get all that is kept of theirs.
func (s *Services) Show(ctx context.Context, names []string) error {
	plan, box, err := s.open(ctx, names)
	if err != nil {
		return err
	}
	var body []conversation.Section
	for i, state := range box.Services() {
		if len(names) > 0 && !slices.Contains(names, state.Name) {
			continue
		}
		lines := strings.Split(s.redactor.Load().Text(state.Log), "\n")
		if len(names) == 0 {
			lines = lines[max(0, len(lines)-shownLogLines):]
		}
		heading := fmt.Sprintf("%s is %s", state.Name, state.Phase)
		if state.Phase == sandbox.ServiceFailed {
			heading = state.Name + " is down: " + s.redactor.Load().Text(state.Problem)
		}
		body = append(body, conversation.Section{
			Heading: heading, Text: plan.Services[i].title(), Code: strings.Join(lines, "\n"), Language: "text",
		})
	}
	body = append(body, conversation.Section{Text: "/services NAME shows more of a log. " +
		"/services restart keeps the data, /services reset drops it, and /services stop ends them all."})
	s.user.Show(conversation.Document{Title: "Services", Body: body})
	return nil
}

// open returns the workspace's sandbox, if the named services run beside it.
func (s *Services) open(ctx context.Context, names []string) (*servicePlan, *sandbox.Sandbox, error) {
	box, err := s.sandboxes.Workspace.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	plan, _ := s.current()
	if plan == nil || !slices.Equal(plan.names(), box.Info().Services) {
		return nil, nil, errNoServices
	}
	for _, name := range names {
		if !slices.Contains(plan.names(), name) {
			return nil, nil, fmt.Errorf("no service %q runs, only %s; /services start NAME adds one",
				name, strings.Join(plan.names(), ", "))
		}
	}
	return plan, box, nil
}

// Start offers the named services beside those that run. With no names it offers the known servers.
func (s *Services) Start(ctx context.Context, a Assistant, names []string) error {
	if err := s.setup.canRunServices(); err != nil {
		return err
	}
	if running, named := s.current(); len(names) == 0 {
		names = named
	} else if running != nil {
		names = slices.Concat(running.names(), names)
	}
	plan, err := s.setup.planServices(ctx, names)
	if err != nil {
		return err
	}
	if plan == nil {
		return errors.New("no compose file here has a known server such as PostgreSQL, MySQL or Redis; " +
			"/services start NAME offers any service that has an image")
	}
	_, err = s.offerAndRestart(ctx, a, plan, names)
	return err
}

// offerAndRestart reports whether the user took the plan.
func (s *Services) offerAndRestart(ctx context.Context, a Assistant, plan *servicePlan, names []string) (bool, error) {
	changed, err := s.offerWithPulls(ctx, s.user, plan, names, s.sandboxes.restartWarnings(a))
	if changed {
		s.sandboxes.restart(a)
	}
	return changed, err
}

// Stop ends all services. The next start of Sandpiper does not offer them.
func (s *Services) Stop(_ context.Context, a Assistant) error {
	if running, _ := s.current(); running == nil {
		return errNoServices
	}
	s.use(nil, nil, true)
	s.sandboxes.restart(a)
	s.user.Tell(conversation.Info, "The services have stopped. /services start offers them again.")
	return s.setup.rememberServices(s.setup.servicesAnswer().declining())
}

// Restart replaces the named services, or all. If the compose file has changed, the new version is offered first.
func (s *Services) Restart(ctx context.Context, a Assistant, keepData bool, names []string) error {
	plan, box, err := s.open(ctx, names)
	if err != nil {
		return err
	}
	if changed := s.changedPlan(ctx); changed != nil {
		_, named := s.current()
		if taken, err := s.offerAndRestart(ctx, a, changed, named); taken || err != nil {
			return err
		}
	}
	if len(names) == 0 {
		names = plan.names()
	}
	list := strings.Join(names, ", ")
	s.user.Show(conversation.Waiting{For: list})
	if err := box.RestartServices(ctx, keepData, names...); err != nil {
		return err
	}
	if !keepData {
		a.TellModel("The user reset " + list + ", so the data that earlier calls stored there is gone.")
	}
	switch {
	case s.reportFailures(box):
	case keepData:
		s.user.Tell(conversation.Info, "Restarted %s, with the data kept.", list)
	default:
		s.user.Tell(conversation.Info, "Reset %s: the data is as at the first start.", list)
	}
	return nil
}

// watchStart tells the user of services that do not come up beside a new sandbox of the workspace.
func (s *Services) watchStart(ctx context.Context, box *sandbox.Sandbox) {
	if box.AwaitServices(ctx) == nil {
		s.reportFailures(box)
	}
}

func (s *Services) reportFailures(box *sandbox.Sandbox) (failed bool) {
	for _, state := range box.Services() {
		if state.Phase != sandbox.ServiceFailed {
			continue
		}
		failed = true
		lines := strings.Split(s.redactor.Load().Text(state.Log), "\n")
		text := fmt.Sprintf("The service %s is down: %s.\n%s", state.Name, s.redactor.Load().Text(state.Problem),
			strings.Join(lines[max(0, len(lines)-shownLogLines):], "\n"))
		s.user.Tell(conversation.Warning, "%s", strings.TrimSpace(text))
	}
	return failed
}
