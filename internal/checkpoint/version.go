package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrNoCopy is returned for a version that is neither in the store nor still in the workspace.
var ErrNoCopy = errors.New("no copy of it is kept")

// Versions reads what files held before and after calls, and derives further versions from those.
type Versions struct{ store *Store }

// Version is what a path once held, which may be nothing.
type Version struct {
	path raw
	is   fileState
}

// Path is relative to the workspace.
func (v Version) Path() string { return string(v.path) }

// Identity is the same for equal versions of a path, and for no others.
func (v Version) Identity() string {
	return fmt.Sprintf("%q %o %s %q", v.path, v.is.Mode, v.is.Hash, v.is.Link)
}

// Exists reports whether there was a file or a link.
func (v Version) Exists() bool { return v.is.isFile() || v.is.isLink() }

// Link returns the target of a link, and otherwise "".
func (v Version) Link() string { return string(v.is.Link) }

// Executable reports whether the owner could run the file.
func (v Version) Executable() bool { return v.is.isFile() && v.is.Mode&0o100 != 0 }

// SameContent reports whether both exist and hold the same.
func (v Version) SameContent(other Version) bool { return v.Exists() && v.is.sameContent(other.is) }

// ContentKey is equal for versions with the same content. It is empty where the content was not read.
func (v Version) ContentKey() string { return string(v.is.Hash) + string(v.is.Link) }

// Edit is what the call of one checkpoint did to a file or a link.
type Edit struct {
	Checkpoint    string
	Before, After Version
	// Warning says why the host may later execute the file.
	Warning string
}

// Edits returns by path, oldest first, what these checkpoints did outside dependency folders and git's data.
// If some have expired, it returns the edits of the others together with ErrExpired.
func (vs Versions) Edits(ctx context.Context, ids []string) (map[string][]Edit, error) {
	s := vs.store
	edits := map[string][]Edit{}
	return edits, s.explain("read the checkpoints", s.locked(ctx, func() (expired error) {
		for _, id := range ids {
			steps, err := s.steps(ctx, id)
			if errors.Is(err, ErrExpired) {
				expired = err
			} else if err != nil {
				return err
			}
			for _, st := range steps {
				if s.workspace.Hides(string(st.Path)) {
					continue
				}
				edit := Edit{id, Version{st.Path, st.From}, Version{st.Path, st.To}, st.Warning}
				repo, _ := splitRepository(string(st.Path))
				if repo == "" && !st.ofDependency() && !st.Doubtful && (edit.Before.Exists() || edit.After.Exists()) {
					edits[string(st.Path)] = append(edits[string(st.Path)], edit)
				}
			}
		}
		return expired
	}))
}

// Present returns what is at each clean path now. It follows no link, also on the way there.
func (vs Versions) Present(ctx context.Context, paths []string) ([]Version, error) {
	s := vs.store
	versions := make([]Version, len(paths))
	return versions, s.locked(ctx, func() error {
		for i, rel := range paths {
			versions[i] = Version{raw(rel), s.disk.observe(raw(rel), s.options.MaxFileBytes)}
		}
		return nil
	})
}

// WriteVersion writes the content of a file's version. After an error, what it wrote is of no use.
func (vs Versions) WriteVersion(w io.Writer, v Version) error {
	s := vs.store
	if err := s.objects.copyTo(io.Discard, v.is.Hash); err == nil {
		return s.objects.copyTo(w, v.is.Hash)
	}
	err := s.disk.read(v.path, func(file *os.File, now fileState) error {
		if now.Size != v.is.Size || v.is.Hash == "" && now.stamp != v.is.stamp {
			return ErrNoCopy
		}
		got, _, err := copyHashed(w, io.LimitReader(file, now.Size))
		if err == nil && v.is.Hash != "" && got != v.is.Hash {
			return ErrNoCopy
		}
		return err
	})
	if absent(err) {
		return ErrNoCopy
	}
	return err
}
