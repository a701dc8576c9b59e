package conversation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// The events in this file only keep a display current, and are never stored.

// Opened replaces the conversation on display: after a resume, a rewind or /new.
type Opened struct {
	ID string `json:"id"`
	// Events are the stored events that still count, in order.
	Events []Event `json:"-"`
}

// Waiting says what a turn is waiting for, from now until the next event of the turn.
// It also discards a half-streamed reply.
type Waiting struct {
	// For is a few words: "the model", "the sandbox", "the server (retry 2 in 4 s)".
	For string `json:"for"`
	// Done of Total tokens of the prompt are read. Total is 0 where the server does not say.
	Done  int `json:"done,omitempty"`
	Total int `json:"total,omitempty"`
}

// Streamed is a piece of the reply that is being written.
type Streamed struct {
	Text     string `json:"text,omitempty"`
	Thinking string `json:"thinking,omitempty"`
}

// CallOutput is a piece of a running call's output: valid UTF-8 that may hold carriage returns and escapes.
type CallOutput struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Measured reports how full the window is and how fast the last reply came. A speed of 0 is unknown.
type Measured struct {
	Tokens          int     `json:"tokens"`
	Window          int     `json:"window"`
	TokensPerSecond float64 `json:"tokens_per_second,omitempty"`
	FirstTokenMS    int64   `json:"first_token_ms,omitempty"`
}

// Part names something whose state the status bar shows.
type Part string

// The parts with a state.
const (
	ModelPart   Part = "model"
	SandboxPart Part = "sandbox"
	// ModePart is empty, or names what differs from asking for every call: "plan", "approve all".
	ModePart Part = "mode"
)

// Status replaces the state of one part.
type Status struct {
	Part Part `json:"part"`
	// Text is short: "qwen3.5:9b", "starting", "docker, no network, 512 MB".
	Text string `json:"text"`
	// Ready is false while the part starts, or when it has a Problem.
	Ready bool `json:"ready"`
	// Problem says what is wrong and how to fix it; it stays in view until the next Status of this part.
	Problem string `json:"problem,omitempty"`
	// Sandbox and Mode hold the facts that Text words, each for its own part.
	Sandbox SandboxFacts `json:"-"`
	Mode    Mode         `json:"-"`
}

// SandboxFacts say what a call can reach.
type SandboxFacts struct {
	Engine string
	// Network is set when all of it is open; AllowedHosts counts only when it is not.
	Network      bool
	AllowedHosts int
	Services     int
	// MemoryBytes is 0 when there is no limit.
	MemoryBytes             int64
	Root, Fresh, KeepsState bool
}

// Mode is how calls are decided.
type Mode struct {
	Plan bool
	// Approve is the value of --approve; empty means "ask".
	Approve string
	// Attempts is set while every message is worked on in a copy.
	Attempts int
	// Rules counts those in force.
	Rules int
}

// String names what differs from asking for every call.
func (m Mode) String() string {
	var words []string
	if m.Plan {
		words = append(words, "plan")
	}
	if m.Approve != "" && m.Approve != "ask" {
		words = append(words, "approve "+m.Approve)
	}
	if m.Rules > 0 {
		words = append(words, textutil.Count(m.Rules, "rule"))
	}
	if m.Attempts > 0 {
		words = append(words, textutil.Count(m.Attempts, "attempt"))
	}
	return strings.Join(words, ", ")
}

// Progress reports on a long job, such as a download or an image build. One with Finished removes it from view.
type Progress struct {
	Job  string `json:"job"`
	Line string `json:"line,omitempty"`
	// A build is at Step of Steps, and Doing says in words what that is.
	Step  int    `json:"step,omitempty"`
	Steps int    `json:"steps,omitempty"`
	Doing string `json:"doing,omitempty"`
	// Done and Total are bytes; Total is 0 when unknown.
	Done     int64 `json:"done,omitempty"`
	Total    int64 `json:"total,omitempty"`
	Finished bool  `json:"finished,omitempty"`
}

// Section is a piece of a document or question: a heading, plain text, numbered code and changes, each optional.
type Section struct {
	Heading string `json:"heading,omitempty"`
	Text    string `json:"text,omitempty"`
	Code    string `json:"code,omitempty"`
	// Language is a language or file name for highlighting Code.
	Language string `json:"language,omitempty"`
	// Excerpt is set when Code is part of a file.
	Excerpt *Excerpt           `json:"excerpt,omitempty"`
	Changes []workspace.Change `json:"changes,omitempty"`
}

// Excerpt places a section's code in its file. Lines count from 1, from the top of the file.
type Excerpt struct {
	First  int   `json:"first"`
	Marked []int `json:"marked,omitempty"`
	// Remarks stand below their lines.
	Remarks map[int]string `json:"remarks,omitempty"`
}

// PlainCode is Code for a front end that has only text. An excerpt gets its numbers, marks and remarks.
func (s Section) PlainCode() string {
	if s.Excerpt == nil {
		return s.Code
	}
	lines := strings.Split(strings.TrimSuffix(s.Code, "\n"), "\n")
	digits := len(strconv.Itoa(s.Excerpt.First + len(lines) - 1))
	var out strings.Builder
	for i, line := range lines {
		number, mark := s.Excerpt.First+i, " "
		if slices.Contains(s.Excerpt.Marked, number) {
			mark = ">"
		}
		fmt.Fprintf(&out, "%s %*d  %s\n", mark, digits, number, line)
		if remark := s.Excerpt.Remarks[number]; remark != "" {
			fmt.Fprintf(&out, "  %*s  %s└ %s\n", digits, "", outline.Indent(line), remark)
		}
	}
	return out.String()
}

// Document is something to read in a pager, such as the answer to /diff.
type Document struct {
	Title string    `json:"title"`
	Body  []Section `json:"body"`
	// Review, when set, is the same for a front end that has a view for it.
	Review *Review `json:"-"`
}

// Draft puts text into the composer.
type Draft struct {
	Text string `json:"text"`
}

func (Opened) Type() string     { return "opened" }
func (Waiting) Type() string    { return "waiting" }
func (Streamed) Type() string   { return "streamed" }
func (CallOutput) Type() string { return "call_output" }
func (Measured) Type() string   { return "measured" }
func (Status) Type() string     { return "status" }
func (Progress) Type() string   { return "progress" }
func (Document) Type() string   { return "document" }
func (Draft) Type() string      { return "draft" }
