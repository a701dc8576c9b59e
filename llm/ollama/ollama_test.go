package ollama

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

var hi = llm.Request{Model: llmtest.Model, Window: 8192, Messages: []llm.Message{{Role: llm.RoleUser, Content: "hi"}}}

func connect(t *testing.T, url string) *Provider {
	t.Helper()
	p, err := New(url)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// answering serves the same lines to every request, below a path prefix.
func answering(t *testing.T, lines ...string) *Provider {
	mux := http.NewServeMux()
	mux.HandleFunc("/prefix/api/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Join(lines, "\n")) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return connect(t, server.URL+"/prefix")
}

func TestChatKeepsTheModelLoadedAndDropsNoMessage(t *testing.T) {
	server := llmtest.Start(t, llmtest.Ollama, llmtest.Says("ok"))
	if _, err := connect(t, server.URL).Chat(t.Context(), hi, nil); err != nil {
		t.Fatal(err)
	}
	const settings = `"keep_alive":"1h0m0s","options":{"num_ctx":8192},"truncate":false,"shift":false}`
	if body := string(server.Requests()[0].Body); !strings.HasSuffix(body, settings) {
		t.Errorf("sent %s", body)
	}
}

func TestThinkingFallsBackToWhatTheModelHas(t *testing.T) {
	server := llmtest.Start(t, llmtest.Ollama, llmtest.Says("ok"), llmtest.Says("ok"),
		llmtest.Fails(400, `think value "high" is not supported for this model`),
		llmtest.Fails(400, `"scripted:1b" does not support thinking`), llmtest.Always(llmtest.Says("ok")))
	p := connect(t, server.URL)
	for _, think := range []string{"", "off", "high", "high"} {
		req := hi
		req.Think = think
		if _, err := p.Chat(t.Context(), req, nil); err != nil {
			t.Fatal(err)
		}
	}
	var sent []any
	for _, req := range server.Requests() {
		var body struct{ Think any }
		if err := json.Unmarshal(req.Body, &body); err != nil {
			t.Fatal(err)
		}
		sent = append(sent, body.Think)
	}
	if want := []any{nil, false, "high", true, nil, nil}; !reflect.DeepEqual(sent, want) {
		t.Errorf("sent %v, want %v", sent, want)
	}
}

func TestCallInTheLastChunk(t *testing.T) {
	reply, err := answering(t, `{"message":{"tool_calls":[{"function":{"name":"cat","arguments":{"z":1,"a":2}}}]},"done":true}`).Chat(t.Context(), hi, nil)
	if want := []llm.Call{{Name: "cat", Arguments: json.RawMessage(`{"z":1,"a":2}`)}}; err != nil || !reflect.DeepEqual(reply.Message.Calls, want) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestPullAddsUpItsLayers(t *testing.T) {
	lines := []string{
		`{"status":"pulling manifest"}`, `{"status":"a","digest":"a","total":100}`, `{"status":"a","digest":"a","completed":60}`,
		`{"status":"b","digest":"b","total":10,"completed":5}`, `{"status":"a","digest":"a"}`,
	}
	var seen []string
	err := answering(t, append(lines, `{"status":"success"}`)...).Pull(t.Context(), "m", func(status string, done, total int64) {
		seen = append(seen, fmt.Sprint(status, " ", done, "/", total))
	})
	if got := strings.Join(seen, ", "); err != nil || got != "pulling manifest 0/0, a 0/100, a 60/100, b 65/110, a 65/110, success 110/110" {
		t.Errorf("got %s, %v", got, err)
	}
	if err := answering(t, lines...).Pull(t.Context(), "m", nil); !errors.Is(err, llm.ErrIncomplete) {
		t.Errorf("with no success: %v", err)
	}
	if err := answering(t, `{"error":"pull model manifest: file does not exist"}`).Pull(t.Context(), "m", nil); !errors.Is(err, llm.ErrNoModel) {
		t.Errorf("an unknown name: %v", err)
	}
}

func TestDescribeOldServersAndCloudModels(t *testing.T) {
	for show, want := range map[string]llm.Model{
		`{"template":"{{ .Tools }}","projector_info":{"a":1}}`:                               {Name: "m", Tools: true, Vision: true},
		`{"capabilities":["tools"],"template":"{{ range .Tools }}{{ .Function }}{{ end }}"}`: {Name: "m"},
		`{"capabilities":["tools"],"template":"{{ json .Function }}{{ .Function.Name }}"}`:   {Name: "m", Tools: true},
		`{"capabilities":["tools"],"template":"{{ .Function }}","renderer":"qwen3.5"}`:       {Name: "m", Tools: true},
		`{"capabilities":[],"details":{"family":"qwen3","parameter_size":"4.0B"}}`:           {Name: "m", Family: "qwen3", Parameters: 4e9},
		`{"remote_host":"https://example.com","capabilities":["completion"]}`:                {Name: "m", Remote: true},
	} {
		if got, err := answering(t, show).Describe(t.Context(), "m"); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", show, got, err)
		}
	}
}

func TestSchemasSurvive(t *testing.T) {
	got, err := parameters(json.RawMessage(`{"type":"object","additionalProperties":false,"required":["z"],
		"$defs":{"P":{"type":"object","required":["y"],"properties":{"y":{"const":1},"next":{"$ref":"#/$defs/P"}}}},
		"properties":{
			"z":{"type":"integer","title":"Z","description":"Count.","minimum":1,"default":5},
			"list":{"type":"array","items":{"type":"string","minLength":1}},
			"p":{"allOf":[{"$ref":"#/$defs/P"}]},
			"$ref":{"oneOf":[{"type":"string","enum":["a"]},{"type":"null"}]}}}`))
	want := `{"type":"object","required":["z"],"properties":{` +
		`"z":{"type":"integer","description":"Count. (minimum: 1, default: 5)"},` +
		`"list":{"type":"array","items":{"type":"string","minLength":1}},` +
		`"p":{"type":"object","description":"(required: [\"y\"])","properties":{` +
		`"y":{"type":["string","number","boolean","object","array"],"enum":[1]},"next":{"type":"object"}}},` +
		`"$ref":{"anyOf":[{"type":"string","enum":["a"]},{"type":"null"}],"type":["string","null"]}}}`
	if err != nil || got.String() != want {
		t.Errorf("got  %s, %v\nwant %s", got.String(), err, want)
	}
	if got, err := parameters(nil); err != nil || got.String() != `{"type":"object","properties":{}}` {
		t.Errorf("no schema gave %s, %v", got.String(), err)
	}
	if _, err := parameters(json.RawMessage(`[]`)); err == nil {
		t.Error("an array passed as a schema")
	}
}

func TestCloudModelsAreKnownByName(t *testing.T) {
	for name, want := range map[string]bool{"glm:cloud": true, "gpt-oss:120b-cloud": true, "a:9b:cloud": true, "cloud": false, "word-cloud:7b": false} {
		if got, err := answering(t, "{}").Describe(t.Context(), name); err != nil || got.Remote != want {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
}

func TestParserFailuresAndRepeats(t *testing.T) {
	server := llmtest.Start(t, llmtest.Ollama)
	for message, want := range map[string]error{
		"EOF": llm.ErrBadCall, "XML syntax error on line 3: unexpected EOF": llm.ErrBadCall, "error parsing tool call: raw='x'": llm.ErrBadCall,
		"failed to parse JSON: unexpected end of JSON input": llm.ErrBadCall, "invalid character 'x' after object key": llm.ErrBadCall,
		"tool 'dog' not found": llm.ErrBadCall, "prediction aborted, token repeat limit reached": llm.ErrRepeating,
		"an error was encountered while running the model: unexpected EOF": nil, `Post "/completion": EOF`: nil,
	} {
		for _, status := range []int{200, 500} {
			server.Add(llmtest.Fails(status, message))
			_, err := connect(t, server.URL).Chat(t.Context(), hi, nil)
			for _, kind := range []error{llm.ErrBadCall, llm.ErrRepeating} {
				if err == nil || errors.Is(err, kind) != errors.Is(want, kind) {
					t.Errorf("%d %q gave %v", status, message, err)
				}
			}
		}
	}
	_, err := answering(t, slices.Repeat([]string{`{"message":{"content":"G"}}`}, 31)...).Chat(t.Context(), hi, nil)
	if !errors.Is(err, llm.ErrRepeating) {
		t.Errorf("an older server's silent stop gave %v", err)
	}
}

func TestThinkingTakesAListedValue(t *testing.T) {
	for show, want := range map[string][]any{ // for off, on and high
		`{}`: {false, true, "high"},
		`{"thinking":{"values":[true,false],"default":true}}`:                {false, true, true},
		`{"thinking":{"values":["low","medium","high"],"default":"medium"}}`: {"low", "medium", "high"},
		`{"thinking":{"values":[false,"max"],"default":"max"}}`:              {false, "max", "max"},
	} {
		sent := make(chan any, len(want))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body struct{ Think any }
			if r.URL.Path != "/api/chat" || json.NewDecoder(r.Body).Decode(&body) != nil {
				_, _ = io.WriteString(w, show)
				return
			}
			sent <- body.Think
			_, _ = io.WriteString(w, `{"done":true}`)
		}))
		t.Cleanup(server.Close)
		p, req := connect(t, server.URL), hi
		_, err := p.Describe(t.Context(), req.Model)
		for i, think := range []string{"off", "on", "high"} {
			req.Think = think
			if _, chatErr := p.Chat(t.Context(), req, nil); err != nil || chatErr != nil {
				t.Fatal(err, chatErr)
			}
			if got := <-sent; got != want[i] {
				t.Errorf("%s: %s was sent as %v", show, think, got)
			}
		}
	}
}

func TestTagsThatTheQwenParserRewrote(t *testing.T) {
	req := hi
	req.Messages = []llm.Message{{Role: llm.RoleUser, Content: `<color=red> <a=b> <a name="b">`}}
	for sent, want := range map[string]string{
		`x <color name="red"> y`: "x <color=red> y", "i<n name=\"=1:&#xA;  a \"> b": "i<n==1:\n  a > b",
		`<input name="q">`: `<input name="q">`, `<a name="b">`: `<a name="b">`,
	} {
		server := llmtest.Start(t, llmtest.Ollama, llmtest.Calls(llmtest.Call("write", map[string]any{"text": sent})))
		reply, err := connect(t, server.URL).Chat(t.Context(), req, nil)
		var got struct{ Text string }
		if err != nil || json.Unmarshal(reply.Message.Calls[0].Arguments, &got) != nil || got.Text != want {
			t.Errorf("%q gave %q, %v", sent, got.Text, err)
		}
	}
}

func TestARefusedSchemaIsLeftOut(t *testing.T) {
	server := llmtest.Start(t, llmtest.Ollama, llmtest.Fails(500, "invalid JSON schema in format"), llmtest.Calls(llmtest.Call("cat", nil)))
	req := hi
	req.Tools, req.RequireCall = []llm.Tool{{Name: "cat"}}, true
	if reply, err := connect(t, server.URL).Chat(t.Context(), req, nil); err != nil || len(reply.Message.Calls) != 1 || server.Requests()[1].Schema != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}
