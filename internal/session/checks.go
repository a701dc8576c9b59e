package session

import (
	"context"
	"errors"
	"fmt"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/internal/locate"
	"sandpiper/internal/verify"
)

// checks carries out the actions that run the project's tests outside a turn.
type checks struct {
	user       conversation.Notifier
	lock       assistantLock
	awaitImage func(context.Context) error
}

// with waits for the project's image first, since the tests need its dependencies.
func (c checks) with(ctx context.Context, work assistantWork) error {
	if err := c.awaitImage(ctx); err != nil {
		return err
	}
	return c.lock.with(ctx, work)
}

// run runs the check now, or says why there is none.
func (c checks) run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		command, _ := a.Check.Command(ctx)
		if a.Check.Setting == verify.Off || command == "" {
			c.describe(ctx, &a.Check)
			return nil
		}
		return a.Check.RunNow(ctx, a.Calls)
	})
}

// set takes a value of --check for the rest of the run. With an empty one, the check is looked for.
func (c checks) set(ctx context.Context, setting string) error {
	return c.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		a.Check.Setting = setting
		c.describe(ctx, &a.Check)
		return nil
	})
}

func (c checks) describe(ctx context.Context, check *verify.Check) {
	command, source := check.Command(ctx)
	switch {
	case check.Setting == verify.Off:
		c.user.Tell(conversation.Info, "The check is off. /check auto looks for one again.")
	case command == "":
		c.user.Tell(conversation.Info,
			"No check was found in AGENTS.md, a manifest, a Makefile or test files. /check COMMAND names one.")
	case source != "":
		c.user.Tell(conversation.Info, "The check is %s, from %s. It runs when a turn has changed files.", command,
			source)
	default:
		c.user.Tell(conversation.Info, "The check is %s. It runs at the end of each turn.", command)
	}
}

func (c checks) why(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		evidence, err := locate.Why(ctx, a.Calls, &a.Check)
		if errors.Is(err, locate.ErrNoCheck) {
			return fmt.Errorf("%w; /check COMMAND names one", err)
		}
		if evidence != nil {
			c.user.Show(evidence.Document())
		}
		return err
	})
}

func (c checks) prove(ctx context.Context, all bool) error {
	return c.with(ctx, func(ctx context.Context, a *assistant.Assistant) error {
		return verify.Prove(ctx, a.Calls, &a.Check, all)
	})
}
