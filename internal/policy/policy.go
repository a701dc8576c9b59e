// Package policy says which calls run, or are refused, without asking the user.
package policy

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
)

// Policy holds the user's standing decisions.
type Policy struct {
	// Approve is the mode at the start.
	Approve string
	// Plan lets only reading tools run, and commands on a read-only workspace.
	Plan bool
	// Rules, when set, are the user's rules, and the mode that they have switched to.
	Rules *Rules
}

// Decide applies the first rule that covers a call. If none does, the user must be asked.
func (p *Policy) Decide(call *tools.Call) (decided conversation.CallDecided, ok bool) {
	card := call.Card
	decided = conversation.CallDecided{ID: card.ID, Decision: string(conversation.Allow)}
	switch {
	case p.Plan && card.Place != tools.HostReads && card.Place != tools.OnWeb && !card.ReadOnly:
		decided.Decision, decided.By = "deny", "plan mode"
		decided.Reason = "only tools that read, and read-only bash, run until the user accepts your plan; " +
			"answer with the plan"
	case call.Refusal != "":
		decided.Decision, decided.By, decided.Reason = "deny", "screening", call.Refusal
	case p.Approves() == "all", p.Approves() == "reads" && card.Place == tools.HostReads:
		decided.By = p.Mode()
	default:
		decided.By = p.byRule(call)
	}
	return decided, decided.By != ""
}

// Offer describes the narrowest rule that would allow calls like this one, if there is one. grant adds that rule.
func (p *Policy) Offer(call *tools.Call) (words string, grant func(forProject bool) (granted []string, err error)) {
	var more []config.Rule
	if p.Rules != nil {
		more = proposed(p.inForce(), call)
	}
	var each []string
	for _, r := range more {
		each = append(each, r.Words())
	}
	return strings.Join(each, " and "), func(forProject bool) (granted []string, err error) {
		scope := Run
		if forProject {
			scope = Project
		}
		for _, r := range more {
			if err := p.Rules.Add(Standing{r, scope}); err != nil {
				return granted, err
			}
			granted = append(granted, r.String())
		}
		return granted, nil
	}
}

// AllowsHost reports whether a rule names a host. Neither fetch:* nor --approve all does.
func (p *Policy) AllowsHost(host string) bool {
	return slices.Contains(p.inForce(), config.Rule{Tool: config.Fetch, Pattern: host})
}

// TypedHost reports whether a rule from --allow or config.toml names a host.
func (p *Policy) TypedHost(host string) bool {
	if p.Rules == nil {
		return false
	}
	rule := config.Rule{Tool: config.Fetch, Pattern: host}
	list, _ := p.Rules.List() // only a project's rules can be unreadable
	return slices.Contains(list, Standing{rule, Flag}) || slices.Contains(list, Standing{rule, Config})
}

func (p *Policy) inForce() (rules []config.Rule) {
	if p.Rules == nil {
		return nil
	}
	list, _ := p.Rules.List() // rules that cannot be read allow nothing, and the session says why
	for _, s := range list {
		rules = append(rules, s.Rule)
	}
	return rules
}

// byRule names the rules that allow a call, or is empty.
func (p *Policy) byRule(call *tools.Call) string {
	var names []string
	for _, r := range covering(p.inForce(), call) {
		names = append(names, "rule "+r.String())
	}
	return strings.Join(names, ", ")
}

// Approves returns the current mode: "ask", "reads" or "all".
func (p *Policy) Approves() string {
	if p.Rules == nil {
		return p.Approve
	}
	return cmp.Or(p.Rules.Approve(), p.Approve)
}

// Mode names the setting that decides calls when there is nobody to ask.
func (p *Policy) Mode() string { return "--approve " + p.Approves() }
