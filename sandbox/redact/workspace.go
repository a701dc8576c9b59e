package redact

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"sandpiper/internal/dirscan"
)

const (
	maxSettingsBytes = 512 << 10
	// The files are looked at again after twenty times as long as the last look took, within these bounds.
	minInterval, maxInterval = 10 * time.Millisecond, time.Second
)

// workspaceSecrets are those that a folder's settings files hold, or have held since the first look.
type workspaceSecrets struct {
	dir    string
	finder *dirscan.Finder

	mu     sync.Mutex
	stamps map[string]dirscan.Stamp
	known  map[secret]bool
	// list only grows, so a slice of it can be used without the lock.
	list    []secret
	expires time.Time
}

// WithWorkspace returns a redactor that also hides, in any text, the secrets in the .env and settings files below dir.
// It follows changes to those files within a second, and keeps hiding a value that has left them.
func (r *Redactor) WithWorkspace(dir string) *Redactor {
	if r == nil || r.level == Off || dir == "" {
		return r
	}
	with := *r
	with.workspace = &workspaceSecrets{
		dir: dir, finder: dirscan.New(dir, chooseSettings), stamps: map[string]dirscan.Stamp{},
		known: map[secret]bool{},
	}
	return &with
}

// Refresh reads the changes to the workspace's settings files now.
func (r *Redactor) Refresh() {
	if r == nil || r.workspace == nil {
		return
	}
	r.workspace.mu.Lock()
	defer r.workspace.mu.Unlock()
	r.workspace.refresh()
}

// skippedFolders are large, and hold no settings of the user's.
var skippedFolders = append([]string{".git", "__pycache__", ".mypy_cache"}, dirscan.PackageFolders...)

func chooseSettings(rel string, entry fs.DirEntry) dirscan.Choice {
	switch {
	case entry.IsDir() && slices.Contains(skippedFolders, entry.Name()):
		return dirscan.Skip
	case !entry.IsDir() && formatOf(rel) != noSettings:
		return dirscan.Take
	}
	return dirscan.Pass
}

// current may be called on nil.
func (w *workspaceSecrets) current() []secret {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().After(w.expires) {
		w.refresh()
	}
	return w.list
}

// refresh needs the lock. A file that cannot be read now is tried again next time.
func (w *workspaceSecrets) refresh() {
	began := time.Now()
	found, _ := w.finder.Find(context.Background())
	for _, name := range found.Paths {
		stamp, err := w.finder.Stamp(name)
		if err != nil || stamp.Matches(w.stamps[name]) {
			continue
		}
		data, err := w.read(name)
		if err != nil {
			continue
		}
		w.stamps[name] = stamp
		for _, found := range secretsIn(formatOf(name), data) {
			if !w.known[found] {
				w.known[found], w.list = true, append(w.list, found)
			}
		}
	}
	w.expires = time.Now().Add(min(max(20*time.Since(began), minInterval), maxInterval))
}

// read follows no link out of the workspace, or a call could test guesses at the content of any file of the host.
func (w *workspaceSecrets) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSettingsBytes))
}

// knownSecrets finds the values that were learned from the workspace's files.
func (s *scan) knownSecrets(secrets []secret) {
	for _, known := range secrets {
		for start, end := range occurrences(s.text, known.value) {
			// A short value may be a part of another word.
			whole := len(known.value) >= 12 || s.startsWord(start) && !isWord(s.at(end))
			if known.name == "" && whole || known.name != "" && !isWord(s.at(end)) && s.follows(start, known.name) {
				s.add(start, end, "secret")
			}
		}
		if known.name == "" && len(known.value) >= 16 {
			s.shortened(known.value)
		}
	}
}

// shortened finds what is left of a value beside an ellipsis, as in the assertions of pytest.
func (s *scan) shortened(value string) {
	const least = 6
	for start, end := range occurrences(s.text, value[:least]) {
		for end-start < len(value) && s.at(end) == value[end-start] {
			end++
		}
		if strings.HasPrefix(s.text[end:], "...") || strings.HasPrefix(s.text[end:], "…") {
			s.add(start, end, "secret")
		}
	}
	for start, end := range occurrences(s.text, value[len(value)-least:]) {
		for end-start < len(value) && s.at(start-1) == value[len(value)-(end-start)-1] {
			start--
		}
		if endsInAny(s.text[:start], "...", "…") {
			s.add(start, end, "secret")
		}
	}
}

// follows reports whether the value at i is given to a name, which is in lower case.
func (s *scan) follows(i int, name string) bool {
	end := s.backward(i, 60, func(c byte) bool { return in(c, " \t=:>\"'\\]") })
	start := end - len(name)
	return start >= 0 && s.lower[start:end] == name && some(s.text[end:i], func(c byte) bool { return in(c, "=:") })
}
