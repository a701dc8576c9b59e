package skills_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sandpiper/skills"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func manifest(head string) string { return "---\n" + head + "\n---\nDo it.\n" }

func find(set *skills.Set, name string) skills.Skill {
	for _, skill := range set.List() {
		if skill.Name == name {
			return skill
		}
	}
	return skills.Skill{}
}

func TestBuiltInSkillsAreSoundAndCheap(t *testing.T) {
	set := skills.Load()
	var names []string
	size := 0
	for _, skill := range set.List() {
		names, size = append(names, skill.Name), size+len(skill.Name+skill.Description)
		if len(skill.Warnings) > 0 || skill.Source != "built-in" {
			t.Errorf("%+v", skill)
		}
	}
	want := []string{"list-directory", "read-file", "run-command", "search-files", "summarize-csv", "write-file"}
	if !slices.Equal(names, want) || size >= 500 || len(set.Skipped()) > 0 {
		t.Errorf("%v in %d bytes; skipped %v", names, size, set.Skipped())
	}
	if body, err := set.Body("summarize-csv"); err != nil || !strings.HasSuffix(body, "- scripts/summarize.py") {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestSkillsLoadAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct{ text, description, warning string }{
		{manifest("name: notes\ndescription: Take notes\nlicense: MIT\nmetadata:\n  a: b"), "Take notes", ""},
		{"\ufeff\r\n--- \r\nname: notes\r\ndescription: Take notes\r\n---\r\nDo it.", "Take notes", ""},
		{manifest("name: notes\ndescription: |\n  Take\n  ---\n  notes"), "Take --- notes", ""},
		{manifest("name: notes\ndescription: Use when: asked\n  to \"note\""), `Use when: asked to "note"`, ""},
		{manifest("name: notes\ndescription: Fix bug #4"), "Fix bug", "put it in quotes"},
		{manifest("name:\u00a0notes\ndescription:\u00a0d"), "d", ""},
		{manifest("description: d"), "d", "no name"},
		{manifest("name: ../Notes\ndescription: d"), "d", `is called "notes"`},
		{manifest("name: notes\ndescription: d\nallowed-tools: Bash"), "d", "cannot approve"},
		{manifest("name: notes\ndescription: " + strings.Repeat("é", 2000)), strings.Repeat("é", 1023) + "…", "cut"},
	} {
		dir := t.TempDir()
		write(t, dir+"/notes/SKILL.md", c.text)
		set := skills.Load(dir)
		skill := find(set, "notes")
		body, _ := set.Body("notes")
		warnings := strings.Join(skill.Warnings, "\n")
		if skill.Description != c.description || body != "Do it." || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%q: got %+v, body %q, skipped %v", c.text, skill, body, set.Skipped())
		}
	}
}

func TestBrokenSkillsAreSkippedWithTheirReason(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/good/SKILL.md", manifest("name: good\ndescription: d\ndisable-model-invocation: true"))
	write(t, dir+"/README.md", "not a skill")
	write(t, dir+"/bare/SKILL.md", "# Title")
	write(t, dir+"/open/SKILL.md", "---\ndescription: d")
	write(t, dir+"/yaml/SKILL.md", manifest("description: a\ndescription: b"))
	write(t, dir+"/mute/SKILL.md", manifest("name: mute\ndescription:"))
	write(t, dir+"/huge/SKILL.md", manifest("description: d")+strings.Repeat("x", 1<<20))
	write(t, dir+"/none/notes.md", "")
	must(t, os.Mkdir(dir+"/pipe", 0o755))
	must(t, syscall.Mkfifo(dir+"/pipe/SKILL.md", 0o600))
	must(t, os.Symlink("gone", dir+"/link"))
	want := map[string]string{
		"bare": "must start with", "open": "never ends", "yaml": "line 3", "mute": "no description",
		"huge": "larger than 1 MB", "none": "no SKILL.md", "pipe": "not a regular file", "link": "cannot follow",
	}
	set := skills.Load(dir, dir+"/missing")
	if len(set.Skipped()) != len(want) || !find(set, "good").UserOnly {
		t.Errorf("skipped %v; good is %+v", set.Skipped(), find(set, "good"))
	}
	for _, skipped := range set.Skipped() {
		if reason, ok := want[filepath.Base(skipped.Path)]; !ok || !strings.Contains(skipped.Reason, reason) {
			t.Errorf("%+v", skipped)
		}
	}
	if _, err := set.Body("mute"); err == nil || !strings.Contains(err.Error(), "summarize-csv") || strings.Contains(err.Error(), "good") {
		t.Errorf("an unknown name should list just what the model may load: %v", err)
	}
}

