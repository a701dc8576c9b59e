package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"sandpiper/llm"
)

const (
	ollamaDefaultWindow = 4096
	timestamp           = "2026-01-01T00:00:00Z"
	modelSize           = 1 << 30
)

type ollama struct{}

func (o ollama) route(mux *http.ServeMux, s *Server) {
	mux.HandleFunc("POST /api/chat", s.chat)
	mux.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"version": "0.24.0"})
	})
	mux.HandleFunc("GET /api/tags", func(w http.ResponseWriter, _ *http.Request) {
		models := []object{}
		for _, name := range s.current().Models {
			models = append(models, object{
				"name": name, "model": name, "modified_at": timestamp, "size": modelSize,
				"details": object{"family": "llama"},
			})
		}
		answer(w, http.StatusOK, object{"models": models})
	})
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) { o.show(s, w, requestedModel(r)) })
	mux.HandleFunc("POST /api/pull", func(w http.ResponseWriter, r *http.Request) { o.pull(s, w, requestedModel(r)) })
}

func requestedModel(r *http.Request) string {
	var req struct{ Model string }
	_ = json.NewDecoder(r.Body).Decode(&req)
	return req.Model
}

func (o ollama) show(s *Server, w http.ResponseWriter, name string) {
	options := s.current()
	if !slices.Contains(options.Models, name) {
		status, message := o.noModel(name)
		s.refuse(w, status, message)
		return
	}
	capabilities := []string{"completion"}
	for capability, has := range map[string]bool{
		"tools": options.Tools, "vision": options.Vision, "thinking": options.Thinking,
	} {
		if has {
			capabilities = append(capabilities, capability)
		}
	}
	architecture := cmp.Or(options.Family, "llama")
	info := object{"general.architecture": architecture, architecture + ".context_length": options.Window}
	if options.Parameters > 0 {
		info["general.parameter_count"] = options.Parameters
	}
	answer(w, http.StatusOK, object{
		"capabilities": capabilities, "details": object{"family": options.Family}, "model_info": info,
	})
}

func (o ollama) pull(s *Server, w http.ResponseWriter, name string) {
	x := &exchange{server: s, w: w}
	o.begin(x)
	x.send(object{"status": "pulling manifest"})
	for done := 0; done <= modelSize; done += modelSize / 4 {
		x.send(object{
			"status": "pulling 0123456789ab", "digest": "sha256:0123456789ab", "total": modelSize, "completed": done,
		})
	}
	s.Configure(func(options *Options) { options.Models = append(options.Models, name) })
	x.send(object{"status": "success"})
}

func (ollama) decode(body []byte, _ Options) (Request, error) {
	var wire struct {
		Model    string
		Messages []struct {
			Role              llm.Role
			Content, Thinking string
			Images            [][]byte
			Calls             []struct {
				ID       string
				Function llm.Call
			} `json:"tool_calls"`
			CallID   string `json:"tool_call_id"`
			ToolName string `json:"tool_name"`
		}
		Tools   []struct{ Function llm.Tool }
		Format  json.RawMessage
		Options struct {
			sampling
			Window    int `json:"num_ctx"`
			MaxTokens int `json:"num_predict"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req := Request{
		Model: wire.Model, Window: wire.Options.Window, MaxTokens: wire.Options.MaxTokens, Schema: wire.Format,
		RequireCall: wire.Format != nil,
	}
	wire.Options.into(&req)
	for _, t := range wire.Tools {
		req.Tools = append(req.Tools, t.Function)
	}
	for _, sent := range wire.Messages {
		m := llm.Message{
			Role: sent.Role, Content: sent.Content, Thinking: sent.Thinking, CallID: sent.CallID,
			ToolName: sent.ToolName,
		}
		for _, data := range sent.Images {
			m.Images = append(m.Images, llm.Image{MIME: http.DetectContentType(data), Data: data})
		}
		for _, c := range sent.Calls {
			if !bytes.HasPrefix(c.Function.Arguments, []byte("{")) {
				return Request{}, fmt.Errorf("the arguments of call %q are not an object", c.ID)
			}
			c.Function.ID = c.ID
			m.Calls = append(m.Calls, c.Function)
		}
		req.Messages = append(req.Messages, m)
	}
	return req, nil
}

func (ollama) errorBody(_ int, message string) any { return object{"error": message} }

func (ollama) noModel(name string) (int, string) {
	return http.StatusNotFound, fmt.Sprintf("model '%s' not found", name)
}

func (ollama) noTools(name string) (int, string) {
	return http.StatusBadRequest, name + " does not support tools"
}

func (ollama) overflow(_, _ int) any {
	return object{"error": "the input length exceeds the context length"}
}

func (ollama) begin(x *exchange) { x.open("application/x-ndjson", "%s\n") }

func (ollama) progress(*exchange, int, int) {}

func (ollama) line(x *exchange, message object) object {
	message["role"] = "assistant"
	return object{"model": x.request.Model, "created_at": timestamp, "message": message, "done": false}
}

func (o ollama) delta(x *exchange, d llm.Delta) {
	message := object{"content": d.Text}
	if d.Thinking != "" {
		message["thinking"] = d.Thinking
	}
	x.send(o.line(x, message))
}

func (o ollama) call(x *exchange, index int, c llm.Call) {
	call := object{"id": c.ID, "function": object{"index": index, "name": c.Name, "arguments": c.Arguments}}
	x.send(o.line(x, object{"content": "", "tool_calls": []object{call}}))
}

func (o ollama) end(x *exchange, cutOff, _ bool) {
	last := o.line(x, object{"content": ""})
	last["done"], last["done_reason"] = true, "stop"
	if cutOff {
		last["done_reason"] = "length"
	}
	last["prompt_eval_count"], last["eval_count"] = x.usage.PromptTokens, x.usage.ReplyTokens
	for _, duration := range []string{"total", "load", "prompt_eval", "eval"} {
		last[duration+"_duration"] = 1_000_000
	}
	if speed := x.server.current().ReadingSpeed; speed > 0 {
		last["prompt_eval_duration"] = x.usage.PromptTokens * 1e9 / speed
	}
	x.send(last)
}
