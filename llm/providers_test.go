package llm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
	"sandpiper/llm/ollama"
	"sandpiper/llm/openai"
)

func provider(t *testing.T, protocol llmtest.Protocol, url, key string) llm.Provider {
	t.Helper()
	if protocol == llmtest.OpenAI {
		p, err := openai.New(url, key)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	p, err := ollama.New(url)
	if err != nil {
		t.Fatal(err)
	}
	return p.WithKey(key)
}

func onBoth(t *testing.T, test func(*testing.T, llmtest.Protocol, *llmtest.Server, llm.Provider)) {
	for _, protocol := range []llmtest.Protocol{llmtest.Ollama, llmtest.OpenAI} {
		t.Run(string(protocol), func(t *testing.T) {
			server := llmtest.Start(t, protocol)
			test(t, protocol, server, provider(t, protocol, server.URL, ""))
		})
	}
}

func hi() llm.Request {
	return llm.Request{
		Model: llmtest.Model, Window: 8192,
		Messages: []llm.Message{{Role: llm.RoleSystem, Content: "Be brief."}, {Role: llm.RoleUser, Content: "hi"}},
		Tools: []llm.Tool{{Name: "cat", Description: "Read a file.", Parameters: json.RawMessage(
			`{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"all":{"type":"boolean"}}}`)}},
	}
}

func TestReplyStreams(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		want := llm.Message{Role: llm.RoleAssistant, Thinking: "A greeting.", Content: "Grüß dich, 世界!", Calls: []llm.Call{
			{ID: "a", Name: "cat", Arguments: json.RawMessage(`{"path":"<a&b>","all":true}`)},
			{ID: "b", Name: "cat", Arguments: json.RawMessage(`{}`)},
		}}
		server.Add(llmtest.Replies(want), llmtest.RunsOut("and so"))
		var streamed llm.Delta
		deltas := 0
		reply, err := p.Chat(t.Context(), hi(), func(d llm.Delta) {
			streamed, deltas = llm.Delta{Text: streamed.Text + d.Text, Thinking: streamed.Thinking + d.Thinking}, deltas+1
		})
		if err != nil || !reflect.DeepEqual(reply.Message, want) || reply.CutOff {
			t.Fatalf("got %+v, %v", reply, err)
		}
		if streamed != (llm.Delta{Text: want.Content, Thinking: want.Thinking}) || deltas < 5 {
			t.Errorf("streamed %q in %d deltas", streamed, deltas)
		}
		if reply.Usage.PromptTokens != server.Requests()[0].Tokens() || reply.Usage.ReplyTokens == 0 {
			t.Errorf("usage %+v", reply.Usage)
		}
		reply, err = p.Chat(t.Context(), hi(), nil)
		if err != nil || !reply.CutOff || reply.Message.Content != "and so" {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestEachRequestExtendsTheLast(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Add(llmtest.Always(llmtest.Says("ok")))
		req := hi()
		req.Think, req.Temperature = "high", new(0.0)
		png := llm.Image{MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}
		arguments := json.RawMessage(`{"z":{"y":1,"x":12345678901234567890},"a":"é"}`)
		for _, more := range [][]llm.Message{nil, {
			{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "abcdefghi", Name: "cat", Arguments: arguments}}},
			{Role: llm.RoleTool, CallID: "abcdefghi", ToolName: "cat", Content: "a plot", Images: []llm.Image{png}},
		}, {
			{Role: llm.RoleAssistant, Content: "Nice."}, {Role: llm.RoleUser, Images: []llm.Image{png}},
		}} {
			req.Messages = append(req.Messages, more...)
			if _, err := p.Chat(t.Context(), req, nil); err != nil {
				t.Fatal(err)
			}
		}
		got := server.Requests()
		for i := 1; i < len(got); i++ {
			var before, now struct{ Messages json.RawMessage }
			if err := errors.Join(json.Unmarshal(got[i-1].Body, &before), json.Unmarshal(got[i].Body, &now)); err != nil {
				t.Fatal(err)
			}
			if !bytes.HasPrefix(now.Messages, bytes.TrimSuffix(before.Messages, []byte("]"))) ||
				!bytes.Equal(bytes.Replace(got[i].Body, now.Messages, before.Messages, 1), got[i-1].Body) {
				t.Errorf("%s\ndoes not extend\n%s", got[i].Body, got[i-1].Body)
			}
		}
		if last := got[2]; !reflect.DeepEqual(last.Messages, req.Messages) || !reflect.DeepEqual(last.Tools, req.Tools) {
			t.Errorf("the server got %s", last.Body)
		}
	})
}

