//go:build real

package llmtest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"sandpiper/internal/models"
	"sandpiper/llm"
)

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("SANDPIPER_REAL_" + name)
	if value == "" {
		t.Fatal("run this through make test-real, which starts the servers")
	}
	return value
}

func TestRealServers(t *testing.T) {
	for kind, variable := range map[string]string{models.Ollama: "OLLAMA", models.LlamaCpp: "LLAMACPP"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url, model := setting(t, variable), setting(t, "MODEL")
			for _, scenario := range scenarios {
				t.Run(scenario.name, func(t *testing.T) {
					through := url
					if os.Getenv("SANDPIPER_RECORD") != "" {
						through = record(t, url, fixture(kind, scenario.name))
					}
					scenario.run(t, connect(t, kind, through, model))
				})
			}
			to := connect(t, kind, url, model)
			t.Run("cancellation", func(t *testing.T) { cancellation(t, to) })
			if kind == models.Ollama {
				t.Run("one load, and the cache", func(t *testing.T) { ollamaKeepsModelAndCache(t, to) })
			}
		})
	}
}

// cancellation asks again afterwards: each server has one slot, so an answer shows that it is free.
func cancellation(t *testing.T, to target) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	deltas := 0
	_, err := to.Chat(ctx, to.request(0, user(longAnswer)), func(llm.Delta) {
		deltas++
		cancel()
	})
	if !errors.Is(err, context.Canceled) || deltas != 1 {
		t.Errorf("got %v after %d deltas", err, deltas)
	}
	streaming(t, to)
}

// ollamaKeepsModelAndCache reads the log, since the API tells neither. It covers every request before it.
func ollamaKeepsModelAndCache(t *testing.T, to target) {
	first, _ := twoTurns(t, to)
	req := to.request(1, user(strings.Repeat("The tide comes in. ", 20)))
	req.Think = "high" // which this model lacks
	to.chat(t, req)
	log, err := os.ReadFile(setting(t, "OLLAMA_LOG"))
	if err != nil {
		t.Fatal(err)
	}
	if loads := len(regexp.MustCompile(`starting runner.* --model `).FindAll(log, -1)); loads != 1 {
		t.Errorf("the model was loaded %d times", loads)
	}
	slots := regexp.MustCompile(`loading cache slot.* used=(\d+)`).FindAllSubmatch(log, -1)
	if len(slots) < 3 {
		t.Fatal("the log has no cache lines")
	}
	if used, _ := strconv.Atoi(string(slots[len(slots)-2][1])); used < first.PromptTokens {
		t.Errorf("%d of the first request's %d tokens were reused", used, first.PromptTokens)
	}
}

func TestRealTemplateWithoutTools(t *testing.T) {
	to := connect(t, models.LlamaCpp, setting(t, "LLAMACPP_NO_TOOLS"), setting(t, "MODEL"))
	if model, err := to.Describe(t.Context(), to.model); err != nil || model.Tools {
		t.Fatalf("got %+v, %v", model, err)
	}
	to.Provider = llm.PromptTools(to.Provider)
	toolRoundTrip(t, to)
	requiredCall(t, to)
}

// record returns the address of a proxy that saves its traffic when the test has passed.
func record(t *testing.T, url, file string) string {
	var traffic []recorded
	// A path would tell of the machine, and the tensors are most of the bytes.
	private := regexp.MustCompile(`(FROM |"(?:model_path|parent_model)":")/[^"\\]*`)
	tensors := regexp.MustCompile(`"tensors":\[.*?\}\],`)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		req, _ := http.NewRequestWithContext(r.Context(), r.Method, url+r.RequestURI, bytes.NewReader(body))
		req.Header = r.Header
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		answer, _ := io.ReadAll(resp.Body)
		kept := tensors.ReplaceAllString(private.ReplaceAllString(string(answer), "${1}model.gguf"), "")
		traffic = append(traffic, recorded{
			Request: r.Method + " " + r.RequestURI, Body: string(body),
			Status: resp.StatusCode, ContentType: resp.Header.Get("Content-Type"), Lines: strings.Split(kept, "\n"),
		})
		w.WriteHeader(resp.StatusCode)
		_, _ = w.Write(answer)
	}))
	t.Cleanup(func() {
		proxy.Close()
		if t.Failed() {
			return
		}
		data, _ := json.MarshalIndent(traffic, "", "\t")
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, append(data, '\n'), 0o644)); err != nil {
			t.Error(err)
		}
	})
	return proxy.URL
}
