package git

import (
	"strings"
	"testing"

	"sandpiper/internal/tools"
)

const program = "import os\n\ndef one():\n    return 1\n\ndef two():\n    return 2\n"

func startWithPrivateWork(t *testing.T) *world {
	w := start(t, "f", program, "g", "g\n", "open", "no end of line", ".gitignore", ".env\n*.db\nbuild/\n")
	w.user(`printf 'DEBUG=1\nPASSWORD=hunter2\n' >.env; printf 'hunter2\0data' >dev.db; echo 'hunter2 is my dog' >notes
		printf 'def mine():\n    import sys\n    return "hunter2"\n' >>f`)
	return w
}

func TestNoLineOfTheUsersGoesInByAMoveOrACopy(t *testing.T) {
	for _, c := range []struct{ calls, after, leftOut string }{
		{calls: "sed -i.bak s/DEBUG=1/DEBUG=0/ .env", leftOut: ".env.bak"},
		{calls: "cp .env h", leftOut: "h"},
		{calls: "cp .e* h | mv h k", after: "echo MORE=1 >>.env", leftOut: "k"},
		{calls: "cp f h", leftOut: "h"},
		{calls: "cp *.db h", leftOut: "h"},
		{calls: "cat f >>g", leftOut: "g"},
		{calls: "cat not* >>open", leftOut: "open"},
		{calls: "mv notes h | mv h k", leftOut: "k"},
		{calls: "mv f g", leftOut: "g"},
		{calls: "mv f h; echo more >>h", leftOut: "h"},
		{calls: "cp f h | rm f", leftOut: "h"},
		{calls: "sed s/=/:/ .env >h", leftOut: "h"},
		{calls: "gzip not*", leftOut: "notes.gz"},
		{calls: "mkdir build; cp .e* build/x | rm .env | cp build/* h", leftOut: "h"},
		{calls: `printf 'def mine():\n    import sys\n    return "hunter2"\n' >>g`, leftOut: "g"},
	} {
		t.Run(c.calls, func(t *testing.T) {
			w := startWithPrivateWork(t)
			for script := range strings.SplitSeq(c.calls, " | ") {
				w.call(script)
			}
			w.call("echo honest >added")
			w.user(c.after)
			contains(t, strings.Join(w.commit(CommitRequest{}).Commit.LeftOut, "\n"), c.leftOut+" is left out")
			w.committed("A\tadded")
			w.commit(CommitRequest{Whole: []string{c.leftOut}})
		})
	}
}

func TestTheUsersLinesStayOutOfAFileThatIsMovedAgainAndAgain(t *testing.T) {
	w := startWithPrivateWork(t)
	w.call("mv f h")
	w.call("mv h k")
	w.commit(CommitRequest{})
	w.committed("D\tf\nA\tk")
	w.call("mv k l")
	w.call("mv l f2")
	w.call("sed 's/return 1/return 11/' f2 >t; mv t f2")
	w.commit(CommitRequest{})
	w.shows(strings.Replace(strings.TrimSpace(program), "1", "11", 1), "show", "HEAD:f2")
	w.status(" M f2\n?? notes")
}

func TestHonestWorkGoesInBesideTheUsers(t *testing.T) {
	w := startWithPrivateWork(t)
	w.user("echo 'import os' >>notes")
	w.call(`sed 's/return 1/return 11/' f >t; mv t f; cp g g2`)
	w.call(`printf 'import sys\nprint(sys.argv)\nprint("done")\n' >new.py; echo DEBUG=1 >.env.example`)
	w.call("git grep -h import HEAD >imports")
	w.callAs(tools.Card{Origin: tools.FromCheck}, "mkdir build; cp f new.py build")
	w.user("sleep 0.02; cp new.py backup")
	w.commit(CommitRequest{})
	w.committed("A\t.env.example\nM\tf\nA\tg2\nA\timports\nA\tnew.py")
}

func TestTheChecksFilesAndTheUsersCommandsStayOut(t *testing.T) {
	w := start(t, "f", digits)
	w.call(swap("1", "one"))
	w.callAs(tools.Card{Origin: tools.FromCheck}, "echo '<testsuite/>' >junit.xml")
	w.callAs(tools.Card{Origin: tools.FromUser}, "echo TODO >notes.txt;"+swap("6", "mine"))
	w.callAs(tools.Card{Origin: tools.FromHook}, swap("one", "One"))
	w.callAs(tools.Card{ByCheck: []string{"report"}}, "echo r >report; echo a >attempt")
	if left := w.commit(CommitRequest{}).Commit.LeftOut; len(left) > 0 {
		t.Errorf("left out: %q", left)
	}
	w.shows("One\n2\n3\n4\n5\n6", "show", "HEAD:f")
	w.status(" M f\n?? junit.xml\n?? notes.txt\n?? report")
}
