package models

import (
	"net"
	"net/url"
	"slices"

	"sandpiper/llm"
)

// Model is a model on a server, with its profile and the window that every request names.
type Model struct {
	llm.Model
	Server  Server
	Profile Profile
}

// Request asks the model, with its profile's settings, to go on from messages.
func (m *Model) Request(system string, messages []llm.Message, tools []llm.Tool) llm.Request {
	messages = slices.Concat([]llm.Message{{Role: llm.RoleSystem, Content: system}}, messages)
	for i := range messages {
		// They stay in the conversation, for a model that can see.
		if !m.Vision && len(messages[i].Images) > 0 {
			messages[i].Images = nil
			messages[i].Content += "\n\n[An image is left out here, since you cannot see images.]"
		}
	}
	p := m.Profile
	request := llm.Request{
		Model: m.Name, Messages: messages, Tools: tools, Window: m.Window, Temperature: p.Temperature,
		Sampling: llm.Sampling{
			TopP: p.TopP, TopK: p.TopK, MinP: p.MinP, PresencePenalty: p.PresencePenalty,
			RepeatPenalty: p.RepeatPenalty,
		},
	}
	if m.Thinking {
		request.Think, request.ThinkTokens = p.Think, p.ThinkTokens
	}
	return request
}

// OnThisMachine reports whether what the model is sent stays here. An unknown server that takes a key may be a gateway.
func (m *Model) OnThisMachine() bool {
	address, err := url.Parse(m.Server.URL)
	if err != nil || m.Remote || m.Server.Kind == OpenAI && m.Server.HasKey {
		return false
	}
	ip := net.ParseIP(address.Hostname())
	return ip.IsLoopback() || ip.IsUnspecified() || address.Hostname() == "localhost"
}

// Local reports whether the model runs on a server of the kind that people run themselves, where tokens cost nothing.
func (m *Model) Local() bool { return !m.Remote && m.Server.Kind != OpenAI }
