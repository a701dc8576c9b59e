package models

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestABareArrayIsAModelServerOnlyIfItListsModels(t *testing.T) {
	for answer, isServer := range map[string]bool{
		`[{"id":"coder","object":"model","type":"chat"}]`: true,
		`[{"id":"sedan","doors":4}]`:                      false,
		`[]`:                                              false,
	} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, answer)
		}))
		t.Cleanup(web.Close)
		if _, err := Find(t.Context(), web.URL, ""); (err == nil) != isServer {
			t.Errorf("%s: %v", answer, err)
		}
	}
}
