package project

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/workspace"
)

const usual = ".devcontainer/devcontainer.json"

// read takes pairs of a path and its content, and returns the result or the error as text.
func read(t *testing.T, pairs ...string) string {
	w, err := workspace.Open(t.TempDir())
	for ; len(pairs) > 0 && err == nil; pairs = pairs[2:] {
		err = w.WriteFile(pairs[0], []byte(pairs[1]))
	}
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if FindDevcontainer(w) == "" {
		return "none"
	}
	base, err := ReadDevcontainer(t.Context(), w, FindDevcontainer(w))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("copies %v, ignores %v\n%s", base.Copies, base.Ignored, base.Dockerfile)
}

func TestRead(t *testing.T) {
	t.Setenv("TOKEN", "secret")
	for want, files := range map[string][]string{
		"none":                     {".devcontainer", "a file"},
		"ignores []\nFROM a/b:1\n": {".devcontainer.json", "\ufeff// a\r\n{\"name\": \"http://x\", /* b */ \"features\": {},\r\n\"image\": \"a/b:1\",} // c"},
		"ignores [features initializeCommand mounts privileged runArgs]\nFROM a\n": {
			usual, `{"image": "a", "runArgs": ["--net=host"], "mounts": ["x"], "privileged": true, "features": {"x": {}}, "initializeCommand": "x"}`},
		"ignores [your variable TOKEN]\nARG V=1\nARG V=\"3.13\"\nFROM a:$V AS dev\narg T \\\n # why\n N\nARG T=\"no \\\"\\$x\"\nARG N=\"7\"\nFROM b\n\nFROM dev\n": {
			usual, `{"build": {"dockerfile": "Dockerfile", "target": "dev", "args": {"V": "3.13", "N": 7, "T": "${localEnv:TOKEN:no} \"$x"}}}`,
			".devcontainer/Dockerfile", "ARG V=1\r\nFROM a:$V AS dev\r\narg T \\\r\n # why\r\n N\r\nFROM b"},
		"copies [.devcontainer/a.sh]": {
			usual, `{"dockerFile": "..\\Dockerfile"}`, "Dockerfile", "FROM a\nCOPY *.sh ../b.sh /\nCOPY --from=x c /", ".devcontainer/a.sh", "", ".devcontainer/c", "", "b.sh", ""},
		"copies [conf/a]": {
			usual, `{"build": {"dockerfile": "D", "context": "${localWorkspaceFolder}"}}`, ".devcontainer/D", "FROM a\nCOPY --chown=1 conf key /",
			".gitignore", "key\n", "key", "", "conf/key", "", "conf/.env", "", "conf/a", "", "other", ""},
		"ARG D=\"20240101\"\nARG V=\"3.10\"": {
			".devcontainer/api/devcontainer.json", `{"build": {"dockerfile": "D", "args": {"D": 20240101, "V": 3.10}}}`,
			".devcontainer/api/D", "FROM a\nARG D V"},
		"not the name of an image":  {usual, `{"image": "a\nRUN x"}`},
		"not the name of a stage":   {usual, `{"image": "a", "build": {"target": "a b"}}`},
		"has a line break":          {usual, `{"build": {"dockerfile": "D", "args": {"A": "a\nRUN x"}}}`, ".devcontainer/D", "FROM a\nARG A"},
		"outside the workspace":     {usual, `{"build": {"dockerfile": "D", "context": "../.."}}`},
		".devcontainer/Absent":      {usual, `{"build": {"dockerfile": "Absent"}}`},
		"names a compose file":      {usual, `{"dockerComposeFile": ["a.yml"]}`},
		"it has neither":            {usual, `{}`},
		"one object":                {usual, `[]`},
		`"image" cannot hold`:       {usual, `{"image": 1}`},
		"with comments: line 2, co": {usual, "{\n'image': 1}"},
	} {
		if got := read(t, files...); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in:\n%s", files[1], want, got)
		}
	}
}
