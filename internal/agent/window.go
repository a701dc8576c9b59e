package agent

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/llm"
)

// Each of these takes at most one part in so many of the window.
const (
	resultShare   = 6
	attachedShare = 4
	rulesShare    = 8
	skillsShare   = 16
	replyShare    = 5
)

const (
	// bytesPerToken is on the safe side for code; the server's counts correct it.
	bytesPerToken = 3
	imageTokens   = 800
	// envelopeTokens is what a chat template puts around a message or a tool.
	envelopeTokens = 8

	// A slow server gets a brief that it can read in briefSeconds, but no less than leastBriefBytes.
	briefSeconds, leastBriefBytes = 30, 2000

	moreRoom = "Raise --context (for llama.cpp, the server's -c), or start afresh with /new."
)

// Window estimates how full the model's context window is, and gives each part of a request its budget.
type Window struct {
	Model    *models.Model
	Recorder *conversation.Recorder
	Prompt   *Prompt
	// scale turns our guess of tokens into the server's count; 0 stands for 1.
	scale float64
	// readingSpeed is the lowest speed at which the server has read a prompt, in tokens a second, or 0.
	// It is atomic because Warming sets it from another goroutine.
	readingSpeed atomic.Int64
}

// Reset forgets what was learnt of the tokens of another model or conversation.
func (w *Window) Reset() { w.scale = 0 }

// ForgetSpeed is for a change of model or server.
func (w *Window) ForgetSpeed() { w.readingSpeed.Store(0) }

// NoteSpeed learns how fast the server reads. One that counts cached tokens as read seems faster, so the least counts.
func (w *Window) NoteSpeed(tokensPerSecond float64) {
	speed, known := int64(math.Ceil(min(tokensPerSecond, math.MaxInt32))), w.readingSpeed.Load()
	if speed > 0 && (known == 0 || speed < known) {
		w.readingSpeed.Store(speed)
	}
}

// BriefBudget is the room, of at most so many bytes, for code that the model did not ask for.
func (w *Window) BriefBudget(most int) int {
	room := min(most, budget(w.Model, attachedShare))
	if speed := int(w.readingSpeed.Load()); speed > 0 {
		room = min(room, max(speed*briefSeconds*bytesPerToken, leastBriefBytes))
	}
	return room
}

// budget returns 1/share of the window, in bytes. Until a model is chosen, it assumes a small window.
func budget(model *models.Model, share int) int {
	return min(cmp.Or(model.Window, 4096)/share*bytesPerToken, 64<<10)
}

// ResultBudget is the room for one result among those of a reply's calls.
func (w *Window) ResultBudget(calls int) int {
	whole := budget(w.Model, resultShare)
	together := 2 * whole
	if w.Model.Window > 0 {
		// Larger results would be compacted before the model had seen them.
		together = min(together, ((w.ceiling()-w.floor())/2-calls*6*envelopeTokens)*bytesPerToken)
	}
	return max(min(whole, together/calls), 400)
}

// FitBudget shrinks a budget of bytes for text that takes far more tokens than code does, such as a table of numbers.
func FitBudget(text string, budget int) int {
	if weight := GuessTokens(text) * bytesPerToken; weight > len(text)+len(text)/5 {
		return budget * len(text) / weight
	}
	return budget
}

// floor is the part of a request that no compaction takes away.
func (w *Window) floor() int { return w.tokens([]llm.Message{w.Recorder.View.Request}) }

// ceiling is the size of a request at which compaction starts. If the floor is already near the limit, the rest of
// the window is split with the reply; otherwise every step would compact.
func (w *Window) ceiling() int { return max(w.limit(), (w.floor()+w.Model.Window)/2) }

// limit is the most tokens that a request may have, leaving room for the reply.
func (w *Window) limit() int {
	return w.Model.Window - min(w.Model.Window/replyShare, 8192)
}

// GuessTokens estimates the tokens of a text. Digits and non-Latin scripts take more than English words do.
func GuessTokens(text string) int {
	var twelfths int
	for _, r := range text {
		switch {
		case r >= 0x2000, r >= '0' && r <= '9':
			twelfths += 12
		case r >= 0x80:
			twelfths += 6
		case r == ' ', r >= 'a' && r <= 'z':
			twelfths += 3
		default:
			twelfths += 5
		}
	}
	return twelfths / 12
}