func TestThinkingGoesBackWithItsCalls(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		req := hi()
		req.Model, req.Think = "gpt-oss:20b", "off"
		req.Messages = append(req.Messages,
			llm.Message{Role: llm.RoleAssistant, Thinking: "needed", Calls: []llm.Call{{ID: "z", Name: "cat"}}},
			llm.Message{Role: llm.RoleTool, CallID: "z"},
			llm.Message{Role: llm.RoleAssistant, Thinking: "stale", Content: "Done."}, llm.Message{Role: llm.RoleUser, Content: "Again."},
			llm.Message{Role: llm.RoleAssistant, Thinking: "needed", Calls: []llm.Call{{ID: "a", Name: "cat"}}},
			llm.Message{Role: llm.RoleTool, CallID: "a"})
		server.Configure(func(o *llmtest.Options) { o.Models = []string{req.Model} })
		server.Add(llmtest.Says("ok"))
		if _, err := p.Chat(t.Context(), req, nil); err != nil {
			t.Fatal(err)
		}
		if got := server.Requests()[0]; got.Messages[2].Thinking+got.Messages[6].Thinking != "neededneeded" ||
			bytes.Contains(got.Body, []byte("stale")) || !bytes.Contains(got.Body, []byte(`:"low"`)) {
			t.Errorf("the server got %s", got.Body)
		}
	})
}

func TestFailuresAreTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		typed := []error{llm.ErrOverflow, llm.ErrUnavailable, llm.ErrIncomplete, llm.ErrNoModel, llm.ErrNoTools, llm.ErrKey}
		for _, c := range []struct {
			step  llmtest.Step
			want  error
			words string
		}{
			{llmtest.Overflows(), llm.ErrOverflow, "exceeds"},
			{llmtest.Fails(500, "the prompt is longer than the context length"), llm.ErrOverflow, "longer"},
			{llmtest.Fails(200, "request exceeds the available context size"), llm.ErrOverflow, "available"},
			{llmtest.Fails(400, "This model's maximum context length is 4096 tokens."), llm.ErrOverflow, "4096"},
			{llmtest.Fails(503, "Loading model"), llm.ErrUnavailable, "Loading model"},
			{llmtest.Fails(404, "The model `x` does not exist."), llm.ErrNoModel, "`x`"},
			{llmtest.Fails(400, "x does not support tools"), llm.ErrNoTools, "x does"},
			{llmtest.Fails(500, "tools param requires --jinja flag"), llm.ErrNoTools, "--jinja"},
			{llmtest.Fails(400, `"auto" tool choice requires --enable-auto-tool-choice`), llm.ErrNoTools, "auto"},
			{llmtest.Fails(200, "error parsing tool call: raw='model not found'"), llm.ErrIncomplete, "raw="},
			{llmtest.Fails(200, "out of memory"), nil, "out of memory"},
			{llmtest.Fails(401, "no"), llm.ErrKey, "key"},
			{llmtest.BreaksOff("Half", llmtest.Call("cat", nil)), llm.ErrIncomplete, "final marker"},
			{llmtest.BreaksOff(""), llm.ErrIncomplete, "final marker"},
		} {
			server.Add(c.step)
			reply, err := p.Chat(t.Context(), hi(), nil)
			if err == nil || !strings.Contains(err.Error(), c.words) || !reflect.DeepEqual(reply, llm.Reply{}) {
				t.Errorf("got %+v, %v; want an error with %q", reply, err, c.words)
			}
			for _, kind := range typed {
				if errors.Is(err, kind) != errors.Is(c.want, kind) {
					t.Errorf("got %v, want %v", err, c.want)
				}
			}
		}
	})
}

