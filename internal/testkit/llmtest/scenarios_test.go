package llmtest_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"sandpiper/internal/models"
	"sandpiper/llm"
)

// The scenarios run against real servers, and against the traffic recorded from them.
var scenarios = []struct {
	name string
	run  func(*testing.T, target)
}{
	{"discovery", discovery}, {"streaming", streaming}, {"tools", toolRoundTrip}, {"cache", cacheReuse}, {"overflow", overflow},
	{"required", requiredCall}, {"fill", cacheFill},
}

const window = 2048

type target struct {
	kind, url, model string
	llm.Provider
}

func (to target) request(maxTokens int, messages ...llm.Message) llm.Request {
	return llm.Request{Model: to.model, Window: window, MaxTokens: maxTokens, Temperature: new(0.0), Messages: messages}
}

func (to target) chat(t *testing.T, req llm.Request) llm.Reply {
	t.Helper()
	reply, err := to.Chat(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func user(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Content: text} }

func discovery(t *testing.T, to target) {
	if server, err := models.Find(t.Context(), to.url, ""); err != nil || server.Kind != to.kind {
		t.Fatalf("found %+v, %v", server, err)
	}
	model, err := to.Describe(t.Context(), to.model)
	want := llm.Model{Name: to.model, MaxWindow: 8192, Tools: true, Size: max(model.Size, 100e6), Parameters: 134_515_008}
	if to.kind == models.LlamaCpp {
		want.Window = window
	} else {
		want.Family = "llama"
	}
	if err != nil || model != want {
		t.Errorf("got %+v, %v; want %+v", model, err, want)
	}
	if _, err := to.Describe(t.Context(), "absent"); !errors.Is(err, llm.ErrNoModel) {
		t.Errorf("an unknown model gave %v", err)
	}
}

const longAnswer = "Write a long story about a lighthouse keeper."

func streaming(t *testing.T, to target) {
	var pieces []string
	reply, err := to.Chat(t.Context(), to.request(8, user(longAnswer)), func(d llm.Delta) { pieces = append(pieces, d.Text) })
	if err != nil || len(pieces) < 4 || strings.Join(pieces, "") != reply.Message.Content {
		t.Fatalf("streamed %q, then got %+v, %v", pieces, reply, err)
	}
	if !reply.CutOff || reply.Usage.ReplyTokens != 8 || reply.Usage.PromptTokens < 10 {
		t.Errorf("got %+v", reply)
	}
}

// toolRoundTrip shows the model the same exchange four times over. Even a tiny model continues
// such a pattern by a wide margin, so rounding on another processor can change only its spacing.
func toolRoundTrip(t *testing.T, to target) {
	const arguments = `{"path":"notes.txt"}`
	exchange := func(id string) []llm.Message {
		return []llm.Message{
			user("Read notes.txt."),
			{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: id, Name: "read_file", Arguments: json.RawMessage(arguments)}}},
			{Role: llm.RoleTool, CallID: id, ToolName: "read_file", Content: "heron"},
			{Role: llm.RoleAssistant, Content: "It says heron."},
		}
	}
	req := to.request(60, llm.Message{Role: llm.RoleSystem, Content: "You read files."})
	req.Tools = []llm.Tool{{Name: "read_file", Description: "Read a file.", Parameters: json.RawMessage(
		`{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`)}}
	for _, id := range []string{"call00001", "call00002", "call00003", "call00004"} {
		req.Messages = append(req.Messages, exchange(id)...)
	}
	req.Messages = append(req.Messages, user("Read notes.txt."))
	first := to.chat(t, req)
	calls := first.Message.Calls
	if len(calls) != 1 || calls[0].Name != "read_file" || string(calls[0].Arguments) != arguments || strings.TrimSpace(first.Message.Content) != "" {
		t.Fatalf("got %+v", first)
	}
	calls[0].ID = "call00005"
	req.Messages = append(req.Messages, first.Message, exchange(calls[0].ID)[2])
	second := to.chat(t, req)
	if !strings.Contains(second.Message.Content, "heron") || second.CutOff || second.Usage.PromptTokens <= first.Usage.PromptTokens+first.Usage.ReplyTokens {
		t.Errorf("got %+v after %+v", second, first)
	}
}

// twoTurns returns the usage of a request, and of one that extends it.
func twoTurns(t *testing.T, to target) (first, second llm.Usage) {
	req := to.request(4, user(strings.Repeat("The tide comes in. ", 20)))
	reply := to.chat(t, req)
	req.Messages = append(req.Messages, reply.Message, user("Go on."))
	return reply.Usage, to.chat(t, req).Usage
}

func cacheReuse(t *testing.T, to target) {
	first, second := twoTurns(t, to)
	if second.PromptTokens <= first.PromptTokens {
		t.Errorf("the count leaves out cached tokens: %+v, then %+v", first, second)
	}
	if to.kind == models.LlamaCpp && second.CachedTokens < first.PromptTokens {
		t.Errorf("the cache did not hold: %+v, then %+v", first, second)
	}
}

// overflow makes the oldest message too long, which Ollama by default would drop in silence.
func overflow(t *testing.T, to target) {
	req := to.request(4, user(strings.Repeat("7", window+100)), llm.Message{Role: llm.RoleAssistant, Content: "Yes."}, user("hi"))
	if reply, err := to.Chat(t.Context(), req, nil); !errors.Is(err, llm.ErrOverflow) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

// requiredCall asks what needs no tool. The argument has one value, so that only the constraint decides the reply.
func requiredCall(t *testing.T, to target) {
	if _, err := to.Models(t.Context()); err != nil { // which tells the provider the server's kind
		t.Fatal(err)
	}
	req := to.request(200, user("Say hello."))
	req.RequireCall = true
	req.Sampling = llm.Sampling{TopK: 20, TopP: 0.9, MinP: 0.05, PresencePenalty: 0.5, RepeatPenalty: 1.1, Seed: 1}
	req.Tools = []llm.Tool{{Name: "read_file", Description: "Read a file.", Parameters: json.RawMessage(
		`{"type":"object","required":["path"],"properties":{"path":{"type":"string","enum":["notes.txt"]}}}`)}}
	for _, p := range []llm.Provider{to.Provider, llm.PromptTools(to.Provider)} {
		reply, err := p.Chat(t.Context(), req, nil)
		if calls := reply.Message.Calls; err != nil || len(calls) == 0 || calls[0].Name+string(calls[0].Arguments) != `read_file{"path":"notes.txt"}` {
			t.Errorf("%T: got %+v, %v", p, reply, err)
		}
	}
}

// cacheFill sends the system prompt ahead, as is done while the user types.
func cacheFill(t *testing.T, to target) {
	req := to.request(1, llm.Message{Role: llm.RoleSystem, Content: strings.Repeat("Mind the gulls. ", 20)})
	var done, total int
	req.OnProgress = func(d, n int) { done, total = d, n }
	first := to.chat(t, req).Usage
	if first.ReplyTokens > 1 || to.kind == models.LlamaCpp && (total != first.PromptTokens || done != total) {
		t.Errorf("heard %d of %d, and got %+v", done, total, first)
	}
	req.MaxTokens, req.ThinkTokens, req.Messages = 2, 16, append(req.Messages, user("hi"))
	if second := to.chat(t, req).Usage; to.kind == models.LlamaCpp && second.CachedTokens < first.PromptTokens-8 {
		t.Errorf("the cache did not hold: %+v, then %+v", first, second)
	}
}
