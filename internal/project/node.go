package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// nodeStage installs at the workspace's own path, so that links to the project's packages can be made absolute.
// Node and npm look for node_modules in every parent folder, so /node_modules serves /workspace.
// Debian's npm is 350 packages, which take a minute to install, so it is only unpacked, to fetch npm's own release.
// The packages that are skipped hold most of the files, and npm loads none of them.
const nodeStage = `FROM system AS node
COPY build-settings /build-settings/
COPY node /workspace/
RUN . /build-settings/env && export NPM_CONFIG_CACHE=/fetch/cache NPM_CONFIG_UPDATE_NOTIFIER=false PATH=/opt/npm/bin:$PATH \
 && mkdir -p /fetch /opt/npm/lib && cd /fetch && apt-get update \
 && apt-get install -qq --download-only --no-install-recommends -o Dir::Cache::archives=/fetch npm \
 && ls *.deb | grep -vE 'babel|caniuse|core-js|es-abstract|eslint|istanbul|jest|lodash|webassembly|webpack|-dev_' | xargs -P 4 -I {} dpkg -x {} . \
 && NODE_PATH=/fetch/usr/share/nodejs node usr/share/nodejs/npm/bin/npm-cli.js install --global --prefix /opt/npm --no-audit --no-fund npm@10 \
 && cd /workspace && npm install --no-audit --no-fund && mkdir -p node_modules && rm -rf /fetch /var/lib/apt/lists/* \
 && find node_modules -maxdepth 2 -type l ! -path '*/.bin/*' -exec sh -c 'ln -sfn "$(readlink -m "$0")" "$0"' {} \;`

// nodePackage is what an install needs of a package.json. Its scripts stay out: they need the project's other files.
type nodePackage struct {
	Name                 string            `json:"name,omitempty"`
	Version              string            `json:"version,omitempty"`
	Dependencies         map[string]string `json:"dependencies,omitempty"`
	DevDependencies      map[string]string `json:"devDependencies,omitempty"`
	OptionalDependencies map[string]string `json:"optionalDependencies,omitempty"`
	PeerDependencies     map[string]string `json:"peerDependencies,omitempty"`
	PeerDependenciesMeta any               `json:"peerDependenciesMeta,omitempty"`
	Overrides            any               `json:"overrides,omitempty"`
	Workspaces           any               `json:"workspaces,omitempty"`
}

func (d *draft) addNode(packages []string) error {
	root, found, err := d.readPackage(".")
	if err != nil || !found && len(packages) == 0 {
		return err
	}
	for _, spec := range packages {
		name, version := spec, "latest"
		if at := strings.LastIndex(spec, "@"); at > 0 {
			name, version = spec[:at], spec[at+1:]
		}
		if root.Dependencies == nil {
			root.Dependencies = map[string]string{}
		}
		root.Dependencies[name] = version
		delete(root.DevDependencies, name)
	}
	shown := map[string]bool{}
	if err := d.addPackage(".", root, shown); err != nil {
		return err
	}
	for _, name := range []string{"npm-shrinkwrap.json", "package-lock.json", "yarn.lock"} {
		text, found, err := d.read(name)
		if err != nil {
			return err
		}
		if found {
			d.project.Files["node/"+name] = []byte(text)
			break
		}
	}
	if len(shown) > 0 {
		d.installs = append(d.installs, "npm: "+strings.Join(slices.Sorted(maps.Keys(shown)), ", "))
	}
	d.debian = append(d.debian, "nodejs")
	d.toolchains = append(d.toolchains, "Node.js 18")
	d.stages = append(d.stages, nodeStage)
	d.final = append(d.final, "COPY --from=node /opt/npm /opt/npm", "COPY --from=node /workspace/node_modules /node_modules",
		"ENV PATH=$PATH:/opt/npm/bin:/node_modules/.bin NPM_CONFIG_OFFLINE=true NPM_CONFIG_UPDATE_NOTIFIER=false")
	d.needs(2048*mib, 512*mib, 512, 2)
	return nil
}

func (d *draft) readPackage(dir string) (p nodePackage, found bool, err error) {
	name := path.Join(dir, "package.json")
	text, found, err := d.read(name)
	if err != nil || !found {
		return p, false, err
	}
	err = json.Unmarshal([]byte(text), &p)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return p, false, fmt.Errorf("%s:%d: %w", name, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return p, false, fmt.Errorf("%s: %q cannot hold a JSON %s", name, wrong.Field, wrong.Value)
	}
	return p, true, err
}

// addPackage gives the build a package.json, and those of the workspaces and local packages that it names.
func (d *draft) addPackage(dir string, p nodePackage, shown map[string]bool) error {
	manifest := path.Join(dir, "package.json")
	local := d.members(dir, p.Workspaces)
	for _, dependencies := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies, p.PeerDependencies} {
		for _, name := range slices.Sorted(maps.Keys(dependencies)) {
			protocol, rest, _ := strings.Cut(dependencies[name], ":")
			switch target := path.Join(dir, rest); {
			case protocol == "file" && filepath.IsLocal(target) && !path.IsAbs(rest) && path.Ext(rest) != ".tgz":
				local = append(local, target)
			case protocol == "file" || protocol == "link" || protocol == "workspace" || protocol == "catalog":
				d.note("%s: npm cannot install %s (%s) from the manifests alone, so it is left out", manifest, name, dependencies[name])
				delete(dependencies, name)
			default:
				shown[name+"@"+dependencies[name]] = true
			}
		}
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	d.project.Files["node/"+manifest] = encoded
	for _, dir := range local {
		if d.project.Files[path.Join("node", dir, "package.json")] != nil {
			continue
		}
		member, found, err := d.readPackage(dir)
		if found {
			err = d.addPackage(dir, member, shown)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// members lists the folders that a workspaces field names. A pattern may have wildcards in its last part.
func (d *draft) members(dir string, workspaces any) (dirs []string) {
	if table, ok := workspaces.(map[string]any); ok {
		workspaces = table["packages"]
	}
	patterns, _ := workspaces.([]any)
	for _, entry := range patterns {
		pattern := path.Join(dir, fmt.Sprint(entry))
		if !filepath.IsLocal(pattern) {
			continue
		}
		// A folder that is not there has no members.
		entries, _ := d.workspace.List(path.Dir(pattern))
		for _, entry := range entries {
			if matched, _ := path.Match(path.Base(pattern), entry.Name); matched && entry.Dir {
				dirs = append(dirs, path.Join(path.Dir(pattern), entry.Name))
			}
		}
	}
	return dirs
}
