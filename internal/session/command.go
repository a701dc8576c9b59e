package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/verify"
	"sandpiper/skills"
)

// Command is an entry of the / menu.
type Command struct {
	// Name has no slash. Args is a hint such as "NAME…", empty for a command that takes none.
	Name, Args, Description string
}

type command struct {
	Command
	// with is withAssistant or withModel.
	with func(context.Context, func(context.Context) error) error
	run  func(ctx context.Context, args string) error
}

func (s *Session) builtIn() []command {
	return []command{
		{Command{"undo", "", "take back the latest call that changed files"}, s.withAssistant, s.conversations.undo},
		{Command{"redo", "", "reverse the latest undo"}, s.withAssistant, s.conversations.redo},
		{Command{"rewind", "", "go back to an earlier turn: files, conversation or both"}, s.withAssistant, s.conversations.rewind},
		{Command{"diff", "", "show all that calls changed in this conversation"}, s.withAssistant, s.conversations.diff},
		{Command{"commit", "[MESSAGE]", "commit what this conversation changed, and nothing of your own"}, unlocked, s.project().commit},
		{Command{"init", "", "draft an AGENTS.md with the project's commands"}, s.withAssistant, s.project().draftRules},
		{Command{"check", "[COMMAND]", "run the check now, name it, or switch it off or back to auto"}, s.sandboxes.image.whenReady, s.check},
		{Command{"why", "", "show the failing tests and the code that they point at"}, s.sandboxes.image.whenReady, s.why},
		{Command{"review", "[all]", "go through the turn's change: take hunks back, or comment on them"}, unlocked, s.reviews.review},
		{Command{"prove", "[all]", "find out on copies how far the tests bear the turn's change out"}, s.sandboxes.image.whenReady, s.reviews.prove},
		{Command{"attempts", "N [REQUEST]", "work on a copy, unasked, up to N times, until the check passes"}, unlocked, s.attempts},
		{Command{"plan", "[REQUEST]", "let the model only look, until you accept a plan"}, unlocked, s.plan},
		{Command{"rules", "[revoke RULE]", "list what runs unasked, and revoke it"}, unlocked, s.approvals.command},
		{Command{"new", "", "start a new conversation"}, s.withAssistant, s.conversations.newConversation},
		{Command{"resume", "[ID]", "go on with a stored conversation"}, s.withAssistant, s.conversations.resume},
		{Command{"model", "[URL] [NAME]", "switch the model or the server"}, s.withAssistant, s.models.switchModel},
		{Command{"think", "[LEVEL]", "set thinking: default, off, on, low, medium, high"}, s.models.withModel, s.models.setThinking},
		{Command{"profile", "[NAME]", "show or switch how the harness is fitted to the model"}, s.models.withModel, s.models.setProfile},
		{Command{"context", "", "show what fills the window"}, s.models.withModel, s.showContext},
		{Command{"compact", "", "shorten the model's view of the conversation"}, s.models.withModel, s.compact},
		{Command{"install", "[NAME…]", "add packages, or the project's dependencies, to the sandbox"}, s.withAssistant, s.sandboxes.image.install},
		{Command{"jobs", "[stop N]", "list the jobs that run in the background, and stop one"}, unlocked, s.jobs.stop},
		{Command{"publish", "[off] PORT", "carry a port of the sandbox to this machine's loopback"}, unlocked, s.ports.command},
		{Command{"keep-state", "[on|off]", "keep Python variables from call to call, or stop that"}, s.withAssistant, s.jobs.keepState},
		{Command{"reset", "", "restart the sandbox, dropping kept variables and /tmp"}, s.withAssistant, s.sandboxes.reset},
		{Command{"skills", "", "list the skills, and why any was skipped"}, s.withAssistant, s.showSkills},
		{Command{"trust", "", "review the workspace's own skills and sandbox files"}, s.withAssistant, s.sandboxes.trust},
	}
}

func unlocked(ctx context.Context, job func(context.Context) error) error { return job(ctx) }

func (s *Session) commands() []command {
	commands := s.builtIn()
	if set := s.skills.Load(); set != nil {
		for _, skill := range set.List() {
			if !slices.ContainsFunc(commands, func(c command) bool { return c.Name == skill.Name }) {
				commands = append(commands, command{Command{skill.Name, "[REQUEST]", "skill: " + skill.Description}, unlocked, s.startSkill(set, skill.Name)})
			}
		}
	}
	return commands
}

// Commands lists the / menu: the built-in commands, then the skills.
func (s *Session) Commands() []Command { return listed(s.commands()) }

func listed(commands []command) (list []Command) {
	for _, c := range commands {
		list = append(list, c.Command)
	}
	return list
}

func (s *Session) command(ctx context.Context, name, args string) error {
	commands := s.commands()
	i, err := FindCommand(listed(commands), name)
	if err != nil {
		return err
	}
	return commands[i].with(ctx, func(ctx context.Context) error { return commands[i].run(ctx, args) })
}

