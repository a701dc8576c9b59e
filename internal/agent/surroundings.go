package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// Surroundings are the facts about the sandbox and the project that the model is told. They can change, so they go
// with a message: a change to the system prompt would empty the server's cache.
type Surroundings struct {
	// Toolchains is what the workspace's own image adds. It is empty when there is none.
	Toolchains []string
	// Check returns the check's command.
	Check func(context.Context) (command, source string)
	// Access, if set, returns what calls can reach outside the workspace.
	Access func() (network bool, hosts []string, mounts []sandbox.Mount)
	// Services, if set, describes each service that runs beside the sandbox, with its address.
	Services func() []string
	// Installs is set if the user is offered a package that a call lacks.
	Installs bool
	// OnCopy is set for attempts, which get no package, no network and no writable mount.
	OnCopy bool
}

// Described reports whether the model is told its surroundings. A small model copies what it reads, so it is
// told only in a real project.
func (p *Prompt) Described() bool {
	return !p.Model.Profile.Fenced() || len(p.Surroundings.Toolchains) > 0 ||
		workspace.RepositoryTop(p.Set.Workspace.Dir()) != ""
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
	if !p.Model.Profile.Fenced() {
		facts = append(facts, s.access()...)
	}
	if s.Services != nil && len(s.Services()) > 0 {
		facts = append(facts,
			"Calls can use these running services: "+oneLine(strings.Join(s.Services(), "; "), 600)+".")
	}
	if p.Set.Timeout > 0 {
		facts = append(facts, fmt.Sprintf("A call may take %g s.", p.Set.Timeout.Seconds()))
	}
	if command, _ := s.Check(ctx); command != "" {
		facts = append(facts, "The check is `"+oneLine(command, 200)+"`.")
	}
	if branch := workspace.GitBranch(p.Set.Workspace.Dir()); branch != "" {
		facts = append(facts, "The git branch is `"+oneLine(branch, 100)+"`.")
	}
	return p.Set.Redactor.Text(strings.Join(facts, " "))
}

// access describes the network, the mounts and the way to get a package.
func (s Surroundings) access() (facts []string) {
	var network bool
	var hosts []string
	var mounts []sandbox.Mount
	if s.Access != nil {
		network, hosts, mounts = s.Access()
	}
	if s.OnCopy {
		network, hosts = false, nil
	}
	switch {
	case network:
		facts = append(facts, "It has a network.")
	case len(hosts) > 0:
		facts = append(facts, "It can reach only these hosts: "+oneLine(strings.Join(hosts, ", "), 300)+".")
	default:
		facts = append(facts, "It has no network.")
	}
	for _, mount := range mounts {
		mode := "read-only"
		if mount.Writable && !s.OnCopy {
			mode = "writable"
		}
		facts = append(facts, fmt.Sprintf("The user mounted %s (%s).", oneLine(mount.Inside, 200), mode))
	}
	if s.OnCopy {
		return append(facts, "No package can be added for this request, so use what is there.")
	}
	if s.Installs {
		return append(facts, "To get a package, add it to the manifest or run its install command: "+
			"the user is then asked to add it to the sandbox.")
	}
	return append(facts, "To get a package, ask the user to type /install NAME.")
}

func oneLine(text string, limit int) string {
	return tools.Clip(strings.Join(strings.Fields(text), " "), limit)
}

// Update tells the model its surroundings again if they have changed, or were lost in a summary.
func (p *Prompt) Update(ctx context.Context) {
	text := p.surroundings(ctx)
	if text != "" && text != p.Recorder.View.Surroundings {
		p.Recorder.Record(conversation.Told{Text: text, Plain: p.Model.Profile.Fenced(), Now: true, Surroundings: true})
	}
}