func TestTheNearestSkillWins(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	folders := append(skills.UserFolders(home, home+"/config"), skills.WorkspaceFolders(project)...)
	for _, folder := range []string{home + "/.agents", home + "/config", project + "/.claude", project + "/.agents"} {
		write(t, folder+"/skills/summarize-csv/SKILL.md", manifest("name: summarize-csv\ndescription: d"))
		if got := find(skills.Load(folders...), "summarize-csv"); got.Source != folder+"/skills/summarize-csv" || len(got.Warnings) != 1 {
			t.Errorf("with %s: %+v", folder, got)
		}
	}
}

// linkedSkill is a skill linked in from elsewhere, with things beside and within it that must not be served.
func linkedSkill(t *testing.T) (set *skills.Set, folder string) {
	dir, repo := t.TempDir(), t.TempDir()
	folder = repo + "/notes"
	write(t, repo+"/private", "no")
	write(t, folder+"/SKILL.md", manifest("name: notes\ndescription: d"))
	write(t, folder+"/docs/guide.md", "guide")
	write(t, folder+"/.env", "no")
	write(t, folder+"/big", "")
	must(t, os.Truncate(folder+"/big", 9<<20))
	must(t, os.WriteFile(folder+"/run", nil, 0o700))
	must(t, os.Symlink("docs/guide.md", folder+"/alias"))
	must(t, os.Symlink("../private", folder+"/out"))
	must(t, syscall.Mkfifo(folder+"/pipe", 0o600))
	must(t, os.Symlink(folder, dir+"/notes"))
	return skills.Load(dir), folder
}

func TestResourcesStayInTheSkill(t *testing.T) {
	set, folder := linkedSkill(t)
	for _, path := range []string{"docs/guide.md", "./docs/guide.md", "/skills/notes/docs/guide.md", "alias"} {
		if data, err := set.Resource("notes", path); err != nil || string(data) != "guide" {
			t.Errorf("%s: got %q, %v", path, data, err)
		}
	}
	for _, path := range []string{"../private", folder + "/../private", "out", "pipe", "docs", "big", ".env", "missing", ""} {
		if _, err := set.Resource("notes", path); err == nil {
			t.Errorf("%q was served", path)
		}
	}
	body, _ := set.Body("notes")
	if !strings.HasSuffix(body, "/skills/notes/):\n- alias\n- big (too large; not available)\n- docs/guide.md\n- run") {
		t.Errorf("body %q", body)
	}
}

func TestExportIsReadableByAnyoneAndFollowsContent(t *testing.T) {
	set, folder := linkedSkill(t)
	cache := t.TempDir()
	defer syscall.Umask(syscall.Umask(0o077))
	first, err := set.Export(cache)
	must(t, err)
	var got []string
	must(t, fs.WalkDir(os.DirFS(first), ".", func(path string, d fs.DirEntry, err error) error {
		must(t, err)
		if info, _ := d.Info(); path == "." || strings.HasPrefix(path, "notes") {
			got = append(got, info.Mode().String()+" "+path)
		}
		return nil
	}))
	want := []string{
		"drwxr-xr-x .", "drwxr-xr-x notes", "-rw-r--r-- notes/SKILL.md", "-rw-r--r-- notes/alias",
		"drwxr-xr-x notes/docs", "-rw-r--r-- notes/docs/guide.md", "-rwxr-xr-x notes/run",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if again, _ := set.Export(cache); again != first {
		t.Error("the same skills were copied twice")
	}
	write(t, folder+"/docs/guide.md", "newer")
	if changed, err := set.Export(cache); err != nil || changed == first {
		t.Errorf("a change went unnoticed: %v", err)
	}
}
