package project

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"github.com/bmatcuk/doublestar/v4"

	"sandpiper/internal/textutil"
)

// installedNodePackages is where the image has each folder's node_modules, below the folder's path in the workspace.
const installedNodePackages = "/opt/project/node"

var (
	nodeSettings = []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs"}
	// nodeCodeNames are what .nvmrc may call a long-term release.
	nodeCodeNames = map[string]string{
		"lts/fermium": "14", "lts/gallium": "16", "lts/hydrogen": "18", "lts/iron": "20", "lts/jod": "22",
		"lts/krypton": "24",
	}
	preferredNodes = []version{{22}, {24}, {20}, {26}, {18}, {16}, {14}}
)

func (node) Manifests() []string {
	names := []string{"package.json", ".nvmrc", ".node-version"}
	for _, lock := range nodeLocks {
		names = append(names, lock.file)
	}
	return names
}

func (node) Image(d *draft) {
	members := map[string][]string{}
	// A package inside a member is its template or its tests' data.
	isMember := func(above, dir string) bool {
		if _, known := members[above]; !known && len(memberPatterns(d, above)) > 0 {
			members[above] = nodePackages(d, above)[1:]
		}
		return slices.ContainsFunc(members[above], func(member string) bool { return isInFolder(dir, member) })
	}
	dirs := d.projects(isMember, "package.json", "pnpm-workspace.yaml")
	named := d.named["npm"]
	if len(dirs)+len(named) == 0 {
		return
	}
	wanted := nodeVersion(d, dirs)
	d.use(toolchain{
		title: "Node.js " + wanted.first(1).String(), folder: "node", specs: []string{wanted.spec("nodejs", 1)},
		programs: []string{"node", "npm", "npx"}, megabytes: 200,
		env: []string{"NPM_CONFIG_OFFLINE=true", "NPM_CONFIG_UPDATE_NOTIFIER=false"},
	})
	modules := &installer{image: &d.image, root: "/build/node"}
	for _, dir := range dirs {
		manifest := d.in(dir, "package.json", "pnpm-workspace.yaml")[0]
		packages := nodePackages(d, dir)
		// A repository may have dozens of these, such as one for each platform that it publishes to.
		if dir != "." && len(packages) == 1 && readPackage(d, dir).needsNothing() {
			continue
		}
		giveNodeFiles(d, modules, dir, packages)
		installNodePackages(d, modules, manifest)
		// Where the image has no packages, the user's own may still do.
		if d.wants(manifest) {
			for _, dir := range packages {
				d.folders = append(d.folders, path.Join(dir, "node_modules"))
			}
		}
	}
	d.folders = slices.Compact(slices.Sorted(slices.Values(d.folders)))
	modules.root = "/"
	if len(named) > 0 {
		command := []string{"npm", "install", "--prefix", "/opt/project/named", "--no-audit", "--no-fund"}
		modules.run("packages from npm", ".", append(command, named...)...)
		d.addPackages("npm")
	}
	modules.run("node_modules", ".", append([]string{"python3", "-IS", "/build/link.py"}, d.folders...)...)
}

func readPackage(d *draft, dir string) (manifest packageJSON) {
	d.decode(path.Join(dir, "package.json"), &manifest)
	return manifest
}

func nodeVersion(d *draft, dirs []string) version {
	constraints := d.pins(dirs, "node", ".nvmrc", ".node-version")
	for i, pin := range constraints {
		constraints[i].allowed = cmp.Or(nodeCodeNames[strings.ToLower(pin.allowed)], pin.allowed)
	}
	for _, dir := range dirs {
		file, manifest := path.Join(dir, "package.json"), readPackage(d, dir)
		// npm refuses to run anything on another version than this one.
		runtime, versions := manifest.devEngine("runtime")
		if runtime == "node" {
			constraints = append(constraints, constraint{file, versions, semver.NPM})
		}
		constraints = append(constraints, constraint{file, field(manifest.Engines, "node"), semver.NPM})
	}
	constraints = append(constraints, d.deployedVersions(dirs, "node", 1)...)
	return d.allowedVersions("Node.js", constraints, preferredNodes...)[0]
}

// memberPatterns returns the patterns of a workspace's packages, in which ! excludes.
func memberPatterns(d *draft, dir string) []string {
	var pnpm struct{ Packages []string }
	d.decode(path.Join(dir, "pnpm-workspace.yaml"), &pnpm)
	workspaces := readPackage(d, dir).Workspaces
	if table, ok := workspaces.(map[string]any); ok {
		workspaces = table["packages"]
	}
	list, _ := workspaces.([]any)
	for _, item := range list {
		if pattern, ok := item.(string); ok {
			pnpm.Packages = append(pnpm.Packages, pattern)
		}
	}
	return pnpm.Packages
}

