package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Optional     map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Name         string
			Dependencies map[string]any
			Dev          map[string]any `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]any }
		}
		UV struct {
			Dev     []string `toml:"dev-dependencies"`
			Sources map[string]any
		}
	}
}

func (d *draft) readTOML(name string, into any) (bool, error) {
	text, found, err := d.read(name)
	if err != nil || !found {
		return false, err
	}
	err = toml.Unmarshal([]byte(text), into)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		return false, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}

// readPyproject returns what the project and its tests require, and whether it is a package with a name.
func (d *draft) readPyproject() (list []string, isPackage bool, err error) {
	var file pyproject
	if found, err := d.readTOML("pyproject.toml", &file); !found {
		return nil, false, err
	}
	poetry := file.Tool.Poetry
	wanted := slices.Concat(file.Project.Dependencies, file.Tool.UV.Dev, d.fromPoetry(poetry.Dependencies), d.fromPoetry(poetry.Dev))
	for _, name := range []string{"dev", "test", "testing", "tests"} {
		wanted = slices.Concat(wanted, file.Project.Optional[name], file.group(name), d.fromPoetry(poetry.Group[name].Dependencies))
	}
	own := normalName(cmp.Or(file.Project.Name, poetry.Name))
	// Names that the project gets from elsewhere could belong to a stranger on the index.
	elsewhere := map[string]bool{}
	for name := range file.Tool.UV.Sources {
		elsewhere[normalName(name)] = true
	}
	seen := map[string]bool{}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		requirement := strings.Join(strings.Fields(wanted[0]), " ")
		switch name := normalName(requirement); {
		case seen[requirement]:
		case name == "" || name[0] == '-':
			return nil, false, fmt.Errorf("pyproject.toml: %q is not a requirement", requirement)
		case name == own:
			// NAME[a,b] stands for the project's own extras.
			_, extras, _ := strings.Cut(requirement, "[")
			extras, _, _ = strings.Cut(extras, "]")
			for extra := range strings.SplitSeq(extras, ",") {
				wanted = append(wanted, file.Project.Optional[strings.TrimSpace(extra)]...)
			}
		case elsewhere[name]:
			d.note("pyproject.toml: %s comes from tool.uv.sources, and is not installed", name)
		default:
			list = append(list, d.remoteOnly("pyproject.toml", requirement)...)
		}
		seen[requirement] = true
	}
	if len(list) == 0 {
		return nil, own != "", nil
	}
	pins, err := d.readLock()
	return append(list, d.constrain(pins)...), own != "", err
}

// group takes a dependency group out of the file, so that groups that include each other end.
func (p *pyproject) group(name string) (list []string) {
	entries := p.Groups[name]
	delete(p.Groups, name)
	for _, entry := range entries {
		switch entry := entry.(type) {
		case string:
			list = append(list, entry)
		case map[string]any:
			list = append(list, p.group(fmt.Sprint(entry["include-group"]))...)
		}
	}
	return list
}

// normalName is the package name that a requirement starts with, as an index compares them.
func normalName(requirement string) string {
	if end := strings.IndexAny(requirement, " [(<>=!~;@"); end >= 0 {
		requirement = requirement[:end]
	}
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(requirement))
}

func (d *draft) fromPoetry(dependencies map[string]any) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		version, _ := dependencies[name].(string)
		requirement, markers := name, ""
		if table, ok := dependencies[name].(map[string]any); ok {
			if version, ok = table["version"].(string); !ok || table["source"] != nil {
				d.note("pyproject.toml: %s does not come from the index, and is not installed", name)
				continue
			}
			if table["optional"] == true {
				continue
			}
			if extras, ok := table["extras"].([]any); ok {
				requirement += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
			}
			if text, ok := table["markers"].(string); ok {
				markers = " ; " + text
			}
		}
		if name != "python" {
			list = append(list, requirement+poetryVersion(version)+markers)
		}
	}
	return list
}

// poetryVersion writes one of Poetry's constraints for pip. Alternatives have no such form, and are left to the lock file.
func poetryVersion(constraint string) string {
	if constraint == "" || constraint == "*" || strings.Contains(constraint, "|") {
		return ""
	}
	var bounds []string
	for bound := range strings.SplitSeq(strings.ReplaceAll(constraint, " ", ""), ",") {
		switch version := strings.TrimLeft(bound, "^~"); {
		case version == "":
		case bound[0] >= '0' && bound[0] <= '9':
			bounds = append(bounds, "=="+bound)
		case version == bound || version[0] == '=':
			bounds = append(bounds, bound)
		default:
			// ~ keeps the minor version, and ^ everything up to the first part that is not 0.
			parts, last := strings.Split(version, "."), 0
			for last < len(parts)-1 && (bound[0] == '^' && parts[last] == "0" || bound[0] == '~' && last == 0) {
				last++
			}
			bounds = append(bounds, ">="+version)
			if number, err := strconv.Atoi(parts[last]); err == nil {
				bounds = append(bounds, "<"+strings.Join(append(parts[:last], strconv.Itoa(number+1)), "."))
			}
		}
	}
	return strings.Join(bounds, ",")
}

// readLock pins each package that a lock file holds in one version. Several mean a choice by platform, which is left to pip.
func (d *draft) readLock() (pins []string, err error) {
	for _, name := range []string{"uv.lock", "poetry.lock", "pdm.lock"} {
		var lock struct {
			Package []struct{ Name, Version string }
		}
		if found, err := d.readTOML(name, &lock); err != nil {
			return nil, err
		} else if !found {
			continue
		}
		versions := map[string][]string{}
		for _, entry := range lock.Package {
			versions[entry.Name] = append(versions[entry.Name], entry.Version)
		}
		for name, list := range versions {
			if pin := name + "==" + list[0]; len(slices.Compact(list)) == 1 && ValidName(pin) == nil {
				pins = append(pins, pin)
			}
		}
		break
	}
	slices.Sort(pins)
	return pins, nil
}
