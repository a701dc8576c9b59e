package project

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

//go:embed build/*.sh build/*.py build/*.java build/*.gradle
var scripts embed.FS

// image is a stack of layers. Toolchains come first, each the same for every project, so that projects share them.
// The Dockerfile holds no text from a manifest but the digits of a version.
type image struct {
	layers []layer
	debian []string
	// fetched has the titles of the layers that fetch a toolchain.
	fetched []string
	// files and steps are what the last layer, of the dependencies, sees and does.
	files map[string][]byte
	steps []string
	// folders are the node_modules of the workspace that the image provides.
	folders []string
}

type layer struct {
	title, dockerfile string
	// scripts are copied from a folder of this name, and so is a toolchain's setup.
	folder, setup string
	scripts       []string
	megabytes     int
}

// fetching is a layer that uses the host's settings, in a stage that is thrown away.
const fetching = `FROM ${SANDBOX} AS work
COPY %s /build/
COPY build-settings /build-settings/
USER root
RUN bash /build/%s
FROM ${SANDBOX}
COPY --from=work /out/ /`

func uvLayer() layer {
	return layer{
		title: "uv", folder: "uv", scripts: []string{"common.sh", "uv.sh"}, megabytes: 50,
		dockerfile: fmt.Sprintf(fetching, "uv", "uv.sh") + `
ENV PATH=/opt/project/bin:/opt/project/venv/bin:/opt/sandpiper/bin:$PATH:/node_modules/.bin \
    UV_OFFLINE=1 UV_NO_SYNC=1 UV_PROJECT_ENVIRONMENT=/opt/project/venv`,
	}
}

func compilerLayer() layer {
	return layer{title: "C compiler", megabytes: 250, dockerfile: `FROM ${SANDBOX}
USER root
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends g++ make pkg-config \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
USER 1000:1000`}
}

// toolchain is a part of conda-forge.
type toolchain struct {
	title, folder string
	specs         []string
	// programs go on the path, and env into the image.
	programs, env []string
	// setup names a script that finishes the toolchain, if it needs one.
	setup     string
	megabytes int
}

func (m *image) add(l layer) {
	if !slices.ContainsFunc(m.layers, func(known layer) bool { return known.title == l.title }) {
		m.layers = append(m.layers, l)
	}
}

func (m *image) addToolchain(t toolchain) {
	m.add(uvLayer())
	l := layer{
		title: t.title, folder: t.folder, setup: t.setup, megabytes: t.megabytes,
		scripts: []string{"common.sh", "conda.py", "toolchain.sh"},
	}
	arguments := append([]string{t.folder, strings.Join(t.programs, " ")}, t.specs...)
	l.dockerfile = fmt.Sprintf(fetching, t.folder, "toolchain.sh "+quote(arguments))
	if len(t.env) > 0 {
		l.dockerfile += "\nENV " + strings.Join(t.env, " ")
	}
	m.add(l)
	m.fetched = append(m.fetched, t.title)
}

func (m *image) megabytes() (sum int) {
	for _, l := range m.layers {
		sum += l.megabytes
	}
	return sum
}

// installer adds one ecosystem's files and steps to the last layer.
type installer struct {
	image *image
	// root stands for the workspace in the build.
	root string
	// key stands for all that was added so far. A step whose key is unchanged need not run again.
	key string
}

// give shows the build a file that decides what is installed.
func (i *installer) give(name, text string) {
	i.show(name, text)
	i.key = digest(i.key, name, text)
}

// show shows the build a file whose edits call for no new install.
func (i *installer) show(name, text string) {
	i.image.files[path.Join("dependencies", i.root, name)] = []byte(text)
}

// run adds a command of install.sh, to run in a folder of the workspace.
func (i *installer) run(title, dir string, command ...string) {
	i.key = digest(i.key, dir, command)
	step := []string{"step", digest(title, dir, command[0]), i.key, title, path.Join(i.root, dir)}
	i.image.steps = append(i.image.steps, quote(append(step, command...)))
}

func quote(words []string) string {
	quoted := make([]string, len(words))
	for n, word := range words {
		quoted[n] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts)
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

const (
	debianPackages = `
COPY debian /opt/debian/
RUN bash /opt/debian/debian.sh`
	dependencies = `
FROM system AS work
COPY dependencies /
COPY build-settings /build-settings/
RUN python3 -IS /build/keep.py bash /build/install.sh
FROM system
COPY --from=work /out/ /
RUN xargs -0 -a /opt/project/removed rm -rf`
	// A volume takes the mode of the folder that it is mounted on.
	mountPoints = `
RUN xargs -0 -a /opt/project/mount-points mkdir -p -m 777`
)

// render returns the Dockerfile, in the layers that sandbox.Project describes, and all that it copies.
func (m *image) render() (dockerfile string, files map[string][]byte) {
	files = maps.Clone(m.files)
	copyScripts := func(folder string, names ...string) {
		for _, name := range names {
			files[folder+"/"+name], _ = scripts.ReadFile("build/" + name) // embedded
		}
	}
	var parts []string
	for _, l := range m.layers {
		parts = append(parts, "# layer: "+l.title+"\nARG SANDBOX\n"+l.dockerfile+"\n")
		copyScripts(l.folder, l.scripts...)
		if l.setup != "" {
			files[l.folder+"/"+l.folder+"-setup.sh"], _ = scripts.ReadFile("build/" + l.setup) // embedded
		}
	}
	last := ""
	if len(m.debian) > 0 {
		last += debianPackages
		files["debian/debian.txt"] = []byte(strings.Join(m.debian, "\n") + "\n")
		copyScripts("debian", "debian.sh")
	}
	if len(m.steps) > 0 {
		last += dependencies
		files["dependencies/build/steps.sh"] = []byte(strings.Join(m.steps, "\n") + "\n")
		copyScripts("dependencies/build",
			"common.sh", "conda.py", "fetch.gradle", "generated.py", "install.sh", "keep.py", "link.py", "Trust.java")
	}
	if len(m.folders) > 0 {
		last += mountPoints
	}
	if last != "" {
		const start = "# updated layer: dependencies\nARG SANDBOX\nFROM ${SANDBOX} AS system\nUSER root"
		parts = append(parts, start+last+"\nUSER 1000:1000\n")
	}
	return strings.Join(parts, "\n"), files
}
