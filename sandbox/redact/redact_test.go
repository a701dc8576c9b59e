package redact_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sandpiper/sandbox/redact"
)

const home = "/home/alice"

// Tokens are put together here so that no secret scanner takes this file for a leak.
var (
	tail     = strings.Repeat("a1B2c3", 6)
	github   = "ghp_" + tail
	keyLine  = strings.Repeat("MIIEvQ+/9x", 6) + "AbCd"
	keyBegin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	keyEnd   = "-----END RSA " + "PRIVATE KEY-----"
)

func redactor(t testing.TB, level redact.Level) *redact.Redactor {
	t.Helper()
	r, err := redact.New(level, home)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// In these cases, «…» marks exactly what must be hidden.
var secrets = []string{
	`{"user": "bob", "password": "«hunter2»"}`,
	`{"dbPassword":"«correct horse \"battery\"»","port":5432}`,
	`"{\"password\": \"«hunter2»\"}"`,
	`{'password': '«swordfish»'}`,
	`password = "«hunter2»"`,
	`db_password: str = "«hunter2»"`,
	`PASSWORD=b'«hunter2»'`,
	`os.environ["DB_PASSWORD"] = "«hunter2»"`,
	`{"password": «123456»}`,
	`connect(host="db", password="«hunter2»")`,
	"DB_PASSWORD=«swordfish»\r\nPORT=1\r\n",
	"export PGPASSWORD=«s3cr3t!»",
	"PGPASSWORD=«swordfish» psql",
	"DB_PASSWORD=«ab(9x;Q)»\n",
	"DB_PASSWORD=«my.secret.word»\n",
	"db:\n  password: «swordfish»\n  port: 1",
	"    - POSTGRES_PASSWORD=«example»",
	"12\t  POSTGRES_PASSWORD: «Example» # dev",
	"config.ini:3:password = «Tr0ub4dor&3»",
	"spring.datasource.password=«hunter2»",
	"spring.datasource.password=«swordfish»",
	"Server=db;Uid=sa;Pwd=«swordfish»;Pooling=true",
	"jdbc:mysql://db/app?user=a&password=«swordfish»&ssl=1",
	"mysql --password=«swordfish» app",
	"<password>«swordfish»</password>",
	"Authorization: Bearer «abc.def-ghi»",
	`headers = {"Authorization": "Basic «Ym9iOmh1bnRlcjI=»"}`,
	"got bearer «" + tail + "».",
	"postgres://bob:«p@ss:w0rd»@db.internal:5432/app",
	"redis://:«hunter2»@cache",
	"token «" + github + "» expired",
	"\x1b[31m«" + github + "»\x1b[0m",
	`'one\n«` + github + `»'`,
	"id=«AKIA" + "IOSFODNN7EXAMPLQ»",
	"aws_secret_access_key = «wJalr/" + tail[:34] + "»",
	"KEY=«sk-proj-" + tail + "»",
	"«xoxb-" + "1234567890-" + tail + "»",
	"«eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0." + tail + "»",
	keyBegin + "\n«" + keyLine + "»\n«x" + keyLine[1:] + "»\n«Zm9v==»\n" + keyEnd + "\nafter",
	keyBegin + "\r\n«" + keyLine + "»\r\n«Zm9v»\r\n" + keyEnd,
	keyBegin + "\nProc-Type: 4,ENCRYPTED\n\n«" + keyLine + "»\n" + keyEnd,
	`{"pem": "` + keyBegin + `\n«` + keyLine + `»\n«Zm9v»\n` + keyEnd + `\n"}`,
	"1\t" + keyBegin + "\n2\t«" + keyLine + "»\n3\t«Zm9v»\n4\t" + keyEnd,
	keyBegin + " «" + keyLine + "» «Zm9v» " + keyEnd,
	keyBegin + "\n«" + keyLine + "»\n«" + keyLine[:20] + "»",
	"«" + keyLine + "»\n«Zm9v»\n" + keyEnd,
	`File "«/home/alice»/app/x.py", in «/home/alice».`,
	"file://«/home/alice»/x PATH=/bin:«/home/alice»/bin",
}

var strictOnly = []string{
	"from «192.0.2.7»:80 and «2001:db8::8a2e:370:7334», [«fe80::1»]:22.",
	"«/home/bob»/x «/Users/carol»/y",
	"«/tmp/tmpab12_x»/a.csv «/var/folders/zz/abc123»/T",
	"api_key = «abc123»", "SECRET_KEY='«abc»'", `{"access_token": "«abc»"}`, "X-Api-Key: «abcdef»", "token: «abcdef»",
	"password = «swordfish»", "db:\n  password: «correct horse battery» # dev\n",
}

var ordinary = []string{
	`open("data.txt").read()`, "ast.literal_eval(s)", "urllib.parse.quote(s)", "sorted(x, key=len)", "primary_key=True",
	"password: str", "src/pages/home/index.tsx", "def login(user: str, password: str) -> None:", "x[1::2], y[::-1]",
	`password = os.environ["DB_PASSWORD"]`, `password = getpass("Password: ")`, "password = None", `password = ""`,
	"password: Optional[str] = None", "if password == other:", "password := r.FormValue(name)",
	`print("Password: " + mask, "x")`, "password: ${DB_PASSWORD}", "DB_PASSWORD=$DB_PASSWORD", "DB_PASSWORD=${X:-}",
	"postgres://{user}:{password}@{host}", "postgres://%s:%s@%s", "https://example.com:8080/@bob", "git@host:a/b.git",
	`"Authorization": f"Bearer {token}"`, "uses Bearer authentication", "password_file = /run/secrets/db",
	`{"password": "Enter your password"}`, "sk-toggleable__label-arrow-long-name", "task-" + tail,
	"https://example.com/home/alice", "std::vector a::b 12:30:45", "PASSWORD = 'password'",
	`if line == "` + keyBegin + `":` + "\n    return True\n", "PWD=/workspace", `token = f"{a}"`, "password: str = Field()",
	"FILTER_PASS = 0x2", `USER_PASSWD = "%s:%s" % pair`, `userPassword: "userPassword",`, `PASSWORD=os.getenv("X")`,
	"PASSWORD=settings.DB_PASSWORD", "a._password=null,a._host=1",
}

var ordinaryByDefault = []string{
	"version 4.8.0.76", "/home/alicia/x /home/alice2", "/tmp/out.csv", "self.password = password", "password = pw2",
	"connect(password=password, user=user)", "connect(\n    password=secret\n)", "Config{\n\tPassword: pw,\n}",
	"token = next_token", "if not password: return", "password = args.password", "password: SecretBytes", "password: string;",
	"// group:password:GID:users", "passwd: compat",
}

func checkHidden(t *testing.T, r *redact.Redactor, marked string) {
	t.Helper()
	text := strings.NewReplacer("«", "", "»", "").Replace(marked)
	got := r.Text(text)
	shape := got
	for _, p := range redact.Placeholders(got) {
		value, err := r.Restore(p, text)
		if err != nil {
			t.Fatal(err)
		}
		shape = strings.ReplaceAll(shape, p, "«"+value+"»")
	}
	if shape != marked {
		t.Errorf("hid   %q\nwant %q", shape, marked)
	}
}

func TestSecretsAreHiddenAtBothLevels(t *testing.T) {
	for _, marked := range secrets {
		checkHidden(t, redactor(t, redact.Secrets), marked)
		checkHidden(t, redactor(t, redact.Strict), marked)
	}
}

func TestStrictHidesMore(t *testing.T) {
	for _, marked := range strictOnly {
		checkHidden(t, redactor(t, redact.Strict), marked)
		checkHidden(t, redactor(t, redact.Secrets), strings.NewReplacer("«", "", "»", "").Replace(marked))
	}
}

func TestOrdinaryCodeIsUnharmed(t *testing.T) {
	for _, text := range slices.Concat(ordinary, ordinaryByDefault) {
		checkHidden(t, redactor(t, ""), text)
	}
	for _, text := range ordinary {
		checkHidden(t, redactor(t, redact.Strict), text)
	}
}

func TestOffChangesNothing(t *testing.T) {
	for _, r := range []*redact.Redactor{nil, redactor(t, redact.Off)} {
		if text := `"` + github + `"`; r.Text(text) != text || string(r.JSON([]byte(text))) != text {
			t.Errorf("%v changed a token", r)
		}
	}
	if _, err := redact.New("all", home); err == nil || !strings.Contains(err.Error(), "secrets, strict or off") {
		t.Errorf("an unknown level gave %v", err)
	}
}

func TestRootsHomeIsHiddenOnlyAsAPath(t *testing.T) {
	r, _ := redact.New(redact.Secrets, "/root/")
	checkHidden(t, r, "«/root»/x src/root/y <root></root> /rootfs ./root")
	r, _ = redact.New(redact.Secrets, "/")
	checkHidden(t, r, "a / b /usr")
}

func TestPlaceholdersAreStableAndTellValuesApart(t *testing.T) {
	text := "A_PASSWORD=one1\nB_PASSWORD=two2\nC_PASSWORD=one1\n"
	r := redactor(t, redact.Secrets)
	got := r.Text(text)
	if len(redact.Placeholders(got)) != 2 || got != redactor(t, redact.Secrets).Text(text) {
		t.Errorf("got %q", got)
	}
	if r.WithKey([]byte("other")).Text(text) == got {
		t.Error("the key makes no difference")
	}
}

func TestRestorePutsValuesIntoARewrite(t *testing.T) {
	r := redactor(t, redact.Secrets)
	file := "DB_PASSWORD=hunter2\nDATA=/home/alice/data\n"
	p := redact.Placeholders(r.Text(file))
	got, err := r.Restore("data: "+p[1]+"/new\nurl: pg://u:"+p[0]+"@h\n", file)
	if want := "data: /home/alice/new\nurl: pg://u:hunter2@h\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAPlaceholderNeverTakesAValuesPlace(t *testing.T) {
	r := redactor(t, redact.Secrets)
	file := "DB_PASSWORD=hunter2\n"
	own := redact.Placeholders(r.Text(file))[0]
	for name, c := range map[string]struct{ text, original string }{
		"another file's":   {r.Text("DB_PASSWORD=other9"), file},
		"the home path's":  {r.Text(home), file},
		"a lost tag":       {"DB_PASSWORD=[REDACTED:password]", file},
		"a changed value":  {own, "DB_PASSWORD=hunter3\n"},
		"a new file":       {own, ""},
		"also in the text": {own, file + "# " + own},
	} {
		if got, err := r.Restore(c.text, c.original); err == nil {
			t.Errorf("%s: restored to %q", name, got)
		}
	}
	if got, err := r.Restore("see "+own, "docs: "+own); got != "see "+own || err != nil {
		t.Errorf("a placeholder that the file holds as text gave %q, %v", got, err)
	}
}

func TestJSONKeepsAllButSecrets(t *testing.T) {
	r := redactor(t, redact.Secrets)
	in := `{"z": 12345678901234567890123, "password": "hunter2", "a": [true, null, "password", "é<", "\u0067` + github[1:] +
		`"], "/home/alice": {"db_password": 987654, "passwords": 3, "Authorization": "Basic Ym9iOng="}} `
	got := string(r.JSON([]byte(in)))
	for _, p := range redact.Placeholders(got) {
		got = strings.ReplaceAll(got, p, "_")
	}
	want := `{"z": 12345678901234567890123, "password": "_", "a": [true, null, "password", "é<", "_"], ` +
		`"_": {"db_password": "_", "passwords": 3, "Authorization": "Basic _"}} `
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func checkInvariants(t *testing.T, r *redact.Redactor, text string) {
	t.Helper()
	got := r.Text(text)
	if strings.Count(got, "\n") != strings.Count(text, "\n") {
		t.Fatalf("lines changed: %q to %q", text, got)
	}
	if back, err := r.Restore(got, text); back != text && (err == nil || !strings.Contains(text, "[REDACTED:")) {
		t.Fatalf("%q came back as %q, %v", text, back, err)
	}
	doc, _ := json.Marshal(map[string]string{text: text})
	if out := r.JSON(doc); !json.Valid(out) {
		t.Fatalf("%s became %s", doc, out)
	}
}

func TestSplicedTextKeepsItsLinesAndComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := slices.Concat(secrets, strictOnly, ordinary)
	for range 2000 {
		var text string
		for range 4 {
			piece := strings.NewReplacer("«", "", "»", "").Replace(pieces[random.IntN(len(pieces))])
			text += piece[random.IntN(3):len(piece)-random.IntN(3)] + []string{"", " ", "\n"}[random.IntN(3)]
		}
		checkInvariants(t, redactor(t, redact.Secrets), text)
		checkInvariants(t, redactor(t, redact.Strict), text)
	}
}

func TestRedactingTwiceChangesNothingMore(t *testing.T) {
	r := redactor(t, redact.Strict)
	for _, marked := range slices.Concat(secrets, strictOnly) {
		once := r.Text(strings.NewReplacer("«", "", "»", "").Replace(marked))
		if twice := r.Text(once); twice != once {
			t.Errorf("%q became %q", once, twice)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, marked := range slices.Concat(secrets, strictOnly) {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(marked))
	}
	f.Fuzz(func(t *testing.T, text string) { checkInvariants(t, redactor(t, redact.Strict), text) })
}
