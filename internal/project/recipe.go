package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

const mib = 1 << 20

// Recipe is a project's image, not yet built. It has a copy of what it read, so what is built is what was shown.
type Recipe struct {
	// Text is the offer, in a few plain lines. It quotes the manifests, which are untrusted.
	Text string
	// Manifests lists every file of the workspace that the build sees. A copy of just these gives the same recipe.
	Manifests []string
	// Sources are those of the Manifests that only describe the project, such as its README.
	Sources []string
	// Installs are those of the Manifests whose dependencies are installed.
	Installs []string
	// InSubfolders are those of the Installs that belong to a project below the top folder.
	InSubfolders []string
	// Packages are those of the Options that are installed. One that needs a toolchain is left out with that.
	Packages []string
	// Skipped says, for each manifest that cannot be used, what is wrong with it. It is not among the Manifests.
	Skipped []string
	// Digest changes when the dependencies may have, and not with the Sources or with a script in package.json.
	Digest string
	// Toolchains names what the image adds, such as "Node.js 22", for the model.
	Toolchains []string
	// Timeout is a limit for calls that suits the project's tests.
	Timeout time.Duration

	project sandbox.Project
	// fetched has the titles of the layers that fetch a toolchain.
	fetched []string
}

// Project returns the layer for sandbox.Config.
func (r *Recipe) Project() *sandbox.Project {
	project := r.project
	project.Files = maps.Clone(project.Files)
	return &project
}

// FailedInstall returns the one of Installs that a line of the build's log reports as failed, if it does.
func (r *Recipe) FailedInstall(line string) (manifest string, ok bool) {
	_, manifest, ok = strings.Cut(line, "Could not install ")
	return manifest, ok && slices.Contains(r.Installs, manifest)
}

// FailedToolchain returns the toolchain that a build's error says could not be fetched, if it does.
func (r *Recipe) FailedToolchain(err error) (title string, ok bool) {
	failed, ok := errors.AsType[*sandbox.LayerError](err)
	if !ok {
		return "", false
	}
	return failed.Title, slices.Contains(r.fetched, failed.Title)
}

// Options are what decides an image, besides the workspace's files.
type Options struct {
	// Packages are further names, which ValidName must accept.
	Packages []string
	// Without lists what is left out: the dependencies of a manifest, or a toolchain with all of its language.
	Without []string
	// OnDevcontainer says that the image starts from the project's own, which may have a Python that suits it.
	OnDevcontainer bool
}

// draft is a recipe that each ecosystem adds to.
type draft struct {
	*manifests
	image
	options Options
	// named has the Options' packages by their source: "" for PyPI, "npm" or "apt".
	named      map[string][]string
	toolchains []string
	// installs and packages are the manifests and the named packages that have a step.
	installs, packages []string
	inSubfolders       []string
	// heavy is set for tools that compile, or start a process for each test.
	heavy bool
}

// Detect finds the projects in the workspace and its subfolders. It returns nil when there is nothing to build.
// A manifest that cannot be used is skipped, and is an error only if that leaves nothing.
func Detect(w *workspace.Workspace, options Options) (*Recipe, error) {
	options.Packages = slices.Compact(slices.Sorted(slices.Values(options.Packages)))
	for _, name := range options.Packages {
		if err := ValidName(name); err != nil {
			return nil, err
		}
	}
	paths, unusable := listFiles(w), map[string]error{}
	var d *draft
	// What was made of a bad manifest must not stay in the recipe, so each one found means another pass.
	for known := -1; known < len(unusable); {
		known = len(unusable)
		d = newDraft(newManifests(w, paths, unusable), options)
	}
	if len(d.texts) > maxManifests {
		return nil, fmt.Errorf("the project has more than %d manifests; open one of its parts as the workspace",
			maxManifests)
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(unusable)) {
		problems = append(problems, unusable[name])
	}
	if len(d.toolchains)+len(options.Packages) == 0 {
		isTemplate := func(err error) bool { return errors.Is(err, errTemplate) }
		return nil, errors.Join(slices.DeleteFunc(problems, isTemplate)...)
	}
	recipe := d.recipe()
	for _, problem := range problems {
		recipe.Skipped = append(recipe.Skipped, problem.Error())
	}
	return recipe, nil
}

