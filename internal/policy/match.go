package policy

import (
	"slices"
	"strings"

	"sandpiper/internal/config"
	"sandpiper/internal/tools"
)

// maxOffered bounds the rules that one key puts in force, since each must be read.
const maxOffered = 3

// shellTool names the rules that count for a shell call, and is empty for any other. A job outlives its call,
// so only a rule for jobs covers one.
func shellTool(card tools.Card) string {
	switch {
	case card.Place == tools.MCP || card.Tool != "bash" && card.Tool != config.CheckTool:
		return ""
	case card.Job:
		return config.Job
	}
	return "bash"
}

// alwaysAsked are the tools that no rule covers, since one approval accepts a whole piece of work.
func alwaysAsked(card tools.Card) bool { return card.Tool == "apply" || card.Tool == "commit" }

// covering returns the rules that together allow a call, or nil.
func covering(rules []config.Rule, call *tools.Call) (used []config.Rule) {
	if alwaysAsked(call.Card) {
		return nil
	}
	if i := slices.IndexFunc(rules, func(r config.Rule) bool { return coversWhole(r, call) }); i >= 0 {
		return rules[i : i+1]
	}
	if shellTool(call.Card) == "" || len(rules) == 0 {
		return nil
	}
	for _, command := range config.ShellCommands(call.Card.Source) {
		i := indexFor(rules, call.Card, command)
		if i < 0 {
			return nil
		}
		used = with(used, rules[i], true)
	}
	return used
}

func indexFor(rules []config.Rule, card tools.Card, command config.ShellCommand) int {
	return slices.IndexFunc(rules, func(r config.Rule) bool { return r.Tool == shellTool(card) && r.Covers(command) })
}

// coversWhole is for all but the commands of a shell call, which are judged one by one.
func coversWhole(r config.Rule, call *tools.Call) bool {
	switch card := call.Card; {
	case card.Place == tools.HostWrites:
		// Whatever an edit can do, so can writing the file.
		return (r.Tool == card.Tool || r.Tool == "write_file" && card.Tool == "edit_file") && r.CoversFile(call.Path)
	case card.Place == tools.HostReads:
		covers := r.CoversFile
		if card.Tool == "search" {
			covers = r.CoversFolder
		}
		return (r.Tool == card.Tool || r.Tool == config.Reads) && (r.Pattern == config.AnyPattern || covers(call.Path))
	case card.Place == tools.OnWeb:
		return r.Tool == config.Fetch && (r.Pattern == config.AnyPattern || r.Pattern == call.Host)
	case card.Place == tools.MCP && slices.Contains(config.RuleTools(), card.Tool):
		return false // a server's tool under the name of one of ours
	case shellTool(card) != "":
		return r.Tool == config.CheckTool && card.Tool == config.CheckTool &&
			(r.Pattern == config.AnyPattern || r.Pattern == strings.TrimSpace(card.Source))
	default:
		return r.Tool == card.Tool && r.Pattern == config.AnyPattern && !card.Job
	}
}

// proposed returns the narrowest rules that would allow a call, beside those in force.
// Python gets none: it is a whole shell.
func proposed(rules []config.Rule, call *tools.Call) (more []config.Rule) {
	switch card := call.Card; {
	case card.Place == tools.HostReads:
		more = []config.Rule{{Tool: config.Reads, Pattern: config.AnyPattern}}
	case card.Place == tools.HostWrites:
		more = []config.Rule{config.RuleForEdit(call.Path)}
	case card.Place == tools.OnWeb:
		more = []config.Rule{{Tool: config.Fetch, Pattern: call.Host}}
	case card.Place == tools.MCP, card.Tool == config.Hook:
		more = []config.Rule{{Tool: card.Tool, Pattern: config.AnyPattern}}
	case card.Tool == config.CheckTool:
		more = []config.Rule{{Tool: config.CheckTool, Pattern: strings.TrimSpace(card.Source)}}
	case shellTool(card) != "":
		for _, command := range config.ShellCommands(card.Source) {
			if indexFor(slices.Concat(rules, more), card, command) >= 0 {
				continue
			}
			r, ok := config.RulesForCommand(shellTool(card), command)
			more = append(more, r)
			if !ok || len(more) > maxOffered {
				return nil
			}
		}
	}
	// A stored rule must read back as the one that was offered, and no wider.
	garbled := func(r config.Rule) bool {
		again, err := config.ParseRule(r.String())
		return err != nil || again != r || r.Tool == config.CheckTool && r.Pattern == config.AnyPattern
	}
	if slices.ContainsFunc(more, garbled) || covering(slices.Concat(rules, more), call) == nil {
		return nil
	}
	return more
}
