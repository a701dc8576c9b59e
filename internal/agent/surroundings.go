package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// Surroundings is what the model is told that it has. It can change, so it goes with a message and not in the system prompt.
type Surroundings struct {
	// Toolchains is what the workspace's own image adds. It is empty when there is none.
	Toolchains []string
	// Check returns the check's command.
	Check func(context.Context) (command, source string)
	// Installs is set when a package that the model needs is offered to the user.
	Installs bool
}

// Described reports whether the model is told its surroundings. A small one copies what it reads, so it is
// told only where there is more to say than its instructions do.
func (p *Prompt) Described() bool {
	return !p.Model.Profile.Fenced() || len(p.Surroundings.Toolchains) > 0 || workspace.RepositoryTop(p.Set.Workspace.Dir()) != ""
}

func (p *Prompt) surroundings(ctx context.Context) string {
	s := p.Surroundings
	if s.Check == nil || !p.Described() {
		return ""
	}
	has := s.Toolchains
	if !slices.ContainsFunc(has, func(name string) bool { return strings.HasPrefix(name, "Python") }) {
		has = append(slices.Clip(has), "Python 3")
	}
	facts := []string{"The sandbox has " + oneLine(strings.Join(has, ", "), 300) + "."}
	if p.Set.Timeout > 0 {
		facts = append(facts, fmt.Sprintf("A call may take %g s.", p.Set.Timeout.Seconds()))
	}
	if command, _ := s.Check(ctx); command != "" {
		facts = append(facts, "The check is `"+oneLine(command, 200)+"`.")
	}
	if branch := workspace.GitBranch(p.Set.Workspace.Dir()); branch != "" {
		facts = append(facts, "The git branch is `"+oneLine(branch, 100)+"`.")
	}
	if s.Installs && !p.Model.Profile.Fenced() {
		facts = append(facts, "If you need a package, add it to the manifest or try to install it: the user is then asked.")
	}
	return p.Set.Redactor.Text(strings.Join(facts, " "))
}

func oneLine(text string, limit int) string {
	return tools.Clip(strings.Join(strings.Fields(text), " "), limit)
}

// Update tells the model its surroundings again if they are no longer what it knows.
func (p *Prompt) Update(ctx context.Context) {
	if text := p.surroundings(ctx); text != "" && text != p.Recorder.View.Surroundings {
		p.Recorder.Record(conversation.Told{Text: text, Plain: p.Model.Profile.Fenced(), Now: true, Surroundings: true})
	}
}
