package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"
)

// Protected names the folders that neither file tools nor the sandbox may write.
var Protected = []string{".git", ".sandpiper"}

// TempPrefix starts the name of a file that is about to be renamed into place. Listings leave such files out.
const TempPrefix = ".sandpiper-tmp-"

// FoldName returns a file name as the most lenient file system reads it: macOS ignores case and
// some invisible characters, Windows drives ignore trailing dots and blanks and keep short names.
func FoldName(name string) string {
	name = strings.TrimRight(strings.Map(func(r rune) rune {
		switch {
		case r < unicode.MaxASCII:
			return unicode.ToLower(r)
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name), ". ")
	if name == "git~1" {
		return ".git"
	}
	return name
}

// CheckWrite returns the error that WriteFile would refuse name with.
func (w *Workspace) CheckWrite(name string) error {
	_, _, err := w.writable(name)
	return err
}

// writable returns name cleaned, and the file that is there now, if any.
func (w *Workspace) writable(name string) (string, fs.FileInfo, error) {
	rel, err := w.Clean(name)
	if err != nil {
		return "", nil, err
	}
	if rel == "." || strings.HasSuffix(name, "/") {
		return "", nil, fmt.Errorf("%q names a folder; give the path of a file, and its folders are made for it", name)
	}
	resolved, err := w.resolve(rel)
	if err == nil {
		err = w.checkNotHidden(name, rel, resolved)
	}
	if err != nil {
		return "", nil, err
	}
	for _, p := range []string{rel, resolved} {
		if folder := w.protectedBy(p); folder != "" {
			return "", nil, fmt.Errorf("%s is protected, as is all of %s; if it must change, ask the user to change it",
				name, folder)
		}
	}
	if resolved != rel {
		return "", nil, fmt.Errorf("%s goes through a symlink, which is never written through; use %s instead",
			name, resolved)
	}
	info, err := w.root.Lstat(rel)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return rel, nil, nil
	case err != nil:
		return "", nil, explain(name, err)
	case !info.Mode().IsRegular():
		return "", nil, notRegular(name, info.Mode())
	case info.Mode().Perm()&0o222 == 0:
		// A rename would succeed, but the user marked the file so for a reason.
		return "", nil, &pathError{
			name + " is read-only; ask the user, or make it writable with chmod first", fs.ErrPermission,
		}
	}
	return rel, info, nil
}

// protectedBy returns the protected folder that rel lies in, or "".
func (w *Workspace) protectedBy(rel string) string {
	dir := "."
	for name := range strings.SplitSeq(rel, "/") {
		if w.isGitDir(dir) {
			return dir
		}
		// The host reads these by name, so what they link to is as sensitive as they are.
		for _, link := range append([]string{".git/hooks", ".git/config"}, Protected...) {
			link = path.Join(dir, link)
			target, err := w.resolve(link)
			if err == nil && target != link && strings.HasPrefix(FoldName(rel)+"/", FoldName(target)+"/") {
				return link
			}
		}
		dir = path.Join(dir, name)
		for _, protected := range Protected {
			if FoldName(name) == protected {
				return dir
			}
		}
	}
	return ""
}

// isGitDir recognises a repository's own folder under any name: a bare one, or the target of a .git file.
func (w *Workspace) isGitDir(dir string) bool {
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, err := w.root.Lstat(path.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

// WriteFile replaces or creates a file in one step. It keeps the mode, owner and extended attributes of the file
// that was there. One with hard links is written in place, if OtherNames allows it.
// New files and folders belong to the workspace's owner.
func (w *Workspace) WriteFile(name string, data []byte) error {
	rel, old, err := w.writable(name)
	if err != nil {
		return err
	}
	writer := fileWriter{w.root}
	if _, kept := w.OtherNames(name); kept && old != nil {
		if err := writer.overwrite(rel, data, old); err != nil {
			return explain(name, err)
		}
		return nil
	}
	if err := writer.replace(rel, data, old, w.attributes(rel)); err != nil {
		return explain(name, err)
	}
	return nil
}

// OtherNames counts the hard links to a file besides name itself, and reports whether WriteFile keeps them.
// It does not if one lies outside the workspace or is protected, since the write would reach that too.
func (w *Workspace) OtherNames(name string) (others int, kept bool) {
	_, info, err := w.writable(name)
	if err != nil || info == nil || namesOf(info) < 2 {
		return 0, false
	}
	missing := namesOf(info)
	_ = filepath.WalkDir(w.dir, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if other, err := entry.Info(); err == nil && os.SameFile(info, other) && w.CheckWrite(full) == nil {
			missing--
			if missing == 0 {
				return filepath.SkipAll
			}
		}
		return nil
	})
	return namesOf(info) - 1, missing == 0
}

func (w *Workspace) attributes(rel string) Attributes {
	file, _, err := w.openRegular(rel)
	if err != nil {
		return UnknownAttributes
	}
	defer file.Close()
	return ReadAttributes(int(file.Fd()))
}

func namesOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
