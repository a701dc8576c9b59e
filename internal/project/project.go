// Package project turns a workspace's manifests into the recipe of an image that holds its toolchains and dependencies.
// It reads only what chooses a tool or a version. The package managers read the rest, in the build.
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

// Recipe is a project's image, not yet built. It holds its own copy of what it read, so what is built is what was shown.
type Recipe struct {
	// Text is the offer, in a few plain lines. It quotes the manifests, which are untrusted.
	Text string
	// Manifests lists every file of the workspace that the build sees. A copy of just these gives the same recipe.
	Manifests []string
	// Sources are those of the Manifests that only describe the project, such as its README.
	Sources []string
	// Digest changes when the dependencies may have. An edit to one of the Sources, or to a script in package.json, leaves it alone.
	Digest string
	// Toolchains names what the image adds, such as "Node.js 22", for the model.
	Toolchains []string
	// Timeout is a limit for calls that suits the project's tests.
	Timeout time.Duration

	project sandbox.Project
}

// Project returns the layer for sandbox.Config.
func (r *Recipe) Project() *sandbox.Project {
	project := r.project
	project.Files = maps.Clone(project.Files)
	return &project
}

// draft is a recipe that each ecosystem adds to.
type draft struct {
	*tree
	image
	toolchains []string
	// origins are the manifests whose dependencies are installed.
	origins []string
	// heavy is set for tools that compile, or start a process for each test.
	heavy bool
}

// Detect finds the projects in the workspace and its subfolders. Packages are further names that ValidName accepts.
// It returns nil when there is nothing to build.
func Detect(w *workspace.Workspace, packages []string) (*Recipe, error) {
	packages = slices.Compact(slices.Sorted(slices.Values(packages)))
	named := map[string][]string{}
	for _, name := range packages {
		if err := ValidName(name); err != nil {
			return nil, err
		}
		source, bare := splitName(name)
		named[source] = append(named[source], bare)
	}
	d := &draft{tree: listTree(w), image: image{debian: named["apt"], files: map[string][]byte{}}}
	// Ecosystems that need the compiler come first, so that they share its layer.
	for _, add := range []func(){d.addNative, d.addRust, d.addGo, d.addJava, func() { d.addNode(named["npm"]) }, func() { d.addPython(named[""]) }} {
		add()
	}
	if err := errors.Join(d.problems...); err != nil {
		return nil, err
	}
	if len(d.toolchains)+len(packages) == 0 {
		return nil, nil
	}
	recipe := &Recipe{
		Manifests: slices.Sorted(maps.Keys(d.texts)), Sources: slices.Sorted(slices.Values(d.sources)),
		Toolchains: d.toolchains, Timeout: 2 * time.Minute,
		project: sandbox.Project{MemoryBytes: 2048 * mib, TmpBytes: 512 * mib, Pids: 256, CPUs: 2},
	}
	if d.heavy {
		recipe.Timeout = 5 * time.Minute
		recipe.project = sandbox.Project{MemoryBytes: 4096 * mib, TmpBytes: 1024 * mib, Pids: 1024, CPUs: 4}
	}
	recipe.project.Dockerfile, recipe.project.Files = d.render()
	recipe.Digest = digest(recipe.project.Dockerfile, d.steps, d.debian)
	recipe.Text = d.offer(recipe, packages)
	return recipe, nil
}

func (d *draft) offer(r *Recipe, packages []string) string {
	var text strings.Builder
	line := func(label string, list []string) {
		if len(list) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", label, strings.Join(list, ", "))
		}
	}
	line("Tools", d.toolchains)
	line("Dependencies of", abridge(d.origins))
	line("Packages", packages)
	size := "Only the packages take space."
	if megabytes := d.megabytes(); megabytes > 0 {
		size = fmt.Sprintf("About %d MB, plus the packages.", megabytes)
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
	paths = slices.SortedStableFunc(slices.Values(paths), func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) })
	if len(paths) <= most {
		return paths
	}
	return append(paths[:most-1], fmt.Sprintf("and %d more", len(paths)-most+1))
}

// use adds a toolchain whose work needs the higher limits.
func (d *draft) use(t toolchain) {
	d.addToolchain(t)
	d.toolchains, d.heavy = append(d.toolchains, t.title), true
}

// install has a command install the dependencies of a manifest, in its folder.
func (d *draft) install(with *installer, manifest string, command ...string) {
	d.origins = append(d.origins, manifest)
	with.run(manifest, path.Dir(manifest), command...)
}
