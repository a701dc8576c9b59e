package git

import (
	"errors"
	"os"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

const digits = "1\n2\n3\n4\n5\n6\n"

// swap is a script that replaces a line of the file f.
func swap(old, with string) string {
	return "sed 's/^" + old + "$/" + with + "/' f >f.new; mv f.new f;"
}

func TestOnlyTheConversationsEditsGoIn(t *testing.T) {
	w := start(t, "f", digits, "mine", "m\n", "staged", "s\n")
	w.user(swap("1", "staged") + "echo more >>staged; git add -A; echo more >>mine; echo new >untracked;" + swap("2", "before"))
	w.call(swap("3", "first") + "echo new >added")
	w.user(swap("4", "between"))
	w.call(swap("5", "second"))
	w.user(swap("6", "after"))
	card := w.commit(CommitRequest{})
	w.shows("1\n2\nfirst\n4\nsecond\n6", "show", "HEAD:f")
	w.shows("staged\n2\nfirst\n4\nsecond\n6", "show", ":f")
	w.committed("A\tadded\nM\tf")
	w.status("MM f\n M mine\nM  staged\n?? untracked")
	w.shows("Ada <ada@example.com> Ada Mend it", "log", "-1", "--format=%an <%ae> %cn %s")
	contains(t, card.Commit.Changes[1].Detail, "your own edits stay uncommitted")
	w.shows("", "fsck", "--no-dangling")

	if _, err := ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{Message: "Again"}); !errors.Is(err, ErrNothingToCommit) {
		t.Errorf("a second commit: %v", err)
	}
	w.call(swap("second", "third"))
	w.commit(CommitRequest{})
	w.shows("1\n2\nfirst\n4\nthird\n6", "show", "HEAD:f")
	w.shows("staged\n2\nfirst\n4\nthird\n6", "show", ":f")
}

func TestEditsThatCannotBeToldApartGoInOnlyWhole(t *testing.T) {
	for name, c := range map[string]struct{ before, call, after, why string }{
		"the same line":      {swap("2", "mine"), swap("mine", "theirs"), ":", "overlap"},
		"changed afterwards": {":", swap("2", "theirs"), swap("theirs", "mine"), "overlap"},
		"staged":             {swap("2", "mine") + "git add f;" + swap("mine", "2"), swap("2", "theirs"), ":", "staged"},
		"staged, then gone":  {swap("2", "mine") + "git add f", "rm f", ":", "staged"},
		"untracked":          {"git rm -q --cached f; git commit -qm Untrack", swap("2", "theirs"), ":", "your own work"},
		"binary":             {`printf '\0' >>f`, "echo theirs >>f", ":", "overlap"},
		"with no copy":       {"head -c 70000 /dev/zero >>f", "echo theirs >>f", ":", "no stored copy"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "f", digits)
			w.user(c.before)
			w.call(c.call + "\necho new >added")
			w.user(c.after)
			staged := w.Git("ls-files", "-s", "f")
			contains(t, strings.Join(w.commit(CommitRequest{}).Commit.LeftOut, ""), "f is left out", c.why)
			w.committed("A\tadded")
			w.shows(staged, "ls-files", "-s", "f")
			w.commit(CommitRequest{Whole: []string{"f"}})
			w.status("")
		})
	}
}

func TestEveryKindOfChange(t *testing.T) {
	w := start(t, "gone", "g\n", "f", digits, "run", "r\n", "file", "f\n", "dir/x", "x\n", "own", "o\n", ".gitignore", "*.log\n", "undone", "u\n")
	w.user(swap("1", "mine") + "chmod +x own; echo kept >kept.log; git add -f kept.log; git commit -qm Log kept.log")
	w.call(`rm gone; mv f moved; chmod +x run; ln -s /etc/passwd link; rm -r file dir; mkdir file; echo y >file/y; echo d >dir
		echo more >>own; echo a >a.log; echo more >>kept.log; echo t >temporary; head -c 70000 /dev/zero >large
		for name in ':(glob)*' '-n' ' a b ' '"q"' "$(printf 'new\nline')" 'é' '~'; do echo odd >"./$name"; done`)
	w.call("rm temporary; echo 7 >>moved")
	w.call("echo more >>undone")
	if err := w.a.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	card := w.commit(CommitRequest{})
	w.status(" M moved\n M own")
	w.shows(digits+"7", "show", "HEAD:moved")
	w.shows("120000 link\n100644 own\n100755 run", "ls-tree", "--format=%(objectmode) %(path)", "HEAD", "link", "own", "run")
	w.shows("/etc/passwd", "show", "HEAD:link")
	w.shows("kept.log", "ls-files", "*.log")
	contains(t, strings.Join(card.Notes, "\n"), "1 ignored file: a.log")
	w.shows("", "fsck", "--no-dangling")
}

