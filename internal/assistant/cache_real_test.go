//go:build real

package assistant

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/models"
	"sandpiper/llm"
)

// cacheMeter has a real server read each request and write a few tokens, and notes its figures.
// It answers from a script, so that any model makes the same calls with the same thinking.
type cacheMeter struct {
	llm.Provider
	t       *testing.T
	replies []llm.Message
	usage   []llm.Usage
	// reread counts the tokens that the server read between turns.
	reread int
}

func (m *cacheMeter) Chat(ctx context.Context, request llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	if len(request.Tools) == 0 {
		return llm.Reply{Message: llm.Message{Content: "Every part so far was in order."}}, nil
	}
	isWarming := request.MaxTokens == 1
	request.MaxTokens = min(request.MaxTokens, 4)
	reply, err := m.Provider.Chat(ctx, request, nil)
	if err != nil {
		return reply, err
	}
	usage := reply.Usage
	if log := os.Getenv("CACHE_OLLAMA_LOG"); log != "" { // Ollama's API does not tell
		slots := regexp.MustCompile(`loading cache slot.* used=(\d+)`).FindAllSubmatch(must(os.ReadFile(log)), -1)
		if len(slots) == 0 {
			m.t.Fatal("the log has no cache lines; start Ollama with OLLAMA_DEBUG=1")
		}
		usage.CachedTokens, _ = strconv.Atoi(string(slots[len(slots)-1][1]))
	}
	if isWarming {
		m.reread += usage.PromptTokens - usage.CachedTokens
		return reply, nil
	}
	m.usage = append(m.usage, usage)
	reply, m.replies = llm.Reply{Message: m.replies[0], Usage: usage}, m.replies[1:]
	return reply, nil
}

// TestCacheShare prints how much of what was sent before came from the server's cache, over a long conversation.
//
//	CACHE_SERVER=URL CACHE_MODEL=NAME go test -tags real -run TestCacheShare -v -timeout 30m ./internal/assistant
//
// The hard case is a template that drops earlier thinking: serve with SANDPIPER_TEMPLATE set to the one in testdata.
// For Ollama, CACHE_OLLAMA_LOG names its debug log. CACHE_WARM=off leaves out the screen's warming between turns.
func TestCacheShare(t *testing.T) {
	if os.Getenv("CACHE_SERVER") == "" {
		t.Fatal("set CACHE_SERVER and CACHE_MODEL to what `scripts/real.sh serve` prints")
	}
	w := start(t)
	server := must(models.Find(t.Context(), os.Getenv("CACHE_SERVER"), ""))
	model := must(server.Describe(t.Context(), os.Getenv("CACHE_MODEL")))
	meter := &cacheMeter{Provider: server.Provider, t: t}
	server.Provider = meter
	if model.Window == 0 {
		model.Window = 8192
	}
	model.Thinking = true
	w.Model.Model, w.Model.Server, w.Model.Profile.Think = model, server, "on"

	var sent, cached int
	least := 1.0
	compactedAt := map[int]bool{}
	w.onEvent = func(event conversation.Event) {
		if is[conversation.Compacted](event) {
			compactedAt[len(meter.usage)] = true
		}
	}
	for turn := range longConversationTurns {
		first := max(len(meter.usage), 1)
		meter.replies = thinkingTurn(w, turn)
		w.turn(fmt.Sprintf("Is part %d in order?", turn), "done")
		for i := first; i < len(meter.usage); i++ {
			now, before := meter.usage[i], meter.usage[i-1].PromptTokens
			if compactedAt[i] {
				t.Logf("turn %2d: %5d tokens, after a compaction", turn+1, now.PromptTokens)
				continue
			}
			// A template that drops old thinking can make a prompt shorter than the one before it.
			before = min(before, now.PromptTokens)
			reused := min(now.CachedTokens, before)
			share := float64(reused) / float64(before)
			sent, cached, least = sent+before, cached+reused, min(least, share)
			t.Logf("turn %2d: %5d tokens, %5d cached, %5.1f%% of the request before",
				turn+1, now.PromptTokens, now.CachedTokens, 100*share)
		}
		if os.Getenv("CACHE_WARM") != "off" && w.Replies.CacheIsStale() {
			if err := w.Replies.Warming(t.Context())(t.Context(), nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	share := float64(cached) / float64(sent)
	t.Logf("%d requests, %d compactions: %.1f%% from the cache, %.1f%% at worst; %d tokens were read between turns",
		len(meter.usage), len(compactedAt), 100*share, 100*least, meter.reread)
	if share < 0.95 {
		t.Error("less than 95% of what was sent before came from the cache")
	}
}
