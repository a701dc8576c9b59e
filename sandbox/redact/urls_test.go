package redact_test

import (
	"cmp"
	"testing"

	"sandpiper/sandbox/redact"
)

func TestURLsWithoutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"https://me@corp.example:hunter2@index.example/simple": "https://index.example/simple",
		"a @ git+https://hunter2@host.example/a.git@v1":        "a @ git+https://host.example/a.git@v1",
		"HTTPS://me:it's@host.example":                         "HTTPS://host.example",
		"https://me:hun/ter2@host.example/simple":              "https://host.example/simple",
		"svn+ssh://me:hunter2@host.example/a":                  "svn+ssh://host.example/a",
		"https://host.example/a?private_token=x&b=1&sig=y#c":   "https://host.example/a?private_token=&b=1&sig=#c",
		"git+ssh://git@host.example:team/a.git@v1":             "",
		"https://host.example:8443/@scope/a@1":                 "",
		`{"url":"https://host.example","mail":"a@b.example"}`:  "",
		"git+https://host.example/a?rev=abc#abc":               "",
	} {
		if got := redact.URLsWithoutCredentials(text); got != cmp.Or(want, text) {
			t.Errorf("%s became %s", text, got)
		}
	}
}