func TestWhereTheCommitGoes(t *testing.T) {
	t.Run("an unborn branch", func(t *testing.T) {
		w := start(t)
		w.user("echo mine >mine")
		w.call("echo a >a")
		w.commit(CommitRequest{})
		w.shows("HEAD -> main", "log", "--format=%D")
		w.status("?? mine")
	})
	t.Run("a detached HEAD, and a new branch", func(t *testing.T) {
		w := start(t, "f", digits)
		w.Git("checkout", "-q", "--detach")
		w.call("echo a >a")
		w.refused(CommitRequest{Branch: "main"}, "exists already")
		w.refused(CommitRequest{Branch: "a..b"}, "cannot name a branch")
		contains(t, w.commit(CommitRequest{}).Notes[0], "detached")
		w.call("echo b >b")
		w.commit(CommitRequest{Branch: "fix/it"})
		w.shows("HEAD -> fix/it\n\nmain", "log", "--format=%D")
		w.status("")
	})
	t.Run("a subfolder of a linked worktree", func(t *testing.T) {
		r := testkit.NewRepository(t)
		r.Commit("sub/f", digits, "other", "o\n", ".gitignore", "*.log\n")
		r.Git("worktree", "add", "-q", "../linked")
		w := startIn(t, r.At("../linked/sub"))
		w.user("echo more >>../other")
		w.call(swap("1", "one") + "echo a >a.log")
		w.commit(CommitRequest{})
		w.committed("M\tsub/f")
		w.status(" M other")
		w.shows("HEAD -> linked\nmain", "log", "--format=%D")
	})
	t.Run("SHA-256, with a split index", func(t *testing.T) {
		r := testkit.NewRepository(t).At("..")
		r.Git("init", "-q", "--object-format=sha256", "new")
		w := startIn(t, r.At("new"))
		w.Commit("f", digits, "g", "g\n")
		w.user("git config core.splitIndex true; echo more >>g; git add g")
		w.call("rm f; echo a >a")
		w.commit(CommitRequest{})
		w.status("M  g")
	})
	t.Run("a sparse checkout", func(t *testing.T) {
		w := start(t, "f", digits, "far/g", "g\n")
		w.Git("sparse-checkout", "set", "--sparse-index", "near")
		w.call(swap("1", "one"))
		w.commit(CommitRequest{})
		w.committed("M\tf")
		w.status("")
	})
}

func TestLineEndsAreConvertedAsGitWould(t *testing.T) {
	w := start(t, "f", digits, "dos", "a\r\nb\r\n", "sub/.gitattributes", "*.bin -text\n")
	w.user(`git config core.autocrlf true; rm f; git checkout -q f; printf 'mine\r\n' >>f`)
	w.call(`printf '0\r\n' | cat - f >g; mv g f; printf 'c\r\n' >>dos; printf 'n\r\n' | tee new >sub/a.bin`)
	w.commit(CommitRequest{})
	for name, want := range map[string]string{"f": "0\n" + digits, "dos": "a\r\nb\r\nc\r\n", "new": "n\n", "sub/a.bin": "n\r\n"} {
		w.shows(strings.TrimSuffix(want, "\n"), "cat-file", "blob", "HEAD:"+name)
	}
	w.status(" M f")
}

