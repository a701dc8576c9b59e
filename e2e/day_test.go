//go:build toolchains

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
)

const dayPlan = "1. Give Tax a rate.\n2. Pass the new rate from Total.\n3. Commit the change."

// It answers seven cards, and would wait in vain at any other.
func TestADaysWorkTakesUnderTenDecisions(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html><h1>Rates</h1><p>The rate is 21.")
	}))
	defer site.Close()
	r := testkit.NewRepository(t)
	r.Commit("go.mod", "module shop\n\ngo 1.24\n",
		"tax.go", "package shop\n\nfunc Tax(net int) int { return net * 19 / 100 }\n",
		"total.go", "package shop\n\nfunc Total(net int) int { return net + Tax(net) }\n",
		"total_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n"+
			"\tif got := Total(100); got != 121 {\n\t\tt.Fatal(got)\n\t}\n}\n")
	var tooLongToKeep strings.Builder
	for i := range 600 {
		fmt.Fprintf(&tooLongToKeep, "thought-%d ", i)
	}
	edit := func(path, old, with string) object { return object{"path": path, "old": old, "new": with} }
	u := serialUser(t, llmtest.Ollama,
		calling("task", "prompt", "Who calls Tax?"), calling("read_file", "path", "total.go"), llmtest.Says("Only Total."),
		calling("fetch", "url", site.URL+"/rates"), llmtest.Says(tooLongToKeep.String()+"\n\n"+dayPlan),
		llmtest.Says("The user wants the new rate."), // the summary, which has lost the plan
		llmtest.Calls(
			llmtest.Call("edit_file", edit("tax.go", "(net int) int { return net * 19", "(net, rate int) int { return net * rate")),
			llmtest.Call("edit_file", edit("total.go", "Tax(net)", `Tax(net, "21")`))),
		llmtest.Calls(llmtest.Call("edit_file", edit("total.go", `"21"`, "21"))),
		llmtest.Says("The rate is now 21."))
	u.dir = r.Dir
	u.pipe("y\n", "sandbox", "build", "--project").gives(0)

	s := u.open()
	decide := func(key, tool string, shown ...string) {
		s.Shows(append(shown, tool+" · waiting for you", "n deny")...)
		s.Press(key)
	}
	s.say("plan the change to the new rate")
	decide("a", "task", "Who calls Tax?")
	decide("y", "fetch", "↳ read total.go")
	s.Shows("Commit the change.")
	contains(t, u.heard(), "Only Total.", "# Rates")
	s.say("/compact keep the rate")
	s.Shows("To make room")

	s.say("carry it out")
	decide("Y", "edit_file")
	decide("y", "hook", "go vet")
	s.Shows("edit_file · waiting for you")
	contains(t, u.heard(), "The user wants the new rate.", "2. Pass the new rate from Total.", "total.go:3", "cannot use")
	lacks(t, u.heard(), "thought-300")
	decide("y", "edit_file")
	decide("y", "check", "go test")
	s.Shows("Check passed")
	s.say("/commit Use the new rate")
	s.answer("y commit", "y")
	s.Shows("Committed 2 files")
	s.quit(t)
	contains(t, r.Git("show", "--format=%s"), "Use the new rate", "Tax(net, 21)", "net * rate")
}
