// Package skills loads Agent Skills: folders with a SKILL.md that teaches a model one job.
//
// A skill is disclosed in three levels: its name and description (List), its instructions (Body),
// and its further files (Resource, Export).
package skills

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed builtin/*/SKILL.md builtin/*/scripts/*.py
var builtin embed.FS

// Skill describes one loaded skill.
type Skill struct {
	Name, Description string
	// Source is the skill's folder, or "built-in".
	Source string
	// UserOnly is set by disable-model-invocation: the user may call the skill, and the model is not offered it.
	UserOnly bool
	// Warnings name departures from the format that did not stop the skill from loading.
	Warnings []string
}

// Skipped is a skill, or a folder of skills, that could not be loaded.
type Skipped struct{ Path, Reason string }

// Set is a collection of skills. It does not change after Load and is safe for concurrent use.
type Set struct {
	skills  map[string]loaded
	skipped []Skipped
}

type loaded struct {
	Skill
	body   string
	folder folder
}

// UserFolders lists where a user keeps skills, in the order that Load wants. configDir is Sandpiper's own folder.
func UserFolders(home, configDir string) []string {
	folders := []string{filepath.Join(configDir, "skills")}
	if home == "" {
		return folders
	}
	return append([]string{filepath.Join(home, ".agents", "skills")}, folders...)
}

// WorkspaceFolders lists where a project keeps skills. Load them only once the user trusts their content.
func WorkspaceFolders(dir string) []string {
	return []string{filepath.Join(dir, ".claude", "skills"), filepath.Join(dir, ".agents", "skills")}
}

// Load returns the built-in skills and those in the subfolders of the given folders, which need not exist.
// Of two skills with one name the later wins. A broken skill is left out and reported by Skipped.
func Load(folders ...string) *Set {
	s := &Set{skills: map[string]loaded{}}
	entries, _ := builtin.ReadDir("builtin")
	for _, entry := range entries {
		s.add(folder{path: "builtin/" + entry.Name(), embedded: true})
	}
	for _, parent := range folders {
		entries, err := os.ReadDir(parent)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.skipped = append(s.skipped, Skipped{parent, reason(err)})
		}
		for _, entry := range entries {
			path := filepath.Join(parent, entry.Name())
			// Stat, since people link skills in from a repository of their own.
			switch info, err := os.Stat(path); {
			case strings.HasPrefix(entry.Name(), ".") || clutter(entry.Name()):
			case err != nil:
				s.skipped = append(s.skipped, Skipped{path, "cannot follow the link: " + reason(err)})
			case info.IsDir():
				s.add(folder{path: path})
			case strings.EqualFold(entry.Name(), manifest):
				s.skipped = append(s.skipped, Skipped{path, "move it into a folder named after the skill"})
			}
		}
	}
	return s
}

func (s *Set) add(f folder) {
	data, err := f.read(manifest, maxManifest)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it has no " + manifest + " (the name is case-sensitive)")
	}
	var skill loaded
	if err == nil {
		skill, err = parse(data, filepath.Base(f.path))
	}
	if err != nil {
		s.skipped = append(s.skipped, Skipped{f.path, reason(err)})
		return
	}
	skill.folder, skill.Source = f, f.path
	if f.embedded {
		skill.Source = "built-in"
	}
	if earlier, ok := s.skills[skill.Name]; ok {
		skill.Warnings = append(skill.Warnings, "replaces another skill of this name: "+earlier.Source)
	}
	s.skills[skill.Name] = skill
}

// List returns the skills, sorted by name.
func (s *Set) List() []Skill {
	var list []Skill
	for _, name := range s.names() {
		skill := s.skills[name].Skill
		skill.Warnings = slices.Clone(skill.Warnings)
		list = append(list, skill)
	}
	return list
}

// Skipped returns what could not be loaded, and why.
func (s *Set) Skipped() []Skipped { return slices.Clone(s.skipped) }

// Body returns a skill's instructions, followed by the names of its further files.
func (s *Set) Body(name string) (string, error) {
	skill, err := s.find(name)
	if err != nil {
		return "", err
	}
	files, more := skill.folder.files()
	files = slices.DeleteFunc(files, func(f entry) bool { return f.path == manifest })
	if len(files) == 0 {
		return skill.body, nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nFiles of this skill (read with read_resource; in the sandbox under /skills/%s/):",
		skill.body, skill.Name)
	for _, f := range files[:min(len(files), maxListed)] {
		text.WriteString("\n- " + f.path)
		if f.tooLarge {
			text.WriteString(" (too large; not available)")
		}
	}
	if len(files) > maxListed {
		fmt.Fprintf(&text, "\n- and %d more", len(files)-maxListed)
	}
	if more {
		fmt.Fprintf(&text, "\nOnly the first %d files are in the sandbox.", maxFiles)
	}
	return text.String(), nil
}

// Resource returns one of a skill's files: a regular file of at most 8 MiB within the skill's folder.
// The path is relative to that folder, or starts with /skills/NAME/.
func (s *Set) Resource(name, path string) ([]byte, error) {
	skill, err := s.find(name)
	if err != nil {
		return nil, err
	}
	rel := filepath.Clean(strings.TrimPrefix(path, "/skills/"+skill.Name+"/"))
	if !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s is outside the skill; give a path that load_skill lists", path)
	}
	if rel != "." && hidden(rel) {
		return nil, fmt.Errorf("%s is hidden, and hidden files are not part of a skill", rel)
	}
	data, err := skill.folder.read(rel, maxResource)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s of %s: %w; load_skill lists its files", rel, skill.Name, cause(err))
	}
	return data, nil
}

func (s *Set) find(name string) (loaded, error) {
	if skill, ok := s.skills[name]; ok {
		return skill, nil
	}
	offered := slices.DeleteFunc(s.names(), func(name string) bool { return s.skills[name].UserOnly })
	return loaded{}, fmt.Errorf("there is no skill %q; use one of %s", name, strings.Join(offered, ", "))
}

func (s *Set) names() []string { return slices.Sorted(maps.Keys(s.skills)) }

// cause drops the operation and the host path from an error of the file system.
func cause(err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

func reason(err error) string { return cause(err).Error() }