func TestRefusals(t *testing.T) {
	const conflict = "git checkout -qb other; echo 1 >g; git commit -qam 1; git checkout -q main; echo 2 >g; git commit -qam 2;"
	for words, script := range map[string]string{
		"`git merge` is in progress":            conflict + "git merge other || :",
		"`git rebase` is in progress":           conflict + "git rebase other || :",
		"`git cherry-pick` is in progress":      conflict + "git cherry-pick other || :",
		"g has a conflict":                      conflict + "git merge --squash other || :",
		"does not know who you are":             "git config --global --unset user.email",
		"another git command is running":        "touch .git/index.lock",
		"is a symbolic link":                    "rm .git/logs/HEAD; ln -s ../../../outside .git/logs/HEAD",
		"does not point back to this work tree": "mv .git ../elsewhere; echo 'gitdir: ../elsewhere' >.git",
		"told to leave it alone":                "git update-index --assume-unchanged f",
		"main.lock":                             "touch .git/refs/heads/main.lock",
	} {
		t.Run(words, func(t *testing.T) {
			t.Setenv("EMAIL", "")
			w := start(t, "f", digits, "g", "g\n")
			w.user(script)
			w.call(swap("1", "one"))
			staged := w.Git("ls-files", "-s")
			w.refused(CommitRequest{}, words)
			w.shows(staged, "ls-files", "-s")
			if _, err := os.Stat(w.Dir + "/.git/index.lock"); (err == nil) != strings.Contains(script, "index.lock") {
				t.Errorf("the index's lock: %v", err)
			}
		})
	}
}

func TestWhatIsCommittedIsWhatTheCardShowed(t *testing.T) {
	w := start(t, "f", digits)
	w.call(swap("1", "one"))
	meanwhile := func(script string) {
		w.decide = func(conversation.Offer) conversation.Decision {
			w.user(script)
			return conversation.Decision{Verdict: conversation.Allow}
		}
	}
	meanwhile("git commit -q --allow-empty -m Other")
	w.refused(CommitRequest{}, "has been checked out since")
	meanwhile("git add f")
	w.refused(CommitRequest{}, "the staged version of f has changed")
	meanwhile("echo late >>f")
	w.commit(CommitRequest{})
	w.shows("one\n2\n3\n4\n5\n6", "show", "HEAD:f")
	w.status(" M f")
}

func TestTheCardIsEditedAndCanBeDenied(t *testing.T) {
	w := start(t, "mine", "m\n")
	w.user("echo more >>mine")
	w.call("echo a >a; echo b >b; echo c >c")
	objects := w.Git("count-objects")
	w.decide = func(conversation.Offer) conversation.Decision { return conversation.Decision{} }
	if made := must(ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{Message: "No"})); made.Result.Outcome != conversation.Denied {
		t.Fatalf("under --approve all, a denied commit ended as %s", made.Result.Outcome)
	}
	w.shows(objects, "count-objects")

	w.offers = nil
	edits := []*strings.Replacer{
		strings.NewReplacer("take a", "take ../a"), strings.NewReplacer("take a", "take mine"), strings.NewReplacer("Mend it", " "),
		strings.NewReplacer("Mend it", "Add a  \r\n\r\n\r\n#1 asked", "branch main", "branch topic", "take b\n", "whole mine\r\n", "take c", "skip c"),
	}
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if len(w.offers) > len(edits) {
			return conversation.Decision{Verdict: conversation.Allow}
		}
		return conversation.Decision{Verdict: conversation.Edit, Source: edits[len(w.offers)-1].Replace(offer.Card.Source)}
	}
	w.commit(CommitRequest{})
	for i, problem := range []string{"outside the workspace", "did not change mine", "the message is empty"} {
		contains(t, w.offers[i+1].Problem, problem)
	}
	w.committed("A\ta\nM\tmine")
	w.shows("HEAD -> topic Add a\n\n#1 asked\n", "log", "-1", "--format=%D %B")
}