func guessMessages(messages ...llm.Message) (tokens int) {
	for _, message := range messages {
		tokens += envelopeTokens + GuessTokens(message.Content) + GuessTokens(message.SentThinking())
		tokens += imageTokens * len(message.Images)
		for _, call := range message.Calls {
			tokens += 2*envelopeTokens + GuessTokens(string(call.Arguments))
		}
	}
	return tokens
}

func guessTools(tools []llm.Tool) (tokens int) {
	for _, tool := range tools {
		tokens += 2*envelopeTokens + GuessTokens(tool.Description) + GuessTokens(string(tool.Parameters))
	}
	return tokens
}

// guess is our own count of a request with these messages.
func (w *Window) guess(messages []llm.Message) int {
	return envelopeTokens + GuessTokens(w.Prompt.System) + guessTools(w.Prompt.Tools) + guessMessages(messages...)
}

func (w *Window) scaled(guess int) int { return int(float64(guess)*cmp.Or(w.scale, 1) + 0.5) }

// tokens is the best estimate of a request with these messages.
func (w *Window) tokens(messages []llm.Message) int { return w.scaled(w.guess(messages)) }

// ReplyRoom is the most tokens that the next reply may have. Some servers refuse a cap that reaches past the window.
func (w *Window) ReplyRoom() int {
	used := w.tokens(w.Recorder.View.Next())
	return min(w.Model.Profile.ReplyTokens, w.Model.Window/2, max(w.Model.Window-used-used/16, 64))
}

// Correct scales later estimates to the server's count of a request. It ignores a count that is far too low,
// which comes from a server that does not count cached tokens.
func (w *Window) Correct(messages []llm.Message, counted int) {
	guess := w.guess(messages)
	if scale := float64(counted) / float64(guess); scale >= 0.4 {
		w.scale = min(scale, 4)
	}
}

// Measure says how full the window is.
func (w *Window) Measure() conversation.Measured {
	if w.Prompt.System == "" {
		w.Prompt.Build()
	}
	return conversation.Measured{Tokens: w.tokens(w.Recorder.View.Next()), Window: w.Model.Window}
}

// CheckRoom refuses a request that no compaction could make fit, since the user's words are never cut.
func (w *Window) CheckRoom(request llm.Message) error {
	need := w.tokens([]llm.Message{request})
	if need < w.Model.Window-w.Model.Window/16 {
		if fixed := w.tokens(nil); fixed > w.Model.Window*3/5 && !w.Recorder.View.Began {
			w.Recorder.Tell(conversation.Warning, "The prompt and tools alone take about %d tokens of a window of "+
				"%d, which leaves little for the work. /context says what fills it.", fixed, w.Model.Window)
		}
		return nil
	}
	return fmt.Errorf("the prompt and your message need about %d tokens (your message %d), and the window has %d.\n"+
		"%s\nShorten the message, list fewer MCP tools, or raise --context (for llama.cpp, the server's -c)",
		need, w.scaled(guessMessages(request)), w.Model.Window, w.Context())
}

// Context lists what fills the window.
func (w *Window) Context() string {
	w.Prompt.Build()
	measured := w.Measure()
	var out strings.Builder
	row := func(name string, tokens int) {
		if tokens > 0 {
			fmt.Fprintf(&out, "%-14s %7d %4d%%\n", name, tokens, tokens*100/measured.Window)
		}
	}
	for _, part := range w.Prompt.parts {
		row(part.name, w.scaled(GuessTokens(part.text)))
	}
	builtIn := len(w.Prompt.Tools) - len(w.Prompt.Set.MCP)
	row("tools", w.scaled(guessTools(w.Prompt.Tools[:builtIn])))
	row("MCP tools", w.scaled(guessTools(w.Prompt.Tools[builtIn:])))
	byRole := map[llm.Role]int{}
	for _, message := range w.Recorder.View.Next() {
		byRole[message.Role] += guessMessages(message)
	}
	row("your messages", w.scaled(byRole[llm.RoleUser]))
	row("replies", w.scaled(byRole[llm.RoleAssistant]))
	row("tool results", w.scaled(byRole[llm.RoleTool]))
	row("free", measured.Window-measured.Tokens)
	fmt.Fprintf(&out, "%-14s %7d tokens; compaction starts at %d", "window", measured.Window, w.ceiling())
	return out.String()
}
