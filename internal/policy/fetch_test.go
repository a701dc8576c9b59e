package policy

import (
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/tools"
)

func TestOnlyARuleForItsHostCoversAFetch(t *testing.T) {
	fetch := func(host string) *tools.Call {
		return &tools.Call{Card: tools.Card{Tool: "fetch", Place: tools.OnWeb}, Host: host}
	}
	p := &Policy{Approve: "reads", Plan: true, Rules: NewRules(t.TempDir(), "/project", func() {})}
	if decided, ok := p.Decide(fetch("docs.test")); ok {
		t.Fatalf("decided unasked: %+v", decided)
	}
	words, grant := p.Offer(fetch("docs.test"))
	if _, err := grant(false); err != nil || words != "pages of `docs.test`" {
		t.Fatal(words, err)
	}
	for host, want := range map[string]bool{"docs.test": true, "docs.test:8080": false, "a.docs.test": false} {
		if _, ok := p.Decide(fetch(host)); ok != want || p.AllowsHost(host) != want {
			t.Errorf("%s is allowed: %v", host, ok)
		}
	}
	_ = p.Rules.Add(Standing{config.Rule{Tool: "fetch", Pattern: "*"}, Run})
	if _, ok := p.Decide(fetch("other.test")); !ok || p.AllowsHost("other.test") {
		t.Error("fetch:* must allow the call, and name no host")
	}
	_ = p.Rules.Add(Standing{config.Rule{Tool: "fetch", Pattern: "wiki.test"}, Flag})
	if !p.TypedHost("wiki.test") || p.TypedHost("docs.test") {
		t.Error("a rule from --allow is typed, and one from a card is not")
	}
	for text, want := range map[string]string{
		"fetch:Docs.Test.:443": "docs.test", "fetch:[::1]:3000": "[::1]:3000",
		"fetch:*.test": "", "fetch:https://docs.test": "", "fetch:a*b.test": "",
	} {
		if r, _ := config.ParseRule(text); r.Pattern != want {
			t.Errorf("%s names %q", text, r.Pattern)
		}
	}
}
