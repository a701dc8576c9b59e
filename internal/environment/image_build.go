package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/sandbox"
)

// buildFailure is what a failed build says of its cause.
type buildFailure struct {
	err error
	// parts are the toolchain or the manifests that failed.
	parts []string
	// compiler has the further packages with which the build might compile what it could not.
	compiler []string
}

// build builds the plan's image. After a failure it offers a compiler, if one was lacking. Otherwise it goes on without
// the parts that failed. So an image always has all that its recipe names, and the next offer tries the rest again.
func (p *Plan) build(ctx context.Context, user conversation.User, box sandbox.Config) error {
	next := *p
	var warnings []string
	for {
		failure := next.buildOnce(ctx, user, box)
		if failure == nil {
			break
		}
		if ctx.Err() != nil {
			return failure.err
		}
		compile, err := offerCompiler(ctx, user, failure)
		switch {
		case err != nil:
			return err
		case compile:
			next.packages = slices.Concat(next.packages, failure.compiler)
			next.Added = slices.Concat(next.Added, failure.compiler)
		case len(failure.parts) == 0:
			return failure.err
		default:
			next.Failed = slices.Concat(next.Failed, failure.parts)
			warnings = append(warnings, fmt.Sprintf("The image lacks %s; /install tries again. The cause: %v",
				listFailed(failure.parts), errors.Unwrap(failure.err)))
		}
		next.recipe, err = recipeOf(p.dir, next.options())
		if err != nil || !compile && !p.gainsFrom(next.recipe, next.Failed) {
			return failure.err
		}
	}
	*p = next
	for _, warning := range warnings {
		user.Show(conversation.Notice{Level: conversation.Warning, Text: warning})
	}
	return nil
}

// buildOnce returns nil if the image was built.
func (p *Plan) buildOnce(ctx context.Context, user conversation.User, box sandbox.Config) *buildFailure {
	var failure buildFailure
	box.Project = p.recipe.Project()
	box.Progress = func(line string) {
		manifest, ok := p.recipe.FailedInstall(line)
		if ok && !slices.Contains(failure.parts, manifest) {
			failure.parts = append(failure.parts, manifest)
		}
		for _, name := range project.PackagesToCompile(line) {
			if !slices.Contains(p.packages, name) && !slices.Contains(failure.compiler, name) {
				failure.compiler = append(failure.compiler, name)
			}
		}
	}
	failure.err = build(ctx, user, box)
	if failure.err == nil {
		return nil
	}
	if toolchain, ok := p.recipe.FailedToolchain(failure.err); ok {
		failure.parts = []string{toolchain}
	}
	return &failure
}

// offerCompiler reports whether the user wants to build again with the packages that a failure lacked.
func offerCompiler(ctx context.Context, user conversation.User, failure *buildFailure) (yes bool, err error) {
	if len(failure.compiler) == 0 {
		return false, nil
	}
	what := "A package"
	if len(failure.parts) > 0 {
		what += " in " + strings.Join(failure.parts, " or ")
	}
	text := what + " comes only as source code, and has to be compiled.\n" +
		"Packages: " + strings.Join(failure.compiler, ", ")
	question := conversation.Question{
		Title: "Add what it takes to compile, and build again?", Body: []conversation.Section{{Text: text}},
		Choices: []conversation.Choice{{Key: 'y', Label: "build it"}, {Key: 'n', Label: "not now"}},
	}
	log := conversation.Section{Code: errors.Unwrap(failure.err).Error(), Language: "text"}
	answer, err := askWithDetails(ctx, user, question, "the build's log", log)
	if err == nil && answer != 0 {
		user.Show(conversation.Notice{
			Level: conversation.Info, Text: "To compile it later: /install " + strings.Join(failure.compiler, " "),
		})
	}
	return err == nil && answer == 0, err
}

// gainsFrom reports whether a recipe that leaves out the failed parts still adds something, and all that was named.
// It must keep what works today: an image with yesterday's dependencies is better than one with none.
func (p *Plan) gainsFrom(recipe *project.Recipe, failed []string) bool {
	if recipe == nil || p.losesWith(recipe) {
		return false
	}
	isLost := func(name string) bool { return !slices.Contains(recipe.Packages, name) }
	if len(p.Added) > 0 {
		return !slices.ContainsFunc(p.Added, isLost)
	}
	isNew := func(manifest string) bool { return slices.Contains(p.Manifests, manifest) }
	// C and C++ have tools, and nothing to install with them.
	hasOtherTools := p.present == nil && !slices.ContainsFunc(failed, project.IsManifest)
	return hasOtherTools || slices.ContainsFunc(recipe.Installs, isNew)
}

// losesWith reports whether a recipe lacks an install that the plan wanted, and that the present image has.
func (p *Plan) losesWith(recipe *project.Recipe) bool {
	if p.present == nil {
		return false
	}
	wanted, kept := slices.Concat(p.recipe.Installs, p.recipe.Packages), slices.Concat(recipe.Installs, recipe.Packages)
	return slices.ContainsFunc(slices.Concat(p.present.Installs, p.present.Packages), func(name string) bool {
		return slices.Contains(wanted, name) && !slices.Contains(kept, name)
	})
}

// listFailed words the parts of a Plan that are left out.
func listFailed(parts []string) string {
	var toolchains, manifests []string
	for _, part := range parts {
		if project.IsManifest(part) {
			manifests = append(manifests, part)
		} else {
			toolchains = append(toolchains, part)
		}
	}
	return listGains(toolchains, manifests)
}
