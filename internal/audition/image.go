package audition

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// ensureImage offers the project's image unless it is built, and returns a text that stands for its dependencies.
func (r *Repository) ensureImage(ctx context.Context, packages []string) (string, error) {
	plan, err := r.setup.Images().Plan(packages)
	if err != nil || plan == nil || r.setup.Config.Sandbox == "bubblewrap" {
		return "", err
	}
	dependencies := strings.Join(append([]string{plan.Digest()}, packages...), " ")
	if plan.IsBuilt() {
		return dependencies, nil
	}
	lead := conversation.Section{Text: "The tests of past commits will run with the dependencies of the newest one."}
	built, err := r.setup.Images().Offer(ctx, r.user, plan, lead)
	if err == nil && !built {
		err = errors.New("the tests need the project's dependencies; answer y, or give --yes")
	}
	return dependencies, err
}

// useImage has later sandboxes start from the image that was built last.
func (r *Repository) useImage(ctx context.Context) (err error) {
	r.box, err = r.setup.Sandbox(nil)
	if err != nil {
		return err
	}
	return r.hideInstalledCopies(ctx)
}

// offerDropped offers, once, a package that the project has dropped and whose lack failed a commit's tests.
func (r *Repository) offerDropped(ctx context.Context, task Task, name string) (installed bool, err error) {
	if name == "" || slices.Contains(r.offered, name) || r.setup.Config.Sandbox == "bubblewrap" {
		return false, nil
	}
	r.offered = append(r.offered, name)
	plan, err := r.setup.Images().Plan([]string{name})
	if err != nil || plan == nil || plan.IsBuilt() {
		return false, err
	}
	r.user.Show(conversation.Progress{Job: SearchJob, Finished: true})
	lead := fmt.Sprintf("The tests of %s need it, and that commit's manifests name it.", task.ShortCommit())
	installed, err = r.setup.Images().Offer(ctx, r.user, plan, conversation.Section{Text: lead})
	if installed {
		return true, errors.Join(err, r.useImage(ctx))
	}
	if err != nil && ctx.Err() == nil {
		// Newer commits may still make tasks.
		r.user.Show(conversation.Notice{Level: conversation.Warning, Text: err.Error()})
	}
	return false, ctx.Err()
}

// droppedPackage returns the package that output says is missing, if a manifest in dir names it.
// Any other name is only a guess, and the package of that name may be a stranger's.
func droppedPackage(ctx context.Context, output, dir string) string {
	copied, err := workspace.OpenCopy(dir)
	if err != nil {
		return ""
	}
	defer copied.Close()
	files, _ := copied.Files(ctx, 20_000) // what is not listed is not offered
	name, isMissing := project.MissingPackage(output, func() []string { return files })
	if !isMissing || strings.HasPrefix(name, "apt:") {
		return ""
	}
	// As a requirement: in quotes, or at the start of a line.
	bare := regexp.QuoteMeta(strings.TrimPrefix(name, "npm:"))
	named := regexp.MustCompile(`(?im)(^\s*|["'])` + bare + `($|["'\s<>=!~;\[])`)
	set := &tools.Set{Site: tools.Site{Workspace: copied}}
	for _, file := range files {
		if !project.IsManifest(file) {
			continue
		}
		if text, err := set.Text(file); err == nil && named.MatchString(text) {
			return name
		}
	}
	return ""
}
