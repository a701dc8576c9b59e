package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/tools"
)

const project = "/home/ada/calc"

func withRules(t testing.TB, texts ...string) *Policy {
	p := &Policy{Approve: "ask", Rules: NewRules(t.TempDir(), project, func() {})}
	for _, text := range texts {
		r, err := config.ParseRule(text)
		if err == nil {
			err = p.Rules.Add(Standing{r, Project})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func code(tool, source string) *tools.Call {
	return &tools.Call{Card: tools.Card{Tool: tool, Place: tools.InSandbox, Source: source}}
}

func job(source string) *tools.Call {
	call := code("bash", source)
	call.Card.Job = true
	return call
}

func at(place tools.Place, tool, path string) *tools.Call {
	return &tools.Call{Card: tools.Card{Tool: tool, Place: place}, Path: path}
}

func TestWhichRuleDecidesAndWhichIsOffered(t *testing.T) {
	p := withRules(t, "bash:pytest *", "bash:tail *", "job:npm run dev *", "check:make a && make b", "edit_file:docs/**", "read_file:*", "apply:*", "commit:*")
	for _, c := range []struct {
		call      *tools.Call
		by, offer string
	}{
		{code("bash", "pytest -q | tail -3"), "rule bash:pytest *, rule bash:tail *", ""},
		{code("bash", "cd a && pytest && git diff | head; git diff"), "", "`cd …` and `git diff …` and `head …`"},
		{code("bash", "ls; cat a; wc a; pwd"), "", ""},
		{code("bash", "ls && rm a"), "", ""},
		{code("python", "pytest"), "", ""},
		{job("pytest -q"), "", "`pytest …` as a job"},
		{job("npm run dev"), "rule job:npm run dev *", ""},
		{code("bash", "npm run dev"), "", "`npm run dev …`"},
		{code("check", "pytest -q"), "rule bash:pytest *", ""},
		{code("check", "make a && make b"), "rule check:make a && make b", ""},
		{code("check", "make a"), "", "just this check"},
		{at(tools.HostWrites, "edit_file", "docs/a"), "rule edit_file:docs/**", ""},
		{at(tools.HostWrites, "write_file", "docs/a"), "", "edits under `docs/`"},
		{at(tools.HostWrites, "write_file", " a"), "", ""},
		{at(tools.HostReads, "search", "."), "", "all reading"},
		{at(tools.MCP, "wiki_read", ""), "", "every wiki_read call"},
		{at(tools.MCP, "read_file", ""), "", ""},
		{at(tools.HostWrites, "apply", "docs/a"), "", ""},
		{at(tools.MCP, "commit", ""), "", ""},
		{code("commit", "pytest"), "", ""},
	} {
		decided, ok := p.Decide(c.call)
		var offer string
		if !ok {
			offer, _ = p.Offer(c.call)
		}
		if decided.By != c.by || offer != c.offer {
			t.Errorf("%+v: by %q, offers %q", c.call.Card, decided.By, offer)
		}
	}
}

func TestNoRuleBeatsScreeningOrPlanMode(t *testing.T) {
	p := withRules(t, "bash:rm *", "write_file:**")
	refused := code("bash", "rm a")
	refused.Refusal = "deletes"
	if decided, _ := p.Decide(refused); decided.Decision != "deny" {
		t.Error(decided)
	}
	p.Plan = true
	if decided, _ := p.Decide(at(tools.HostWrites, "write_file", "a")); decided.Decision != "deny" {
		t.Error(decided)
	}
}

func TestProjectRulesAreStoredAsTheFixtureAndSharedBetweenRuns(t *testing.T) {
	p := withRules(t, "bash:pytest *", "write_file:src/**")
	path := p.Rules.project.file.Path
	got, _ := os.ReadFile(path)
	if want, err := os.ReadFile("testdata/rules-1.json"); err != nil || string(got) != string(want) {
		t.Fatalf("%v\n%s", err, got)
	}
	state := filepath.Dir(filepath.Dir(path))
	if list, err := NewRules(state, "/home/ada/other", func() {}).List(); len(list) != 0 || err != nil {
		t.Error(list, err)
	}
	other := NewRules(state, project, func() {})
	list, err := other.List()
	if len(list) != 2 || err != nil || other.Revoke(list[0]) != nil {
		t.Fatal(list, err)
	}
	if decided, ok := p.Decide(code("bash", "pytest")); ok {
		t.Error("revoked elsewhere, and still", decided)
	}
}

func TestUnreadableRulesAllowNothingAndAreKept(t *testing.T) {
	for content, advice := range map[string]string{
		`{"version": 2, "allow": ["bash:ls *"]}`: "upgrade", `{"version": 1, "allow": ["bash:ls *"`: "damaged", `{"version": 1, "allow": ["bash:ls *", "x"]}`: "TOOL:PATTERN",
	} {
		p := withRules(t, "reads:*")
		if err := os.WriteFile(p.Rules.project.file.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, allowed := p.Decide(code("bash", "ls"))
		_, grant := p.Offer(code("bash", "pwd"))
		_, err := grant(true)
		if after, _ := os.ReadFile(p.Rules.project.file.Path); allowed || err == nil || !strings.Contains(err.Error(), advice) || string(after) != content {
			t.Errorf("%s: allowed %v, %v, now %s", content, allowed, err, after)
		}
	}
}

func BenchmarkDecideByRule(b *testing.B) {
	p := withRules(b, "reads:*", "write_file:src/**", "bash:git status *", "bash:git diff *", "bash:cd *", "bash:pytest *", "bash:tail *")
	call := code("bash", "cd /workspace && pytest -q 2>&1 | tail -5")
	for b.Loop() {
		if _, ok := p.Decide(call); !ok {
			b.Fatal("asked")
		}
	}
}
