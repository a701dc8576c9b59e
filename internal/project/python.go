package project

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// pythonStage makes an environment that also sees the sandbox's own packages. Its pytest must start that environment's Python.
const pythonStage = `FROM system AS python
RUN apt-get update && cd /tmp && apt-get download python3-pip-whl && dpkg -x python3-pip-whl_*.deb /pip \
 && python3 -m venv --without-pip --system-site-packages /opt/python \
 && printf '#!/bin/sh\nexec /opt/python/bin/python3 -m pytest "$@"\n' > /opt/python/bin/pytest && chmod +x /opt/python/bin/pytest
COPY build-settings /build-settings/
COPY python /manifests/
RUN . /build-settings/env && cd /manifests && for list in install-*.txt; do \
      /opt/python/bin/python3 "$(echo /pip/usr/share/python-wheels/pip-*.whl)/pip" install --no-cache-dir --progress-bar off -r "$list" || exit; \
    done`

// ownCode stands in for an editable install. Python imports the two empty modules by itself as it starts,
// and must not find them in the workspace, whose code may run only in a call.
const ownCode = ` \
 && cd /opt/python/lib/python3*/site-packages && printf '/workspace/src\n/workspace\n' > workspace.pth \
 && touch usercustomize.py apport_python_hook.py`

func (d *draft) addPython(packages []string) error {
	var listed []string
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements_dev.txt", "dev-requirements.txt", "test-requirements.txt"} {
		found, err := d.readRequirements(name, 0)
		if err != nil {
			return err
		}
		listed = append(listed, found...)
	}
	declared, isPackage, err := d.readPyproject()
	if err != nil {
		return err
	}
	// A list for each source, because hashes on one requirement make pip ask for them on all of its list.
	var names []string
	for n, list := range [][]string{declared, listed, packages} {
		before := len(names)
		for _, requirement := range list {
			if !strings.HasPrefix(requirement, "-") || strings.HasPrefix(requirement, "-e") {
				shown, _, _ := strings.Cut(requirement, " --hash")
				names = append(names, strings.TrimSpace(shown))
			}
		}
		if len(names) > before {
			d.project.Files[fmt.Sprintf("python/install-%d.txt", n)] = lines(list)
		}
	}
	if len(names) == 0 {
		return nil
	}
	stage := pythonStage
	if isPackage {
		stage += ownCode
	}
	d.installs = append(d.installs, "Python: "+strings.Join(names, ", "))
	d.toolchains = append(d.toolchains, "Python 3.11")
	d.stages = append(d.stages, stage)
	d.final = append(d.final, "COPY --from=python /opt/python /opt/python", "ENV PATH=/opt/python/bin:$PATH")
	return nil
}

var requirementPatterns = sync.OnceValue(func() (p struct{ comment, include, local *regexp.Regexp }) {
	p.comment = regexp.MustCompile(`(^|\s)#.*`)
	p.include = regexp.MustCompile(`^(-r|--requirement|-c|--constraint)[\s=]*(\S.*)$`)
	p.local = regexp.MustCompile(`^(-e|--editable|-f|--find-links)?[\s=]*([./~]|[\w-]+/)|\bfile:`)
	return p
})

// readRequirements returns a file's requirements and options, with the files that it includes spliced in.
func (d *draft) readRequirements(name string, depth int) (list []string, err error) {
	if slices.Contains(d.manifests, name) {
		return nil, nil
	}
	text, found, err := d.read(name)
	if err == nil && !found && depth > 0 {
		err = fmt.Errorf("%s does not exist", name)
	}
	if err != nil {
		return nil, err
	}
	patterns := requirementPatterns()
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.Join(strings.Fields(patterns.comment.ReplaceAllString(line, "")), " ")
		include := patterns.include.FindStringSubmatch(line)
		if include == nil {
			list = append(list, d.remoteOnly(name, line)...)
			continue
		}
		target := path.Join(path.Dir(name), strings.Trim(include[2], `"'`))
		// Any other file would reach a build that has network access.
		if !slices.Contains([]string{".txt", ".in", ".pip", ".lock"}, path.Ext(target)) || !filepath.IsLocal(target) || path.IsAbs(include[2]) || strings.Contains(target, ":") {
			return nil, fmt.Errorf("%s: cannot follow %q; only a .txt, .in, .pip or .lock file in the workspace can be included", name, line)
		}
		included, err := d.readRequirements(target, depth+1)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", name, line, err)
		}
		if include[1] == "-c" || include[1] == "--constraint" {
			included = d.constrain(included)
		}
		list = append(list, included...)
	}
	return list, nil
}

// remoteOnly drops a requirement on a local path, which the build cannot see, and points out an option such as another index.
func (d *draft) remoteOnly(manifest, line string) []string {
	switch {
	case line == "":
		return nil
	case requirementPatterns().local.MatchString(line):
		d.note("%s: %q is a local path, and is not installed", manifest, line)
		return nil
	case strings.HasPrefix(line, "-"):
		d.note("%s sets %s", manifest, line)
	}
	return []string{line}
}

// constrain stores a list of constraints, and returns the option that applies it.
func (d *draft) constrain(constraints []string) []string {
	if len(constraints) == 0 {
		return nil
	}
	name := fmt.Sprintf("constraints-%d.txt", len(d.project.Files))
	d.project.Files["python/"+name] = lines(constraints)
	return []string{"-c " + name}
}
