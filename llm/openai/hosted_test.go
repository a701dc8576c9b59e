package openai

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

const signature = `{"google":{"thought_signature":"c2ln+/=="}}`

func TestSignaturesGoBackInTheFormThatTheServerTakes(t *testing.T) {
	const (
		gemini  = "Function call is missing a thought_signature in functionCall parts."
		mistral = `{"type":"extra_forbidden","loc":["body","messages",1,"tool_calls",0,"extra_content"]}`
	)
	for name, c := range map[string]struct{ signed, refusal, want string }{
		"Gemini's own call":              {signature, "", signature},
		"another model's call to Gemini": {"", gemini, placeholderSignature},
		"Gemini's call to another model": {signature, mistral, ""},
	} {
		t.Run(name, func(t *testing.T) {
			call := llmtest.Call("a", nil)
			if c.signed != "" {
				call.Signature = json.RawMessage(c.signed)
			}
			server := llmtest.Start(t, llmtest.OpenAI, llmtest.Calls(call, llmtest.Call("b", nil)))
			if c.refusal != "" {
				server.Add(llmtest.Fails(http.StatusBadRequest, c.refusal))
			}
			server.Add(llmtest.Says("Done."))
			provider := connect(t, server.URL)
			first, err := provider.Chat(t.Context(), hi, nil)
			if err != nil {
				t.Fatal(err)
			}
			next := hi
			next.Messages = []llm.Message{hi.Messages[0], first.Message}
			for _, made := range first.Message.Calls {
				result := llm.Message{Role: llm.RoleTool, CallID: made.ID, ToolName: made.Name, Content: "ok"}
				next.Messages = append(next.Messages, result)
			}
			if _, err := provider.Chat(t.Context(), next, nil); err != nil {
				t.Fatal(err)
			}
			requests := server.Requests()
			sent := requests[len(requests)-1].Messages[1].Calls
			if string(sent[0].Signature) != c.want || sent[1].Signature != nil {
				t.Errorf("sent %s and %s", sent[0].Signature, sent[1].Signature)
			}
		})
	}
}

func TestContentMayBeAListOfParts(t *testing.T) {
	var stream string
	for _, content := range []string{
		`""`, `null`, `[]`,
		`[{"type":"thinking","thinking":[{"type":"text","text":"Two "},{"type":"reference","reference_ids":[1]}]}]`,
		`[{"type":"thinking","thinking":"and two."},{"type":"text","text":"It is "}]`,
		`"four."`,
	} {
		stream += `data: {"choices":[{"delta":{"content":` + content + "}}]}\n\n"
	}
	reply, err := chat(t, stream+ending("stop"))
	if err != nil || reply.Message.Thinking != "Two and two." || reply.Message.Content != "It is four." {
		t.Errorf("%+v, %v", reply.Message, err)
	}
}

func TestModelsMayComeAsABareArray(t *testing.T) {
	provider := serving(t, map[string]string{"/v1/models": ` [
		{"id":"painter","object":"model","type":"image"},
		{"id":"coder","object":"model","type":"chat","context_length":131072}]`})
	models, err := provider.Models(t.Context())
	if err != nil || len(models) != 1 || models[0].Name != "coder" {
		t.Fatalf("%+v, %v", models, err)
	}
	if model, err := provider.Describe(t.Context(), "coder"); err != nil || model.Window != 131072 {
		t.Errorf("%+v, %v", model, err)
	}
}

func TestOnlyARateLimitIsWorthWaitingFor(t *testing.T) {
	refusal := func(code string) error {
		body := `{"error":{"message":"You exceeded your current quota.","code":"` + code + `"}}`
		return failure(http.StatusTooManyRequests, []byte(body))
	}
	err := refusal("insufficient_quota")
	if errors.Is(err, llm.ErrUnavailable) || !strings.Contains(err.Error(), "no credit left") {
		t.Error(err)
	}
	// Gemini has the same words for its limit per minute.
	if err := refusal("429"); !errors.Is(err, llm.ErrUnavailable) {
		t.Error(err)
	}
}
