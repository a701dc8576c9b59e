package openai

import (
	"fmt"
	"maps"
	"slices"

	"sandpiper/llm"
	"sandpiper/llm/internal/wire"
)

// The servers whose own fields we know, by the owner that they give their models.
const (
	llamaCpp = "llamacpp"
	vLLM     = "vllm"
)

// field is a member of a request's body.
type field struct {
	name  string
	value any
}

// key is what a refusal is remembered by. A server may take one word in a field and refuse another.
func (f field) key() string {
	if word, ok := f.value.(string); ok {
		return f.name + "=" + word
	}
	return f.name
}

// quirks records what a server has refused for one model: the keys of fields, and the constants below.
type quirks map[string]bool

const (
	noToolImages  = "images in a result"
	noThinking    = "thinking in the history"
	allThinking   = "a history without earlier turns' thinking"
	noSignatures  = "signatures on calls"
	allSignatures = "a call without a signature"
)

// options returns the fields of a request that some server refuses, without those that this one has.
func options(req llm.Request, owner string, refused quirks) ([]field, error) {
	var all []field
	// offer adds the first of the fields that has not been refused.
	offer := func(wanted bool, choices ...field) bool {
		i := slices.IndexFunc(choices, func(f field) bool { return !refused[f.key()] })
		if wanted && i >= 0 {
			all = append(all, choices[i])
		}
		return i >= 0
	}
	s := req.Sampling
	offer(req.MaxTokens > 0, field{"max_tokens", req.MaxTokens}, field{"max_completion_tokens", req.MaxTokens})
	offer(req.Temperature != nil, field{"temperature", req.Temperature})
	offer(s.TopP != 0, field{"top_p", s.TopP})
	offer(s.TopK != 0, field{"top_k", s.TopK})
	offer(s.MinP != 0, field{"min_p", s.MinP})
	offer(s.PresencePenalty != 0, field{"presence_penalty", s.PresencePenalty})
	offer(s.Seed != 0, field{"seed", s.Seed})
	// Another server may be a proxy for either, and gets both names.
	offer(s.RepeatPenalty != 0 && owner != vLLM, field{"repeat_penalty", s.RepeatPenalty})
	offer(s.RepeatPenalty != 0 && owner != llamaCpp, field{"repetition_penalty", s.RepeatPenalty})
	offer(req.ThinkTokens > 0 && owner != vLLM, field{"thinking_budget_tokens", req.ThinkTokens})
	offer(req.ThinkTokens > 0 && owner != llamaCpp, field{"thinking_token_budget", req.ThinkTokens})
	offer(req.OnProgress != nil && owner != vLLM, field{"return_progress", true})
	offer(req.RequireCall && len(req.Tools) > 0, field{"tool_choice", "required"})
	offer(req.Schema != nil, field{"response_format", map[string]any{
		"type": "json_schema", "json_schema": map[string]any{"name": "reply", "schema": req.Schema},
	}})

	think, err := wire.NearestThinking(req.Model, req.Think)
	if think == "" {
		return all, err
	}
	// No field is standard: llama.cpp and vLLM hand these arguments to the template, and others read the effort.
	templated := owner == llamaCpp || owner == vLLM
	arguments := map[string]any{"enable_thinking": think != "off"}
	effort := func(level string) field { return field{"reasoning_effort", level} }
	var accepted bool
	switch think {
	case "off": // a model that takes no effort at all does not think
		offer(!templated, effort("none"), effort("low"))
		accepted = true
	case "on":
		accepted = offer(!templated, effort("medium"))
	default:
		accepted = offer(true, effort(think))
		if accepted {
			arguments["reasoning_effort"] = think
		}
	}
	if !accepted && !templated {
		return nil, fmt.Errorf("the server refuses the thinking setting %q for %s; choose another, or leave it unset",
			req.Think, req.Model)
	}
	offer(true, field{"chat_template_kwargs", arguments})
	return all, nil
}

// addRefusals works out from err which parts of a request the server refused, and returns them added to refused.
// It returns nil if nothing new can be left out, and so another try is of no use.
func addRefusals(err error, req llm.Request, sent []field, owner string, refused quirks) quirks {
	more := quirks{}
	for _, f := range sent {
		if wire.RefusalMentions(err, f.name) ||
			f.name == "response_format" && wire.RefusalMentions(err, "schema", "grammar") ||
			f.name == "tool_choice" && wire.RefusalMentions(err, "tool choice", "grammar") {
			more[f.key()] = true
		}
	}
	hasThinking := slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Thinking != "" })
	hasImages := slices.ContainsFunc(req.Messages, func(m llm.Message) bool {
		return m.Role == llm.RoleTool && len(m.Images) > 0
	})
	switch {
	case len(more) > 0:
	case wire.RefusalMentions(err, "must be passed back", "missing `reasoning_content`"): // DeepSeek
		more[allThinking] = true
	case wire.RefusalMentions(err, "missing a thought_signature", "missing a `thought_signature`"): // Gemini
		more[allSignatures] = true
	case wire.RefusalMentions(err, "extra_content"): // the conversation began on a server that signs its calls
		more[noSignatures] = true
	case hasThinking && wire.RefusalMentions(err, "reasoning_content"):
		more[noThinking] = true
	case hasImages && !refused[noToolImages] && wire.RefusalMentions(err, "role", "'messages'", "content"):
		more[noToolImages] = true
	case owner != llamaCpp && owner != vLLM && wire.IsBadRequest(err):
		// Not every server says which field it does not know.
		for _, f := range sent {
			if !slices.Contains(standard, f.name) {
				more[f.key()] = true
			}
		}
		if hasThinking {
			more[noThinking] = true
		}
	}
	maps.Copy(more, refused)
	if len(more) == len(refused) {
		return nil
	}
	return more
}

// standard lists the optional fields of OpenAI's own API.
var standard = []string{"max_tokens", "max_completion_tokens", "temperature", "top_p", "reasoning_effort"}

// worthRemembering leaves out the refusals that may be due to this request alone, such as too high
// a token limit or one tool's schema.
func (q quirks) worthRemembering() quirks {
	q = maps.Clone(q)
	if q["max_completion_tokens"] {
		delete(q, "max_tokens")
	}
	for _, key := range []string{"max_completion_tokens", "response_format", "tool_choice=required"} {
		delete(q, key)
	}
	return q
}
