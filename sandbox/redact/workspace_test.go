package redact_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/sandbox/redact"
)

func save(t *testing.T, dir, name, text string) {
	t.Helper()
	full := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(full), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(full, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func inWorkspace(t *testing.T, name, text string) (*redact.Redactor, string) {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, name, text)
	redactor, err := redact.New(redact.Secrets, "")
	if err != nil {
		t.Fatal(err)
	}
	return redactor.WithWorkspace(dir), dir
}

func TestSecretsOfSettingsFilesAreHiddenInAnyText(t *testing.T) {
	const django = `django-insecure-k$(v!x#m2@q^a+w=z_8(e)r*t&y-u%i`
	for _, c := range []struct{ name, text, value string }{
		{".env", "DJANGO_SECRET_KEY=" + django + "\n", django},
		{".env", "export JWT_SECRET = 'blue horse staple' # rotate\r\n", "blue horse staple"},
		{"a/b/c/d/.env.production", "\ufeffSTRIPE=q7Zp2Lm9Xc4Vb8Nn1\n", "q7Zp2Lm9Xc4Vb8Nn1"},
		{".env", "not a line!\nSMTP_PASS=swordfish\nA=\"open\n", "swordfish"},
		{".env", "# OLD_API_KEY=retired-key-77\n", "retired-key-77"},
		{".env", "SIGNING_KEY=\"first-line-of-it\nsecond-line-of-it\"\n", "second-line-of-it"},
		{".env", `TOKEN="say \"when\" now"`, `say "when" now`},
		{"prod.env", "DATABASE_URL=postgres://me:p%40ss-w0rd@db/shop\n", "p@ss-w0rd"},
		{".envs/.production/.django", "ADMIN_TOKEN=tulip-garden\n", "tulip-garden"},
		{"config.yaml", "service:\n  api_key: plain-words-here # ours\n", "plain-words-here"},
		{"config.yaml", "client_secret: >-\n  folded-value-1\n", "folded-value-1"},
		{"k8s/app.yml", "a: 1\n---\nenv:\n- name: DB_PASSWORD\n  value: tulip-garden\n", "tulip-garden"},
		{"compose.yaml", "environment:\n  - JWT_SECRET=tulip-garden\n", "tulip-garden"},
		{"config.yaml", "api_keys:\n  maps: q7Zp2Lm9Xc4Vb8Nn1\n", "q7Zp2Lm9Xc4Vb8Nn1"},
		{"a/b/c/appsettings.json", `{"Auth":{"clientSecret":"caf\u00e9-tulip"}}`, "café-tulip"},
		{"app.json", "{ // ours\n\t\"apiKey\": \"tulip-garden\",\n}", "tulip-garden"},
		{"secrets.toml", "[db]\ntoken = '''\ntulip-garden'''\n", "tulip-garden"},
		{".yarnrc", `"//npm.example/:_authToken" "tulip-garden"`, "tulip-garden"},
		{".mvn/maven.config", "-B -Drepo.token=tulip-garden -U\n", "tulip-garden"},
		{"app.ini", "[mail]\nApiKey : tulip garden ; ours\n", "tulip garden"},
		{"src/main/resources/application.properties", "app.jwt.secret=tulip-garden\n", "tulip-garden"},
		{"shop/settings.py", "SECRET_KEY = '" + django + "'\n", django},
		{"shop/settings/dev.py", "SECRET_KEY = env(\n    \"SECRET_KEY\",\n    default=\"tulip-garden\",\n)\n",
			"tulip-garden"},
	} {
		redactor, _ := inWorkspace(t, c.name, c.text)
		if got := redactor.Text("got <" + c.value + ">"); !strings.HasPrefix(got, "got <[REDACTED:") ||
			!strings.HasSuffix(got, "]>") {
			t.Errorf("%s with %q: %s", c.name, c.text, got)
		}
		shown := redactor.Text(c.text)
		if strings.Contains(shown, c.value) || strings.Count(shown, "\n") != strings.Count(c.text, "\n") {
			t.Errorf("%s is shown as %q", c.name, shown)
		}
		if restored, err := redactor.Restore(shown, c.text); err != nil || restored != c.text {
			t.Errorf("%s is restored as %q: %v", c.name, restored, err)
		}
	}
}

func TestOrdinaryValuesGarbleNothing(t *testing.T) {
	redactor, dir := inWorkspace(t, ".env", `DEBUG=true
PORT=8000
NODE_ENV=development
SESSION_SECRET=secret
API_TOKEN=test
POSTGRES_USER=bookstore
POSTGRES_PASSWORD=bookstore
TOKEN_TTL=3600
SECRET_KEY_FILE=/run/secrets/key
MODEL=qwen2.5-coder-7b-instruct
API_KEY=
OTHER_KEY=your-key-here
`)
	harmless := map[string]string{
		"package.json":              `{"dependencies": {"registry-auth-token": "^5.0.2"}}`,
		"locales/de.json":           `{"token": "Zugangsschluessel"}`,
		".github/workflows/ci.yml":  "permissions:\n  id-token: write\nkey: build-cache\ntoken: ${{ secrets.TOKEN }}\nsecrets: inherit\n",
		"settings.py":               "SECRET_KEY = os.environ['DJANGO_SECRET_KEY']\nAPI_KEY = read_key(name)\nMAX_TOKENS = 4096\n",
		"conf/model.yaml":           "eos_token: endoftext\nsort_key: created_at\ntoken_url: https://example.com/token\n",
		"node_modules/x/config.ini": "token = somebody-elses",
	}
	for name, text := range harmless {
		save(t, dir, name, text)
	}
	harmless["prose"] = "a secret test is true on port 8000 in development: import bookstore; 3600 /run/secrets/key " +
		"qwen2.5-coder-7b-instruct your-key-here Zugangsschluessel DEBUG=true"
	for name, text := range harmless {
		if got := redactor.Text(text); got != text {
			t.Errorf("%s became %s", name, got)
		}
	}
	for _, named := range []string{"SESSION_SECRET=secret", "{'API_TOKEN': 'test'}",
		"3\tPOSTGRES_PASSWORD = bookstore"} {
		if got := redactor.Text(named); !strings.Contains(got, "[REDACTED:") {
			t.Errorf("after its name, a weak secret is shown: %s", got)
		}
	}
}

func TestSecretsAreFollowedAndNeverForgotten(t *testing.T) {
	redactor, dir := inWorkspace(t, ".env", "JWT_SECRET=first-value-1\n")
	redactor.Refresh()
	save(t, dir, ".env", "JWT_SECRET=other-value-2\n")
	save(t, dir, "new/deep/.env.local", "JWT_SECRET=third-value-3\n")
	outside := t.TempDir()
	save(t, outside, "keys", "JWT_SECRET=outside-4\n")
	if err := os.Symlink(outside+"/keys", dir+"/linked.env"); err != nil {
		t.Fatal(err)
	}
	redactor.Refresh()
	got := redactor.Text("first-value-1 other-value-2 third-value-3 outside-4")
	if len(redact.Placeholders(got)) != 3 || !strings.HasSuffix(got, " outside-4") {
		t.Error(got)
	}
}

// Such as in `git show` of a file that is gone, or in a .env on an attempt's copy.
func TestARandomValueIsHiddenByItsNameAlone(t *testing.T) {
	redactor, _ := inWorkspace(t, "empty", "")
	if got := redactor.Text("+JWT_SECRET=q7Zp2Lm9Xc4Vb8Nn1\n api_key: 9f8e7d6c5b4a39281706\n"); len(redact.Placeholders(got)) != 2 {
		t.Error(got)
	}
}

func TestAShortenedSecretIsHiddenToo(t *testing.T) {
	redactor, _ := inWorkspace(t, ".env", "JWT_SECRET=tulip-garden-by-the-maple-forest\n")
	got := redactor.Text("assert 'tulip-garden-...-maple-forest' == 'a tulip-garden'")
	if !strings.HasPrefix(got, "assert '[REDACTED:") || !strings.HasSuffix(got, "]' == 'a tulip-garden'") {
		t.Error(got)
	}
}

func TestFileWithoutSecrets(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"config.yaml", "api_key: abc\nport: 80\n", "api_key: removed\nport: 80\n"},
		{"pip.conf", "index-url = https://me:pw@index.example\n", "index-url = https://index.example\n"},
		{"Cargo.toml", "rpassword = \"7.3\"\n", "rpassword = \"7.3\"\n"},
		{"setup.sh", "PASSWORD=vscode\n", "PASSWORD=vscode\n"},
	} {
		if got := string(redact.FileWithoutSecrets(c.name, []byte(c.text))); got != c.want {
			t.Errorf("%s became %q", c.name, got)
		}
	}
}
