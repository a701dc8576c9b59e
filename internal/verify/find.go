package verify

import (
	"context"
	"slices"

	"sandpiper/internal/project"
	"sandpiper/internal/tools"
)

// mostListed bounds the search for projects, which goes through the shallowest files first.
const mostListed = 20000

// found is what a workspace says about its tests.
type found struct {
	// documented are the commands in the rules file, such as AGENTS.md, the best first.
	documented []string
	rulesFile  string
	projects   []project.Suite
}

func find(ctx context.Context, set *tools.Set) (f found) {
	f.rulesFile = set.Workspace.RulesFile(".")
	if f.rulesFile != "" {
		text, _ := set.Text(f.rulesFile) // rules that cannot be read name no check
		f.documented = project.NamedChecks(text)
	}
	paths, _ := set.Workspace.Files(ctx, mostListed)
	f.projects = project.DetectTests(set.Workspace.FS(), paths)
	return f
}

// FindCommand returns the command that runs all the workspace's tests and the file that gave it away, or nothing.
func FindCommand(ctx context.Context, set *tools.Set) (command, source string) {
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
	projects        []project.Suite
}

// describe returns the selection as one command, and the file that it came from. One that the user named has no file.
func (s selection) describe() (command, source string) {
	switch {
	case len(s.projects) == 0:
		return s.command, s.source
	case s.command == "":
		return project.CommandFor(s.projects), s.projects[0].Source
	}
	// In a shell of its own, since it may change the folder.
	written := project.Suite{Command: "(" + s.command + ")"}
	return project.CommandFor(append([]project.Suite{written}, s.projects...)), s.source
}

// add reports whether any of the projects is new.
func (s *selection) add(projects []project.Suite) (added bool) {
	for _, project := range projects {
		if !slices.ContainsFunc(s.projects, sameTests(project)) {
			s.projects, added = append(s.projects, project), true
		}
	}
	return added
}

// within leaves out the projects that are not among the given ones.
func (s selection) within(projects []project.Suite) selection {
	s.projects = slices.DeleteFunc(slices.Clone(s.projects), func(project project.Suite) bool {
		return !slices.ContainsFunc(projects, sameTests(project))
	})
	return s
}

func sameTests(a project.Suite) func(project.Suite) bool {
	return func(b project.Suite) bool { return a.Dir == b.Dir && a.Language == b.Language }
}

// tested returns the projects of which a run reported a test. ok is false if it did not say where its tests are.
func tested(projects []project.Suite, run *Run) (_ []project.Suite, ok bool) {
	var files []string
	for file := range testFiles([]*Run{run}) {
		if file != "" {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, false
	}
	touched, _ := project.SuitesFor(projects, files)
	return touched, true
}