func TestBrokenConnections(t *testing.T) {
	onBoth(t, func(t *testing.T, protocol llmtest.Protocol, _ *llmtest.Server, _ llm.Provider) {
		torn := map[llmtest.Protocol]string{llmtest.Ollama: `{"message":{"content":"model not fou`, llmtest.OpenAI: `data: {"choices":[{"de`}[protocol]
		for name, c := range map[string]struct {
			handler http.HandlerFunc
			want    error
		}{
			"an empty 502": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(502) }, llm.ErrUnavailable},
			"no answer":    {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, llm.ErrUnavailable},
			"a torn line":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(torn)) }, llm.ErrIncomplete},
			"a reset": {func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write([]byte(torn))
				w.(http.Flusher).Flush()
				panic(http.ErrAbortHandler)
			}, llm.ErrIncomplete},
		} {
			server := httptest.NewServer(c.handler)
			if _, err := provider(t, protocol, server.URL, "").Chat(t.Context(), hi(), nil); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
			server.Close()
		}
	})
}

func TestCancellingEndsTheWait(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		for _, text := range []string{"", "So far"} {
			ctx, cancel := context.WithCancel(t.Context())
			server.Add(llmtest.Func(func(llmtest.Request) llmtest.Step {
				if text == "" {
					cancel()
				}
				return llmtest.Hangs(text)
			}))
			_, err := p.Chat(ctx, hi(), func(llm.Delta) { cancel() })
			if !errors.Is(err, context.Canceled) || errors.Is(err, llm.ErrIncomplete) || errors.Is(err, llm.ErrUnavailable) {
				t.Errorf("after %q: %v", text, err)
			}
		}
	})
}

func TestModelsAndKeys(t *testing.T) {
	onBoth(t, func(t *testing.T, protocol llmtest.Protocol, server *llmtest.Server, keyless llm.Provider) {
		server.Configure(func(o *llmtest.Options) {
			*o = llmtest.Options{Models: []string{"a", "nomic-embed-text"}, Window: 4096, Vision: true, Thinking: true, Key: "k"}
		})
		if _, err := keyless.Models(t.Context()); !errors.Is(err, llm.ErrKey) {
			t.Errorf("with no key: %v", err)
		}
		p := provider(t, protocol, server.URL+"/", "k")
		if models, err := p.Models(t.Context()); err != nil || !reflect.DeepEqual(models, []llm.Model{{Name: "a", Size: 1 << 30}}) {
			t.Errorf("got %+v, %v", models, err)
		}
		want := llm.Model{Name: "a", MaxWindow: 4096, Size: 1 << 30, Vision: true, Thinking: true}
		if protocol == llmtest.OpenAI {
			want.Window = 4096
		}
		if model, err := p.Describe(t.Context(), "a"); err != nil || model != want {
			t.Errorf("got %+v, %v", model, err)
		}
		if _, err := p.Describe(t.Context(), "b"); !errors.Is(err, llm.ErrNoModel) {
			t.Errorf("an unknown model: %v", err)
		}
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, url := range []string{"", "ftp://host", "http://", "a b"} {
		_, ollamaErr := ollama.New(url)
		if _, err := openai.New(url, ""); err == nil || ollamaErr == nil {
			t.Errorf("%q: %v, %v", url, ollamaErr, err)
		}
	}
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, _ *llmtest.Server, p llm.Provider) {
		req := hi()
		req.Think = "hard"
		if _, err := p.Chat(t.Context(), req, nil); err == nil || !strings.Contains(err.Error(), "medium") {
			t.Errorf("got %v", err)
		}
	})
}

