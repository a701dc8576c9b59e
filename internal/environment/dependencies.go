package environment

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/state"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// What the workspace's memory holds of its image. A call can edit the manifests and a build has
// a network, so an image is only ever built from a frozen copy that the user was shown.
const (
	builtFrom     = "dependencies.built_from"
	builtPackages = "dependencies.packages"
	// builtWithout lists, one a line, the manifests whose dependencies could not be installed.
	builtWithout = "dependencies.without"
	declinedFrom = "dependencies.declined"
)

// builtRecipe is the one that the user last had built, if any.
func (s Setup) builtRecipe() *project.Recipe { return s.builtRecipeOn(s.builtBase() != "") }

func (s Setup) builtRecipeOn(devcontainer bool) *project.Recipe {
	dir := s.Memory().Get(builtFrom)
	if dir == "" || !exists(dir) {
		return nil
	}
	without := strings.Split(s.Memory().Get(builtWithout), "\n")
	options := project.Options{Packages: s.Packages(), Without: without, OnDevcontainer: devcontainer}
	recipe, _ := recipeOf(dir, options) // the next offer says what is wrong with it
	return recipe
}

// Packages are those that the user installed by name.
func (s Setup) Packages() []string { return strings.Fields(s.Memory().Get(builtPackages)) }

func recipeOf(dir string, options project.Options) (*project.Recipe, error) {
	folder, err := workspace.OpenCopy(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return project.Detect(folder, options)
}

// Equipment names what the workspace's own image adds to the sandbox, and returns the time limit of a call there.
func (s Setup) Equipment() (toolchains []string, timeout time.Duration) {
	if s.builtBase() != "" {
		toolchains, timeout = []string{"the tools of the project's devcontainer"}, 2*time.Minute
	}
	if recipe := s.builtRecipe(); recipe != nil {
		toolchains, timeout = slices.Concat(toolchains, recipe.Toolchains, s.Packages()), recipe.Timeout
	}
	if s.Config.TimeoutGiven {
		return toolchains, s.Config.Timeout
	}
	return toolchains, max(timeout, s.Config.Timeout)
}

// ManifestStamp is cheap, and changes when a manifest appears, changes or goes.
func (s Setup) ManifestStamp(ctx context.Context) string {
	var stamp strings.Builder
	names, _ := s.Workspace.Files(ctx, 20_000)
	for _, name := range names {
		if !project.IsManifest(name) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(s.Workspace.Dir(), name)); err == nil {
			fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// Plan is a project's image that could be built, from a frozen copy of the manifests.
type Plan struct {
	// Added are the named packages that the present image lacks.
	Added []string
	// Manifests are those that the present image was not built from.
	Manifests []string
	// Changes say how the files that the build sees differ from those of the present image, if there is one.
	Changes []workspace.Change
	// Failed are the manifests whose dependencies Offer had to leave out.
	Failed []string

	// skipped says what is wrong with each manifest that cannot be used.
	skipped        []string
	onDevcontainer bool
	dir, digest    string
	packages       []string
	recipe         *project.Recipe
	// first is set if there is no present image.
	first bool
}

// Plan returns the image with the manifests as they are now and these further packages, or nil if it would hold nothing.
func (s Setup) Plan(names []string) (*Plan, error) {
	p := &Plan{packages: s.Packages(), onDevcontainer: s.builtBase() != ""}
	for _, name := range names {
		if err := project.ValidName(name); err != nil {
			return nil, err
		}
		if !slices.Contains(p.packages, name) {
			// Two versions of one package would fail this build and every later one.
			p.packages = slices.DeleteFunc(p.packages, func(old string) bool { return unversioned(old) == unversioned(name) })
			p.packages, p.Added = append(p.packages, name), append(p.Added, name)
		}
	}
	recipe, err := project.Detect(s.Workspace, p.options())
	if err != nil || recipe == nil {
		return nil, err
	}
	p.skipped = recipe.Skipped
	content, err := trust.Snapshot(s.Workspace.Dir(), recipe.Manifests...)
	if err != nil {
		return nil, err
	}
	p.dir, err = content.Export(state.CacheDir())
	if err != nil {
		return nil, err
	}
	p.recipe, err = recipeOf(p.dir, p.options())
	if err != nil || p.recipe == nil {
		return nil, err
	}
	p.digest = state.DigestFiles(slices.DeleteFunc(slices.Clone(content.Files), func(f trust.File) bool { return !project.IsManifest(f.Path) }))
	p.compare(s.Memory().Get(builtFrom), s.builtRecipe(), content.Files)
	return p, nil
}

func (p *Plan) options() project.Options {
	return project.Options{Packages: p.packages, Without: p.Failed, OnDevcontainer: p.onDevcontainer}
}

func unversioned(name string) string {
	if i := strings.IndexAny(name, "=<>!~["); i > 0 && !strings.Contains(name, ":") {
		return strings.ToLower(name[:i])
	}
	if i := strings.LastIndexByte(name, '@'); i > 0 && name[i-1] != ':' {
		return name[:i]
	}
	return strings.ToLower(name)
}

func (p *Plan) compare(builtDir string, built *project.Recipe, files []trust.File) {
	p.first = built == nil
	if built != nil && reflect.DeepEqual(built.Project(), p.recipe.Project()) {
		return
	}
	for _, file := range files {
		if built != nil {
			old, err := fs.ReadFile(os.DirFS(builtDir), file.Path)
			if err == nil && bytes.Equal(old, file.Data) {
				continue
			}
			change := workspace.Change{Path: file.Path, Kind: workspace.Modified}
			if err != nil {
				change.Kind = workspace.Added
			}
			change.Diff, change.Added, change.Removed = workspace.Diff(string(old), string(file.Data))
			p.Changes = append(p.Changes, change)
		}
		if (built == nil || built.Digest != p.recipe.Digest) && !slices.Contains(p.recipe.Sources, file.Path) {
			p.Manifests = append(p.Manifests, file.Path)
		}
	}
}

// ShowEdits has the offer of a first image, which has none to be compared with, show what calls did to the files that its build sees.
func (p *Plan) ShowEdits(edits []workspace.Change) {
	if p != nil && p.first {
		p.Changes = slices.DeleteFunc(edits, func(c workspace.Change) bool { return !slices.Contains(p.recipe.Manifests, c.Path) })
	}
}

// SameManifests reports whether other, which may be nil, was made from the same manifests.
func (p *Plan) SameManifests(other *Plan) bool { return other != nil && p.digest == other.digest }

// Adds names what the image would gain, or has gained.
func (p *Plan) Adds() string {
	if len(p.Failed) == 0 {
		return listGains(p.Added, p.Manifests)
	}
	return fmt.Sprintf("%s (those of %s could not be installed)",
		listGains(p.Added, p.recipe.Installs), strings.Join(p.Failed, ", "))
}

func listGains(packages, manifests []string) string {
	parts := slices.Clone(packages)
	switch count := len(manifests); {
	case count > 3:
		parts = append(parts, fmt.Sprintf("the dependencies of %s and %d more manifests", manifests[0], count-1))
	case count > 0:
		parts = append(parts, "the dependencies of "+strings.Join(manifests, ", "))
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return cmp.Or(strings.Join(parts, ""), "the project's dependencies")
}

// WorthOffering reports whether a plan's manifests are to be offered unasked: once, and again when they change,
// if the user took them or a call has just edited them.
func (s Setup) WorthOffering(p *Plan, edited bool) bool {
	if p == nil || len(p.Manifests) == 0 {
		return false
	}
	declined := s.Memory().Get(declinedFrom)
	return declined == "" || declined != p.digest && (edited || s.Memory().Get(builtFrom) != "")
}

// Decline keeps a plan's manifests from being offered again.
func (s Setup) Decline(p *Plan) error { return s.Memory().Set(declinedFrom, p.digest) }

// ErrNoDependencies means that there is nothing to put in a project's image.
var ErrNoDependencies = errors.New("this workspace has no manifest, such as pyproject.toml, package.json or go.mod; name packages, as in /install rich npm:lodash apt:jq")

// Offer asks whether to build a plan, and builds it. Lead comes first in the question.
func (s Setup) Offer(ctx context.Context, user conversation.User, p *Plan, lead ...conversation.Section) (built bool, err error) {
	if p == nil {
		return false, ErrNoDependencies
	}
	title := "Install this project's dependencies?"
	if len(p.Added) > 0 {
		title = "Install " + strings.Join(p.Added, ", ") + "?"
	}
	text := p.recipe.Text
	for _, problem := range p.skipped {
		text += "Skipped: " + problem + "\n"
	}
	body := append(slices.Clip(lead), conversation.Section{Text: strings.TrimSpace(text), Changes: p.Changes})
	question := conversation.Question{Title: title, Body: body, Choices: []conversation.Choice{{Key: 'y', Label: "build it"}, {Key: 'n', Label: "not now"}}}
	answer, err := askWithDetails(ctx, user, question, "Dockerfile", conversation.Section{Code: p.recipe.Project().Dockerfile, Language: "Dockerfile"})
	if err != nil || answer != 0 {
		return false, err
	}
	// An earlier refusal is over, also if the build fails.
	box, err := s.Sandbox(nil)
	if err = errors.Join(err, s.Memory().Set(declinedFrom, "")); err != nil {
		return false, err
	}
	if err := p.build(ctx, user, box); err != nil {
		return false, err
	}
	return true, errors.Join(
		s.Memory().Set(builtPackages, strings.Join(p.packages, " ")),
		s.Memory().Set(builtWithout, strings.Join(p.Failed, "\n")),
		s.Memory().Set(builtFrom, p.dir),
	)
}

// build builds the plan's image. If only some manifests fail, it builds once more without their dependencies.
// So an image always has all that its recipe names, and the next offer tries the failed ones again.
func (p *Plan) build(ctx context.Context, user conversation.User, box sandbox.Config) error {
	var failed []string
	box.Project = p.recipe.Project()
	box.Progress = func(line string) {
		manifest, ok := p.recipe.FailedInstall(line)
		if ok && !slices.Contains(failed, manifest) {
			failed = append(failed, manifest)
		}
	}
	firstErr := build(ctx, user, box)
	if firstErr == nil || ctx.Err() != nil || !p.gainsWithout(failed) {
		return firstErr
	}
	options := p.options()
	options.Without = failed
	recipe, err := recipeOf(p.dir, options)
	if err != nil {
		return firstErr
	}
	box.Project, box.Progress = recipe.Project(), nil
	if err := build(ctx, user, box); err != nil {
		return err
	}
	p.recipe, p.Failed = recipe, failed
	user.Show(conversation.Notice{Level: conversation.Warning, Text: fmt.Sprintf(
		"The image lacks the dependencies of %s; /install tries them again. With them, %v",
		strings.Join(failed, ", "), errors.Unwrap(firstErr))})
	return nil
}

// gainsWithout reports whether a build that leaves out the failed manifests would still add something.
func (p *Plan) gainsWithout(failed []string) bool {
	isGain := func(manifest string) bool {
		return !slices.Contains(failed, manifest) && slices.Contains(p.Manifests, manifest)
	}
	return len(failed) > 0 && (len(p.Added) > 0 || slices.ContainsFunc(p.recipe.Installs, isGain))
}

// askWithDetails adds a choice that shows the details in place of the body, and then one that leads back.
func askWithDetails(ctx context.Context, asker conversation.Asker, question conversation.Question, label string, details ...conversation.Section) (int, error) {
	other, toggle := question, len(question.Choices)
	other.Body, other.Choices = details, append(slices.Clip(question.Choices), conversation.Choice{Key: 'd', Label: "back"})
	question.Choices = append(slices.Clip(question.Choices), conversation.Choice{Key: 'd', Label: label, Shows: details})
	for ; ; question, other = other, question {
		if answer, err := asker.Ask(ctx, question); err != nil || answer != toggle {
			return answer, err
		}
	}
}
