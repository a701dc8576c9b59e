package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// Change is what some calls did to the files, with the tests told apart from the code.
type Change struct {
	Files []ChangedFile
	// Fixed are the changed paths of which no other version is kept, such as dependency folders.
	Fixed []string
	// Rewritten are the files with changed tests that cannot be put back apart from the code around them.
	Rewritten []string
}

// ChangedFile is one path of a change, in its four versions: Before and After, and two that mix them.
type ChangedFile struct {
	checkpoint.Delta
	// OldTests has the new code with the old tests, and OldCode the old code with the new tests.
	OldTests, OldCode checkpoint.Version
}

// ChangesTests reports whether the change touches tests, or their settings and scripts.
func (f ChangedFile) ChangesTests() bool {
	return !f.Dir && f.OldTests.Identity() != f.After.Identity()
}

// ChangesCode reports whether the change touches anything else.
func (f ChangedFile) ChangesCode() bool { return !f.Dir && f.OldCode.Identity() != f.After.Identity() }

// Versions picks one version of each file.
func (c Change) Versions(pick func(ChangedFile) checkpoint.Version) []checkpoint.Version {
	versions := make([]checkpoint.Version, len(c.Files))
	for i, file := range c.Files {
		versions[i] = pick(file)
	}
	return versions
}

// Before picks the file as it was.
func Before(f ChangedFile) checkpoint.Version { return f.Before }

// After picks the file as it is.
func After(f ChangedFile) checkpoint.Version { return f.After }

// Rebuilt is After, but a file that is no text looks old. A build then makes it anew from the source.
func Rebuilt(f ChangedFile) checkpoint.Version { return f.After.Aged() }

// OldTests picks the new code with the old tests.
func OldTests(f ChangedFile) checkpoint.Version { return f.OldTests.Aged() }

// OldCode picks the old code with the new tests.
func OldCode(f ChangedFile) checkpoint.Version { return f.OldCode }

// Paths lists the files that match.
func (c Change) Paths(matches func(ChangedFile) bool) (paths []string) {
	for _, file := range c.Files {
		if matches(file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// ReadChange reads the net change of some calls. The runs tell which files hold tests; any of them may be nil.
func ReadChange(ctx context.Context, set *tools.Set, calls []*conversation.Call, command string, runs ...*Run) (Change, error) {
	var ids []string
	var deltas []checkpoint.Delta
	for _, c := range calls {
		switch {
		case c.Result == nil:
		case c.Result.Checkpoint != "":
			ids = append(ids, c.Result.Checkpoint)
		default:
			for _, lost := range c.Result.Changes {
				deltas = append(deltas, checkpoint.Delta{Change: lost})
			}
		}
	}
	kept, _, err := set.Checkpoints.Versions.Deltas(ctx, ids)
	if err != nil {
		return Change{}, err
	}
	// Which scripts the check ran is a matter of the old files.
	oldText := func(name string) string {
		i := slices.IndexFunc(kept, func(d checkpoint.Delta) bool { return d.Kept && d.Path == name })
		if i >= 0 {
			before, _, _ := set.Checkpoints.Versions.Texts(ctx, kept[i])
			return before
		}
		text, _ := set.Text(name) // most words of a script are no file
		return text
	}
	sorter := sorter{store: set.Checkpoints, command: command, scripts: scriptsOf(command, oldText), holdsTests: testFiles(runs)}
	var change Change
	for _, delta := range append(kept, deltas...) {
		if delta.Kept {
			err = sorter.add(ctx, &change, delta)
		} else if workspace.Cache(delta.Path) == "" && !slices.Contains(change.Fixed, delta.Path) {
			change.Fixed = append(change.Fixed, delta.Path)
		}
		if err != nil {
			return Change{}, fmt.Errorf("read the change to %s: %w", delta.Path, err)
		}
	}
	return change, nil
}

func testFiles(runs []*Run) map[string]bool {
	files := map[string]bool{}
	for _, run := range runs {
		if run == nil {
			continue
		}
		for _, test := range run.Tests {
			// An error in loading may name the source file that has it.
			files[test.Path] = files[test.Path] || !test.LoadError
		}
	}
	return files
}

// sorter tells the tests in a change from the code.
type sorter struct {
	store               *checkpoint.Store
	command             string
	scripts, holdsTests map[string]bool
}

func (s sorter) add(ctx context.Context, change *Change, d checkpoint.Delta) error {
	file := ChangedFile{Delta: d, OldTests: d.Before, OldCode: d.After}
	// Either end may be a folder, or a link in its place.
	isTest := index.IsTest(d.Path+"/") && (d.Dir || d.After.Link() != "") || !d.Dir && index.IsTest(d.Path)
	if isTest && !d.Before.Exists() && namesFile(s.command, d.Path) {
		file.OldTests = d.After // without it, the command would run none of the old tests
	}
	if isTest || s.scripts[d.Path] {
		change.Files = append(change.Files, file)
		return nil
	}
	// A file that is no text is told by its name alone.
	before, after, _ := s.store.Versions.Texts(ctx, d)
	changed := project.ChangedFile{
		Path: d.Path, Before: before, After: after, Added: !d.Before.Exists(),
		HoldsTests: s.holdsTests[d.Path] || strings.Contains(s.command, "doctest") && strings.Contains(before, ">>> "),
	}
	old := project.OldTestsOf(changed)
	if old.Rewritten {
		change.Rewritten = append(change.Rewritten, d.Path)
	}
	var err error
	switch {
	case old.Whole:
	case old.Text == after || !d.After.Exists():
		file.OldTests, file.OldCode = d.After, d.Before
	case old.Text != before:
		file.OldCode = d.Before
		file.OldTests, err = s.store.Versions.WithText(ctx, d.After, old.Text)
		if err == nil && d.Before.Exists() {
			changed.Before, changed.After = after, before
			file.OldCode, err = s.store.Versions.WithText(ctx, d.Before, project.OldTestsOf(changed).Text)
		}
	}
	change.Files = append(change.Files, file)
	return err
}

// editedPackages returns the files of installed packages that were written since a time. No run can be without those
// edits, and they may be to the test runner itself. The caches that tools keep there do not count.
func (c Change) editedPackages(files checkpoint.Snapshot, since time.Time) (edited []string) {
	for _, top := range c.Fixed {
		for _, file := range files.WrittenSince(top, since) {
			if inPackages().MatchString(file) && !inToolCache().MatchString(file) {
				edited = append(edited, file)
			}
		}
	}
	return edited
}

var (
	inPackages  = textutil.Pattern(`(?:^|/)(?:node_modules|site-packages|vendor)/`)
	inToolCache = textutil.Pattern(`/(?:\.cache|\.vite[\w-]*|\.tmp|\.prisma|__pycache__)/|\.tsbuildinfo$`)
)
