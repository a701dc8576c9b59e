package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/policy"
	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
)

// approvals keeps the rules, and the mode that says how calls are decided.
// It never needs the assistant, so it works during a turn.
type approvals struct {
	user  conversation.Notifier
	rules *policy.Rules

	mu sync.Mutex
	// mode is what the user was last shown.
	mode conversation.Mode
	// shown is unset until the session has started.
	shown bool
}

func newApprovals(options Options, user conversation.Notifier) *approvals {
	a := &approvals{user: user, mode: conversation.Mode{Approve: options.Config.Approve, Attempts: options.Attempts}}
	a.rules = policy.NewRules(state.Dir(), options.Workspace.Dir(), a.recount)
	return a
}

// load puts the rules of the settings in force.
func (a *approvals) load(setup environment.Setup) error {
	configured := setup.Config.Allow
	if len(configured) > 0 && setup.ConfigInWorkspace() {
		a.user.Tell(conversation.Warning, "allow in config.toml is ignored: that file lies in this workspace, "+
			"and a workspace cannot add a rule. Use --allow, or press a on a card.")
		configured = nil
	}
	for i, text := range slices.Concat(configured, setup.Config.AllowFlags) {
		s := policy.Standing{Scope: policy.Flag}
		if i < len(configured) {
			s.Scope = policy.Config
		}
		var err error
		s.Rule, err = config.ParseRule(text)
		if err == nil {
			err = a.rules.Add(s)
		}
		if err != nil {
			return fmt.Errorf("the rule %q: %w", text, err)
		}
	}
	a.list()
	return nil
}

func (a *approvals) list() []policy.Standing {
	list, err := a.rules.List()
	if err != nil {
		a.user.Tell(conversation.Warning, "This project's rules are not in force: %v.", err)
	}
	return list
}

// recount also picks up what was changed in another terminal.
func (a *approvals) recount() {
	list, _ := a.rules.List() // reported at the start, and by /rules
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.mode.Rules != len(list) {
		a.mode.Rules = len(list)
		a.send()
	}
}

func (a *approvals) showPlan(plan bool) {
	a.recount()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mode.Plan, a.shown = plan, true
	a.send()
}

// attempts is the number that holds for every message, or 0.
func (a *approvals) attempts() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.mode.Attempts
}

func (a *approvals) setAttempts(count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mode.Attempts = count
	a.send()
}

func (a *approvals) send() {
	if a.shown {
		a.user.Show(conversation.Status{Part: conversation.ModePart, Text: a.mode.String(), Ready: true, Mode: a.mode})
	}
}

// switchReads never switches to "all". That needs a flag or a setting.
func (a *approvals) switchReads() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.mode.Approve == "ask" {
		a.mode.Approve = "reads"
	} else {
		a.mode.Approve = "ask"
	}
	a.rules.SetApprove(a.mode.Approve)
	a.send()
	return a.mode.Approve
}

func (a *approvals) setApprove(approve string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mode.Approve = approve
	a.rules.SetApprove(approve)
	a.send()
}

// revokeNamed takes a rule as the user writes it, or "all".
func (a *approvals) revokeNamed(which string) error {
	named, _ := config.ParseRule(which) // one that does not parse is not in force
	list := slices.DeleteFunc(a.list(), func(s policy.Standing) bool { return which != "all" && s.Rule != named })
	if len(list) == 0 {
		return fmt.Errorf("there is no rule %q; /rules lists the rules in force", which)
	}
	for _, s := range list {
		if err := a.revoke(s); err != nil {
			return err
		}
	}
	return nil
}

func (a *approvals) browse(ctx context.Context) error {
	a.recount()
	list := a.list()
	if len(list) == 0 {
		a.user.Tell(conversation.Info,
			"No rule is in force. To add one, press a on a card, or use --allow or allow in config.toml.")
		return nil
	}
	var choices []conversation.Choice
	for _, s := range list {
		choices = append(choices, conversation.Choice{Label: s.String(), Detail: string(s.Scope)})
	}
	title := textutil.Count(len(list), "rule") + " in force"
	picked, err := a.user.Ask(ctx, conversation.Question{Title: title, Choices: choices, Verb: "revoke", Urgent: true})
	if err != nil || picked == conversation.Dismissed {
		return err
	}
	if err := a.revoke(list[picked]); err != nil || len(list) == 1 {
		return err
	}
	return a.browse(ctx)
}

func (a *approvals) revoke(s policy.Standing) error {
	if err := a.rules.Revoke(s); err != nil {
		return fmt.Errorf("%s could not be revoked: %w", s, err)
	}
	if s.Scope == policy.Config {
		a.user.Tell(conversation.Info,
			"Revoked %s for this run. To revoke it for good, remove it from allow in config.toml.", s)
	} else {
		a.user.Tell(conversation.Info, "Revoked %s (%s).", s, s.Scope)
	}
	return nil
}
