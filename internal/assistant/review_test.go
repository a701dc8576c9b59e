package assistant

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/changes"
	"sandpiper/internal/testkit/llmtest"
)

// thirtyLines is thirty lines, with some replaced.
func thirtyLines(ending string, replaced map[int]string) (text string) {
	for i := 1; i <= 30; i++ {
		line, ok := replaced[i]
		if !ok {
			line = fmt.Sprint("line ", i)
		}
		text += line + ending
	}
	return text
}

func replacing(path, old, new string) llmtest.Step {
	return llmtest.Calls(calling("edit_file", "path", path, "old", old, "new", new))
}

func (w *world) review(all bool) *changes.Review {
	return must(changes.OpenReview(w.t.Context(), w.Calls, all))
}

func paths(r *changes.Review) (names string) {
	for _, file := range r.Files {
		names += fmt.Sprintf("%s:%d ", file.Path, len(file.Hunks))
	}
	return names
}

func equalText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func TestReviewTakesBackAHunkAndBringsItBack(t *testing.T) {
	for name, form := range map[string]struct{ mark, ending string }{"plain": {"", "\n"}, "Windows": {"\ufeff", "\r\n"}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, replacing("a.txt", "line 5\n", "five\nmore\n"), replacing("a.txt", "line 25", "last"), done(), llmtest.Says("Because."), done())
			file := func(replaced map[int]string) string { return form.mark + thirtyLines(form.ending, replaced) }
			w.write("a.txt", file(nil))
			w.turn("edit", "done")
			w.turn("why?", "done")
			shown := w.review(false)
			equalText(t, paths(shown), "a.txt:2 ")
			first, second := shown.Files[0].Hunks[0].ID, shown.Files[0].Hunks[1].ID

			equalText(t, must(w.review(false).TakeBack(t.Context(), first)), "a.txt:5")
			w.holds("a.txt", file(map[int]string{25: "last"}))
			for _, stale := range []string{first, shown.Files[0].ID, "nonsense"} {
				_, err := w.review(false).TakeBack(t.Context(), stale)
				contains(t, fmt.Sprint(err), "no longer as it was shown")
			}
			must(w.review(false).TakeBack(t.Context(), second))
			w.holds("a.txt", file(nil))
			equalText(t, paths(w.review(false)), "")

			equalText(t, must(w.review(false).Undo(t.Context())), "a.txt:25")
			w.holds("a.txt", file(map[int]string{25: "last"}))
			w.answers = []int{0}
			if err := w.Undoer.Undo(t.Context(), ""); err != nil {
				t.Fatal(err)
			}
			w.holds("a.txt", file(map[int]string{5: "five" + form.ending + "more", 25: "last"}))
			w.turn("go on", "done")
			contains(t, w.heard(), "took back the change at a.txt:5")
		})
	}
}

func TestReviewIsOfATurnOrOfAllAndLeavesCachesOut(t *testing.T) {
	w := start(t, writes("first", "1\n"), done(),
		writes("new/deep/b.txt", "b\n"), writes("__pycache__/x.pyc", "x"), writes(".envrc", "x\n"), writes("same", "1\n"), replacing("same", "1", "0"), done())
	w.write("same", "0\n")
	w.Tools.MarkRead("same")
	w.turn("one", "done")
	w.turn("two", "done")
	r := w.review(false)
	equalText(t, paths(r), ".envrc:1 new/deep/b.txt:1 ")
	equalText(t, paths(w.review(true)), ".envrc:1 first:1 new/deep/b.txt:1 ")
	var text string
	for _, section := range r.Document().Body {
		text += section.Text + "\n"
	}
	contains(t, text, "File "+r.Files[1].ID, "2 paths in caches", "/review back ID")

	must(r.TakeBack(t.Context(), r.Files[1].Hunks[0].ID))
	if _, err := os.Lstat(filepath.Join(w.dir, "new")); err == nil {
		t.Fatal("the file's new folders stayed")
	}
	must(w.review(false).Undo(t.Context()))
	w.holds("new/deep/b.txt", "b\n")

	// An edit between the look and the write is never lost.
	r = w.review(false)
	w.write("new/deep/b.txt", "mine\n")
	_, err := r.TakeBack(t.Context(), r.Files[1].ID)
	contains(t, fmt.Sprint(err), "has changed since it was shown")
	w.holds("new/deep/b.txt", "mine\n")
}

func TestReviewBringsBackDeletedAndBinaryFiles(t *testing.T) {
	w := start(t, llmtest.Calls(calling("bash", "command", `rm -r old; printf '\0b' > image; chmod +x run; mkdir -p node_modules/x; seq 30000 > long`)), done())
	for name, text := range map[string]string{"old/a": "a\n", "old/b": "b\n", "image": "\x00a", "run": "x\n", "long": "0\n"} {
		w.write(name, text)
	}
	w.turn("go", "done")
	r := w.review(false)
	equalText(t, paths(r), "image:0 long:0 node_modules:0 old/a:1 old/b:1 run:0 ")
	for _, file := range r.Files {
		if _, err := w.review(false).TakeBack(t.Context(), file.ID); (err != nil) != (file.Path == "node_modules") {
			t.Fatalf("%s: %v", file.Path, err)
		}
	}
	equalText(t, paths(w.review(false)), "node_modules:0 ")
	w.holds("old/b", "b\n")
	w.holds("image", "\x00a")
}

func TestACommentBringsItsLinesButNoSecret(t *testing.T) {
	body := strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", 6)
	w := start(t, replacing("a.txt", "size = 1", "size = 2"), done(), done())
	w.write("a.txt", "-----BEGIN PRIVATE"+" KEY-----\n"+body+"-----END PRIVATE KEY-----\nsize = 1\n")
	w.turn("edit", "done")
	r := w.review(false)
	message, attached, err := r.Comment(t.Context(), r.Files[0].Hunks[0].ID, "make it 3")
	if err != nil {
		t.Fatal(err)
	}
	must(w.Turn(t.Context(), message, attached...))
	messages := w.lastRequest().Messages
	last := messages[len(messages)-1].Content
	contains(t, last, "a.txt at line 9: make it 3", "size = 1", "size = 2")
	lacks(t, last, "MIIEvQ")
}

func TestUndoAsksBeforeItDiscardsAFormattersEdit(t *testing.T) {
	w := start(t, replacing("a.py", "a+b", "a-b"), done())
	w.write("a.py", "def f(a,b):\n  return a+b\n")
	w.turn("edit", "done")
	w.write("a.py", "def f(a, b):\n    return a - b\n")
	w.answers = []int{0, 0}
	if err := w.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	contains(t, w.questions[1].Title, "a.py has changed since that call")
	w.holds("a.py", "def f(a, b):\n    return a - b\n")
}
