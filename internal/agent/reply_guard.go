package agent

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"sandpiper/llm"
)

var (
	errOverthinking = errors.New("the model thought for too long")
	errEnough       = errors.New("the reply has all that is needed")
)

// guard stops a streaming reply that repeats itself, thinks for too long, or is already complete.
type guard struct {
	llm.Provider
	enough func(text string) bool
}

func (g guard) Chat(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var text, thinking stream
	reply, err := g.Provider.Chat(limited, request, func(delta llm.Delta) {
		if limited.Err() != nil {
			return
		}
		onDelta(delta)
		switch {
		case text.add(delta.Text) || thinking.add(delta.Thinking):
			cancel(llm.ErrRepeating)
		// A server that has a cap of its own ends the thinking first, and keeps what was thought.
		case request.ThinkTokens > 0 && thinking.pieces > request.ThinkTokens+request.ThinkTokens/8:
			cancel(errOverthinking)
		case g.enough != nil && strings.ContainsAny(delta.Text, "`\n.,") && g.enough(text.String()):
			cancel(errEnough)
		}
	})
	switch cause := context.Cause(limited); {
	case ctx.Err() != nil || cause == nil:
		return reply, err
	case !errors.Is(cause, errEnough):
		return llm.Reply{}, cause
	case err == nil:
		return reply, nil
	}
	return llm.Reply{
		Message: llm.Message{Role: llm.RoleAssistant, Content: text.String(), Thinking: thinking.String()},
		Usage:   llm.Usage{ReplyTokens: text.pieces + thinking.pieces},
	}, nil
}

// stream collects text that comes about a token a piece, and notices when it repeats itself.
type stream struct {
	strings.Builder
	pieces, checked int
	// inCall is set from the first sign of a call that is written as text.
	inCall bool
	fences int
}

const (
	checkEvery    = 48
	longestPeriod = 1000
)

// A text is in a loop if it ends in one piece repeated at least this many times, over at least this many bytes.
// Correct code and tables repeat lines too, so they get higher thresholds than prose.
var (
	inProse = threshold{bytes: 200, times: 3}
	inCode  = threshold{bytes: 600, times: 5}
	inData  = threshold{bytes: 1500, times: 6}
)

type threshold struct{ bytes, times int }

func (s *stream) add(piece string) (repeats bool) {
	if piece == "" {
		return false
	}
	s.WriteString(piece)
	s.pieces++
	text := s.String()
	if len(text) < s.checked+checkEvery {
		return false
	}
	// The overlap finds a mark that the last look cut in two, and none that it saw whole.
	fresh := text[max(s.checked-2, 0):]
	s.fences += strings.Count(fresh, "```")
	s.inCall = s.inCall || strings.Contains(fresh, `{"`) || strings.Contains(fresh, "<fu")
	s.checked = len(text)
	wordy := inProse
	if s.inCall || s.fences%2 == 1 {
		wordy = inCode
	}
	for period := 1; period <= longestPeriod; period++ {
		if inData.met(text, period) || wordy.met(text, period) && hasWords(text[len(text)-period:]) {
			return true
		}
	}
	return false
}

func (b threshold) met(text string, period int) bool {
	span := max(b.bytes, period*b.times)
	return span <= len(text) && text[len(text)-span+period:] == text[len(text)-span:len(text)-period]
}

// hasWords tells a phrase from a rule of dashes or a row of cells: it has many different letters.
func hasWords(piece string) bool {
	letters := map[rune]bool{}
	for _, r := range piece {
		if unicode.IsLetter(r) {
			letters[r] = true
		}
	}
	return len(letters) >= 6 && strings.Count(piece, "|") < 2
}
