package session

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/verify"
)

// argumentParser has a method for each / command whose arguments need parsing. Each ends in a typed action.
type argumentParser struct{ session *Session }

func firstWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

func (p argumentParser) check(ctx context.Context, args string) error {
	switch args {
	case "":
		return p.session.checks.run(ctx)
	case "auto":
		return p.session.checks.set(ctx, "")
	}
	return p.session.checks.set(ctx, args)
}

func (p argumentParser) why(ctx context.Context, args string) error {
	if args != "" {
		return errors.New("/why takes no arguments; /check COMMAND names the tests that it runs")
	}
	return p.session.checks.why(ctx)
}

func (p argumentParser) prove(ctx context.Context, args string) error {
	if args != "" && args != "all" {
		return errors.New("use /prove for the latest turn, or /prove all for the conversation")
	}
	return p.session.checks.prove(ctx, args == "all")
}

func (p argumentParser) review(ctx context.Context, args string) error {
	verb, rest := firstWord(args)
	id, comment := firstWord(rest)
	switch {
	case args == "" || args == "all":
		return p.session.Review(ctx, args == "all")
	case args == "undo":
		return p.session.UndoRevert(ctx)
	case verb == "back" && id != "" && comment == "":
		return p.session.RevertHunk(ctx, id)
	case verb == "comment" && comment != "":
		return p.session.Comment(ctx, id, comment)
	}
	return errors.New("use /review for the latest turn or /review all for the conversation; " +
		"then /review back ID, /review undo or /review comment ID TEXT")
}

// attempts with a request works on that one. Without, the number holds for every later message.
func (p argumentParser) attempts(ctx context.Context, args string) error {
	if args == "off" {
		return p.session.turns.setAttempts(ctx, 0)
	}
	word, request := firstWord(args)
	count, err := strconv.Atoi(word)
	if err != nil {
		return errors.New("say how many attempts, as in /attempts 3 fix the failing test; " +
			"/attempts 3 alone applies to every message, until /attempts off")
	}
	if err := verify.ValidateAttempts(count); err != nil {
		return err
	}
	if request == "" {
		return p.session.turns.setAttempts(ctx, count)
	}
	return p.session.turns.startTurn(ctx, turnRequest{text: request, attempts: count})
}

// plan switches plan mode on or off. With a request, it switches it on and starts the turn.
func (p argumentParser) plan(ctx context.Context, request string) error {
	if request == "" {
		return p.session.turns.togglePlan(ctx)
	}
	if err := p.session.SetPlan(ctx, true); err != nil {
		return err
	}
	return p.session.Prompt(ctx, request)
}

func (p argumentParser) rules(ctx context.Context, args string) error {
	verb, which := firstWord(args)
	switch {
	case args == "":
		return p.session.approvals.browse(ctx)
	case verb == "revoke" && which != "":
		return p.session.approvals.revokeNamed(which)
	}
	return fmt.Errorf("/rules does not take %q; use /rules alone, /rules revoke TOOL:PATTERN, or /rules revoke all",
		args)
}

func (p argumentParser) services(ctx context.Context, args string) error {
	services, lend := p.session.environment.Services, p.session.sandbox.lender.lend
	verb, rest := firstWord(args)
	names := strings.Fields(rest)
	switch verb {
	case "start":
		return lend(ctx, func(ctx context.Context, a environment.Assistant) error {
			return services.Start(ctx, a, names)
		})
	case "restart", "reset":
		return lend(ctx, func(ctx context.Context, a environment.Assistant) error {
			return services.Restart(ctx, a, verb == "restart", names)
		})
	case "stop":
		if len(names) > 0 {
			return errors.New("/services stop ends them all, and takes no name; then /services start NAME starts one")
		}
		return lend(ctx, services.Stop)
	case "logs":
		return services.Show(ctx, names)
	}
	return services.Show(ctx, strings.Fields(args))
}

func (p argumentParser) model(ctx context.Context, args string) error {
	var address, name string
	for word := range strings.FieldsSeq(args) {
		if strings.Contains(word, "://") {
			address = word
		} else {
			name = word
		}
	}
	return p.session.models.switchTo(ctx, address, name)
}

func (p argumentParser) install(ctx context.Context, args string) error {
	return p.session.sandbox.install(ctx, strings.Fields(args))
}

func (p argumentParser) keepState(ctx context.Context, args string) error {
	switch args {
	case "":
		return p.session.sandbox.setKeepState(ctx, !p.session.environment.Sandboxes.Workspace.KeepsState())
	case "on", "off":
		return p.session.sandbox.setKeepState(ctx, args == "on")
	}
	return errors.New("/keep-state takes on or off; with neither, it toggles")
}

func (p argumentParser) jobs(ctx context.Context, args string) error {
	jobs, which := p.session.jobs, strings.TrimSpace(strings.TrimPrefix(args, "stop"))
	switch {
	case len(jobs.running()) == 0:
		p.session.user.Tell(conversation.Info,
			"No job is running. To start one, type !COMMAND &, or ask the model to run something in the background.")
		return nil
	case which == "":
		return jobs.pickAndStop(ctx)
	case which == "all":
		jobs.stopAll()
		return nil
	}
	number, err := strconv.Atoi(which)
	if err != nil {
		return errors.New("/jobs lists the jobs, /jobs stop N stops one, and /jobs stop all stops them all")
	}
	return jobs.stop(number)
}

// publish without a port is about all that are published: it shows them again, or with "off" closes them.
func (p argumentParser) publish(_ context.Context, args string) error {
	ports := p.session.environment.Ports
	act := ports.Publish
	verb, rest := firstWord(args)
	if verb == "off" {
		args = rest
		act = func(m environment.PortMapping) error { return ports.Unpublish(m.Port) }
	}
	var mappings []environment.PortMapping
	for word := range strings.FieldsSeq(args) {
		mapping, err := environment.ParsePortMapping(word)
		if err != nil {
			return err
		}
		mappings = append(mappings, mapping)
	}
	if args == "" {
		for _, port := range ports.Published() {
			mappings = append(mappings, environment.PortMapping{Port: port})
		}
	}
	if len(mappings) == 0 {
		p.session.user.Tell(conversation.Info,
			"No port is published. /publish PORT opens a port of the sandbox on localhost. %s",
			environment.PublishWarning)
	}
	var failures error
	for _, mapping := range mappings {
		failures = errors.Join(failures, act(mapping))
	}
	return failures
}
