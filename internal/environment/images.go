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
)

// Keys of the workspace's memory. A call can edit the manifests and a build has
// a network, so an image is only ever built from a frozen copy that the user was shown.
const (
	builtFrom     = "dependencies.built_from"
	builtPackages = "dependencies.packages"
	// builtWithout lists, one a line, the toolchains and manifests that failed, or that the user left out.
	builtWithout = "dependencies.without"
	declinedFrom = "dependencies.declined"
)

// Images knows what the user has had built for a workspace, and builds more with their consent.
type Images struct{ setup Setup }

// Images are those of the workspace: its devcontainer, and the project's dependencies on top of the base.
func (s Setup) Images() Images { return Images{s} }

// builtRecipe is the one that the user last had built, if any.
func (i Images) builtRecipe() *project.Recipe { return i.builtRecipeOn(i.builtBase() != "") }

func (i Images) builtRecipeOn(devcontainer bool) *project.Recipe {
	dir := i.setup.Memory().Get(builtFrom)
	if dir == "" || !exists(dir) {
		return nil
	}
	without := strings.Split(i.setup.Memory().Get(builtWithout), "\n")
	options := project.Options{Packages: i.Packages(), Without: without, OnDevcontainer: devcontainer}
	recipe, _ := recipeOf(dir, options) // the next offer says what is wrong with it
	return recipe
}

// Packages are those that the user installed by name.
func (i Images) Packages() []string { return strings.Fields(i.setup.Memory().Get(builtPackages)) }