// ParseCommand splits "/name args". A first word with a second slash or a dot is a path, and no command.
func ParseCommand(text string) (name, args string, ok bool) {
	text = strings.TrimSpace(text)
	words := strings.Fields(text)
	if len(words) == 0 || words[0][0] != '/' || strings.ContainsAny(words[0][1:], "/.") {
		return "", "", false
	}
	return words[0][1:], strings.TrimSpace(text[len(words[0]):]), true
}

// FindCommand returns the index of a command in a list, or an error that suggests the nearest.
func FindCommand(list []Command, name string) (int, error) {
	var known []string
	for i, c := range list {
		if c.Name == name {
			return i, nil
		}
		known = append(known, c.Name)
	}
	if nearest := config.Nearest(name, known); nearest != "" {
		return 0, fmt.Errorf("there is no command /%s; did you mean /%s?", name, nearest)
	}
	return 0, fmt.Errorf("there is no command /%s; typing / lists them", name)
}

func (s *Session) startSkill(set *skills.Set, name string) func(context.Context, string) error {
	return func(ctx context.Context, args string) error {
		body, err := set.Body(name)
		if err != nil {
			return err
		}
		return s.Prompt(ctx, strings.TrimSpace("/"+name+" "+args), agent.Attachment{Name: "Follow the skill " + name, Text: body})
	}
}

func (s *Session) showSkills(context.Context, string) error {
	s.user.Show(conversation.Document{Title: "Skills", Body: []conversation.Section{{Text: ListSkills(s.skills.Load())}}})
	return nil
}

// ListSkills describes each skill, and says why any was skipped.
func ListSkills(set *skills.Set) string {
	var out strings.Builder
	for _, skill := range set.List() {
		fmt.Fprintf(&out, "%s (%s)\n    %s\n", skill.Name, skill.Source, strings.Join(strings.Fields(skill.Description), " "))
		for _, warning := range skill.Warnings {
			fmt.Fprintf(&out, "    warning: %s\n", warning)
		}
	}
	for _, skipped := range set.Skipped() {
		fmt.Fprintf(&out, "skipped %s\n    %s\n", skipped.Path, skipped.Reason)
	}
	return out.String()
}

func (s *Session) showContext(ctx context.Context, _ string) error {
	s.outside.add(ctx)
	s.user.Show(conversation.Document{Title: "What fills the window, in estimated tokens", Body: []conversation.Section{{Text: s.assistant.Window.Context()}}})
	return nil
}

func (s *Session) compact(ctx context.Context, _ string) error {
	return agent.Compactor{Window: &s.assistant.Window}.Compact(ctx)
}

// plan switches plan mode on or off; with a request, it switches it on and starts the turn.
func (s *Session) plan(ctx context.Context, request string) error {
	err := s.withAssistant(ctx, func(context.Context) error {
		s.setPlan(!s.assistant.Policy.Plan || request != "")
		return nil
	})
	if err != nil || request == "" {
		return err
	}
	return s.Prompt(ctx, request)
}

func (s *Session) setPlan(on bool) {
	switch {
	case on == s.assistant.Policy.Plan:
	case on:
		s.tell(conversation.Info, "Plan mode: the workspace is read-only until you accept a plan. /plan leaves it.")
	default:
		s.sandboxes.planBox.close()
		s.tell(conversation.Info, "Plan mode is off.")
		s.assistant.Recorder.Note("Plan mode is over; every tool may be used again.")
	}
	s.assistant.Policy.Plan = on
	s.showMode()
}

func (s *Session) offerPlan(ctx context.Context) error {
	answer, err := s.user.Ask(ctx, conversation.Question{
		Title:   "Accept this plan?",
		Choices: []conversation.Choice{{Key: 'y', Label: "accept and start"}, {Key: 'n', Label: "keep planning"}},
	})
	if err != nil || answer != 0 {
		return err
	}
	s.setPlan(false)
	const accepted = "I accept the plan. Carry it out."
	if s.Attempts > 0 {
		_, err = s.assistant.Attempts(ctx, s.Attempts, accepted)
	} else {
		_, err = s.assistant.Turn(ctx, accepted)
	}
	return err
}

// check is /check. Alone it runs the check; with words it sets the check for the rest of the run.
func (s *Session) check(ctx context.Context, setting string) error {
	c := &s.assistant.Check
	if setting == "auto" {
		c.Setting = ""
	} else if setting != "" {
		c.Setting = setting
	}
	switch command, source := c.Command(ctx); {
	case c.Setting == verify.Off:
		s.tell(conversation.Info, "The check is off. /check auto looks for one again.")
	case command == "":
		s.tell(conversation.Info, "No check was found in AGENTS.md, a manifest, a Makefile or test files. /check COMMAND names one.")
	case setting == "":
		return c.RunNow(ctx, s.assistant.Calls)
	case source != "":
		s.tell(conversation.Info, "The check is %s, from %s. It runs when a turn has changed files.", command, source)
	default:
		s.tell(conversation.Info, "The check is %s. It runs at the end of each turn.", command)
	}
	return nil
}
