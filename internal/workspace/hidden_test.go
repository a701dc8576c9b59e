package workspace

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func openHiding(t *testing.T, script string, globs ...string) *Workspace {
	t.Helper()
	w := open(t, script)
	if err := w.Hide(globs); err != nil {
		t.Fatal(err)
	}
	return w
}

// readsOnly checks that of all the names, only the visible ones can be read, searched, listed or written.
func readsOnly(t *testing.T, w *Workspace, visible, hidden string) {
	t.Helper()
	for name := range strings.FieldsSeq(hidden) {
		_, _, readErr := w.ReadFile(name, 100)
		_, fsErr := fs.ReadFile(w.FS(), name)
		_, searchErr := w.Search(t.Context(), Query{Pattern: "x", Path: name})
		for _, err := range []error{readErr, fsErr, searchErr, w.WriteFile(name, nil)} {
			if err == nil || !strings.Contains(err.Error(), "hidden by the user") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	found, err := w.Search(t.Context(), Query{Pattern: "x"})
	var matched []string
	for _, match := range found.Matches {
		matched = append(matched, match.Path)
	}
	equal(t, err, nil)
	equal(t, strings.Join(matched, " "), visible)
}

func hiddenPaths(t *testing.T, w *Workspace) string {
	t.Helper()
	paths, err := w.HiddenPaths()
	equal(t, err, nil)
	return strings.Join(paths, " ")
}

func TestHideReadsGlobsAsGitDoes(t *testing.T) {
	w := openHiding(t, `mkdir -p a/b/private a/top real; ln -s real conf
		for f in a/b/k.pem a/b/private/f top a/top/f real/key a/key; do echo x > $f; done`,
		"*.pem", "private/", "./top", "conf/key", "/workspace/a/key")
	equal(t, hiddenPaths(t, w), "a/b/k.pem a/b/private a/key real/key top")
	readsOnly(t, w, "a/top/f", "a/b/k.pem a/b/private/f a/b/private/new new.pem top conf/key real/key a/key")
}

func TestHideCoversOtherNames(t *testing.T) {
	w := openHiding(t, `mkdir private deep; for f in k.pem private/f target open; do echo x > $f; done
		ln k.pem deep/hard; ln private/f inner; ln -s k.pem soft; ln -s private dir; ln -s target link.pem`,
		"*.pem", "private")
	equal(t, hiddenPaths(t, w), "deep/hard inner k.pem private target")
	readsOnly(t, w, "open", "deep/hard inner soft dir/f target link.pem")

	sh(t, w, "mv k.pem renamed; mv private public; echo x > later.pem; ln later.pem twin")
	readsOnly(t, w, "open", "renamed public/f later.pem twin inner")
	equal(t, hiddenPaths(t, w), "deep/hard inner later.pem public renamed target twin")

	sh(t, w, "rm later.pem twin; echo x > reused")
	readsOnly(t, w, "open reused", "")
}

func TestAStandInHidesTheSame(t *testing.T) {
	w := openHiding(t, "echo x > k.pem; ln k.pem hard", "*.pem")
	standIn, err := w.OpenStandIn(open(t, "for f in k.pem hard open; do echo x > $f; done").Dir())
	if err != nil {
		t.Fatal(err)
	}
	defer standIn.Close()
	readsOnly(t, standIn, "open", "k.pem hard")
}

func TestHideRefusesBadGlobs(t *testing.T) {
	for glob, want := range map[string]string{
		"": "names no file", ".": "names no file", "/": "names no file", "a[": "not a valid pattern",
		"{a,b": "not a valid pattern", "!keep": "exception", "../x": "out of the workspace",
		"~/.ssh": "out of the workspace",
	} {
		if err := open(t, "").Hide([]string{glob}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", glob, err)
		}
	}
}

// A call could close a folder to keep a search out, and open it again in the next container.
func TestAFolderThatCannotBeListedIsHiddenWhole(t *testing.T) {
	w := openHiding(t, "mkdir a b; echo x > a/k.pem; echo x > b/k.pem; chmod 000 a; chmod 444 b", "*.pem")
	defer sh(t, w, "chmod 755 a b")
	want := "a b"
	if os.Getuid() == 0 {
		want = "a/k.pem b/k.pem" // nothing is closed to root
	}
	equal(t, hiddenPaths(t, w), want)
}
