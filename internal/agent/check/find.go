package check

import (
	"context"
	"regexp"
	"sync"

	"sandpiper/internal/ecosystem"
	"sandpiper/internal/tools"
)

// mostListed bounds the search for projects, which goes through the shallowest files first.
const mostListed = 20000

// lazy compiles a pattern on first use, so that it costs the launch nothing.
func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Find returns the command that runs all the workspace's tests and the file that gave it away, or nothing.
func Find(ctx context.Context, set *tools.Set) (command, source string) {
	rules := set.Workspace.RulesFile(".")
	if rules != "" {
		text, _ := set.Text(rules) // rules that cannot be read name no check
		named := ecosystem.NamedChecks(text)
		if len(named) > 0 {
			return named[0], rules
		}
	}
	paths, _ := set.Workspace.Files(ctx, mostListed)
	projects := ecosystem.Detect(set.Workspace.FS(), paths)
	if len(projects) == 0 {
		return "", ""
	}
	return ecosystem.CommandFor(projects), projects[0].Source
}
