package session

import (
	"os"
	"path/filepath"
	"testing"

	"sandpiper/internal/state"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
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

// The files stand in for what Cargo leaves: serde comes from a registry, shop is the project's, and so is a crate that
// has the name of the registry's log.
func TestCopyTakesOverOnlyTheCratesThatCargoBuiltFromARegistry(t *testing.T) {
	const built, registry = "cargo/debug/", "home/registry/src/index/"
	source := t.TempDir()
	for name, text := range map[string]string{
		registry + "serde-1.0.1/lib.rs": "", registry + "log-0.4.0-rc.1/lib.rs": "",
		built + "deps/serde-aa.d": "x: /registry/src/index/serde-1.0.1/lib.rs", built + "deps/libserde-aa.rlib": "serde",
		built + ".fingerprint/serde-aa/lib": "", built + ".fingerprint/serde-ab/run": "", built + "build/serde-ab/out": "",
		built + "deps/shop-bb.d": "x: src/lib.rs", built + "deps/libshop-bb.rlib": "", built + ".fingerprint/shop-bb/lib": "",
		built + "deps/log-cc.d": "x: log/src/lib.rs", built + "deps/liblog-cc.rlib": "", built + ".fingerprint/log-cc/lib": "",
	} {
		name = filepath.Join(source, name)
		if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	config := sandboxtest.Config(t)
	config.Cache, config.Mounts = t.TempDir(), []sandbox.Mount{{Host: source, Inside: state.WorkspaceCacheMount}}
	config.Env = map[string]string{"CARGO_HOME": state.WorkspaceCacheMount + "/home"}
	box := sandboxtest.Open(t, config)
	run := func(call sandbox.Call) string {
		result, err := box.Run(t.Context(), call)
		if err != nil || !result.Success {
			t.Fatal(err, result.Transcript)
		}
		return result.Output
	}
	const want = "./.fingerprint/serde-aa/lib\n./.fingerprint/serde-ab/run\n./build/serde-ab/out\n" +
		"./deps/libserde-aa.rlib\n./deps/serde-aa.d\nserde"
	for range 2 {
		run(sandbox.Call{Code: state.ResetCopyProgram, Isolated: true})
		got := run(sandbox.Call{Language: sandbox.Bash, Code: `cd /cache/cargo/debug; find . ! -type d | sort
			cat deps/*.rlib; echo spoilt > deps/libserde-aa.rlib; touch deps/left-over`})
		if got != want {
			t.Errorf("the copy's cache has:\n%s", got)
		}
	}
}
