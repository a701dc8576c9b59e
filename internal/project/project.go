// Package project turns a workspace's manifests into the recipe of an image that holds its dependencies.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/text/textfile"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

const (
	mib              = 1 << 20
	maxManifestBytes = 32 * mib
	maxManifests     = 500
)

// Recipe is a project's image, not yet built. It holds its own copy of what it read, so what is built is what was shown.
type Recipe struct {
	// Text is the offer, in a few plain lines. It quotes the manifests, which are untrusted.
	Text string
	// Manifests lists every file of the workspace that the build sees. A copy of just these gives the same recipe.
	Manifests []string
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

// draft is a recipe that each language adds to.
type draft struct {
	workspace *workspace.Workspace
	manifests []string
	// project collects the build's files and the limits.
	project sandbox.Project
	// debian lists system packages. stages are thrown away, and final is the lines of the stage that is kept.
	debian, stages, final []string
	// installs says in words what is installed, and notes what is not.
	installs, notes []string
	toolchains      []string
}

// Detect reads the manifests at the workspace's root. Packages are further names that ValidName accepts.
// It returns nil when there is nothing to build.
func Detect(w *workspace.Workspace, packages []string) (*Recipe, error) {
	extra := map[string][]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(packages))) {
		if err := ValidName(name); err != nil {
			return nil, err
		}
		source, bare := splitName(name)
		extra[source] = append(extra[source], bare)
	}
	d := &draft{workspace: w, project: sandbox.Project{Files: map[string][]byte{}}, debian: extra["apt"]}
	if err := errors.Join(d.addPython(extra[""]), d.addNode(extra["npm"]), d.addGo()); err != nil {
		return nil, err
	}
	if len(d.debian)+len(d.stages) == 0 {
		return nil, nil
	}
	d.needs(1024*mib, 256*mib, 128, 1)
	d.debian = slices.Compact(slices.Sorted(slices.Values(d.debian)))
	d.project.Dockerfile = d.dockerfile()
	return &Recipe{Text: d.text(), Manifests: d.manifests, Toolchains: d.toolchains, Timeout: 2 * time.Minute, project: d.project}, nil
}

// read returns a manifest as UTF-8 with \n line ends, and whether it exists.
func (d *draft) read(name string) (string, bool, error) {
	data, size, err := d.workspace.ReadFile(name, maxManifestBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	if size > maxManifestBytes {
		return "", false, fmt.Errorf("%s is larger than %d MiB", name, maxManifestBytes/mib)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", name, err)
	}
	if !slices.Contains(d.manifests, name) {
		d.manifests = append(d.manifests, name)
	}
	if len(d.manifests) > maxManifests {
		return "", false, fmt.Errorf("the project has more than %d manifests; open one of its parts as the workspace", maxManifests)
	}
	return text, true, nil
}

func (d *draft) needs(memoryBytes, tmpBytes, pids int64, cpus float64) {
	p := &d.project
	p.MemoryBytes, p.TmpBytes, p.Pids, p.CPUs = max(p.MemoryBytes, memoryBytes), max(p.TmpBytes, tmpBytes), max(p.Pids, pids), max(p.CPUs, cpus)
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// dockerfile holds no text from a manifest or a package's name: those travel in files, where no shell reads them.
func (d *draft) dockerfile() string {
	system := "ARG SANDBOX\nFROM ${SANDBOX} AS system\nUSER root"
	if len(d.debian) > 0 {
		d.project.Files["debian.txt"] = lines(d.debian)
		system += `
COPY debian.txt /opt/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs -a /opt/debian.txt apt-get install -y --no-install-recommends \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*`
	}
	final := strings.Join(slices.Concat([]string{"FROM system"}, d.final, []string{"USER 1000:1000\n"}), "\n")
	return strings.Join(slices.Concat([]string{system}, d.stages, []string{final}), "\n\n")
}

func (d *draft) text() string {
	var text strings.Builder
	if len(d.manifests) > 0 {
		fmt.Fprintf(&text, "Manifests: %s\n", strings.Join(d.manifests, ", "))
	}
	if len(d.debian) > 0 {
		fmt.Fprintf(&text, "Debian: %s\n", strings.Join(d.debian, ", "))
	}
	text.Write(lines(d.installs))
	p := d.project
	fmt.Fprintf(&text, "Limits rise to at least: memory %d MB, /tmp %d MB, %d processes, %g CPU\n", p.MemoryBytes/mib, p.TmpBytes/mib, p.Pids, p.CPUs)
	text.WriteString("The build has network access and runs the packages' install scripts. It sees no file of the project but the manifests.\n")
	for _, note := range d.notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	return text.String()
}

func lines(list []string) []byte {
	if len(list) == 0 {
		return nil
	}
	return []byte(strings.Join(list, "\n") + "\n")
}
