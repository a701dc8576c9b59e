package acp

import (
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

// An update replaces all of an entry's content, so running output is sent only so often, and only its end.
const (
	livePause = 200 * time.Millisecond
	liveBytes = 4 << 10
)

// liveOutput shows the output of what still runs. Its methods need the lock.
type liveOutput struct {
	lock  sync.Locker
	send  func(sdk.SessionUpdate)
	tails map[sdk.ToolCallId]*tail
}

type tail struct {
	above []sdk.ToolCallContent
	text  string
	due   bool
}

func (l *liveOutput) start(id sdk.ToolCallId, above []sdk.ToolCallContent) {
	l.tails[id] = &tail{above: above}
}

func (l *liveOutput) stop(id sdk.ToolCallId) { delete(l.tails, id) }

func (l *liveOutput) add(id sdk.ToolCallId, text string) {
	t := l.tails[id]
	if t == nil {
		return
	}
	t.text += text
	if len(t.text) > liveBytes {
		t.text = "…" + strings.ToValidUTF8(t.text[len(t.text)-liveBytes:], "")
	}
	if t.due {
		return
	}
	t.due = true
	time.AfterFunc(livePause, func() {
		l.lock.Lock()
		defer l.lock.Unlock()
		t.due = false
		if l.tails[id] == t {
			l.send(sdk.UpdateToolCall(id, sdk.WithUpdateContent(slices.Concat(t.above, output(t.text)))))
		}
	})
}
