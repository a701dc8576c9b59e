package assistant

import (
	"strings"
	"testing"

	"sandpiper/sandbox"
)

func TestThePromptSaysWhatCallsCanReach(t *testing.T) {
	w := start(t, done(), done(), done())
	w.turn("hi", "done")
	contains(t, w.heard(), "It has no network.", "ask the user to type /install NAME")

	surroundings := &w.Window.Prompt.Surroundings
	surroundings.Services = func() []string { return []string{"db at localhost:5432"} }
	surroundings.Access = func() (bool, []string, []sandbox.Mount) {
		return false, []string{"api.example"}, []sandbox.Mount{{Host: "/home/me/data", Inside: "/data"}}
	}
	w.turn("and now?", "done")
	contains(t, w.lastRequest().Last().Content, "only these hosts: api.example", "/data (read-only)", "db at localhost:5432")
	lacks(t, w.heard(), "/home/me")

	surroundings.Access = func() (bool, []string, []sandbox.Mount) { return true, nil, nil }
	w.turn("and now?", "done")
	contains(t, w.lastRequest().Last().Content, "It has a network.")
}

func TestThePromptHasOneWayToGetAPackage(t *testing.T) {
	w := start(t, done())
	w.Window.Prompt.Surroundings.Installs = true
	w.turn("hi", "done")
	contains(t, w.heard(), "the user is then asked to add it")
	if body := string(w.lastRequest().Body); strings.Count(body, "package") != 1 {
		t.Errorf("more than one text speaks of packages:\n%s", body)
	}
}

func TestThePromptOfAnAttemptOffersNoPackageNoHostAndNoWritableMount(t *testing.T) {
	w := start(t, done(), done())
	surroundings := &w.Window.Prompt.Surroundings
	surroundings.Installs = true
	surroundings.Access = func() (bool, []string, []sandbox.Mount) {
		return false, []string{"api.example"}, []sandbox.Mount{{Inside: "/data", Writable: true}}
	}
	w.attempts(t.Context(), 1, "hi", "done")
	contains(t, w.heard(), "No package can be added", "It has no network.", "/data (read-only)")
	lacks(t, w.heard(), "install")
	w.turn("and now?", "done")
	contains(t, w.lastRequest().Last().Content, "its install command", "api.example", "/data (writable)")
}
