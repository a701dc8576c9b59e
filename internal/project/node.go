package project

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

const (
	nodeLocks    = "pnpm-lock.yaml yarn.lock npm-shrinkwrap.json package-lock.json"
	nodeSettings = ".npmrc .yarnrc .yarnrc.yml"
	// nodeCodeNames are what .nvmrc may call a long-term release.
	nodeCodeNames = "lts/fermium=14 lts/gallium=16 lts/hydrogen=18 lts/iron=20 lts/jod=22 lts/krypton=24"
)

type nodePackage struct {
	PackageManager string
	// Engines was once a list.
	Engines, Workspaces any
}

func (d *draft) readPackage(dir string) (p nodePackage) {
	d.decode(path.Join(dir, "package.json"), &p)
	return p
}

func (d *draft) hasPackages(dir string) bool {
	return d.readPackage(dir).Workspaces != nil || d.in(dir, "pnpm-workspace.yaml") != nil
}

func (d *draft) addNode(packages []string) {
	dirs := d.projects("package.json pnpm-workspace.yaml", d.hasPackages)
	if len(dirs)+len(packages) == 0 {
		return
	}
	wishes := d.pins(dirs, ".nvmrc .node-version")
	for n, pin := range wishes {
		if number, known := lookUp(nodeCodeNames, strings.ToLower(pin.allowed)); known {
			wishes[n].allowed = number
		}
	}
	for _, dir := range dirs {
		engines, _ := d.readPackage(dir).Engines.(map[string]any)
		if allowed, ok := engines["node"].(string); ok {
			wishes = append(wishes, wish{path.Join(dir, "package.json"), allowed})
		}
	}
	wanted := d.choose("Node.js", wishes, "22 24 20 26 18 16 14")
	d.use(toolchain{
		title: "Node.js " + wanted.first(1).String(), folder: "node", specs: []string{wanted.spec("nodejs", 1)}, programs: "node npm npx", megabytes: 200,
		env: "NPM_CONFIG_OFFLINE=true NPM_CONFIG_UPDATE_NOTIFIER=false",
	})
	modules := installer{image: &d.image, root: "/build/node"}
	for _, dir := range dirs {
		d.giveNodeFiles(&modules, dir)
		d.install(&modules, d.in(dir, "package.json pnpm-workspace.yaml")[0], append([]string{"node_install"}, d.nodeCommand(&modules, dir)...)...)
	}
	modules.root = "/"
	if len(packages) > 0 {
		modules.run("packages from npm", ".", append([]string{"npm", "install", "--prefix", "/opt/project/named", "--no-audit", "--no-fund"}, packages...)...)
	}
	modules.run("/node_modules", ".", "python3", "-IS", "/build/link.py")
}

func (d *draft) giveNodeFiles(modules *installer, dir string) {
	manifests := d.in(dir, "package.json")
	if d.hasPackages(dir) || find(`"(file|link|portal):`, d.text(path.Join(dir, "package.json"))) != nil {
		manifests = d.below(dir, "package.json")
	}
	files := append(manifests, d.in(dir, nodeLocks+" pnpm-workspace.yaml .pnpmfile.cjs "+nodeSettings)...)
	for _, name := range d.below(dir, "*.patch") {
		if inFolder(name, "patches") {
			files = append(files, name)
		}
	}
	for _, name := range files {
		modules.give(name, d.needed(name))
	}
}

// nodeCommand installs the package manager that a project names, or that wrote its lock file, and returns how to run it.
func (d *draft) nodeCommand(modules *installer, dir string) []string {
	manager, release, _ := strings.Cut(d.readPackage(dir).PackageManager, "@")
	wanted := parseVersion(release)
	pnpmLock, yarnLock := d.text(path.Join(dir, "pnpm-lock.yaml")), d.text(path.Join(dir, "yarn.lock"))
	fetch := func(name string, v version) {
		modules.run(name, dir, "node_manager", name, name+"@"+v.String())
		if title := name + " " + v.first(1).String(); !slices.Contains(d.toolchains, title) {
			d.toolchains = append(d.toolchains, title)
		}
	}
	or := func(usual int) version {
		if wanted == nil {
			return version{usual}
		}
		return wanted
	}
	switch {
	case manager == "pnpm" || manager == "" && d.in(dir, "pnpm-lock.yaml pnpm-workspace.yaml") != nil:
		format := strings.Join(find(`(?m)^lockfileVersion: *['"]?(\d)`, pnpmLock), "")
		fetch("pnpm", or(cmp.Or(map[string]int{"5": 7, "6": 8}[format], 10)))
		return []string{"pnpm", "install", "--no-frozen-lockfile", "--reporter=append-only"}
	case manager == "yarn" && or(1)[0] > 1 || manager == "" && strings.Contains(yarnLock, "\n__metadata:"):
		fetch("yarn", version{1})
		return []string{"node_berry", or(4).String()}
	case manager == "yarn" || manager == "" && yarnLock != "":
		fetch("yarn", or(1))
		return []string{"yarn", "install", "--non-interactive"}
	case manager == "npm" && wanted != nil:
		fetch("npm", wanted)
	case manager != "" && manager != "npm":
		d.note("%s asks for %q, and gets npm", path.Join(dir, "package.json"), manager)
	}
	return []string{"npm", "install", "--no-audit", "--no-fund"}
}
