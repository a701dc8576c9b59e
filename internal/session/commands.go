package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/skills"
)

// Command is an entry of the / menu.
type Command struct {
	// Name has no slash. Args is a hint such as "NAME…", empty for a command that takes none.
	Name, Args, Description string
}

// command is a Command with the function that parses its arguments and calls the action.
type command struct {
	name, args, description string
	run                     func(ctx context.Context, args string) error
}

func (s *Session) builtInCommands() []command {
	parse := argumentParser{s}
	return []command{
		{"undo", "", "take back the latest call that changed files", s.Undo},
		{"redo", "", "reverse the latest undo", noArgs(s.conversations.redo)},
		{"rewind", "", "go back to an earlier turn: files, conversation or both", noArgs(s.conversations.rewind)},
		{"diff", "", "show every change of this conversation", noArgs(s.conversations.diff)},
		{"commit", "[MESSAGE]", "commit what this conversation changed, and nothing of your own", s.project.commit},
		{"init", "", "draft an AGENTS.md with the project's commands", noArgs(s.project.draftRules)},
		{"check", "[COMMAND]", "run the check now, name it, or switch it off or back to auto", parse.check},
		{"why", "", "show the failing tests and the code that they point at", parse.why},
		{"review", "[all]", "go through the turn's change: take hunks back, or comment on them", parse.review},
		{"prove", "[all]", "check on a copy that the tests fail without the change", parse.prove},
		{"attempts", "N [REQUEST]", "try up to N times on a copy, until the check passes", parse.attempts},
		{"plan", "[REQUEST]", "let the model only look, until you accept a plan", parse.plan},
		{"rules", "[revoke RULE]", "list the rules that allow calls, and revoke one", parse.rules},
		{"new", "", "start a new conversation", noArgs(s.conversations.startNew)},
		{"resume", "[ID]", "continue a stored conversation", s.conversations.resume},
		{"model", "[URL] [NAME]", "switch the model or the server", parse.model},
		{"think", "[LEVEL]", "set thinking: default, off, on, low, medium, high", s.models.setThinking},
		{"profile", "[NAME]", "show or switch the model's profile: its tools and prompt", s.models.setProfile},
		{"context", "", "show what fills the context window", noArgs(s.turns.showContext)},
		{"compact", "[WORDS]", "shorten what the model remembers; say what to keep", s.conversations.compact},
		{"install", "[NAME…]", "add packages, or the project's dependencies, to the sandbox", parse.install},
		{"services", "[start|restart|reset|stop] [NAME…]", "show or manage the project's databases", parse.services},
		{"jobs", "[stop N]", "list the jobs that run in the background, and stop one", parse.jobs},
		{"publish", "[off] PORT", "open a port of the sandbox on localhost", parse.publish},
		{"keep-state", "[on|off]", "keep Python variables from call to call, or stop that", parse.keepState},
		{"reset", "", "restart the sandbox, dropping kept variables and /tmp", noArgs(s.sandbox.reset)},
		{"skills", "", "list the skills, and why any was skipped", noArgs(s.sandbox.showSkills)},
		{"trust", "", "review the workspace's own skills and sandbox files", noArgs(s.sandbox.trust)},
	}
}

func noArgs(action func(context.Context) error) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error { return action(ctx) }
}

// RunsAtOnce reports whether a command may be submitted during a turn.
func (s *Session) RunsAtOnce(name string) bool {
	return name == "rules" || name == "jobs" || name == "publish"
}

// commands are the built-in ones, then one for each skill whose name is free.
func (s *Session) commands() []command {
	commands, set := s.builtInCommands(), s.environment.Skills()
	if set == nil {
		return commands
	}
	for _, skill := range set.List() {
		if slices.ContainsFunc(commands, func(c command) bool { return c.name == skill.Name }) {
			continue
		}
		run := func(ctx context.Context, args string) error { return s.followSkill(ctx, set, skill.Name, args) }
		commands = append(commands, command{skill.Name, "[REQUEST]", "skill: " + skill.Description, run})
	}
	return commands
}

func (s *Session) followSkill(ctx context.Context, set *skills.Set, name, request string) error {
	body, err := set.Body(name)
	if err != nil {
		return err
	}
	skill := agent.Attachment{Name: "Follow the skill " + name, Text: body}
	return s.Prompt(ctx, strings.TrimSpace("/"+name+" "+request), skill)
}

// Commands lists the / menu.
func (s *Session) Commands() []Command { return menuOf(s.commands()) }

func menuOf(commands []command) (menu []Command) {
	for _, c := range commands {
		menu = append(menu, Command{Name: c.name, Args: c.args, Description: c.description})
	}
	return menu
}

// Submit acts on a line that the user typed: a prompt, a /command or a !shell line. It returns when that is done.
func (s *Session) Submit(ctx context.Context, text string) error { return s.SubmitWith(ctx, text, nil) }

// SubmitWith is Submit for a line that comes with attachments. Only a prompt takes them.
func (s *Session) SubmitWith(ctx context.Context, text string, attached []agent.Attachment) error {
	if len(text) > MaxPromptBytes {
		return ErrLongPrompt
	}
	// Even the list of commands depends on what is trusted.
	if err := s.environment.AwaitTrust(ctx); err != nil {
		return err
	}
	line, isShell := strings.CutPrefix(strings.TrimSpace(text), "!")
	name, args, isCommand := ParseCommand(text)
	if !isShell && !isCommand {
		return s.Prompt(ctx, text, attached...)
	}
	if len(attached) > 0 {
		s.user.Tell(conversation.Warning, "A / or ! command ignores images, and gets attached files by name only.")
	}
	if isShell {
		if line == "" {
			return errors.New("put a command after the !, as in !ls")
		}
		return s.Shell(ctx, strings.TrimSpace(line))
	}
	commands := s.commands()
	i, err := FindCommand(menuOf(commands), name)
	if err != nil {
		return err
	}
	return commands[i].run(ctx, args)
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
