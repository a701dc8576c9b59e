package check

import (
	"context"
	"slices"

	"sandpiper/internal/ecosystem"
	"sandpiper/internal/tools"
)

// mostListed bounds the search for projects, which goes through the shallowest files first.
const mostListed = 20000

// found is what a workspace says about its tests.
type found struct {
	// documented are the commands in the rules file, such as AGENTS.md, the best first.
	documented []string
	rulesFile  string
	projects   []ecosystem.Project
}

func find(ctx context.Context, set *tools.Set) (f found) {
	f.rulesFile = set.Workspace.RulesFile(".")
	if f.rulesFile != "" {
		text, _ := set.Text(f.rulesFile) // rules that cannot be read name no check
		f.documented = ecosystem.NamedChecks(text)
	}
	paths, _ := set.Workspace.Files(ctx, mostListed)
	f.projects = ecosystem.Detect(set.Workspace.FS(), paths)
	return f
}

// Find returns the command that runs all the workspace's tests and the file that gave it away, or nothing.
func Find(ctx context.Context, set *tools.Set) (command, source string) {
	return find(ctx, set).whole().describe()
}

func (f found) whole() selection {
	if len(f.documented) > 0 {
		return selection{command: f.documented[0], source: f.rulesFile}
	}
	return selection{projects: f.projects}
}

// selection is the tests that a check runs: those of a command that someone wrote down, and those of some projects.
type selection struct {
	command, source string
	projects        []ecosystem.Project
}

// describe returns the selection as one command, and the file that it came from. One that the user named has no file.
func (s selection) describe() (command, source string) {
	switch {
	case len(s.projects) == 0:
		return s.command, s.source
	case s.command == "":
		return ecosystem.CommandFor(s.projects), s.projects[0].Source
	}
	// In a shell of its own, since it may change the folder.
	written := ecosystem.Project{Command: "(" + s.command + ")"}
	return ecosystem.CommandFor(append([]ecosystem.Project{written}, s.projects...)), s.source
}

// add reports whether any of the projects is new.
func (s *selection) add(projects []ecosystem.Project) (added bool) {
	for _, project := range projects {
		if !slices.ContainsFunc(s.projects, sameTests(project)) {
			s.projects, added = append(s.projects, project), true
		}
	}
	return added
}

// within leaves out the projects that are not among the given ones.
func (s selection) within(projects []ecosystem.Project) selection {
	s.projects = slices.DeleteFunc(slices.Clone(s.projects), func(project ecosystem.Project) bool {
		return !slices.ContainsFunc(projects, sameTests(project))
	})
	return s
}

func sameTests(a ecosystem.Project) func(ecosystem.Project) bool {
	return func(b ecosystem.Project) bool { return a.Dir == b.Dir && a.Language == b.Language }
}

// tested returns the projects of which a run reported a test. ok is false if it did not say where its tests are.
func tested(projects []ecosystem.Project, run *Run) (_ []ecosystem.Project, ok bool) {
	var files []string
	for file := range testFiles([]*Run{run}) {
		if file != "" {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, false
	}
	touched, _ := ecosystem.ProjectsFor(projects, files)
	return touched, true
}
