package config

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func load(t *testing.T, dir, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(dir, "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestMissingAndEmptyFilesGiveTheDefaults(t *testing.T) {
	missing, err := Load(filepath.Join(t.TempDir(), "config.toml"))
	if err != nil || missing.Approve != "ask" || missing.MaxSteps != 40 || missing.Timeout != 30*time.Second ||
		missing.Sandbox != "auto" || !missing.UI.Mouse || missing.Screen+missing.Redact != "" || missing.Validate() != nil {
		t.Fatalf("got %+v, %v", missing, err)
	}
	if empty, err := load(t, t.TempDir(), ""); err != nil || !reflect.DeepEqual(empty, missing) {
		t.Fatalf("got %+v, %v", empty, err)
	}
}

func TestFormatOneLoadsHoweverItWasSaved(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	dir := t.TempDir()
	want := Config{
		Server: "http://127.0.0.1:9931", Model: "qwen3.5:9b", Approve: "reads", Context: 16384, MaxSteps: 25, Think: "low",
		Timeout: 2 * time.Minute, TimeoutGiven: true, Sandbox: "docker", ComposeFile: filepath.Join(dir, "docker-compose.yml"), KeepState: true,
		Mounts: []string{"/home/u/datasets:/data", "/srv/out:/out:rw"}, Screen: "block", Redact: "strict",
		AllowHosts: []string{"example.com:443"}, AllowImports: []string{"json", "pandas"}, AllowCommands: []string{"ls", "pytest"},
		Limits:      Limits{CPUSeconds: 20, DiskBytes: 3 << 29, OutputBytes: 256 << 10},
		Checkpoints: Checkpoints{QuotaBytes: 2 << 30, MaxFileBytes: 10 << 20},
		UI:          UI{Theme: "light", Notify: "bell", Images: "sixel"},
		Fetch:       true,
		Hooks:       Hooks{Lint: true},
		MCP: map[string]MCPServer{
			"notes": {
				Command: "/home/u/bin/notes-server", Args: []string{"--dir", "/home/u/notes"},
				Env: map[string]string{"NOTES_KEY": "${NOTES_KEY}"}, Tools: []string{"find"},
			},
			"docs": {
				URL: "https://docs.example.com/mcp", Headers: map[string]string{"X-Team": "birds"},
				TokenEnv: "DOCS_TOKEN", Timeout: 90 * time.Second,
			},
		},
	}
	data, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	plain := string(data)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"plain": plain, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "UTF-16": utf16,
	} {
		if got, err := load(t, dir, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMistakesNameTheLineTheKeyAndTheFix(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"\nmdoel = 'x'":              `:2: mdoel: unknown key; did you mean "model"?`,
		"max-steps = 3":              `:1: max-steps: unknown key; did you mean "max_steps"?`,
		"[limit]\ndisk = '1GB'":      `:1: limit: unknown key; did you mean "limits"?`,
		"\nui = { them = 'dark' }":   `:2: ui.them: unknown key; did you mean "theme"?`,
		"[ui]\nzzz = 1":              `:2: ui.zzz: unknown key; use one of images, mouse, notify, theme`,
		"[ui]\r\nmodel = 'x'":        `:2: ui.model: unknown key; move it above the first [heading]`,
		"theme = 'dark'":             `:1: theme: unknown key; move it under [ui]`,
		"[limits]\nmemory = '1GB'":   `:2: limits.memory: unknown key; this is set in the compose file`,
		"api_key = 'hunter2'":        `SANDPIPER_API_KEY`,
		"approve = 'read'":           `:1: approve: unknown value "read"; did you mean "reads"?`,
		"\n\nui.theme = 'drak'":      `:3: ui.theme: unknown value "drak"; did you mean "dark"?`,
		"check = true":               `:1: check: must be a command in quotes, or "off"`,
		"fresh = 'yes'":              `:1: fresh: must be true or false`,
		"context = '8192'":           `:1: context: must be a whole number`,
		"context = 8":                `:1: context: must be at least`,
		"max_steps = -1":             `:1: max_steps: must be at least 1`,
		"[limits]\ncpu_seconds = -1": `:2: limits.cpu_seconds: must not be negative`,
		"timeout = -1":               `:1: timeout: must be a duration`,
		"timeout.a = 1":              `:1: timeout: must be a duration`,
		"model = 'x'\nui = { theme = [], mouse = true }": `:2: ui.theme: must be text`,
		"model = 'x'\nmounts = [{ a = 1 }]":              `:2: mounts: must be a list`,
		"think = []":                                     `:1: think: must be text`,
		"model = 'x'\nfresh = []":                        `:2: fresh: must be true or false`,
		"model = 'x'\nfresh = {}":                        `:2: fresh: must be true or false`,
		"model = 'x'\nserver = true":                     `:2: server: must be text`,
		"model = 'x'\nserver = 2020-01-01":               `:2: server: must be text`,
		"model = 'x'\nmounts = [\n'a',\n['b']]":          `:2: mounts: must be a list`,
		"\n[mounts]":                                     `:2: mounts: must be a list`,
		"\n[model]":                                      `:2: model: must be text`,
		"\nuii.theme = 'dark'":                           `:2: uii: unknown key; did you mean "ui"?`,
		"\nApprove = 'no'":                               `:2: approve: unknown value`,
		"ui = { theme = 'dark', mouse = 1 }":             `:1: ui.mouse: must be true or false`,
		"[mcp]\ncommand = 'x'":                           `:2: mcp.command: each server needs a heading`,
		"[mcp.'a.b']\nenv = { A = 'a', B = 2 }":          `:2: mcp.a.b.env.B: must be text`,
		"mdoel = 1\nsevrer = 2":                          `:2: sevrer: unknown key`,
		"timeout = '11m'":                                `:1: timeout: must be more than 0 and at most 600s`,
		"timeout = 30s":                                  `:1: timeout: text needs quotes`,
		"model = hunter2":                                `:1: model: text needs quotes`,
		"model = “x”":                                    `:1: model: the line has typographic quotes`,
		"model = 'a'\nmodel = 'b'":                       `:2: model: already set on line 1`,
		"mounts = 'a:/b'":                                `:1: mounts: must be a list`,
		"ui = 'dark'":                                    `:1: ui: must be a table`,
		"[limits]\ndisk = 512":                           `:2: limits.disk: must be a size with its unit`,
		"[limits]\ndisk = '1,5GB'":                       `:2: limits.disk: "1,5GB" is not a size`,
		"fresh = true\nkeep_state = true":                `:2: keep_state: cannot be used with fresh`,
		"\n[mcp.a]\ntools = []":                          `:2: mcp.a: needs either command`,
		"[mcp.a]\ncomand = 'x'":                          `:2: mcp.a.comand: unknown key; did you mean "command"?`,
		"[mcp.a]\nurl = 'localhost:1'":                   `:2: mcp.a.url: must start with http`,
		"[[mcp]]":                                        `:1: mcp: write the heading with single brackets`,
		"version = 2\nkey_of_the_future = 1":             `:1: version: this file has the newer format 2, and this version reads up to 1`,
		"\n# caf\xe9":                                    `: line 2 is not UTF-8`,
		"mdoel = 1\n\n[ui]\nmouse = 'hunter2'":           ":4: ui.mouse: must be true or false",
	} {
		_, err := load(t, dir, text)
		if err == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "config.toml")) ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestThinkTakesASwitch(t *testing.T) {
	if c, err := load(t, t.TempDir(), "think = false"); err != nil || c.Think != "off" {
		t.Fatalf("got %q, %v", c.Think, err)
	}
}

func TestCheckIsACommandOrOff(t *testing.T) {
	for text, want := range map[string]string{"": "", "check = 'make test'": "make test", "check = 'off'": "off", "check = false": "off"} {
		if c, err := load(t, t.TempDir(), text+"\nprofile = 'any'"); err != nil || c.Check != want || c.Profile != "any" {
			t.Errorf("%q: got %q, %q, %v", text, c.Check, c.Profile, err)
		}
	}
}

func TestValidateNamesTheFlag(t *testing.T) {
	c := Default()
	c.Sandbox, c.MaxSteps = "dokcer", 0
	want := "--sandbox: unknown value \"dokcer\"; did you mean \"docker\"?\n--max-steps: must be at least 1"
	if err := c.Validate(); err == nil || err.Error() != want {
		t.Fatalf("got %v", err)
	}
}

func TestSizes(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]int64{"0": 0, "'0'": 0, "'12 B'": 12, "'512MB'": 512 << 20, "'1.5g'": 3 << 29, "' 4  KiB '": 4096} {
		if c, err := load(t, dir, "limits.disk = "+text); err != nil || c.Limits.DiskBytes != want {
			t.Errorf("%s: got %d, %v", text, c.Limits.DiskBytes, err)
		}
	}
	for _, text := range []string{"", "MB", "-1MB", "1.2.3MB", "5 parsecs", "99999999TB", "1 5MB", "NaN MB"} {
		if c, err := load(t, dir, "limits.disk = '"+text+"'"); err == nil {
			t.Errorf("%q: got %d", text, c.Limits.DiskBytes)
		}
	}
}

func TestManualNamesEveryKey(t *testing.T) {
	var manual string
	for _, page := range []string{"configuration", "mcp"} {
		data, err := os.ReadFile("../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual += string(data)
	}
	all := map[string]reflect.Type{}
	for name, field := range keysOf(reflect.TypeFor[file]()) {
		if field.Kind() == reflect.Map {
			field = field.Elem()
		}
		if field.Kind() == reflect.Struct {
			maps.Copy(all, keysOf(field))
		} else {
			all[name] = field
		}
	}
	for name := range all {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("model = 'x'\n[mcp.a]\nenv = { A = 'b' }\nargs = ['c']\n[limits]\ndisk = '1GB'\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := decode("config.toml", []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "config.toml:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}
