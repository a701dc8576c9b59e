package environment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
)

// This file asks the user whether to start services.

// offerAtStart reports whether the sandboxes must restart.
func (s *Services) offerAtStart(ctx context.Context, user conversation.User) (changed bool, err error) {
	_ = s.firstChoice() // it has no error with a screen
	remembered := s.setup.servicesAnswer()
	declined := remembered.Declined && len(s.setup.Config.Services) == 0
	if running, _ := s.current(); running != nil || declined || s.setup.canRunServices() != nil {
		return false, nil
	}
	names := s.wanted(remembered)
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

// offer shows all that would run. It reports whether the user took it.
func (s *Services) offer(
	ctx context.Context, user conversation.User, plan *servicePlan, names, missing []string,
	warnings ...conversation.Section,
) (changed bool, err error) {
	running, _ := s.current()
	remembered := s.setup.servicesAnswer()
	plan.teach(s.redactor.Load())
	lead, yes := fmt.Sprintf("From %s. %s", plan.source, servicesTerms), "start"
	if remembered.differs(plan) {
		lead = fmt.Sprintf("This differs from what you accepted before, and a call can write %s. %s",
			plan.source, servicesTerms)
	}
	if len(s.setup.Config.AllowHosts) > 0 {
		lead += " While a call runs, they can reach your allowed hosts."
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
	atHand := plan.namesWithout(missing)
	if len(missing) > 0 && len(atHand) > 0 {
		choices = append(choices, conversation.Choice{Key: 'o', Label: "only " + strings.Join(atHand, ", ")})
	}
	const withVariables, no = 0, 1
	answer, err := user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Start %s beside the sandbox?", strings.Join(plan.names(), ", ")),
		Body:    slices.Concat([]conversation.Section{{Text: lead}}, warnings, plan.describe()),
		Choices: choices,
	})
	switch {
	case err != nil:
		return false, err
	case answer == no && running == nil:
		s.user.Tell(conversation.Info, "/services start offers them again.")
		return false, s.setup.rememberServices(remembered.declining())
	case answer == no || answer == conversation.Dismissed:
		return false, nil
	case choices[answer].Key == 'o':
		return s.offerNamed(ctx, user, atHand, warnings)
	}
	if err := s.pull(ctx, missing); err != nil {
		return false, err
	}
	s.use(plan, names, answer == withVariables)
	remembered.Start, remembered.Declined = true, false
	remembered.Named, remembered.WithoutVariables = names, answer != withVariables
	return true, s.setup.rememberServices(remembered.accepting(plan))
}

// offerNamed reads the file again, so it also shows again what would run.
func (s *Services) offerNamed(
	ctx context.Context, user conversation.User, names []string, warnings []conversation.Section,
) (changed bool, err error) {
	plan, err := s.setup.planServices(ctx, names)
	if plan == nil {
		return false, err
	}
	return s.offerWithPulls(ctx, user, plan, names, warnings)
}

// offerWithPulls first finds out which of the plan's images are missing.
func (s *Services) offerWithPulls(
	ctx context.Context, user conversation.User, plan *servicePlan, names []string, warnings []conversation.Section,
) (changed bool, err error) {
	missing, err := sandbox.MissingImages(ctx, plan.images())
	if err != nil {
		return false, err
	}
	return s.offer(ctx, user, plan, names, missing, warnings...)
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
