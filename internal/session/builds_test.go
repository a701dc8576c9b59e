//go:build toolchains

package session

import (
	"testing"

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
	v.open("y")
	v.await(&v.shown, "The sandbox now has the dependencies of requirements.txt (those of api/requirements.txt could not")
	v.has(v.read(&v.asked), "Skipped: web/package.json:1")
	v.has(v.read(&v.shown), "/install tries them again", "No solution found")
	v.has(v.shell(usesIt), "666")

	v.open("")
	v.has(v.shell(usesIt), "666")
	v.questions(1)
}
