package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"sandpiper/llm"
)

// Step answers one chat request.
type Step struct {
	play    func(*exchange)
	repeats bool
}

// Replies streams any message.
func Replies(m llm.Message) Step {
	return Step{play: func(x *exchange) {
		sent := m
		if x.request.Schema != nil && len(m.Calls) > 0 {
			sent.Content = fmt.Sprintf(`{"name": %s, "arguments": %s}`, encode(m.Calls[0].Name), m.Calls[0].Arguments)
			sent.Calls = nil
		}
		x.stream(sent)
		x.server.dialect.end(x, false, len(sent.Calls) > 0)
	}}
}

func oneToken(x *exchange) {
	x.stream(llm.Message{Content: "Hi"})
	x.usage.ReplyTokens = 1
	x.server.dialect.end(x, true, false)
}

// Reads reports that done of the prompt's total tokens are read, and then plays step, which must stream.
// Only llama.cpp reports this, and only when it is asked to.
func Reads(done, total int, step Step) Step {
	return Step{repeats: step.repeats, play: func(x *exchange) {
		x.server.dialect.progress(x, done, total)
		step.play(x)
	}}
}

// Says replies with text.
func Says(text string) Step { return Replies(llm.Message{Content: text}) }

// Thinks replies with thinking and then text, which may be empty.
func Thinks(thinking, text string) Step {
	return Replies(llm.Message{Thinking: thinking, Content: text})
}

// Calls replies with native tool calls.
func Calls(calls ...llm.Call) Step { return Replies(llm.Message{Calls: calls}) }

// Call builds a call for Calls. Over OpenAI, a call's Malformed is sent in place of its arguments.
func Call(name string, arguments map[string]any) llm.Call {
	if arguments == nil {
		arguments = object{}
	}
	return llm.Call{Name: name, Arguments: encode(arguments)}
}

// RunsOut replies with text that ends for lack of room.
func RunsOut(text string) Step {
	return Step{play: func(x *exchange) {
		x.stream(llm.Message{Content: text})
		x.server.dialect.end(x, true, false)
	}}
}

// BreaksOff streams text and any calls, then ends without the final marker.
func BreaksOff(text string, calls ...llm.Call) Step {
	return Step{play: func(x *exchange) { x.stream(llm.Message{Content: text, Calls: calls}) }}
}

// Hangs streams text, then stays silent until the client hangs up. With no text it sends not even headers.
func Hangs(text string) Step {
	return Step{play: func(x *exchange) {
		if text != "" {
			x.stream(llm.Message{Content: text})
		}
		x.await(nil)
	}}
}

// Fails answers with an error. With status 200 the error comes inside the stream.
func Fails(status int, message string) Step {
	return Step{play: func(x *exchange) {
		if status != http.StatusOK {
			x.refuse(status, message)
			return
		}
		x.stream(llm.Message{})
		x.send(x.server.dialect.errorBody(http.StatusInternalServerError, message))
	}}
}

// Overflows answers that the prompt is larger than the window.
func Overflows() Step {
	return Step{play: func(x *exchange) {
		answer(x.w, http.StatusBadRequest, x.server.dialect.overflow(max(x.usage.PromptTokens, x.window), x.window))
	}}
}

// Gated plays step once gate yields or is closed.
func Gated(gate <-chan struct{}, step Step) Step {
	return Step{repeats: step.repeats, play: func(x *exchange) {
		if x.await(gate) {
			step.play(x)
		}
	}}
}

// Func chooses the step when the request arrives.
func Func(choose func(Request) Step) Step {
	return Step{play: func(x *exchange) { choose(x.request).play(x) }}
}

// Always plays step for this request and every later one.
func Always(step Step) Step { return Step{play: step.play, repeats: true} }

// sampling is the fields that both protocols name alike.
type sampling struct {
	Temperature     *float64
	TopP            float64 `json:"top_p"`
	MinP            float64 `json:"min_p"`
	TopK            int     `json:"top_k"`
	PresencePenalty float64 `json:"presence_penalty"`
	RepeatPenalty   float64 `json:"repeat_penalty"`
	Seed            int
}

func (s sampling) into(req *Request) {
	req.Temperature = s.Temperature
	req.Sampling = llm.Sampling{
		TopP: s.TopP, MinP: s.MinP, TopK: s.TopK, PresencePenalty: s.PresencePenalty, RepeatPenalty: s.RepeatPenalty,
		Seed: s.Seed,
	}
}

// exchange is one request being answered.
type exchange struct {
	server  *Server
	w       http.ResponseWriter
	gone    <-chan struct{}
	request Request
	window  int
	usage   llm.Usage
	// frame is the format of one line of the stream.
	frame string
}

func (x *exchange) stream(m llm.Message) {
	d := x.server.dialect
	d.begin(x)
	for _, piece := range pieces(m.Thinking) {
		d.delta(x, llm.Delta{Thinking: piece})
	}
	for _, piece := range pieces(m.Content) {
		d.delta(x, llm.Delta{Text: piece})
	}
	for i, c := range m.Calls {
		c.ID = cmp.Or(c.ID, x.server.callID())
		d.call(x, i, c)
	}
	x.usage.ReplyTokens = messageTokens(m) - perMessage + 1
}

func (x *exchange) open(contentType, frame string) {
	x.w.Header().Set("Content-Type", contentType)
	x.frame = frame
}

func (x *exchange) send(v any) { x.sendLine(encode(v)) }

func (x *exchange) sendLine(line []byte) {
	fmt.Fprintf(x.w, x.frame, line)
	_ = http.NewResponseController(x.w).Flush()
}

func (x *exchange) refuse(status int, message string) { x.server.refuse(x.w, status, message) }

func (x *exchange) await(gate <-chan struct{}) bool {
	select {
	case <-gate:
		return true
	case <-x.gone:
	case <-x.server.closing:
	}
	return false
}

// pieces splits text into runs of one to seven characters, which cut through words and markers alike.
// A long text gets longer runs, to keep tests quick.
func pieces(text string) []string {
	var all []string
	scale := 1 + len(text)/4000
	for runes := []rune(text); len(runes) > 0; {
		n := min((1+(len(all)*3+2)%7)*scale, len(runes))
		all, runes = append(all, string(runes[:n])), runes[n:]
	}
	return all
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic("llmtest: " + err.Error())
	}
	return data
}
