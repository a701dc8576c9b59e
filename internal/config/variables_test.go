package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func TestVariablesAreTakenAsWritten(t *testing.T) {
	dir := t.TempDir()
	c, err := load(t, dir, "[env]\nDATABASE_URL = 'a=b $c'\nPort = 8000\nDEBUG = true\n")
	want := map[string]string{"DATABASE_URL": "a=b $c", "Port": "8000", "DEBUG": "true"}
	if err != nil || !maps.Equal(c.Env, want) {
		t.Fatalf("got %v, %v", c.Env, err)
	}
	if own, err := LoadProjectEnv(filepath.Join(dir, "config.toml"), "own"); err != nil || !maps.Equal(own, want) {
		t.Fatalf("got %v, %v", own, err)
	}
	c.EnvFlags = []string{"A=1", "B=", "A=x=y,z"}
	if got := c.FlagVariables(); c.Validate() != nil || !maps.Equal(got, map[string]string{"A": "x=y,z", "B": ""}) {
		t.Fatalf("got %v, %v", got, c.Validate())
	}
}

func TestMistakesInVariablesNameTheFixAndNoValue(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"[env]\nVERSION = 3.10":       "own:2: env.VERSION: must be text in quotes",
		"[env]\n'A B' = 'hunter2'":    "a variable's name has letters",
		"[env]\nA = hunter2":          "own:2: A: text needs quotes",
		"env = ['A=hunter2']":         "own:1: env: must be a table",
		"approve = 'all'\n[env]\nA=1": "own: a project cannot set approve",
	} {
		_, _ = load(t, dir, text)
		_, err := LoadProjectEnv(filepath.Join(dir, "config.toml"), "own")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	c := Default()
	c.EnvFlags = []string{"hunter2"}
	got := fmt.Sprint(c.Validate())
	if !strings.HasPrefix(got, "--env: write NAME=VALUE") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}
