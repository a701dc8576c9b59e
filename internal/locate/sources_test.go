package locate

import (
	"testing"

	"sandpiper/internal/project"
	"sandpiper/internal/tools"
)

func TestAValueThatWasCutKeepsNoPartOfALongWord(t *testing.T) {
	s := &sources{set: &tools.Set{}}
	for text, want := range map[string]string{
		"'postgres://app:s3cr3t-Pa55...db.example/app'": "'...'",
		"'Bearer eyJhbGciOiJIUzI1…'":                    "'Bearer ...'",
		"'a key ...MIIEvQIBADANBgkq'":                   "'a key ...'",
		"'ghp_0123456789 … abcdefghij'":                 "'...'",
		"[1, 2, ...4 more]":                             "[1, 2, ...4 more]",
		"Point(x=1, ...)":                               "Point(x=1, ...)",
	} {
		if got := s.values([]project.Value{{Name: "v", Text: text}})[0].Text; got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
