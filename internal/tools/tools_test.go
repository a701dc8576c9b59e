package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox/redact"
	"sandpiper/skills"
)

type bench struct {
	*Set
	t *testing.T
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newBench(t *testing.T, files ...string) bench {
	b := bench{
		t: t, Set: &Set{
			Site: Site{Workspace: must(workspace.Open(t.TempDir()))}, Skills: skills.Load(),
			Redactor: must(redact.New(redact.Secrets, "")),
		},
	}
	for i := 0; i < len(files); i += 2 {
		if err := b.Workspace.WriteFile(files[i], []byte(files[i+1])); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func (b bench) withSandbox() bench {
	config := sandboxtest.Config(b.t)
	config.Workspace = b.Workspace.Dir()
	b.Sandbox = sandboxtest.Open(b.t, config)
	return b
}

func (b bench) prepare(name, args string) (*Call, error) {
	return b.Prepare(b.t.Context(), "id", name, json.RawMessage(args))
}

// told is all that the model would hear of a call.
func (b bench) told(name, args string) string {
	call, err := b.prepare(name, args)
	if err != nil {
		return "invalid: " + err.Error()
	}
	out := call.Run(b.t.Context(), Env{Budget: 1000, Folder: b.t.TempDir(), Live: func(string) {}})
	return out.ModelText + strings.Join(out.Notes, "\n")
}

func (b bench) says(name, args string, want ...string) {
	b.t.Helper()
	told := b.told(name, args)
	for _, part := range want {
		if !strings.Contains(told, part) {
			b.t.Errorf("%s %s: missing %q in:\n%s", name, args, part, told)
		}
	}
}

func (b bench) file(name string) string {
	return string(must(os.ReadFile(filepath.Join(b.Workspace.Dir(), name))))
}

func TestSlipsAreRepairedAndTheCardShowsWhatRuns(t *testing.T) {
	b := newBench(t, "a.txt", "one\n").withSandbox()
	for _, c := range [][3]string{
		{"functions.readFile", `{"file_path":"a.txt","limit":"5"}`, `read_file {"path":"a.txt","limit":5}`},
		{"list-directory", `{}`, `read_file {"path":"."}`},
		{"shell", `{"cmd":["echo","a b"],"description":"x"}`, `bash {"command":"echo 'a b'"}`},
		{"python", `{"code":["a = 1","a"],"timeout":"2.5s"}`, `python {"code":"a = 1\na","timeout":3}`},
		{"python", "{\"code\":\"```python\\nprint(1)\\n```\"}", `python {"code":"print(1)"}`},
		{"python", `{"code":"!pytest -q tests"}`, `bash {"command":"pytest -q tests"}`},
		{"grep", `{"arguments":{"query":42}}`, `search {"pattern":"42"}`},
		{
			"write_file", `{"path":"b.json","content":{"n":12345678901234567890}}`,
			`write_file {"path":"b.json","content":"{\n  \"n\": 12345678901234567890\n}\n"}`,
		},
		{"str_replace", `{"path":"a.txt","old_str":"one","new_str":""}`, `edit_file {"path":"a.txt","old":"one","new":""}`},
		{"summarize_csv", `{"file":"x.csv"}`, `load_skill {"name":"summarize-csv"}`},
	} {
		b.Exact = false
		call, err := b.prepare(c[0], c[1])
		if err != nil {
			t.Errorf("%s: %v", c, err)
		} else if got := call.Card.Tool + " " + string(call.Card.Arguments); got != c[2] || len(call.Card.Notes) == 0 {
			t.Errorf("%s: got %s with notes %q", c, got, call.Card.Notes)
		}
		b.Exact = true
		if call, err := b.prepare(c[0], c[1]); err == nil && len(call.Card.Notes) > 0 {
			t.Errorf("%s was repaired with repairs off", c)
		}
	}
}

func TestBadArgumentsNameTheFix(t *testing.T) {
	b := newBench(t, "src/a.txt", "one\n", "blob", "\x00\x01\x02\x00\x00")
	b.says("write_file", `{"path":"a","content":"x","append":true}`, `"append" is not an argument`, "takes: path (string), content (string)")
	b.says("write_file", `{"path":"a","content":["x","y"]}`, "must be a string")
	b.says("write_file", `{"path":".git/config","content":"x"}`, "invalid")
	b.says("read_file", `{"path":"a","offset":-1}`, "whole number")
	b.says("read_file", `{"path":"../passwd"}`, "invalid")
	b.says("read_file", `{"path":"a.txt"}`, "did you mean src/a.txt")
	b.says("read_file", `{"path":"src/a.txt","offset":9}`, "past the last line, 1")
	b.says("read_file", `{"path":"blob"}`, "not text")
	b.says("read_file", `{"path":"/output/../../x"}`, "no output is kept")
	b.says("edit_file", `{"path":"src/a.txt","old":"one","new":"one"}`, "nothing changed")
	b.says("edit_file", `{"path":"new.txt","old":"a","new":"b"}`, "use write_file")
	b.says("load_skill", `{"name":"cooking"}`, "summarize-csv")
}

func TestReadingTools(t *testing.T) {
	b := newBench(t, "src/a.py", strings.Repeat("0123456789\n", 500)+"needle\n", "wide", strings.Repeat("é", 2000))
	b.says("read_file", `{"path":"/workspace"}`, "src/\nwide\n")
	b.says("read_file", `{"path":"src/a.py"}`, "[lines 1–91 of 501; read on with offset 92]")
	b.says("read_file", `{"path":"wide"}`, "é [the line goes on for 3000 bytes")
	b.says("search", `{"pattern":"ne+dle","glob":"*.py"}`, "src/a.py:501:needle")
	b.says("search", `{"pattern":"123"}`, "more matches are left out")
	b.says("load_skill", `{"name":"summarize-csv"}`, "scripts/summarize.py")
	b.says("read_resource", `{"skill":"summarize-csv","path":"scripts/summarize.py"}`, "import")
}

func TestWriteIsRefusedWhenTheFileChangedAfterTheCard(t *testing.T) {
	b := newBench(t, "a", "one\n")
	for _, c := range [][3]string{{"edit_file", `{"path":"a","old":"one","new":"two"}`, "a"}, {"write_file", `{"path":"b","content":"two"}`, "b"}} {
		call := must(b.prepare(c[0], c[1]))
		if err := b.Workspace.WriteFile(c[2], []byte("one\nmine\n")); err != nil {
			t.Fatal(err)
		}
		if out := call.Run(t.Context(), Env{}); !out.Failed || b.file(c[2]) != "one\nmine\n" {
			t.Errorf("%s: %+v", c[0], out)
		}
	}
}

func TestSyntaxErrorsComeWithTheResult(t *testing.T) {
	b := newBench(t).withSandbox()
	for name, text := range map[string]string{"a.py": `x = 1\ndef f(:\n`, "a.go": `package a\nfunc (\n`, "a.json": `{\n\"a\": }`} {
		b.says("write_file", fmt.Sprintf(`{"path":%q,"content":"%s"}`, name, text), "syntax error: line 2")
	}
	if told := b.told("write_file", `{"path":"b.py","content":"import os\nos.remove('x')\n"}`); told != "Wrote b.py." {
		t.Error(told)
	}
}

func TestSecretsReachNoToolResultAndSurviveEdits(t *testing.T) {
	const password, keyLine = "s3cr3t-Pa55word", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
	url := "URL=postgres://app:" + password + "@db/app\n"
	b := newBench(t, "settings", url+"DEBUG=0\n", "key", "-----BEGIN PRIVATE KEY-----\n"+strings.Repeat(keyLine+"\n", 30)+"-----END PRIVATE KEY-----\n").withSandbox()
	for _, c := range [][2]string{
		{"read_file", `{"path":"key","offset":9,"limit":2}`},
		{"search", `{"pattern":"MIIE|URL"}`},
		{"edit_file", `{"path":"key","old":"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKX","new":""}`},
		{"bash", fmt.Sprintf(`{"command":"echo %s"}`, strings.TrimSpace(url))},
	} {
		// The loop redacts once more, which must leave the placeholders as they are.
		if told := b.told(c[0], c[1]); strings.Contains(told, password) || strings.Contains(told, keyLine) || b.Redactor.Text(told) != told {
			t.Errorf("%s: %s", c[0], told)
		}
	}
	seen := b.told("read_file", `{"path":"settings"}`)
	b.says("write_file", fmt.Sprintf(`{"path":"settings","content":%q}`,
		strings.Replace(seen, "DEBUG=0", "DEBUG=1", 1)), "Wrote")
	if got := b.file("settings"); got != url+"DEBUG=1\n" || seen == url+"DEBUG=0\n" {
		t.Errorf("the model saw %q, and the file holds %q", seen, got)
	}
	b.says("python", fmt.Sprintf(`{"code":%q}`, fmt.Sprintf("open('settings', 'w').write(%q)", seen)), "invalid", "hidden from you")
}

func TestLiveOutputIsValidHoweverItIsSplit(t *testing.T) {
	var shown string
	w := TextWriter{Show: func(text string) {
		if !utf8.ValidString(text) {
			t.Errorf("%q", text)
		}
		shown += text
	}}
	for _, b := range []byte("é世🐦\xff.") {
		_, _ = w.Write([]byte{b})
	}
	if shown != "é世🐦\uFFFD." {
		t.Errorf("%q", shown)
	}
}

func TestCardNamesWhatTheDiffCannotShow(t *testing.T) {
	b := newBench(t, "dos", "a\r\nb\r\n", "line", "a")
	b.MarkRead("dos")
	for args, want := range map[string]string{
		`{"path":"new","content":"a\n"}`:           "new file",
		`{"path":"new","content":"# a\rrm b"}`:     "new file; saved as UTF-8 with CR line ends",
		`{"path":"new","content":"\ufeffa\r\n"}`:   "new file; saved as UTF-8 (BOM) with CRLF line ends",
		`{"path":"line","content":"\ufeffa\r\nb"}`: "saved as UTF-8 with CRLF line ends; it was UTF-8",
		`{"path":"dos","content":"a\nc\n"}`:        "",
	} {
		if got := strings.Join(must(b.prepare("write_file", args)).Card.Notes, "; "); got != want {
			t.Errorf("%s: %q, want %q", args, got, want)
		}
	}
	b.says("write_file", `{"path":"dos","content":"a\nb\n"}`, "nothing changed", "keeps its line ends")
}

func TestCommentsAreNoSyntaxErrorWhereJSONTakesThem(t *testing.T) {
	if told := newBench(t).told("write_file", `{"path":"tsconfig.json","content":"// `+
		`strict\n{}"}`); told != "Wrote tsconfig.json." {
		t.Error(told)
	}
}

func TestSyntaxErrorQuotesNoSecret(t *testing.T) {
	b := newBench(t, "a.go", "package a\n\nvar password = \"s3cr3t-Pa55word\"\n")
	if told := b.told("edit_file", `{"path":"a.go","old":"var password = ","new":"var x = 1 `+
		`"}`); strings.Contains(told, "s3cr3t") || !strings.Contains(told, "REDACTED") {
		t.Error(told)
	}
}

func TestSearchShowsTheMatchInALongLineButNeverHalfASecret(t *testing.T) {
	filler := strings.Repeat("word ", 200)
	b := newBench(t, "long", "first\n"+filler+"needle "+filler+"\n", "one-line",
		filler+"postgres://app:s3cr3t-Pa55word@db/"+strings.Repeat("x", 80)+" marker")
	b.says("search", `{"pattern":"needle"}`, "long:2:", "needle")
	b.says("search", `{"pattern":"first("}`, "as plain text")
	if told := b.told("search", `{"pattern":"marker"}`); strings.Contains(told, "Pa55") ||
		!strings.Contains(told, "one-line:1:") {
		t.Error(told)
	}
}

func (b bench) run(call *Call) Output {
	return call.Run(b.t.Context(), Env{Budget: 1000, Folder: b.t.TempDir(), Live: func(string) {}})
}

func TestCheckFailsWithAnyStageAndIsNotTheModels(t *testing.T) {
	b := newBench(t).withSandbox()
	call := must(b.PrepareCheck(t.Context(), "c", "true | cat", time.Minute))
	if out := b.run(call); out.Failed || call.Card.Tool != "check" {
		t.Errorf("%+v %+v", call.Card, out)
	}
	call = must(b.Edit(t.Context(), call, "(exit 3) | cat"))
	if out := b.run(call); out.Sandbox.ExitCode != 3 || call.Card.Tool != "check" || call.Card.ID != "c" ||
		call.Card.Notes[0] != "timeout 60 s" {
		t.Errorf("%+v %+v", call.Card, out)
	}
	b.says("check", `{"command":"true"}`, `there is no tool "check"`)
}

func TestToolsThatAreNotOfferedStillRun(t *testing.T) {
	b := newBench(t, "a", "one\n")
	b.Offered = []string{"bash", "write_file"}
	b.says("dance", `{}`, "use one of: write_file, bash")
	b.says("read_file", `{"path":"a"}`, "one")
}

func TestTimeoutInMillisecondsIsCapped(t *testing.T) {
	b := newBench(t).withSandbox()
	b.says("bash", `{"command":"echo hi","timeout":3000}`, "hi\n[timeout is in seconds, so 3000 was capped at 600]")
	if card := must(b.prepare("python", `{"code":"1","timeout":120000}`)).Card; string(card.Arguments) != `{"code":"1","timeout":600}` {
		t.Errorf("%+v", card)
	}
}

func TestContentGivenAsAnObjectKeepsItsOrder(t *testing.T) {
	b := newBench(t)
	b.says("write_file", `{"arguments":{"path":"p.json","content":{"z":{"types":1,"default":2},"a":"<"}}}`, "Wrote")
	if got := strings.Join(strings.Fields(b.file("p.json")), ""); got != `{"z":{"types":1,"default":2},"a":"<"}` {
		t.Error(got)
	}
}
