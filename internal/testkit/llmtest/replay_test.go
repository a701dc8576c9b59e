package llmtest_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/models"
	"sandpiper/llm/ollama"
	"sandpiper/llm/openai"
)

var kinds = []string{models.Ollama, models.LlamaCpp}

const recordedModel = "smollm2-135m-instruct:latest"

// recorded is one request to a real server, and its answer.
type recorded struct {
	Request     string   `json:"request"`
	Body        string   `json:"body,omitempty"`
	Status      int      `json:"status"`
	ContentType string   `json:"content_type"`
	Lines       []string `json:"lines"`
}

func fixture(kind, scenario string) string { return filepath.Join("testdata", kind, scenario+".json") }

func load(t *testing.T, kind, scenario string) []recorded {
	t.Helper()
	var traffic []recorded
	data, err := os.ReadFile(fixture(kind, scenario))
	if err == nil {
		err = json.Unmarshal(data, &traffic)
	}
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

func connect(t *testing.T, kind, url, model string) target {
	t.Helper()
	to := target{kind: kind, url: url, model: model}
	var err error
	if kind == models.Ollama {
		to.Provider, err = ollama.New(url)
	} else {
		to.Provider, err = openai.New(url, "")
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// TestRecordedTraffic also holds each request to the bytes that the real server accepted.
func TestRecordedTraffic(t *testing.T) {
	for _, kind := range kinds {
		for _, scenario := range scenarios {
			t.Run(kind+"/"+scenario.name, func(t *testing.T) {
				var mu sync.Mutex
				traffic := load(t, kind, scenario.name)
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					mu.Lock()
					defer mu.Unlock()
					body, _ := io.ReadAll(r.Body)
					if len(traffic) == 0 || traffic[0].Request != r.Method+" "+r.RequestURI || traffic[0].Body != string(body) {
						t.Errorf("not the recorded request: %s %s\nIf that is meant, run scripts/real.sh with SANDPIPER_RECORD=1.", r.RequestURI, body)
						return
					}
					w.Header().Set("Content-Type", traffic[0].ContentType)
					w.WriteHeader(traffic[0].Status)
					_, _ = io.WriteString(w, strings.Join(traffic[0].Lines, "\n"))
					traffic = traffic[1:]
				}))
				scenario.run(t, connect(t, kind, server.URL, recordedModel))
				server.Close()
				if len(traffic) > 0 {
					t.Errorf("%s was never sent", traffic[0].Request)
				}
			})
		}
	}
}
