package session

import (
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestCopyStartsFromTheWorkspacesGoCacheAndCannotChangeIt(t *testing.T) {
	const (
		// With -run, its stored result is not that of the check, which an attempt runs too.
		compiles = `go test -x -run Nothing . 2>&1 |
			awk '/\/compile .*-p shop /{n++} /^ok/{print} END{print "compiled " n+0 " times"}'`
		listing = "find /cache -type f | sort | xargs cksum | cksum"
	)
	onCopy := compiles + `; go list -test -compiled -export . >/dev/null && echo listed
		for name in $(find /cache/go -name '*-[ad]' | sort | head -20); do echo spoilt >$name; done 2>&1 | tail -1
		touch out`
	v := newVisit(t, runs(onCopy), llmtest.Says("Done."))
	v.write("go.mod", "module shop\n\ngo 1.24\n")
	v.write("shop_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestNothing(*testing.T) {}\n")
	v.open("y")
	v.await(&v.shown, "now has")
	v.has(v.shell(compiles+"; go list -test -compiled -export ."), "compiled 1 times")
	before := v.shell(listing)

	v.say("/attempts 1 look")
	v.has(v.server.Requests()[1].Last().Content,
		"ok  \tshop", "compiled 0 times", "not (cached)", "listed", "Read-only file system")
	if after := v.shell(listing); after != before {
		t.Errorf("the workspace's cache went from %s to %s", before, after)
	}
}
