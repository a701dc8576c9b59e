package git

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/workspace"
)

// file is a path that could go into the commit, as it was when that was proposed.
type file struct {
	// path is from the workspace, and name from the top of the work tree.
	path, name string
	// from is the name under which git has known the file.
	from string
	now  Entry
	// taken and restaged are the committed and the staged version with the calls' edits.
	taken, restaged Entry
	ignored         bool
	// mixedReason says why the file can only be committed whole, and blockedReason why it cannot be committed at all.
	mixedReason, blockedReason string
	warning                    string
}

// survey finds out, for each file, what the conversation did to it.
type survey struct {
	blobs
	checkpoints *checkpoint.Store
	// folder is the workspace, from the top of the work tree.
	folder            string
	committed, staged Files
	held              map[string]bool
	edits             map[string][]checkpoint.Edit
	// doubtful has the files that the user may have written too, and why.
	doubtful map[string]string
	moves    moves
	files    map[string]*file
}

// look adds the files at the given paths.
func (s *survey) look(ctx context.Context, paths []string) error {
	present, err := s.checkpoints.Versions.Present(ctx, paths)
	if err != nil {
		return err
	}
	var files []*file
	var existing []string
	for i, rel := range paths {
		files = append(files, &file{path: rel, name: path.Join(s.folder, rel)})
		s.files[rel] = files[i]
		if present[i].Exists() {
			existing = append(existing, files[i].name)
		}
	}
	ignored, err := s.repository.Ignored(ctx, existing)
	if err != nil {
		return err
	}
	filters, err := s.repository.Filters(ctx, existing)
	if err != nil {
		return err
	}
	in := versionBatch{survey: s, links: map[*Entry]string{}}
	var histories []*versions
	for i, f := range files {
		f.ignored = (ignored[f.name] || workspace.Cache(f.path) != "") && !s.committed[f.name].Exists() &&
			!s.staged[f.name].Exists()
		switch filter := filters[f.name]; {
		case s.inOtherRepository(f.name):
			f.blockedReason = "it is in another repository"
		case s.held[f.name]:
			f.blockedReason = "git was told to leave it alone (skip-worktree or assume-unchanged)"
		case filter != "" && present[i].Link() == "":
			f.blockedReason = "Sandpiper does not run its git filter, " + filter
		case f.ignored:
			f.blockedReason = "it is ignored, or a tool's cache"
		default:
			histories = append(histories, in.history(f, present[i]))
		}
	}
	if err := in.finish(ctx); err != nil {
		return err
	}
	for _, h := range histories {
		if err := s.separate(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) inOtherRepository(name string) bool {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		_, missing := os.Lstat(path.Join(s.repository.Top, dir, ".git"))
		if missing == nil || s.committed[dir].Mode == Submodule || s.staged[dir].Mode == Submodule {
			return true
		}
	}
	return false
}

// separate settles what the file gives to the commit, and what it leaves staged.
func (s *survey) separate(ctx context.Context, h *versions) (err error) {
	committed, staged := s.committed[h.name], s.staged[h.name]
	if text, ok := s.texts[staged.ID]; ok && text == "" && !committed.Exists() {
		staged = committed // as `git add -N` leaves it
	}
	if !committed.Exists() && !staged.Exists() {
		committed, staged = s.committed[h.from], s.staged[h.from]
	}
	if h.now.Exists() && h.now.ID == "" {
		h.blockedReason = "it cannot be read, or git does not accept its name"
		return nil
	}
	var ok bool
	h.taken, ok, err = s.replay(ctx, h.edits, committed, h.now)
	if err != nil {
		return err
	}
	h.restaged = h.taken
	switch {
	case h.now == s.committed[h.name]:
		h.taken = h.now
	case s.doubtful[h.path] != "" && (!ok || h.taken != h.now):
		h.mixedReason = s.doubtful[h.path]
	case slices.ContainsFunc(h.edits, func(e edit) bool { return e.before.Exists() && e.before.ID == "" }) && !ok,
		len(h.edits) == 0:
		h.mixedReason = "there is no stored copy of what it held before"
	case !committed.Exists() && h.now.Exists() && (!ok || !h.taken.Exists()):
		h.mixedReason = "it also holds your own work, which is not committed yet"
	case !ok:
		h.mixedReason = "your own edits overlap the conversation's"
	case path.Base(h.name) == ".gitattributes" &&
		!slices.Equal(filterLines(s.texts[committed.ID]), filterLines(s.texts[h.taken.ID])):
		// Once this is committed, a later commit could store files unencrypted that a filter now encrypts.
		h.mixedReason = "it changes which files pass through a filter"
	case staged != committed && h.taken != s.committed[h.name]:
		h.restaged, ok, err = s.replay(ctx, h.edits, staged, h.now)
		if !ok || !h.restaged.Exists() && staged.Exists() && !s.stagedSurvives(h, staged) {
			h.mixedReason = "your staged changes to it overlap the conversation's edits"
		}
	}
	return err
}

func filterLines(attributes string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(attributes)), func(line string) bool {
		return !strings.Contains(line, "filter")
	})
}

// stagedSurvives reports whether the staged version of a file that is gone was a call's work,
// or has moved on with the file.
func (s *survey) stagedSurvives(h *versions, staged Entry) bool {
	return s.moves.away[h.path] || slices.ContainsFunc(h.edits, func(e edit) bool { return e.after == staged })
}
