package openai

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

var hi = llm.Request{Model: llmtest.Model, Messages: []llm.Message{{Role: llm.RoleUser, Content: "hi"}}}

func connect(t *testing.T, url string) *Provider {
	t.Helper()
	p, err := New(url, "")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// serving answers each listed address below a path prefix, and any other as LM Studio does.
func serving(t *testing.T, answers map[string]string) *Provider {
	server := httptest.NewServer(http.StripPrefix("/prefix", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.RequestURI()]
		if !ok {
			answer = `{"error":"Unexpected endpoint or method."}`
		}
		_, _ = io.WriteString(w, answer)
	})))
	t.Cleanup(server.Close)
	return connect(t, server.URL+"/prefix/v1")
}

func chat(t *testing.T, stream string) (llm.Reply, error) {
	return serving(t, map[string]string{"/v1/chat/completions": stream}).Chat(t.Context(), hi, nil)
}

func ending(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

func TestCallPiecesAreJoined(t *testing.T) {
	const a, b = `"function":{"name":"a","arguments":"{\"x\":1}"}`, `"function":{"name":"b","arguments":"{}"}`
	for _, c := range []struct {
		name   string
		pieces []string
		reason string
		want   string
	}{
		{"interleaved", []string{
			`"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\""}`, `"index":1,"id":"2","function":{"name":"b"}`,
			`"index":0,"function":{"name":null,"arguments":":1}"}`}, "tool_calls", `1 a{"x":1} 2 b{} `},
		{"index always 0", []string{`"index":0,"id":"1",` + a, `"index":0,"id":"2",` + a}, "stop", `1 a{"x":1} 2 a{"x":1} `},
		{"no index or id", []string{a, b}, "stop", `call00000 a{"x":1} call00001 b{} `},
		{"id and name repeated", []string{
			`"id":"1","function":{"name":"a","arguments":"{"}`, `"id":"1","function":{"name":"a","arguments":"}"}`,
			`"id":"1","function":{"name":"a","arguments":""}`}, "stop", `1 a{} `},
		{"name in pieces", []string{`"id":"1","function":{"name":"re"}`, `"function":{"name":"ad","arguments":"{}"}`}, "stop", `1 read{} `},
		{"an object", []string{`"id":"1","function":{"name":"a","arguments":{"z": 1, "a": 2}}`}, "stop", `1 a{"z":1,"a":2} `},
		{"a repeated key", []string{`"id":"1","function":{"name":"a","arguments":{"x":1,"x":2}}`}, "stop", `1 a{"x":2} `},
		{"malformed", []string{`"id":"1","function":{"name":"a","arguments":"{'x'"}`}, "stop", `1 a{}{'x' `},
		{"cut off", []string{`"id":"1",` + a, `"id":"2",` + b}, "length", `1 a{"x":1} `},
	} {
		var stream, got string
		for _, piece := range c.pieces {
			stream += `data: {"choices":[{"delta":{"content":null,"tool_calls":[{` + piece + "}]}}]}\n\n"
		}
		reply, err := chat(t, stream+ending(c.reason))
		for _, call := range reply.Message.Calls {
			got += fmt.Sprintf("%s %s%s%s ", call.ID, call.Name, call.Arguments, call.Malformed)
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestStreamDialects(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":null},"timings":{"cache_n":4}`
	for name, stream := range map[string]string{
		"pings and CRLF": ": ping\r\n\r\n" + `data:{"choices":[{"delta":{"reasoning":"Hm.","content":"Yes."}}]}` + "\r\n\r\n" +
			ending("stop") + `data: {"choices":[],` + usage + "}\n\ndata: [DONE]",
		"both names":   `data: {"error":null,"choices":[{"delta":{"reasoning":"Hm.","reasoning_content":"Hm.","content":"Yes."}}],` + usage + "}\n\ndata: [DONE]\n\n",
		"no streaming": "{\n" + `"choices":[{"message":{"reasoning_content":"Hm.","content":"Yes."},"finish_reason":"stop"}],` + usage + "}",
	} {
		reply, err := chat(t, stream)
		if m := reply.Message; err != nil || m.Thinking != "Hm." || m.Content != "Yes." || reply.Usage != (llm.Usage{PromptTokens: 9, CachedTokens: 4, ReplyTokens: 2}) {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestErrorsInsideA200(t *testing.T) {
	const overflow = `{"code":400,"message":"too much","type":"exceed_context_size_error"}`
	for stream, want := range map[string]error{
		`{"error":` + overflow + "}":                                                      llm.ErrOverflow,
		`data: {"error":` + overflow + "}\n\n":                                            llm.ErrOverflow,
		"error: " + overflow + "\n\ndata: [DONE]\n\n":                                     llm.ErrOverflow,
		`data: {"object":"error","code":null,"message":"maximum context length is 8"}`:    llm.ErrOverflow,
		"event: error\ndata: {\"error\":{\"code\":\"model_not_found\",\"message\":\"\"}}": llm.ErrNoModel,
		ending("abort") + "data: [DONE]\n\n":                                              llm.ErrIncomplete,
		"data: [DONE]\n\n":                                                                llm.ErrIncomplete,
		"<html>Sign in</html>":                                                            llm.ErrIncomplete,
	} {
		if _, err := chat(t, stream); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", stream, err, want)
		}
	}
}

func TestDescribeEachKindOfServer(t *testing.T) {
	const props = "/props?autoload=false&model=m"
	const llamaCpp, lmStudio = `{"data":[{"id":"m","owned_by":"llamacpp","meta":{"n_ctx_train":99}}]}`, `{"data":[{"id":"m"}]}`
	for name, c := range map[string]struct {
		answers map[string]string
		want    llm.Model
	}{
		"llama.cpp, calls that the template cannot show": {map[string]string{"/v1/models": llamaCpp,
			props: `{"default_generation_settings":{"n_ctx":8},"chat_template_caps":{"supports_tools":true,"supports_tool_calls":false}}`,
		}, llm.Model{Window: 8, MaxWindow: 99}},
		"llama.cpp with no caps": {map[string]string{"/v1/models": llamaCpp,
			props: `{"default_generation_settings":{"n_ctx":8},"chat_template":"{% if tools %}{{ m.tool_calls }}"}`,
		}, llm.Model{Window: 8, MaxWindow: 99, Tools: true}},
		"llama.cpp's router, not loaded": {map[string]string{"/v1/models": llamaCpp}, llm.Model{MaxWindow: 99, Tools: true, Thinking: true}},
		"vLLM":                           {map[string]string{"/v1/models": `{"data":[{"id":"m","max_model_len":8}]}`}, llm.Model{Window: 8, Tools: true, Thinking: true, Vision: true}},
		"LM Studio": {map[string]string{"/v1/models": lmStudio, "/api/v1/models": `{"models":[{"key":"x"},{"key":"k","architecture":"qwen3","params_string":"4.1B","max_context_length":99,
			"loaded_instances":[{"id":"k","config":{"context_length":4}},{"id":"m","config":{"context_length":8}}],"capabilities":{"vision":true}}]}`,
		}, llm.Model{Window: 8, MaxWindow: 99, Tools: true, Vision: true, Family: "qwen3", Parameters: 4.1e9}},
		"an older LM Studio": {map[string]string{"/v1/models": lmStudio,
			"/api/v0/models": `{"data":[{"id":"m","max_context_length":99,"loaded_context_length":8}]}`,
		}, llm.Model{Window: 8, MaxWindow: 99, Tools: true, Thinking: true}},
		"llama.cpp's router, with a preset": {map[string]string{"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp","context_length":99,
			"status":{"value":"unloaded","args":["llama-server","--ctx-size","16","--parallel","2"]}}]}`,
		}, llm.Model{Window: 8, MaxWindow: 99, Tools: true, Thinking: true}},
		"OpenRouter": {map[string]string{"/v1/models": `{"data":[{"id":"m","context_length":8,"supported_parameters":["tools","seed"],
			"architecture":{"input_modalities":["text"]}}]}`}, llm.Model{Window: 8, Tools: true}},
		"Mistral": {map[string]string{"/v1/models": `{"data":[{"id":"m","capabilities":{"vision":false}}]}`},
			llm.Model{Tools: true, Thinking: true}},
		"another": {map[string]string{"/v1/models": `{"data":[{"id":"m","status":"live","capabilities":["chat"]}]}`},
			llm.Model{Tools: true, Thinking: true, Vision: true}},
	} {
		c.want.Name, c.answers["/v1/chat/completions"] = "m", ""
		p := serving(t, c.answers)
		if got, err := p.Describe(t.Context(), "m"); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if _, err := p.Chat(t.Context(), hi, nil); err == nil || errors.Is(err, llm.ErrOverflow) != strings.Contains(name, "LM Studio") {
			t.Errorf("%s: an empty answer gave %v", name, err)
		}
	}
	if models, err := serving(t, map[string]string{"/v1/models": `{"data":null}`}).Models(t.Context()); err != nil || models != nil {
		t.Errorf("an empty list gave %v, %v", models, err)
	}
}

func TestRefusedThinkingFieldsAreLeftOut(t *testing.T) {
	server := llmtest.Start(t, llmtest.OpenAI, llmtest.Fails(400, "Unrecognized request argument: chat_template_kwargs"), llmtest.Says("ok"))
	req := hi
	req.Think = "off"
	if _, err := connect(t, server.URL).Chat(t.Context(), req, nil); err != nil {
		t.Fatal(err)
	}
	got := server.Requests()
	if !bytes.Contains(got[0].Body, []byte(`"chat_template_kwargs":{"enable_thinking":false}`)) || bytes.Contains(got[1].Body, []byte("think")) {
		t.Errorf("sent %s\nthen %s", got[0].Body, got[1].Body)
	}
}

func TestRefusedResultImagesMoveToAUserMessage(t *testing.T) {
	server := llmtest.Start(t, llmtest.OpenAI, llmtest.Fails(400, "Image URLs are only allowed for messages with role 'user'"), llmtest.Says("ok"))
	server.Configure(func(o *llmtest.Options) { o.Strict = false })
	req := hi
	req.Messages = []llm.Message{{Role: llm.RoleTool, Images: []llm.Image{{MIME: "image/png", Data: []byte{1}}}}, {Role: llm.RoleTool}}
	if _, err := connect(t, server.URL).Chat(t.Context(), req, nil); err != nil {
		t.Fatal(err)
	}
	if got := server.Requests()[1]; len(got.Messages) != 3 || got.Messages[0].Images != nil || got.Last().Role != llm.RoleUser || len(got.Last().Images) != 1 {
		t.Errorf("sent %s", got.Body)
	}
}

// picky is a server that answers 400 with whatever objection it finds to a body. bodies returns those so far.
func picky(t *testing.T, owner string, objection func(body string) string) (p *Provider, bodies func() []string) {
	var mu sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = fmt.Fprintf(w, `{"data":[{"id":%q,"owned_by":%q}]}`, hi.Model, owner)
			return
		}
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, string(body))
		if message := objection(string(body)); message != "" {
			http.Error(w, message, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, ending("stop"))
	}))
	t.Cleanup(server.Close)
	p = connect(t, server.URL)
	if _, err := p.Models(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func fieldsOf(body string) []string {
	var fields map[string]any
	_ = json.Unmarshal([]byte(body), &fields)
	for _, always := range []string{"model", "stream", "stream_options", "messages", "tools"} {
		delete(fields, always)
	}
	return slices.Sorted(maps.Keys(fields))
}

// taking objects to the first field that is not among those given, with a message that may name it as NAME.
func taking(fields, message string) func(string) string {
	return func(body string) string {
		for _, name := range fieldsOf(body) {
			if !slices.Contains(strings.Fields(fields), name) {
				return strings.ReplaceAll(message, "NAME", name)
			}
		}
		return ""
	}
}

func TestEachServerGetsTheFieldsThatItTakes(t *testing.T) {
	req := hi
	req.MaxTokens, req.Temperature, req.Think, req.ThinkTokens = 9, new(0.5), "on", 5
	req.Sampling, req.OnProgress = llm.Sampling{TopK: 20, RepeatPenalty: 1.1, Seed: 1}, func(int, int) {}
	req.Tools, req.RequireCall = []llm.Tool{{Name: "cat"}}, true
	for _, c := range []struct{ owner, message, fields string }{
		{llamaCpp, "", "chat_template_kwargs max_tokens repeat_penalty response_format return_progress seed temperature thinking_budget_tokens tool_choice top_k"},
		{vLLM, "", "chat_template_kwargs max_tokens repetition_penalty seed temperature thinking_token_budget tool_choice top_k"},
		{"openai", "Unsupported parameter: 'NAME'", "max_completion_tokens reasoning_effort seed tool_choice"},
		{"terse", "invalid request", "max_tokens reasoning_effort temperature"},
	} {
		p, bodies := picky(t, c.owner, taking(c.fields, c.message))
		_, err := p.Chat(t.Context(), req, nil)
		learning := len(bodies())
		req := req
		req.RequireCall = strings.Contains(c.fields, "tool_choice") // its refusal is not remembered
		_, again := p.Chat(t.Context(), req, nil)
		if got := bodies(); err != nil || again != nil || len(got) != learning+1 || strings.Join(fieldsOf(got[learning]), " ") != c.fields {
			t.Errorf("%s: %v, %v after\n%s", c.owner, err, again, strings.Join(got, "\n"))
		}
	}
}

func TestThinkingIsNeverDroppedInSilence(t *testing.T) {
	p, bodies := picky(t, "openai", taking("", "Unrecognized request argument: NAME"))
	req := hi
	req.Think = "high"
	if _, err := p.Chat(t.Context(), req, nil); err == nil || !strings.Contains(err.Error(), `thinking setting "high"`) {
		t.Errorf("got %v", err)
	}
	req.Think = "off"
	if _, err := p.Chat(t.Context(), req, nil); err != nil || !strings.Contains(strings.Join(bodies(), ""), `"reasoning_effort":"none"`) {
		t.Errorf("got %v after %s", err, bodies())
	}
}

func TestThinkingInTheHistoryFollowsTheServer(t *testing.T) {
	req := hi
	req.Messages = []llm.Message{
		hi.Messages[0], {Role: llm.RoleAssistant, Thinking: "earlier"},
		hi.Messages[0], {Role: llm.RoleAssistant, Thinking: "now", Calls: []llm.Call{{Name: "cat"}}}, {Role: llm.RoleTool},
	}
	for message, objects := range map[string]func(string) bool{
		"The `reasoning_content` in the thinking mode must be passed back to the API.": func(body string) bool { return !strings.Contains(body, "earlier") },
		"property 'reasoning_content' is unsupported":                                  func(body string) bool { return strings.Contains(body, "reasoning_content") },
	} {
		p, bodies := picky(t, "hosted", func(body string) string { return map[bool]string{true: message}[objects(body)] })
		if _, err := p.Chat(t.Context(), req, nil); err != nil || len(bodies()) != 2 {
			t.Errorf("%s: got %v after %s", message, err, bodies())
		}
	}
}

func TestARefusalOfSomethingElseIsReturnedAndForgotten(t *testing.T) {
	p, bodies := picky(t, "hosted", func(body string) string { return map[bool]string{true: "no credit"}[strings.Contains(body, `"hi"`)] })
	req := hi
	req.Sampling.TopK = 20
	if _, err := p.Chat(t.Context(), req, nil); err == nil || !strings.Contains(err.Error(), "no credit") {
		t.Errorf("got %v", err)
	}
	req.Messages = []llm.Message{{Role: llm.RoleUser, Content: "hello"}}
	if _, err := p.Chat(t.Context(), req, nil); err != nil || len(bodies()) != 3 || !strings.Contains(bodies()[2], "top_k") {
		t.Errorf("got %v after %s", err, bodies())
	}
}
