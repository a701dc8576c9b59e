package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/dirscan"
)

// The modes of an entry.
const (
	Plain      = "100644"
	Executable = "100755"
	Link       = "120000"
	Submodule  = "160000"
)

// Entry is a file as git records it. The zero value is no file.
type Entry struct{ Mode, ID string }

// Exists reports whether there is a file.
func (e Entry) Exists() bool { return e != Entry{} }

// Files has entries by their paths from the top of the work tree.
type Files map[string]Entry

// With returns the files after some changes, in which the zero Entry removes one.
func (f Files) With(changes Files) Files {
	result := Files{}
	maps.Copy(result, f)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_ string, entry Entry) bool { return !entry.Exists() })
	return result
}

// Uncommitted lists the files in a folder that differ from the index or are not in it, ignored ones too.
func (r *Repository) Uncommitted(ctx context.Context, folder string) ([]string, error) {
	args := []string{"--literal-pathspecs", "ls-files", "-z", "--others", "--modified"}
	// These are nobody's work, and too many to read.
	for _, name := range slices.Concat(dirscan.PackageFolders, dirscan.ToolFolders) {
		args = append(args, "--exclude="+name+"/")
	}
	out, err := r.inScratch(ctx, command{env: withIndex(filepath.Join(r.Git, "index"))}, append(args, "--", folder)...)
	return records(out), err
}

// Committed lists the files of a commit, or none for "".
func (r *Repository) Committed(ctx context.Context, commit string) (Files, error) {
	files := Files{}
	if commit == "" {
		return files, nil
	}
	out, err := r.inScratch(ctx, command{}, "ls-tree", "-rz", commit)
	for _, record := range records(out) {
		facts, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(facts)
		files[name] = Entry{fields[0], fields[2]}
	}
	return files, err
}

// Staged lists the index. held has the paths that git was told to leave alone.
func (r *Repository) Staged(ctx context.Context) (files Files, held map[string]bool, err error) {
	return r.index(ctx, filepath.Join(r.Git, "index"))
}

func (r *Repository) index(ctx context.Context, file string) (files Files, held map[string]bool, err error) {
	out, err := r.inScratch(ctx, command{env: withIndex(file)}, "ls-files", "-zsv")
	files, held = Files{}, map[string]bool{}
	for _, record := range records(out) {
		facts, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(facts)
		if fields[3] != "0" {
			return nil, nil, fmt.Errorf("%s has a conflict that is not resolved; resolve it, and run `git add` on it",
				name)
		}
		files[name] = (Entry{fields[1], fields[2]})
		if fields[0] != "H" {
			held[name] = true
		}
	}
	return files, held, err
}

func withIndex(file string) []string { return []string{"GIT_INDEX_FILE=" + file} }

// setEntries changes an index. It removes first, so that a file can take the place of a folder.
func (r *Repository) setEntries(ctx context.Context, c command, files Files) error {
	nothing := "0 " + strings.Repeat("0", 40)
	if r.settings["extensions.objectformat"] == "sha256" {
		nothing += strings.Repeat("0", 24)
	}
	var removed, set []string
	// In this order git can append to the index. Otherwise it would move all later entries each time.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if entry := files[name]; entry.Exists() {
			set = append(set, entry.Mode+" "+entry.ID+"\t"+name)
		} else {
			removed = append(removed, nothing+"\t"+name)
		}
	}
	c.input = feed("", append(removed, set...))
	_, err := r.inScratch(ctx, c, "update-index", "-z", "--index-info")
	return err
}

// Ignored returns those of the paths that ignore rules cover, tracked or not. None may lie beyond a link.
func (r *Repository) Ignored(ctx context.Context, names []string) (map[string]bool, error) {
	// A name that starts with a colon would be read as a pattern.
	out, err := r.inScratch(ctx, command{input: feed("./", names)}, "check-ignore", "-z", "--stdin", "--no-index")
	if errors.Is(err, errAnsweredNo) {
		err = nil
	}
	ignored := map[string]bool{}
	for _, name := range records(out) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, err
}

// Filters returns the program, such as lfs, that git would pass each path through. The staged attributes count
// beside the present ones, or a call could have a file stored in the clear by taking away its encryption.
func (r *Repository) Filters(ctx context.Context, names []string) (map[string]string, error) {
	filters := map[string]string{}
	for _, source := range []string{"--cached", "--no-cached"} {
		c := command{env: withIndex(filepath.Join(r.Git, "index")), input: feed("./", names)}
		out, err := r.inScratch(ctx, c, "check-attr", "-z", "--stdin", source, "filter")
		if err != nil {
			return nil, err
		}
		for fields := records(out); len(fields) >= 3; fields = fields[3:] {
			key := "filter." + fields[2]
			if r.settings[key+".clean"]+r.settings[key+".process"] != "" || r.settings.isOn(key+".required", false) {
				filters[strings.TrimPrefix(fields[0], "./")] = fields[2]
			}
		}
	}
	return filters, nil
}

// FileMode is the mode that `git add` gives a regular file, given the mode that git knows for it.
func (r *Repository) FileMode(executable bool, known string) string {
	switch {
	case known == Link && !r.settings.isOn("core.symlinks", true),
		known == Executable && !r.settings.isOn("core.filemode", true):
		return known
	case executable && r.settings.isOn("core.filemode", true):
		return Executable
	}
	return Plain
}
