package e2e

import (
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

// inSubfolder gives the user a workspace that is a part of a repository.
func inSubfolder(t *testing.T, steps ...llmtest.Step) (*user, testkit.Repository) {
	r := testkit.NewRepository(t)
	r.Commit("app/a", "1\n2\n", "app/b", "b\n", "other", "o\n")
	u := serialUser(t, llmtest.Ollama, steps...)
	u.dir = r.At("app").Dir
	return u, r
}

func TestCommitWithNoScreenAndNoModel(t *testing.T) {
	u, r := inSubfolder(t, runsCommand("echo 3 >>a; sed -i s/mine/theirs/ b"), llmtest.Says("Done."), llmtest.Says("Hello."))
	u.run("commit", "-m", "Add 3").gives(1, "no conversation has changed")
	u.write("a", "mine\n2\n")
	u.write("b", "mine\n")
	u.run("run", "--approve", "all", "go").gives(0, ".git is mounted read-only")
	u.run("run", "hello").gives(0)
	asked := len(u.server.Requests())
	u.run("commit").gives(2, "-m TEXT")
	u.pipe("n\n", "commit", "-m", "Add 3").gives(1, "modified a", "nothing was committed")
	u.run("commit", "-m", "Add 3", "--yes").gives(1, "b is left out", "Committed 1 file", "--whole")
	u.pipe("y\n", "commit", "-m", "Take b", "--whole", "b", "--branch", "topic").gives(0, "on the new branch topic")
	u.run("commit", "-m", "Again", "--yes").gives(1, "nothing to commit")
	contains(t, r.Git("show", "main:app/a"), "1\n2\n3")
	if status := r.Git("status", "-sb"); status != "## topic\n M app/a" || len(u.server.Requests()) != asked {
		t.Errorf("the status is %q, after %d more requests", status, len(u.server.Requests())-asked)
	}
}

func TestFromPlanToCommit(t *testing.T) {
	u, r := inSubfolder(t, runsCommand("git log --format=log:%s; echo early >>a"), llmtest.Says("1. Write c."),
		runsCommand("echo c >c"), llmtest.Says("Carried out."), llmtest.Says("Add the letter c"))
	s := u.open()
	s.say("/plan make c")
	s.Shows("the workspace is mounted read-only")
	s.answer("y run", "y")
	s.Shows("log:Start", "Read-only file system")
	u.holds("a", "1\n2\n")
	s.answer("y accept", "y")
	s.Shows("echo c >c")
	s.answer("y run", "y")
	s.Shows("Carried out.")
	s.say("/commit")
	s.Shows("Add the letter c", "on the branch main, as Ada")
	s.answer("y commit", "y")
	s.Shows("Committed 1 file")
	contains(t, r.Git("show", "--format=%s", "--name-status"), "Add the letter c", "A\tapp/c")
}

func TestTheChecksReportAndYourOwnCommandAreNotCommitted(t *testing.T) {
	u, r := inSubfolder(t, runsCommand("echo c >c"), llmtest.Says("Done."))
	s := u.open("--approve", "all", "--check", "echo '<testsuite/>' >junit.xml")
	s.say("make c")
	s.Shows("Check passed")
	s.say("!echo TODO >notes.txt; echo $((6*7))nd")
	s.Shows("42nd")
	s.say("/commit Add c")
	s.answer("y commit", "y")
	s.Shows("Committed 1 file")
	if status := r.Git("status", "--porcelain"); status != "?? app/junit.xml\n?? app/notes.txt" {
		t.Errorf("the status is %q", status)
	}
}

func TestAHooksChangesAreCommittedWithTheEdit(t *testing.T) {
	u, r := inSubfolder(t, writes("c", "new\n"), llmtest.Says("Done."))
	u.write("b", "mine\n")
	u.configure("[hooks]\nafter_edit = 'sed -i s/new/NEW/ {files}; echo {files} >index'\n")
	u.run("run", "--allow", "write_file:c", "--allow", "hook:*", "make c").gives(0, "after edits")
	u.run("commit", "-m", "Add c", "--yes").gives(0, "Committed 2 files")
	contains(t, r.Git("show"), "+NEW", "+./c")
	if status := r.Git("status", "--porcelain"); strings.TrimSpace(status) != "M app/b" {
		t.Errorf("the status is %q", status)
	}
}
