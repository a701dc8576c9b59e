package models

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, status int, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func stopped() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func among(usual ...string) finder { return finder{usual: usual, patience: time.Minute} }

func TestKindIsDetected(t *testing.T) {
	for want, address := range map[string]string{
		Ollama:   llmtest.Start(t, llmtest.Ollama).URL + "/v1/",
		LlamaCpp: strings.TrimPrefix(llmtest.Start(t, llmtest.OpenAI).URL, "http://"),
		VLLM:     answering(t, 200, `{"data":[{"id":"m","owned_by":"vllm"}]}`),
		LMStudio: answering(t, 200, `{"data":[{"id":"m","owned_by":"organization_owner"}]}`),
		OpenAI:   answering(t, 200, `{"object":"list","data":[],"version":"1"}`),
	} {
		server, err := among().find(t.Context(), address, "")
		if err != nil || server.Kind != want {
			t.Fatalf("got %+v, %v; want %s", server, err, want)
		}
		if _, pulls := server.Provider.(llm.Puller); pulls != (want == Ollama) {
			t.Errorf("%s pulls: %v", want, pulls)
		}
		if _, err := server.Models(t.Context()); err != nil {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestOrderOfPreference(t *testing.T) {
	named, host, usual := llmtest.Start(t, llmtest.OpenAI).URL, llmtest.Start(t, llmtest.Ollama).URL, llmtest.Start(t, llmtest.OpenAI).URL
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	f := among(stopped(), answering(t, 200, "<html>"), usual, host, silent)
	for _, c := range [][3]string{{named, host, named}, {"", host, host}, {"", "", usual}} {
		f.ollamaHost = c[1]
		if server, err := f.find(t.Context(), c[0], ""); err != nil || server.URL != c[2] {
			t.Errorf("%q gave %+v, %v", c, server, err)
		}
	}
	f.ollamaHost = answering(t, 404, "")
	if _, err := f.find(t.Context(), "", ""); !errors.Is(err, llm.ErrUnavailable) || !strings.Contains(err.Error(), "OLLAMA_HOST") {
		t.Errorf("a wrong OLLAMA_HOST gave %v", err)
	}
}

func TestErrorSaysWhatWasTried(t *testing.T) {
	f := among(stopped(), answering(t, 200, "<html>"), answering(t, 503, "{}"))
	_, err := f.find(t.Context(), "", "")
	if !errors.Is(err, llm.ErrUnavailable) {
		t.Fatal(err)
	}
	for _, want := range []string{strings.TrimPrefix(f.usual[0], "http://"), "not a model server", "still loading", "ollama serve", "--server"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}

func TestKeyGoesOnlyToANamedServer(t *testing.T) {
	for _, protocol := range []llmtest.Protocol{llmtest.Ollama, llmtest.OpenAI} {
		locked := llmtest.Start(t, protocol)
		locked.Configure(func(o *llmtest.Options) { o.Key = "k" })
		if _, err := among(locked.URL).find(t.Context(), "", "k"); err == nil || !strings.Contains(err.Error(), "API key") {
			t.Errorf("unnamed: %v", err)
		}
		if _, err := among().find(t.Context(), locked.URL, "wrong"); !errors.Is(err, llm.ErrKey) || errors.Is(err, llm.ErrUnavailable) {
			t.Errorf("a wrong key: %v", err)
		}
		server, err := among().find(t.Context(), locked.URL, "k")
		if err == nil {
			_, err = server.Models(t.Context())
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAddressesReadAsOllamaReadsThem(t *testing.T) {
	for address, want := range map[string]string{
		"box": "http://box:11434", "box:1": "http://box:1", ":1": "http://127.0.0.1:1", "box/llm/": "http://box:11434/llm",
		"http://box": "http://box", "https://box/llm/v1": "https://box/llm", "::1": "http://[::1]:11434",
		"0.0.0.0": "http://127.0.0.1:11434", "http://0.0.0.0": "http://127.0.0.1", "[::]:1": "http://[::1]:1",
		"ftp://box": "", "box:99999": "", "a b": "", "http://": "",
	} {
		if u, err := parse(address); (err != nil) != (want == "") || err == nil && u.String() != want {
			t.Errorf("%q gave %v, %v; want %q", address, u, err, want)
		}
	}
}

func TestEmptyPortIsRefused(t *testing.T) {
	for _, address := range []string{"http://127.0.0.1:", "https://box:/v1", "box:", "[::1]:", "0.0.0.0:", ":"} {
		if u, err := parse(address); err == nil || !strings.Contains(err.Error(), "no port after its colon") {
			t.Errorf("%q gave %v, %v", address, u, err)
		}
	}
}

func TestSuggestionsFollowMemory(t *testing.T) {
	for memory, want := range map[int64]int{0: 1, 4 << 30: 0, 7700 << 20: 1, 15 << 30: 2, 24 << 30: 4, 64 << 30: 6} {
		for i, s := range suggest(memory) {
			if s.Fits != (i < want) {
				t.Errorf("with %d bytes: %+v", memory, s)
			}
		}
	}
	if totalMemory() < 1<<28 {
		t.Errorf("this machine reports %d bytes", totalMemory())
	}
}

func TestAnotherVersionThanV1(t *testing.T) {
	for _, folder := range []string{"/api/paas/v4", "/v1beta/openai", "/v1/openai", "/client/v4/ai/v1"} {
		root := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == folder+"/models" {
				_, _ = io.WriteString(w, `{"data":[{"id":"m"}]}`)
			}
		})
		server, err := among().find(t.Context(), root+folder+"/chat/completions", "")
		if err != nil {
			t.Fatalf("%s: %v", folder, err)
		}
		if listed, err := server.Models(t.Context()); err != nil || len(listed) != 1 {
			t.Errorf("%s: got %v, %v", folder, listed, err)
		}
	}
}

func TestAnOllamaThatTruncatesGetsAWarning(t *testing.T) {
	for release, want := range map[string]bool{"0.9.5": true, "0.12.5-rc1": true, "0.12.6": false, "1.0.0": false, "0.0.0": false, "dev": false} {
		server, err := among().find(t.Context(), answering(t, 200, `{"models":[],"version":"`+release+`"}`), "")
		if err != nil || strings.Contains(server.Warning, "update") != want {
			t.Errorf("%s: got %+v, %v", release, server, err)
		}
	}
}