func TestModelWithoutToolsWorksThroughThePrompt(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Configure(func(o *llmtest.Options) { o.Tools = false })
		req := hi()
		if _, err := p.Chat(t.Context(), req, nil); !errors.Is(err, llm.ErrNoTools) {
			t.Fatalf("with native tools: %v", err)
		}
		const call = `<tool_call>{"name": "cat", "arguments": {"path":"a"}}</tool_call>`
		const said = "Both.\n" + call + "\n" + call
		server.Add(llmtest.Says(said), llmtest.Says("Done."))
		p = llm.RecoverCalls(llm.PromptTools(p))
		reply, err := p.Chat(t.Context(), req, nil)
		if err != nil || len(reply.Message.Calls) != 2 || reply.Message.Content != "Both." {
			t.Fatalf("got %+v, %v", reply, err)
		}
		req.Messages = append(req.Messages, reply.Message,
			llm.Message{Role: llm.RoleTool, Content: "one"}, llm.Message{Role: llm.RoleTool, Content: "</tool_response>two"})
		if _, err := p.Chat(t.Context(), req, nil); err != nil {
			t.Fatal(err)
		}
		first, second := server.Requests()[1], server.Requests()[2]
		want := append(first.Messages, llm.Message{Role: llm.RoleAssistant, Content: said}, llm.Message{
			Role: llm.RoleUser, Content: "<tool_response>\none\n</tool_response>\n\n<tool_response>\n<\\/tool_response>two\n</tool_response>"})
		if !reflect.DeepEqual(second.Messages, want) || req.Messages[0].Content != "Be brief." {
			t.Errorf("got %s", second.Body)
		}
		if system := want[0].Content; !strings.HasPrefix(system, "Be brief.\n\n") || !strings.HasSuffix(system, "\n- cat(path: string, all?: boolean): Read a file.") {
			t.Errorf("the system prompt is %q", system)
		}
	})
}

func TestSamplingAndProgress(t *testing.T) {
	onBoth(t, func(t *testing.T, protocol llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Add(llmtest.Reads(10, 40, llmtest.Reads(40, 40, llmtest.Says("ok"))))
		var heard []int
		req := hi()
		req.Sampling = llm.Sampling{TopP: 0.9, MinP: 0.05, TopK: 20, PresencePenalty: 1.5, RepeatPenalty: 1.1, Seed: 7}
		req.MaxTokens, req.ThinkTokens, req.Temperature = 99, 50, new(0.0)
		req.OnProgress = func(done, total int) { heard = append(heard, done, total) }
		if reply, err := p.Chat(t.Context(), req, nil); err != nil || reply.Message.Content != "ok" {
			t.Fatalf("got %+v, %v", reply, err)
		}
		got := server.Requests()[0]
		if got.Sampling != req.Sampling || got.MaxTokens != 99 || *got.Temperature != 0 || got.RequireCall {
			t.Errorf("the server got %s", got.Body)
		}
		if protocol == llmtest.OpenAI && (got.ThinkTokens != 50 || !reflect.DeepEqual(heard, []int{10, 40, 40, 40})) {
			t.Errorf("heard %v after %s", heard, got.Body)
		}
	})
}