func recipeOf(dir string, options project.Options) (*project.Recipe, error) {
	folder, err := workspace.OpenCopy(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return project.Detect(folder, options)
}

// Equipment names what the workspace's own image adds to the sandbox, and returns the time limit of a call there.
func (i Images) Equipment() (toolchains []string, timeout time.Duration) {
	if i.builtBase() != "" {
		toolchains, timeout = []string{"the tools of the project's devcontainer"}, 2*time.Minute
	}
	if recipe := i.builtRecipe(); recipe != nil {
		toolchains, timeout = slices.Concat(toolchains, recipe.Toolchains, recipe.Packages), recipe.Timeout
	}
	if i.setup.Config.TimeoutGiven {
		return toolchains, i.setup.Config.Timeout
	}
	return toolchains, max(timeout, i.setup.Config.Timeout)
}

// ManifestStamp is cheap, and changes when a manifest appears, changes or goes.
func (i Images) ManifestStamp(ctx context.Context) string {
	var stamp strings.Builder
	names, _ := i.setup.Workspace.Files(ctx, 20_000)
	for _, name := range names {
		if !project.IsManifest(name) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(i.setup.Workspace.Dir(), name)); err == nil {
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
	// Failed are the toolchains and manifests that Offer could not install.
	Failed []string

	// skipped says what is wrong with each manifest that cannot be used.
	skipped []string
	// leftOut are the manifests whose dependencies the user chose to do without.
	leftOut        []string
	onDevcontainer bool
	dir, digest    string
	packages       []string
	recipe         *project.Recipe
	// present is the recipe of the image in use, if there is one.
	present *project.Recipe
}

// Plan returns an image with the present manifests and these further packages, or nil if it would add nothing.
func (i Images) Plan(names []string) (*Plan, error) {
	p := &Plan{packages: i.Packages(), onDevcontainer: i.builtBase() != ""}
	for _, name := range names {
		if err := project.ValidName(name); err != nil {
			return nil, err
		}
		if !slices.Contains(p.packages, name) {
			// Two versions of one package would fail this build and every later one.
			p.packages = slices.DeleteFunc(p.packages,
				func(old string) bool { return unversioned(old) == unversioned(name) })
			p.packages, p.Added = append(p.packages, name), append(p.Added, name)
		}
	}
	recipe, err := project.Detect(i.setup.Workspace, p.options())
	if err != nil || recipe == nil {
		return nil, err
	}
	p.skipped = recipe.Skipped
	content, err := trust.Snapshot(i.setup.Workspace.Dir(), recipe.Manifests...)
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
	isOther := func(f trust.File) bool { return !project.IsManifest(f.Path) }
	p.digest = state.DigestFiles(slices.DeleteFunc(slices.Clone(content.Files), isOther))
	p.compare(i.setup.Memory().Get(builtFrom), i.builtRecipe(), content.Files)
	return p, nil
}

func (p *Plan) options() project.Options {
	without := slices.Concat(p.leftOut, p.Failed)
	return project.Options{Packages: p.packages, Without: without, OnDevcontainer: p.onDevcontainer}
}

// inSubfolders lists the manifests to install that lie below the top folder, if that has one of its own.
// A large repository often has dozens, for examples, fixtures and its web site.
func (p *Plan) inSubfolders() []string {
	if len(p.recipe.InSubfolders) == len(p.recipe.Installs) {
		return nil
	}
	return p.recipe.InSubfolders
}

// leaveOut takes the dependencies of some manifests out of the plan.
func (p *Plan) leaveOut(manifests []string) (err error) {
	p.leftOut = manifests
	p.recipe, err = recipeOf(p.dir, p.options())
	if err == nil {
		p.Manifests = slices.DeleteFunc(p.Manifests, func(name string) bool {
			return strings.Contains(name, "/") && !slices.Contains(p.recipe.Installs, name)
		})
	}
	return err
}

func unversioned(name string) string {
	constraint := strings.IndexAny(name, "=<>!~[")
	if constraint > 0 && !strings.Contains(name, ":") {
		return strings.ToLower(name[:constraint])
	}
	at := strings.LastIndexByte(name, '@')
	if at > 0 && name[at-1] != ':' {
		return name[:at]
	}
	return strings.ToLower(name)
}

func (p *Plan) compare(builtDir string, built *project.Recipe, files []trust.File) {
	p.present = built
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

// ShowEdits adds what calls changed in the manifests to the offer of a first image.
// Later offers compare with the present image instead.
func (p *Plan) ShowEdits(edits []workspace.Change) {
	if p != nil && p.present == nil {
		p.Changes = slices.DeleteFunc(edits,
			func(c workspace.Change) bool { return !slices.Contains(p.recipe.Manifests, c.Path) })
	}
}

// SameManifests reports whether other, which may be nil, was made from the same manifests.
func (p *Plan) SameManifests(other *Plan) bool { return other != nil && p.digest == other.digest }

// Adds names what the image would gain, or has gained.
func (p *Plan) Adds() string {
	if len(p.Failed) == 0 {
		return listGains(p.Added, p.newManifests())
	}
	return fmt.Sprintf("%s (without %s)", listGains(p.Added, p.recipe.Installs), listFailed(p.Failed))
}

// newManifests leaves out, for a first image, the many files that only set or lock a version.
func (p *Plan) newManifests() []string {
	if p.present == nil && len(p.recipe.Installs) > 0 {
		return p.recipe.Installs
	}
	return p.Manifests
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
func (i Images) WorthOffering(p *Plan, edited bool) bool {
	if p == nil || len(p.Manifests) == 0 {
		return false
	}
	declined := i.setup.Memory().Get(declinedFrom)
	return declined == "" || declined != p.digest && (edited || i.setup.Memory().Get(builtFrom) != "")
}

// Decline keeps a plan's manifests from being offered again.
func (i Images) Decline(p *Plan) error { return i.setup.Memory().Set(declinedFrom, p.digest) }

// ErrNoDependencies means that there is nothing to put in a project's image.
var ErrNoDependencies = errors.New("this workspace has no manifest, such as pyproject.toml, package.json or go.mod; " +
	"name packages, as in /install rich npm:lodash apt:jq")

// Offer asks whether to build a plan, and builds it. Lead comes first in the question.
func (i Images) Offer(
	ctx context.Context, user conversation.User, p *Plan, lead ...conversation.Section,
) (built bool, err error) {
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
	question := conversation.Question{
		Title: title, Body: body,
		Choices: []conversation.Choice{{Key: 'y', Label: "build it"}, {Key: 'n', Label: "not now"}},
	}
	const buildAll, buildTop = 0, 2
	below := p.inSubfolders()
	if len(below) > 0 {
		question.Choices = append(question.Choices, conversation.Choice{Key: 't', Label: "only the top folder's"})
	}
	dockerfile := conversation.Section{Code: p.recipe.Project().Dockerfile, Language: "Dockerfile"}
	answer, err := askWithDetails(ctx, user, question, "Dockerfile", dockerfile)
	if err != nil || answer != buildAll && answer != buildTop {
		return false, err
	}
	if answer == buildTop {
		if err := p.leaveOut(below); err != nil {
			return false, err
		}
	}
	// An earlier refusal is over, also if the build fails.
	box, err := i.setup.Sandbox(nil)
	err = errors.Join(err, i.setup.Memory().Set(declinedFrom, ""))
	if err != nil {
		return false, err
	}
	if err := p.build(ctx, user, box); err != nil {
		return false, err
	}
	return true, errors.Join(
		i.setup.Memory().Set(builtPackages, strings.Join(p.packages, " ")),
		i.setup.Memory().Set(builtWithout, strings.Join(p.options().Without, "\n")),
		i.setup.Memory().Set(builtFrom, p.dir),
	)
}

// askWithDetails adds a choice that shows the details in place of the body, and then one that leads back.
func askWithDetails(
	ctx context.Context, asker conversation.Asker, question conversation.Question, label string,
	details ...conversation.Section,
) (int, error) {
	other, toggle := question, len(question.Choices)
	other.Body = details
	other.Choices = append(slices.Clip(question.Choices), conversation.Choice{Key: 'd', Label: "back"})
	question.Choices = append(slices.Clip(question.Choices),
		conversation.Choice{Key: 'd', Label: label, Shows: details})
	for ; ; question, other = other, question {
		if answer, err := asker.Ask(ctx, question); err != nil || answer != toggle {
			return answer, err
		}
	}
}

// Lend gives this workspace's image to the workspace dir of another Sandpiper, whose state folder is stateDir.
func (i Images) Lend(stateDir, dir string) error {
	other := trust.Open(stateDir, dir)
	return errors.Join(
		other.Set(builtFrom, i.setup.Memory().Get(builtFrom)),
		other.Set(builtWithout, i.setup.Memory().Get(builtWithout)),
		other.Set(builtPackages, i.setup.Memory().Get(builtPackages)),
	)
}

// IsBuilt reports whether the workspace's image already has all that the plan names.
func (p *Plan) IsBuilt() bool { return len(p.Added)+len(p.Manifests) == 0 }

// Digest changes when the plan's manifests do.
func (p *Plan) Digest() string { return p.digest }
