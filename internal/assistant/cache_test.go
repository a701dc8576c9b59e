package assistant

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/llm"
)

const longConversationTurns = 30

// thinkingTurn returns the replies of one turn of a long conversation: up to two reads, then an answer.
func thinkingTurn(w *world, turn int) (replies []llm.Message) {
	for step := range turn % 3 {
		name := fmt.Sprintf("part%d_%d.txt", turn, step)
		w.write(name, numbered(name, 3))
		replies = append(replies, llm.Message{
			Role: llm.RoleAssistant, Thinking: "The answer may be in " + name + ", so I should read that first.",
			Calls: []llm.Call{calling("read_file", "path", name)},
		})
	}
	answer := fmt.Sprintf("Part %d is in order.", turn)
	return append(replies, llm.Message{Role: llm.RoleAssistant, Thinking: "That is enough to answer.", Content: answer})
}

func TestEachRequestExtendsTheLastWithItsThinking(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol)
		w.limitWindow(4096)
		w.Model.Thinking = true
		w.server.Configure(func(o *llmtest.Options) { o.Thinking = true })
		var replies []llm.Message
		var last struct{ Tools, Messages json.RawMessage }
		compacted, extended := 0, 0
		w.server.Add(llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
			if len(r.Tools) == 0 {
				return llmtest.Says("Notes.")
			}
			before := last
			last.Tools, last.Messages = nil, nil
			_ = json.Unmarshal(r.Body, &last)
			w.mu.Lock()
			compactions := len(all[conversation.Compacted](w))
			w.mu.Unlock()
			if before.Messages != nil && compactions == compacted {
				extended++
				open := bytes.TrimSuffix(before.Messages, []byte("]"))
				if !bytes.HasPrefix(last.Messages, open) || !bytes.Equal(last.Tools, before.Tools) {
					t.Errorf("%s\ndoes not extend\n%s", last.Messages, before.Messages)
				}
			}
			reply := replies[0]
			compacted, replies = compactions, replies[1:]
			return llmtest.Replies(reply)
		})))
		for turn := range longConversationTurns {
			replies = thinkingTurn(w, turn)
			w.turn(fmt.Sprintf("Is part %d in order?", turn), "done")
			if stale := w.Replies.CacheIsStale(); stale != (turn%3 > 0) && compacted == 0 {
				t.Errorf("after turn %d, CacheIsStale is %v", turn, stale)
			}
		}
		contains(t, string(last.Messages), "so I should read that first")
		if compacted == 0 || extended < 50 {
			t.Errorf("%d compactions, and %d requests that extend another", compacted, extended)
		}
	})
}