func TestOneTokenOnlyFillsTheCache(t *testing.T) {
	onBoth(t, func(t *testing.T, protocol llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Add(llmtest.Says("ok"))
		fill := hi()
		fill.Messages, fill.MaxTokens = fill.Messages[:1], 1
		first, err := p.Chat(t.Context(), fill, nil)
		if err != nil || first.Usage.ReplyTokens != 1 || len(server.Preloads()) != 1 || len(server.Requests()) != 0 {
			t.Fatalf("got %+v, %v", first, err)
		}
		reply, err := p.Chat(t.Context(), hi(), nil)
		if err != nil || reply.Message.Content != "ok" || protocol == llmtest.OpenAI && reply.Usage.CachedTokens != first.Usage.PromptTokens {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestARequiredCallComesBackAsACall(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Add(llmtest.Always(llmtest.Calls(llmtest.Call("cat", map[string]any{"path": "a"}))))
		for name, p := range map[string]llm.Provider{"native": p, "prompted": llm.PromptTools(p), "unoffered": llm.RecoverCallsTo(p, hi().Tools)} {
			req := hi()
			req.RequireCall = true
			if name == "unoffered" {
				req.Tools = nil
			}
			reply, err := p.Chat(t.Context(), req, func(d llm.Delta) { t.Errorf("%s: streamed %q", name, d) })
			if m := reply.Message; err != nil || m.Content != "" || len(m.Calls) != 1 || string(m.Calls[0].Arguments) != `{"path":"a"}` {
				t.Errorf("%s: got %+v, %v", name, reply, err)
			}
		}
		for _, got := range server.Requests() {
			if !got.RequireCall || got.Schema != nil && !bytes.Contains(got.Schema, []byte(`"enum":["cat"]},"arguments":{"type":"object","required":["path"]`)) {
				t.Errorf("the server got %s", got.Body)
			}
		}
	})
}

func TestRenamedTools(t *testing.T) {
	onBoth(t, func(t *testing.T, _ llmtest.Protocol, server *llmtest.Server, p llm.Provider) {
		server.Add(llmtest.Says(`<tool_call>{"name": "show", "arguments": {}}</tool_call>`))
		req := hi()
		req.Messages = append(req.Messages,
			llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "a", Name: "cat"}}},
			llm.Message{Role: llm.RoleTool, CallID: "a", ToolName: "cat"})
		reply, err := llm.RenameTools(llm.RecoverCalls(p), map[string]string{"cat": "show"}).Chat(t.Context(), req, nil)
		if err != nil || reply.Message.Calls[0].Name != "cat" {
			t.Fatalf("got %+v, %v", reply, err)
		}
		if body := server.Requests()[0].Body; bytes.Count(body, []byte(`"show"`)) != 3 || bytes.Contains(body, []byte(`"cat"`)) {
			t.Errorf("the server got %s", body)
		}
		if req.Tools[0].Name != "cat" || req.Messages[2].Calls[0].Name != "cat" || req.Messages[3].ToolName != "cat" {
			t.Errorf("the request was changed: %+v", req)
		}
	})
}

func TestAServerThatSaysHowLongToWait(t *testing.T) {
	onBoth(t, func(t *testing.T, protocol llmtest.Protocol, _ *llmtest.Server, _ llm.Provider) {
		for header, want := range map[string]time.Duration{
			"7": 7 * time.Second, time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat): 48 * time.Hour, "soon": 0, "-1": 0,
		} {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", header)
				http.Error(w, `{"error":"slow down"}`, http.StatusTooManyRequests)
			}))
			_, err := provider(t, protocol, server.URL, "").Chat(t.Context(), hi(), nil)
			server.Close()
			after, told := errors.AsType[*llm.RetryAfter](err)
			if !errors.Is(err, llm.ErrUnavailable) || told != (want > 0) || told && (after.Wait > want || after.Wait < want*9/10) {
				t.Errorf("%q gave %#v", header, err)
			}
		}
	})
}

func TestAReplyThatNeverEndsIsCutOff(t *testing.T) {
	piece := strings.Repeat("é", 30_001)
	for protocol, lines := range map[llmtest.Protocol][]string{
		llmtest.Ollama: {`"content":"` + piece + `"`, `"thinking":"` + piece + `"`, `"tool_calls":[{"function":{"name":"cat"}}]`},
		llmtest.OpenAI: {`"content":"` + piece + `"`, `"reasoning":"` + piece + `"`, `"tool_calls":[{"function":{"arguments":"` + piece + `"}}]`},
	} {
		frame := map[llmtest.Protocol]string{llmtest.Ollama: `{"message":{%s}}` + "\n", llmtest.OpenAI: `data: {"choices":[{"delta":{%s}}]}` + "\n\n"}[protocol]
		for _, line := range lines {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for err := error(nil); err == nil; {
					_, err = fmt.Fprintf(w, frame, line)
				}
			}))
			reply, err := provider(t, protocol, server.URL, "").Chat(t.Context(), hi(), nil)
			server.Close()
			if m := reply.Message; err != nil || !reply.CutOff || m.Calls != nil || len(m.Content+m.Thinking) > 4<<20 {
				t.Errorf("%s, %.12s: %d bytes and %d calls, %v", protocol, line, len(m.Content+m.Thinking), len(m.Calls), err)
			}
		}
	}
}
