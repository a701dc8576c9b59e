package audition

import (
	"context"
	"maps"
	"slices"

	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

// testCommand returns the project's check for the task in dir, narrowed to the task's test files if the runner is
// known. That leaves out linters, and old tests that fail for other reasons. It is "" if the project has no check.
func testCommand(ctx context.Context, task Task, dir string) (string, error) {
	files, err := workspace.OpenCopy(dir)
	if err != nil {
		return "", err
	}
	defer files.Close()
	set := &tools.Set{Site: tools.Site{Workspace: files}}
	whole, _ := verify.FindCommand(ctx, set)
	tests := slices.DeleteFunc(slices.Sorted(maps.Keys(task.tests)), func(name string) bool {
		return !task.tests[name].Exists()
	})
	return project.NarrowCheck(whole, task.Fault.Path, tests, set.Text), nil
}
