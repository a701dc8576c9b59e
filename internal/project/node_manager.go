package project

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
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
	PeerDependencies                                    any
}

// needsNothing reports whether the package names no dependency, and has no script that might need a package manager.
func (p packageJSON) needsNothing() bool {
	hasEntries := func(table any) bool {
		entries, _ := table.(map[string]any)
		return len(entries) > 0
	}
	tables := []any{p.Scripts, p.Dependencies, p.DevDependencies, p.OptionalDependencies, p.PeerDependencies}
	return !slices.ContainsFunc(tables, hasEntries)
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
	// unknown is a package manager that package.json names and Sandpiper does not know.
	unknown string
}

// nodeLocks shows the package manager where package.json names none. The first that is there counts.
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

// nodeScripts returns the command that runs each script of package.json.
func nodeScripts(t Tree, read func(string) (string, error)) map[string]string {
	text, _ := read("package.json") // a missing or broken manifest has no scripts
	scripts, _ := readPackageJSON(text).Scripts.(map[string]any)
	manager := nodeManagerOf(t, ".").name
	commands := map[string]string{}
	for name := range scripts {
		if field(scripts, name) != "" {
			commands[name] = manager + " run " + name
		}
	}
	return commands
}

func nodeScriptsRunBy(program string, read func(file string) string) []string {
	if !slices.Contains([]string{"npm", "pnpm", "yarn"}, program) {
		return nil
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(read("package.json")), &manifest) // a broken one runs no script
	return slices.Sorted(maps.Values(manifest.Scripts))
}

// missingNodeScript says if the step runs a script that package.json does not have.
func missingNodeScript(s step, files fs.FS) string {
	if len(s.Args) < 2 || s.Args[0] != "npm" || slices.ContainsFunc(s.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && arg != "--"
	}) {
		return ""
	}
	name := s.Args[1]
	switch {
	case name == "run" && len(s.Args) > 2:
		name = s.Args[2]
	case name != "test":
		return ""
	}
	text, found := readSource(files, path.Join(s.Dir, "package.json"))
	if found && readPackageJSON(strings.TrimPrefix(text, "\ufeff")).script(name) == "" {
		return fmt.Sprintf("package.json has no script %q", name)
	}
	return ""
}
