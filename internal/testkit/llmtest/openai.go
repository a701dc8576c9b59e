package llmtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"sandpiper/llm"
)

type openAI struct{}

func (openAI) route(mux *http.ServeMux, s *Server) {
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		o := s.current()
		models := []object{}
		for _, name := range o.Models {
			models = append(models, object{
				"id": name, "object": "model", "owned_by": "llamacpp", "meta": object{
					"n_ctx_train": o.Window, "size": modelSize, "n_params": o.Parameters,
				},
			})
		}
		answer(w, http.StatusOK, object{"object": "list", "data": models})
	})
	mux.HandleFunc("GET /props", func(w http.ResponseWriter, _ *http.Request) {
		o := s.current()
		template := "{{ messages }}"
		if o.Thinking {
			template += "{% if enable_thinking %}<think>{% endif %}"
		}
		answer(w, http.StatusOK, object{
			"default_generation_settings": object{"n_ctx": o.Window},
			"chat_template":               template,
			"chat_template_caps":          object{"supports_tools": o.Tools, "supports_tool_calls": o.Tools},
			"modalities":                  object{"vision": o.Vision},
		})
	})
}

func (openAI) decode(body []byte, o Options) (Request, error) {
	var wire struct {
		Model    string
		Messages []struct {
			Role     llm.Role
			Content  json.RawMessage
			Thinking string `json:"reasoning_content"`
			Calls    []struct {
				ID        string
				Function  struct{ Name, Arguments string }
				Signature json.RawMessage `json:"extra_content"`
			} `json:"tool_calls"`
			CallID string `json:"tool_call_id"`
			Name   string
		}
		Tools []struct{ Function llm.Tool }
		sampling
		MaxTokens   int    `json:"max_tokens"`
		ThinkTokens int    `json:"thinking_budget_tokens"`
		Progress    bool   `json:"return_progress"`
		Choice      string `json:"tool_choice"`
		Format      struct {
			Wrapper struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	schema := wire.Format.Wrapper.Schema
	req := Request{
		Model: wire.Model, Window: o.Window, MaxTokens: wire.MaxTokens, ThinkTokens: wire.ThinkTokens,
		Schema: schema, RequireCall: wire.Choice == "required" || schema != nil, wantsProgress: wire.Progress,
	}
	wire.into(&req)
	for _, t := range wire.Tools {
		req.Tools = append(req.Tools, t.Function)
	}
	for _, sent := range wire.Messages {
		m := llm.Message{Role: sent.Role, Thinking: sent.Thinking, CallID: sent.CallID, ToolName: sent.Name}
		if err := decodeContent(sent.Content, &m); err != nil {
			return Request{}, fmt.Errorf("the content of a %s message: %w", m.Role, err)
		}
		for _, c := range sent.Calls {
			if !json.Valid([]byte(c.Function.Arguments)) {
				return Request{}, fmt.Errorf("the arguments of call %q are not JSON", c.ID)
			}
			m.Calls = append(m.Calls, llm.Call{
				ID: c.ID, Name: c.Function.Name, Arguments: json.RawMessage(c.Function.Arguments),
				Signature: c.Signature,
			})
		}
		req.Messages = append(req.Messages, m)
	}
	return req, nil
}

func decodeContent(content json.RawMessage, m *llm.Message) error {
	if json.Unmarshal(content, &m.Content) == nil {
		return nil
	}
	var parts []struct {
		Type, Text string
		Image      struct{ URL string } `json:"image_url"`
	}
	if err := json.Unmarshal(content, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		m.Content += part.Text
		if part.Type == "image_url" {
			mime, encoded, _ := strings.Cut(strings.TrimPrefix(part.Image.URL, "data:"), ";base64,")
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return err
			}
			m.Images = append(m.Images, llm.Image{MIME: mime, Data: data})
		}
	}
	return nil
}

func (openAI) errorBody(status int, message string) any {
	kind := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusNotFound: "not_found_error", http.StatusServiceUnavailable: "unavailable_error",
	}[status]
	return object{"error": object{"code": status, "message": message, "type": cmp.Or(kind, "server_error")}}
}

func (openAI) noModel(name string) (int, string) {
	return http.StatusBadRequest, fmt.Sprintf("model '%s' not found", name)
}

func (openAI) noTools(string) (int, string) {
	return http.StatusInternalServerError, "tools param requires --jinja flag"
}

func (openAI) overflow(prompt, window int) any {
	return object{"error": object{
		"code": http.StatusBadRequest, "type": "exceed_context_size_error", "n_prompt_tokens": prompt, "n_ctx": window,
		"message": fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens), try increasing it",
			prompt, window),
	}}
}

func (o openAI) begin(x *exchange) {
	x.open("text/event-stream", "data: %s\n\n")
	o.choice(x, object{"role": "assistant", "content": nil}, nil)
}

func (o openAI) progress(x *exchange, done, total int) {
	if !x.request.wantsProgress {
		return
	}
	x.open("text/event-stream", "data: %s\n\n")
	chunk := o.chunk(x, object{"index": 0, "delta": object{"role": "assistant", "content": nil}, "finish_reason": nil})
	chunk["prompt_progress"] = object{"total": total, "cache": 0, "processed": done, "time_ms": 1}
	x.send(chunk)
}

func (openAI) chunk(x *exchange, choices ...object) object {
	return object{
		"choices": append([]object{}, choices...), "created": 1767225600, "id": "chatcmpl-scripted",
		"model": x.request.Model, "system_fingerprint": "scripted", "object": "chat.completion.chunk",
	}
}

func (o openAI) choice(x *exchange, delta object, reason any) {
	x.send(o.chunk(x, object{"index": 0, "delta": delta, "finish_reason": reason}))
}

func (o openAI) delta(x *exchange, d llm.Delta) {
	if d.Thinking != "" {
		o.choice(x, object{"reasoning_content": d.Thinking}, nil)
	} else {
		o.choice(x, object{"content": d.Text}, nil)
	}
}

func (o openAI) call(x *exchange, index int, c llm.Call) {
	for i, piece := range pieces(cmp.Or(c.Malformed, string(c.Arguments), "{}")) {
		call := object{"index": index, "function": object{"arguments": piece}}
		if i == 0 {
			call["id"], call["type"], call["function"] = c.ID, "function", object{"name": c.Name, "arguments": piece}
			if c.Signature != nil {
				call["extra_content"] = c.Signature
			}
		}
		o.choice(x, object{"tool_calls": []object{call}}, nil)
	}
}

func (o openAI) end(x *exchange, cutOff, called bool) {
	reason := "stop"
	if cutOff {
		reason = "length"
	} else if called {
		reason = "tool_calls"
	}
	o.choice(x, object{}, reason)
	last, u := o.chunk(x), x.usage
	last["usage"] = object{
		"prompt_tokens": u.PromptTokens, "completion_tokens": u.ReplyTokens,
		"total_tokens":          u.PromptTokens + u.ReplyTokens,
		"prompt_tokens_details": object{"cached_tokens": u.CachedTokens},
	}
	if speed := x.server.current().ReadingSpeed; speed > 0 {
		read := u.PromptTokens - u.CachedTokens
		last["timings"] = object{"cache_n": u.CachedTokens, "prompt_n": read, "prompt_ms": read * 1000 / speed}
	}
	x.send(last)
	x.sendLine([]byte("[DONE]"))
}
