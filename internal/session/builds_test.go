//go:build toolchains

package session

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

func TestCheckRunsAgainWithItsPackageAndAFailedBuildChangesNothing(t *testing.T) {
	v := newVisit(t, llmtest.Says("Done."), runs("pip install iniparse==99"), runs(usesIt), llmtest.Says("Done."))
	v.options.Config.Check = usesIt
	v.open("yy")
	v.say("hello")
	v.questions(1)
	v.has(v.asked[0], "Install iniparse?")
	v.has(v.latestOutcome.Output, "666")
	v.has(v.read(&v.shown), "The sandbox now has iniparse.")

	v.say("get another version")
	v.questions(2)
	v.has(v.server.Requests()[2].Last().Content, "Installing iniparse==99 failed", "keeps its present image")
	v.has(v.server.Requests()[3].Last().Content, "666")
}

func TestFailedBuildIsOfferedAgainInTheNextRunAndWhenMended(t *testing.T) {
	v := newVisit(t, llmtest.Always(llmtest.Says("Hello.")))
	v.write("requirements.txt", "iniparse==99\n")
	for range 2 {
		v.open("y")
		v.await(&v.shown, "/install builds")
		v.say("hello")
		v.shown = nil
	}
	v.questions(2)
	v.write("requirements.txt", smallManifest)
	v.press("y")
	v.say("hello")
	v.has(v.read(&v.shown), "now has")
}

func TestOneFailedInstallDoesNotStopTheOthers(t *testing.T) {
	v := newVisit(t)
	v.write("requirements.txt", smallManifest)
	v.write("api/requirements.txt", "iniparse>1,<1\n")
	v.write("web/package.json", "{")
	v.write("cli/go.mod", "module cli\n\ngo 1.999\n")
	v.open("y")
	v.await(&v.shown, "The sandbox now has the dependencies of requirements.txt (without Go 1.999 and the dependencies of api/")
	v.has(v.read(&v.asked), "Skipped: web/package.json:1")
	v.has(v.read(&v.shown), "/install tries again", "No solution found", "conda-forge has no go")
	v.has(v.shell(usesIt), "666")

	v.open("")
	v.has(v.shell(usesIt), "666")
	v.questions(1)
}

func TestABuildThatWouldLoseWorkingDependenciesChangesNothing(t *testing.T) {
	v := newVisit(t)
	v.write("requirements.txt", smallManifest)
	v.open("yy")
	v.await(&v.shown, "now has")
	v.write("requirements.txt", "iniparse>1,<1\n")
	v.write("api/requirements.txt", "six\n")
	_ = v.Submit(t.Context(), "/install") // it fails
	v.questions(2)
	v.has(v.shell(usesIt), "666")
}

func TestAPackageWithNoWheelBringsAnOfferOfTheCompiler(t *testing.T) {
	const imports = `python3 -c "import psycopg2; print(6 * 111)"`
	v := newVisit(t)
	v.write("requirements.txt", "psycopg2==2.9.10\n")
	v.open("yn")
	v.await(&v.shown, "/install builds")
	v.has(v.asked[1], "in requirements.txt comes only as source", "apt:libpq-dev")
	v.has(v.read(&v.shown), "To compile it later: /install apt:build-essential", "keeps its present image")

	v.press("yy")
	v.say("/install")
	v.has(v.read(&v.shown), "The sandbox now has apt:build-essential, apt:python3-dev, apt:libpq-dev and the dependencies")
	v.has(v.shell(imports), "666")
	v.open("")
	v.has(v.shell(imports), "666")
	v.questions(4)
}

func TestFailedBuildExplainsThatOnlyTheFirstIndexCounts(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<a href="six-0.1-py3-none-any.whl">six-0.1-py3-none-any.whl</a>`)
	}))
	defer index.Close()
	v := newVisit(t)
	v.write("requirements.txt", "--extra-index-url "+index.URL+"/simple\nsix==1.16.0\n")
	v.open("y")
	v.await(&v.shown, "first index that has it")
}

func TestEachFolderHasItsOwnNodePackages(t *testing.T) {
	const versions = `for dir in api web; do (cd $dir && node -p 'require("ms/package.json").version'); done`
	reads := llmtest.Calls(llmtest.Call("read_file", map[string]any{"path": "web/node_modules/ms/package.json"}))
	patches := runs("echo 'module.exports = () => 1' >web/node_modules/ms/index.js; echo >web/a.js")
	v := newVisit(t, reads, patches, llmtest.Always(llmtest.Says("Done.")))
	v.options.Config.Check = `cd web && node -e 'process.exit(require("ms")("2s") == 1 ? 0 : 1)'`
	v.write("api/package.json", `{"dependencies": {"ms": "2.1.3"}}`)
	v.write("api/node_modules/own", "")
	v.write("web/package.json", `{"dependencies": {"ms": "1.0.0"}}`)
	v.open("y")
	v.await(&v.shown, "now has")
	v.has(v.shell(versions+"; mkdir -p {api,web}/node_modules/.cache/tool"), "2.1.3\n1.0.0\n")
	changes := v.latestOutcome.Changes
	if len(changes) > 0 {
		t.Errorf("a cache is listed as a change: %+v", changes)
	}

	// The host never saw the removed file, which must not look like somebody else's work.
	v.shell("rm api/node_modules/ms/readme.md; echo x >api/made.js")
	changes = v.latestOutcome.Changes
	if len(changes) != 1 || changes[0].Doubtful {
		t.Errorf("the call's own file is in doubt: %+v", changes)
	}

	v.say("go")
	v.has(v.server.Requests()[1].Last().Content, `"version": "1.0.0"`)
	r := v.receipt
	if r.Check != conversation.CheckFailed || !r.OnlyInWorkspace || len(r.Changes) != 1 {
		t.Errorf("an edited package must not pass on the copy: %+v", r)
	}

	v.quit()
	top := v.options.Workspace.Dir()
	folders, _ := filepath.Glob(top + "/*/node_modules")
	files, _ := filepath.Glob(top + "/*/node_modules/*")
	if len(folders) != 1 || len(files) != 1 {
		t.Errorf("the workspace has %q and %q", folders, files)
	}
}
