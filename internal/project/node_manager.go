package project

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// packageJSON has what Sandpiper reads of that file.
type packageJSON struct {
	PackageManager string
	// These have had several shapes.
	Engines, DevEngines, Workspaces, Scripts            any
	Dependencies, DevDependencies, OptionalDependencies any
}

func readPackageJSON(text string) (manifest packageJSON) {
	_ = json.Unmarshal([]byte(text), &manifest) // a field of the wrong type leaves the others usable
	return manifest
}

// field returns a text in a JSON object, or "" if there is no such object or text.
func field(object any, key string) string {
	fields, _ := object.(map[string]any)
	text, _ := fields[key].(string)
	return text
}

func (p packageJSON) script(name string) string {
	script := field(p.Scripts, name)
	if strings.Contains(script, "no test specified") {
		return ""
	}
	return script
}

// devEngine returns the first entry of a kind, "runtime" or "packageManager", in npm's devEngines.
func (p packageJSON) devEngine(kind string) (name, versions string) {
	engines, _ := p.DevEngines.(map[string]any)
	engine := firstOf(engines[kind])
	return field(engine, "name"), field(engine, "version")
}

// nodeManager is a project's package manager.
type nodeManager struct {
	// name is "npm", "pnpm", "yarn" or "bun".
	name string
	// dir is the folder that chose it, and versions the version, range or tag that package.json there gives.
	dir, versions string
	// unknown is a name that package.json gives in vain.
	unknown string
}

// nodeLocks gives away the package manager where package.json names none. The first that is there counts.
var nodeLocks = []struct{ file, manager string }{
	{"pnpm-lock.yaml", "pnpm"}, {"pnpm-workspace.yaml", "pnpm"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"},
	{"yarn.lock", "yarn"}, {"npm-shrinkwrap.json", "npm"}, {"package-lock.json", "npm"},
}

// folderReader is how both the image and the search for tests read the workspace.
type folderReader interface {
	has(dir, name string) bool
	read(dir, name string) string
}

// nodeManagerOf looks upwards, since only the top of a workspace has the lock file.
func nodeManagerOf(files folderReader, dir string) nodeManager {
	var unknown string
	for ; ; dir = path.Dir(dir) {
		manifest := readPackageJSON(files.read(dir, "package.json"))
		name, versions, _ := strings.Cut(manifest.PackageManager, "@")
		if name == "" {
			name, versions = manifest.devEngine("packageManager")
		}
		if slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name) {
			versions, _, _ = strings.Cut(versions, "+")
			return nodeManager{name, dir, versions, unknown}
		}
		unknown = cmp.Or(unknown, name)
		for _, lock := range nodeLocks {
			if files.has(dir, lock.file) {
				return nodeManager{lock.manager, dir, "", unknown}
			}
		}
		if dir == "." {
			return nodeManager{"npm", dir, "", unknown}
		}
	}
}

// testCommand runs the script "test". `bun test` would start Bun's own runner instead.
func (m nodeManager) testCommand() string {
	if m.name == "bun" {
		return "bun run test"
	}
	return m.name + " test"
}

// NodeManager names the package manager at the top of a workspace, whose files are at these paths.
func NodeManager(files fs.FS, paths []string) string {
	return nodeManagerOf(newTree(files, paths), ".").name
}