// nodePackages lists the folders that an install in dir fills: its own, its members', and those that any of them
// names as a dependency by its path.
func nodePackages(d *draft, dir string) []string {
	packages, patterns := []string{dir}, memberPatterns(d, dir)
	for _, name := range d.below(dir, "package.json") {
		isMember := false
		for _, pattern := range patterns {
			pattern, excludes := strings.CutPrefix(pattern, "!")
			if doublestar.MatchUnvalidated(path.Clean(pattern), relative(dir, path.Dir(name))) {
				isMember = !excludes
			}
		}
		if isMember && path.Dir(name) != dir {
			packages = append(packages, path.Dir(name))
		}
	}
	for i := 0; i < len(packages); i++ {
		for _, local := range localDependencies(readPackage(d, packages[i])) {
			local = path.Join(packages[i], local)
			if d.in(local, "package.json") != nil && !slices.Contains(packages, local) {
				packages = append(packages, local)
			}
		}
	}
	return packages
}

var localDependency = textutil.Pattern(`^(?:file:|link:|portal:|(\.\.?/))`)

func localDependencies(manifest packageJSON) (paths []string) {
	for _, table := range []any{manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies} {
		dependencies, _ := table.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(dependencies)) {
			source := field(dependencies, name)
			if localDependency().MatchString(source) {
				paths = append(paths, localDependency().ReplaceAllString(source, "$1"))
			}
		}
	}
	return paths
}

func giveNodeFiles(d *draft, modules *installer, dir string, packages []string) {
	files := d.in(dir, nodeSettings...)
	for _, lock := range nodeLocks {
		files = append(files, d.in(dir, lock.file)...)
	}
	for _, folder := range packages {
		files = append(files, d.in(folder, "package.json")...)
	}
	isPatch := func(name string) bool { return inFolder(name, "patches") }
	files = append(files, filter(d.below(dir, "*.patch"), isPatch)...)
	for _, name := range append(files, d.yarnPlugins(dir)...) {
		modules.give(name, d.needed(name))
	}
}

// yarnPlugins lists the files of the plugins in .yarnrc.yml. It lists none unless the workspace has them all.
func (m *manifests) yarnPlugins(dir string) (files []string) {
	var settings struct{ Plugins []any }
	m.decode(path.Join(dir, ".yarnrc.yml"), &settings)
	for _, plugin := range settings.Plugins {
		name, _ := plugin.(string)
		name = path.Join(dir, cmp.Or(name, field(plugin, "path")))
		if !m.listed[name] || !matches(name, path.Join(dir, ".yarn/plugins/*"), path.Join(dir, ".yarn/plugins/*/*")) {
			return nil
		}
		files = append(files, name)
	}
	return files
}

// installNodePackages adds the steps that fetch a project's package manager, and run it.
func installNodePackages(d *draft, modules *installer, manifest string) {
	manager := nodeManagerOf(d.manifests, path.Dir(manifest))
	if manager.unknown != "" {
		d.note("%s asks for %q, and gets %s", manifest, manager.unknown, manager.name)
	}
	wanted := managerVersion(d, manager)
	command := map[string][]string{
		"npm":  {"npm", "install", "--no-audit", "--no-fund"},
		"pnpm": {"pnpm", "install", "--no-frozen-lockfile", "--reporter=append-only"},
		"yarn": {"yarn", "install", "--non-interactive"},
		"bun":  {"bun", "install", "--no-progress"},
	}[manager.name]
	if manager.name == "yarn" && wanted[0] > 1 {
		command, wanted = []string{"node_berry", wanted.String()}, version{1}
	}
	// Node.js comes with an npm.
	if manager.name != "npm" || manager.versions != "" {
		d.install(modules, manifest, "node_manager", manager.name, manager.name+"@"+wanted.String())
		d.announce(manager.name + " " + wanted.first(1).String())
	}
	d.install(modules, manifest, append([]string{"node_install"}, command...)...)
}

// managerVersion prefers the version that wrote the lock file.
func managerVersion(d *draft, manager nodeManager) version {
	file := path.Join(manager.dir, "package.json")
	constraints := []constraint{{file, manager.versions, semver.NPM}}
	if manager.name != "npm" {
		constraints = append(constraints, d.pins([]string{manager.dir}, manager.name)...)
		engines := readPackage(d, manager.dir).Engines
		constraints = append(constraints, constraint{file, field(engines, manager.name), semver.NPM})
	}
	usual := 1
	switch manager.name {
	case "npm":
		usual = 10
	case "pnpm":
		format := strings.Join(find(`(?m)^lockfileVersion: *['"]?(\d)`, d.read(manager.dir, "pnpm-lock.yaml")), "")
		usual = cmp.Or(map[string]int{"5": 7, "6": 8}[format], 10)
	case "yarn":
		formats := find(`(?m)^__metadata:\s+version: *(\d+)`, d.read(manager.dir, "yarn.lock"))
		if len(formats) > 0 || slices.Contains([]string{"berry", "stable", "canary"}, manager.versions) {
			usual = cmp.Or(map[string]int{"4": 2, "5": 3, "6": 3}[strings.Join(formats, "")], 4)
		}
	}
	return d.allowedVersions(manager.name, constraints, version{usual})[0]
}
