package config

import (
	"strings"
	"testing"
)

func TestFilesReachAHookOnlyAsArguments(t *testing.T) {
	for command, want := range map[string]string{
		`make fmt`:                               `make fmt`,
		`a {files} && b "{files}" | c '{files}'`: `a "$@" && b "$@" | c "$@"`,
		`for f in {files}; do é "$f"; done`:      `for f in "$@"; do é "$f"; done`,
		`echo "$(wc -l {files})"`:                `echo "$(wc -l "$@")"`,
		`sh -c "fmt {files}"`:                    "",
		`sh -c 'fmt {files}'`:                    "",
		`fmt --files={files}`:                    "",
		`fmt {files} "`:                          "",
	} {
		if got, err := HookScript(command); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v", command, got, err)
		}
	}
	_, err := load(t, t.TempDir(), "[hooks]\nafter_edit = 'sh -c \"fmt {files}\"'")
	if err == nil || !strings.Contains(err.Error(), ":2: hooks.after_edit: {files} must be an argument of its own") {
		t.Errorf("got %v", err)
	}
}