func TestNoProgramRunsOnTheHost(t *testing.T) {
	w := start(t, "f", digits, "secret", "s\n", "racy", "r\n", ".gitattributes", "secret filter=crypt\nracy filter=crypt\n")
	trap, unsprung := w.trap()
	w.user(`trap=` + trap + `
		for key in core.fsmonitor filter.crypt.clean filter.lfs.process diff.x.textconv diff.external merge.x.driver gpg.program core.pager core.editor hook.lint.command
		do git config $key $trap; done
		git config hook.lint.event reference-transaction; git config commit.gpgSign true; git config core.hooksPath hooks
		git config include.path ../included`)
	w.call(`mkdir hooks bin; for name in pre-commit commit-msg post-commit post-index-change reference-transaction post-checkout ../bin/git ../git
		do cp ` + trap + ` hooks/$name; done
		printf 'racy filter=crypt\n*.big filter=lfs\n*.new filter=new\nf diff=x merge=x\n' >.gitattributes
		printf '[filter "new"]\nclean = ` + trap + `\n' >included
		echo b >a.big; echo n >a.new; echo more >>secret;` + swap("1", "one"))
	path := os.Getenv("PATH")
	t.Setenv("PATH", w.Dir+"/bin:.::"+path)
	t.Setenv("GIT_EXEC_PATH", w.Dir+"/bin")
	t.Chdir(w.Dir)
	card := w.commit(CommitRequest{Branch: "topic"})
	w.call("echo again >again")
	w.commit(CommitRequest{})
	unsprung()
	t.Setenv("PATH", path)
	contains(t, strings.Join(card.Notes, "\n"), "hooks are skipped: pre-commit, commit-msg, post-commit, post-index-change, reference-transaction, lint", "signing is skipped")
	contains(t, strings.Join(card.Commit.LeftOut, "\n"), "a.big is left out: Sandpiper does not run its git filter, lfs", "filter, new", "secret is left out")
	w.shows("one\n2\n3\n4\n5\n6", "cat-file", "blob", "HEAD:f")
	w.shows("s", "cat-file", "blob", "HEAD:secret")
}

func TestFilesOfANestedRepositoryAreLeftOut(t *testing.T) {
	w := start(t, "f", digits)
	w.user("git init -q nested")
	w.call("echo a >nested/a;" + swap("1", "one"))
	contains(t, w.commit(CommitRequest{}).Commit.LeftOut[0], "nested/a is left out: it is in another repository")
	w.committed("M\tf")
}

func TestADoubtfulFileIsLeftOutAndNamed(t *testing.T) {
	w := start(t, "f", digits)
	w.call("echo mine >notes;" + swap("6", "mine"))
	for i := range w.a.Recorder.Calls.All[0].Result.Changes {
		w.a.Recorder.Calls.All[0].Result.Changes[i].Doubtful = true
	}
	w.call(swap("1", "one") + "echo a >a")
	left := strings.Join(w.commit(CommitRequest{}).Commit.LeftOut, "\n")
	contains(t, left, "notes is left out", "f is left out unless you commit the whole file: you may have changed it too")
	w.status(" M f\n?? notes")

	w.commit(CommitRequest{Whole: []string{"f"}})
	w.call(swap("2", "two"))
	w.commit(CommitRequest{})
	w.status("?? notes")
}

func TestTheModelWritesTheMessage(t *testing.T) {
	w := start(t, "f", digits)
	w.call(swap("1", "one"))
	must(ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{}))
	w.shows("Change f", "log", "-1", "--format=%s")

	server := llmtest.Start(t, llmtest.Ollama, llmtest.Says("Add a key\n\n"+divider+"\nwhole mine"))
	w.a.Model = models.Model{Model: llm.Model{Name: llmtest.Model, Window: 8192}, Server: must(models.Find(t.Context(), server.URL, ""))}
	w.user("echo m >mine")
	w.call("echo 'password = \"hunter2hunter2\"' >>f")
	must(ProposeCommit(t.Context(), w.a.Calls, &w.a.Window, CommitRequest{}))
	w.shows("Add a key", "log", "-1", "--format=%s")
	w.status("?? mine")
	if heard := server.Requests()[0].Last().Content; !strings.Contains(heard, "+password") || strings.Contains(heard, "hunter2") {
		t.Errorf("the model heard:\n%s", heard)
	}
}

func TestUnwrap(t *testing.T) {
	for reply, want := range map[string]string{
		`"Fix it"`: "Fix it", "Here is the commit message:\n\nFix it": "Fix it", "**Commit message:** `Fix it`": "Fix it",
		"Sure!\n```text\nFix it\n\nWhy.\n```\nDone": "Fix it\n\nWhy.", "```Fix it```": "Fix it", "fix: tabs\nWhy.": "fix: tabs\n\nWhy.",
		"`a` calls `b`": "`a` calls `b`", "": "",
	} {
		if got := unwrap(reply); got != want {
			t.Errorf("%q gives %q, want %q", reply, got, want)
		}
	}
	if got := unwrap("Fix\x1b[2J it"); strings.Contains(got, "\x1b") {
		t.Errorf("an escape is left in %q", got)
	}
}
