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
