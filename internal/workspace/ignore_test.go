package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// bothListings returns the files that dir shows as a workspace, and those that git shows there.
func bothListings(t *testing.T, dir string) (ours, git []string) {
	t.Helper()
	w, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	git = strings.FieldsFunc(sh(t, w, "git ls-files -z -c -o --exclude-standard"), func(r rune) bool { return r == 0 })
	ours, _ = w.Files(t.Context(), 0)
	slices.Sort(ours)
	slices.Sort(git)
	return ours, git
}

func TestAnyIgnoreRulesAgreeWithGit(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	w := open(t, `git init -q; mkdir -p .git/info ~/.config/git
		for d in . a a/a a/b a/a/b b b/a 'c d'; do mkdir -p "$d"; (cd "$d"; touch x x.o 1.o A.log '#x' '!x' 'x ' '[x]' '{x,y}' 'x*' é); done
		git add a/x.o a/a/b/x b/a/A.log 1.o`)
	// Two forms are left out, in which the library differs: a slash inside brackets, and a**/b, where git
	// lets the stars cross folders against its own manual.
	pieces := rapid.SampledFrom([]string{
		"a", "a", "b", "x", "*", "*", "*", "?", "??", ".o", ".log", "é", "c d", " ", `\ `, `\*`, `\#`, `\!`, `\[`, "#", "{x,y}", "]",
		"[a-b]", "[!a]", "[^x]", "[]x]", "[[:digit:]]", "[[:upper:]]", "[![:alpha:]]", "[[:nope:]]",
	})
	line := rapid.Custom(func(t *rapid.T) string {
		glob := rapid.Map(rapid.SliceOfN(pieces, 1, 2), func(p []string) string { return strings.Join(p, "") })
		segment := rapid.OneOf(glob, glob, rapid.SampledFrom([]string{"**", "a", "***", "b", "a**b"}))
		return rapid.SampledFrom([]string{"", "", "", "/", "!", "!", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(t, "segments"), "/") + rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n", " \n"}).Draw(t, "end")
	})
	files := []string{filepath.Join(home, ".config/git/ignore")}
	for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/a/.gitignore"} {
		files = append(files, filepath.Join(w.Dir(), name))
	}
	rapid.Check(t, func(r *rapid.T) {
		for _, name := range files {
			text := strings.Join(rapid.SliceOfN(line, 0, 6).Draw(r, "lines"), "")
			r.Logf("%s: %q", name, text)
			if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
				r.Fatal(err)
			}
		}
		// The folder a holds tracked files, so it is never ignored as a whole.
		ours, git := bothListings(t, filepath.Join(w.Dir(), rapid.SampledFrom([]string{".", "a"}).Draw(r, "workspace")))
		if !slices.Equal(ours, git) {
			both := func(name string) bool { return slices.Contains(ours, name) && slices.Contains(git, name) }
			r.Fatalf("only we show %q, and only git %q", slices.DeleteFunc(slices.Clone(ours), both), slices.DeleteFunc(slices.Clone(git), both))
		}
	})
}

func TestEveryKindOfRepositoryAgreesWithGit(t *testing.T) {
	const (
		fill   = "mkdir -p .git/info out; echo '*.x' >.git/info/exclude; echo out >.gitignore; touch a.x b.x c.g out/a out/b; git add -f a.x out/a .gitignore;"
		commit = "git -c user.name=t -c user.email=t@example.com commit -qm one;"
	)
	for name, c := range map[string]struct{ script, dir string }{
		"SHA-256":           {"git init -q --object-format=sha256;" + fill, "."},
		"index version 3":   {"git init -q;" + fill + "git add -fN b.x", "."},
		"index version 4":   {"git init -q;" + fill + "git update-index --index-version 4", "."},
		"a linked worktree": {"git init -q;" + fill + commit + "git worktree add -q ../linked; touch ../linked/b.x ../linked/out/b", "../linked"},
		"a global file": {"git init -q;" + fill + `echo '*.g' >~/real; ln -s real ~/rules
			printf '[Core]\n\texcludesFile = "~/rules" ; mine\n' >~/more; git config --global include.path more`, "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			ours, git := bothListings(t, filepath.Join(open(t, c.script).Dir(), c.dir))
			equal(t, ours, git)
		})
	}
}

func TestRulesStopAtANestedRepositoryAndAnIgnoredWorkspace(t *testing.T) {
	w := open(t, `git init -q; git init -q inner; mkdir scratch; printf '*.o\nscratch\n' >.gitignore; echo big >.ignore
		touch big inner/big inner/a.o scratch/a.o; git add big`)
	equal(t, names(t, w, "."), []string{"inner", ".gitignore", ".ignore"})
	equal(t, names(t, w, "inner"), []string{"a.o"})
	equal(t, []bool{w.IgnoresFolder("scratch"), w.IgnoresFolder("inner")}, []bool{true, false})
	ours, _ := bothListings(t, filepath.Join(w.Dir(), "scratch"))
	equal(t, ours, []string{"a.o"})
}

func TestAWorkspaceCannotHaveAHostFileReadAsRules(t *testing.T) {
	w := open(t, `git init -q; touch secret; mkdir -p .git/info; S=$PWD/../outside/secret
		ln -s "$S" .gitignore; ln -sf "$S" .git/info/exclude; git config core.excludesFile "$S"`)
	equal(t, names(t, w, "."), []string{".gitignore", "secret"})
}

func TestGitIgnoresGivesGitsOwnAnswer(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	w := open(t, `git init -q; mkdir -p build scripts fixtures only/sub
		printf 'build/\n*.log\n' >.gitignore; echo fixtures >.ignore; printf '*\n!*/\n!*.c\n' >only/.gitignore
		touch build/out build/kept scripts/build fixtures/a a.log only/sub/a.c only/sub/a.o; git add -f build/kept`)
	isIgnored := w.GitIgnores()
	got := slices.DeleteFunc(strings.Fields(sh(t, w, "find * -type f | sort")), func(name string) bool { return !isIgnored(name) })
	want := strings.Fields(sh(t, w, "git ls-files -o -i --exclude-standard"))
	if !slices.Equal(got, want) || len(got) != 4 {
		t.Errorf("got %q, and git has %q", got, want)
	}
	if !isIgnored(".git/config") || !isIgnored("scripts/.git") {
		t.Error("git's own files are not left out")
	}
}
