package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/conversation"
	"sandpiper/internal/dirscan"
	"sandpiper/internal/index"
	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// mostSourceBytes bounds what is read of a file to see which others it uses.
const mostSourceBytes = 1 << 20

// NetChange is what some calls did to the files.
type NetChange struct {
	Files []ChangedFile
	// NoCopy are the changed paths of which no other version is kept, such as dependency folders.
	NoCopy []string
	// Rewritten are the files with changed tests that cannot be put back apart from the code around them.
	Rewritten []string
}

// ChangedFile is one path of a change, in its four versions: Before and After, and two that mix them.
type ChangedFile struct {
	checkpoint.Delta
	// OldTests has the new code with the old tests, and OldCode the old code with the new tests.
	// NetChange.sortTests fills them in.
	OldTests, OldCode checkpoint.Version
}

// ChangesTests reports whether the change touches tests, or their settings and scripts.
func (f ChangedFile) ChangesTests() bool {
	return !f.Dir && f.OldTests.Identity() != f.After.Identity()
}

// ChangesCode reports whether the change touches anything else.
func (f ChangedFile) ChangesCode() bool { return !f.Dir && f.OldCode.Identity() != f.After.Identity() }

// Versions picks one version of each file.
func (c NetChange) Versions(pick func(ChangedFile) checkpoint.Version) []checkpoint.Version {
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
func (c NetChange) Paths(matches func(ChangedFile) bool) (paths []string) {
	for _, file := range c.Files {
		if matches(file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// ReadNetChange reads the net change of some calls.
func ReadNetChange(ctx context.Context, set *tools.Set, calls []*conversation.Call) (NetChange, error) {
	deltas, _, err := set.Checkpoints.Versions.Deltas(ctx, conversation.Checkpoints(calls))
	if err != nil {
		return NetChange{}, err
	}
	for _, lost := range conversation.ChangesWithoutCheckpoint(calls) {
		deltas = append(deltas, checkpoint.Delta{Change: lost})
	}
	var change NetChange
	for _, delta := range deltas {
		if delta.Kept {
			change.Files = append(change.Files, ChangedFile{Delta: delta})
		} else if workspace.Cache(delta.Path) == "" && !slices.Contains(change.NoCopy, delta.Path) {
			change.NoCopy = append(change.NoCopy, delta.Path)
		}
	}
	return change, nil
}

// sortTests tells the tests in the change from the code. The runs tell which files hold tests; any of them may be nil.
func (c *NetChange) sortTests(ctx context.Context, set *tools.Set, command string, runs ...*Run) error {
	// Which scripts the check ran, and which helpers its tests used, is a matter of the old files.
	old, holdsTests := newOldFiles(ctx, set, *c), testFiles(runs)
	s := sorter{
		store: set.Checkpoints, command: command, scripts: scriptsOf(command, old.text), holdsTests: holdsTests,
		helpers: newHelpers(old, holdsTests),
	}
	for i := range c.Files {
		file := &c.Files[i]
		rewritten, err := s.sort(ctx, file)
		if err != nil {
			return fmt.Errorf("read the change to %s: %w", file.Path, err)
		}
		if rewritten {
			c.Rewritten = append(c.Rewritten, file.Path)
		}
	}
	return nil
}

// oldFiles is the workspace as it was before a change.
type oldFiles struct {
	// list returns the files that are not ignored, and text is empty for a path that is no text file.
	list func() []string
	text func(name string) string
}

func newOldFiles(ctx context.Context, set *tools.Set, change NetChange) oldFiles {
	changed := make(map[string]checkpoint.Delta, len(change.Files))
	for _, file := range change.Files {
		changed[file.Path] = file.Delta
	}
	list := func() []string {
		paths, _ := set.Workspace.Files(ctx, mostListed)
		paths = slices.DeleteFunc(paths, func(name string) bool { return changed[name].Kept })
		return append(paths, change.Paths(func(f ChangedFile) bool { return f.Before.Exists() })...)
	}
	text := func(name string) string {
		if delta, ok := changed[name]; ok {
			before, _, _ := set.Checkpoints.Versions.Texts(ctx, delta)
			return before
		}
		data, _, _ := set.Workspace.ReadFile("./"+name, mostSourceBytes) // most words of a script are no file
		text, _ := textutil.DecodeRaw(data)
		return text
	}
	return oldFiles{sync.OnceValue(list), text}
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
	helpers             *helpers
}

// sort fills in a file's mixed versions. rewritten is set if it has changed tests that cannot be put back.
func (s sorter) sort(ctx context.Context, file *ChangedFile) (rewritten bool, err error) {
	d := file.Delta
	file.OldTests, file.OldCode = d.Before, d.After
	// Either end may be a folder, or a link in its place.
	isTest := index.IsTest(d.Path+"/") && (d.Dir || d.After.Link() != "") || !d.Dir && index.IsTest(d.Path)
	if isTest && !d.Before.Exists() && namesFile(s.command, d.Path) {
		file.OldTests = d.After // without it, the command would run none of the old tests
	}
	if isTest || s.scripts[d.Path] {
		return false, nil
	}
	// A file that is no text is told by its name alone.
	before, after, _ := s.store.Versions.Texts(ctx, d)
	changed := project.ChangedFile{
		Path: d.Path, Before: before, After: after, Added: !d.Before.Exists(),
		HoldsTests: s.holdsTests[d.Path] || strings.Contains(s.command, "doctest") && strings.Contains(before, ">>> "),
	}
	old := project.OldTestsOf(changed)
	switch {
	case old.Whole:
	case old.Text == after && d.Before.Exists() && !changed.HoldsTests && s.helpers.has(d.Path):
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
	return old.Rewritten, err
}

// editedPackages returns the files of installed packages that were written since a time. No run can be without those
// edits, and they may be to the test runner itself. The caches that tools keep there do not count.
func (c NetChange) editedPackages(files checkpoint.Snapshot, since time.Time) (edited []string) {
	for _, top := range c.NoCopy {
		for _, file := range files.WrittenSince(top, since) {
			if (dirscan.InPackages(file) || strings.Contains("/"+file, "/vendor/")) && !inToolCache().MatchString(file) {
				edited = append(edited, file)
			}
		}
	}
	return edited
}

var inToolCache = textutil.Pattern(`/(?:\.cache|\.vite[\w-]*|\.tmp|\.prisma|__pycache__)/|\.tsbuildinfo$`)