func newDraft(files *manifests, options Options) *draft {
	d := &draft{manifests: files, options: options, named: map[string][]string{}}
	for _, name := range options.Packages {
		source, bare := splitName(name)
		d.named[source] = append(d.named[source], bare)
	}
	d.image = image{debian: d.named["apt"], files: map[string][]byte{}}
	d.addPackages("apt")
	for _, ecosystem := range slices.Backward(ecosystems) {
		before := *d
		before.files = maps.Clone(d.files)
		ecosystem.Image(d)
		if slices.ContainsFunc(d.fetched, func(title string) bool { return !d.wants(title) }) {
			*d = before
		}
	}
	return d
}

// addPackages records that the named packages of a source are installed.
func (d *draft) addPackages(source string) {
	for _, name := range d.options.Packages {
		from, _ := splitName(name)
		if from == source {
			d.packages = append(d.packages, name)
		}
	}
}

func (d *draft) recipe() *Recipe {
	recipe := &Recipe{
		Manifests: slices.Sorted(maps.Keys(d.texts)), Sources: slices.Sorted(slices.Values(d.sources)),
		Installs: d.installs, Packages: d.packages, Toolchains: d.toolchains, Timeout: 2 * time.Minute,
		InSubfolders: d.inSubfolders, fetched: d.fetched,
		project: sandbox.Project{MemoryBytes: 2048 * mib, TmpBytes: 512 * mib, Pids: 256, CPUs: 2},
	}
	if d.heavy {
		recipe.Timeout = 5 * time.Minute
		recipe.project = sandbox.Project{MemoryBytes: 4096 * mib, TmpBytes: 1024 * mib, Pids: 1024, CPUs: 4}
	}
	recipe.project.Dockerfile, recipe.project.Files = d.render()
	recipe.project.Folders, recipe.project.FoldersFrom = d.folders, installedNodePackages
	recipe.Digest = digest(recipe.project.Dockerfile, d.steps, d.debian)
	recipe.Text = d.offer(recipe)
	return recipe
}

func (d *draft) offer(r *Recipe) string {
	var text strings.Builder
	line := func(label string, list []string) {
		if len(list) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", label, strings.Join(list, ", "))
		}
	}
	line("Tools", d.toolchains)
	line("Dependencies of", abridge(d.installs))
	line("Packages", d.options.Packages)
	size := "Only the packages take space."
	if len(d.layers) > 0 {
		size = fmt.Sprintf("About %d MB, plus the packages.", d.megabytes())
	}
	fmt.Fprintf(&text, "%s Calls get up to %d GB and %g CPUs.\n", size, r.project.MemoryBytes>>30, r.project.CPUs)
	text.WriteString("The build uses the network and runs the packages' install scripts.\n")
	if len(r.Sources) == 0 {
		text.WriteString("It sees no file of the project but the manifests.\n")
	}
	line("To install the project itself, it sees more than the manifests", abridge(r.Sources))
	for _, note := range d.notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	return text.String()
}

// abridge keeps the first few of a long list of paths, the shallowest first.
func abridge(paths []string) []string {
	const most = 6
	paths = slices.SortedStableFunc(slices.Values(paths),
		func(a, b string) int { return cmp.Compare(depth(a), depth(b)) })
	if len(paths) <= most {
		return paths
	}
	return append(paths[:most-1], fmt.Sprintf("and %d more", len(paths)-most+1))
}

// use adds a toolchain whose work needs the higher limits.
func (d *draft) use(t toolchain) {
	d.addToolchain(t)
	d.announce(t.title)
	d.heavy = true
}

// announce names a tool in the offer, and to the model.
func (d *draft) announce(title string) {
	if !slices.Contains(d.toolchains, title) {
		d.toolchains = append(d.toolchains, title)
	}
}

// wants reports whether a toolchain, or the dependencies of a manifest, are wanted.
func (d *draft) wants(name string) bool { return !slices.Contains(d.options.Without, name) }

// install has a command install the dependencies of a manifest, in its folder.
func (d *draft) install(with *installer, manifest string, command ...string) {
	d.installIn(with, manifest, path.Dir(manifest), command...)
}

func (d *draft) installIn(with *installer, manifest, dir string, command ...string) {
	if !d.wants(manifest) {
		return
	}
	if !slices.Contains(d.installs, manifest) {
		d.installs = append(d.installs, manifest)
		if dir != "." {
			d.inSubfolders = append(d.inSubfolders, manifest)
		}
	}
	with.run(manifest, dir, command...)
}
