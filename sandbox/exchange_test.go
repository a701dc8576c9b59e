package sandbox

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"sandpiper/sandbox/internal/runner"
)

// No call can make the real runner misbehave, so these tests script one.
func TestHostOutlastsARunnerThatHangsOrLies(t *testing.T) {
	says := func(kind runner.FrameKind, channel uint32, payload string) func(*runner.FrameWriter) {
		return func(out *runner.FrameWriter) {
			_ = out.Send(runner.Frame{Kind: kind, Channel: channel, Payload: []byte(payload)})
		}
	}
	floods := func(kind runner.FrameKind, channel uint32) func(*runner.FrameWriter) {
		return func(out *runner.FrameWriter) {
			for out.Send(runner.Frame{Kind: kind, Channel: channel, Payload: make([]byte, 1<<16)}) == nil {
			}
		}
	}
	for name, c := range map[string]struct {
		runner func(*runner.FrameWriter)
		want   KillReason
	}{
		"silence":                {func(*runner.FrameWriter) {}, KilledTimeout},
		"endless output":         {floods(runner.Stdout, 1), KilledTimeout},
		"ignoring a cancel":      {func(*runner.FrameWriter) {}, KilledCancelled},
		"endless data":           {floods(runner.Data, 1), KilledLost},
		"an endless figure":      {floods(runner.Figure, 0), KilledLost},
		"another call's result":  {says(runner.Done, 2, "{}"), KilledLost},
		"a broken report":        {says(runner.Done, 1, "{"), KilledLost},
		"an invented reason":     {says(runner.Done, 1, `{"reason":"\u001b[2J"}`), KilledLost},
		"a connection, unbidden": {says(runner.Open, 1, ""), KilledLost},
		"a job's connection":     {says(runner.Open, 1, "\x00\x00\x00\x07"), KilledLost},
		"a job's state":          {says(runner.State, 1, `{"pid":7}`), KilledLost},
		"endless pongs":          {floods(runner.Pong, 1), KilledLost},
	} {
		t.Run(name, func(t *testing.T) {
			host, peer := net.Pipe()
			defer host.Close()
			go func() {
				_, _ = peer.Read(make([]byte, 1))
				go c.runner(runner.NewFrameWriter(peer))
				_, _ = io.Copy(io.Discard, peer)
			}()
			wait := timeouts{start: time.Minute, overrun: time.Minute, cancel: time.Millisecond}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			switch c.want {
			case KilledTimeout:
				wait.overrun = 20 * time.Millisecond
			case KilledCancelled:
				cancel()
			}
			box := &container{timeouts: wait, kill: func() { host.Close() }, stderr: func() string { return "" }}
			box.stream = readStream(host, box.kill)
			x := &exchange{task: runner.Task{WantData: true}}
			x.run(ctx, box)
			if result := x.result(ctx.Err() != nil, box.info); result.KillReason != c.want || result.Success || result.ExitCode != exitKilled {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestCaptureKeepsWholeCharactersOfHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a\né世😀"))).Draw(t, "text")
		c := capture{limit: rapid.IntRange(1, 40).Draw(t, "limit")}
		for rest := []byte(text); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			c.add(rest[:n])
			rest = rest[n:]
		}
		head, rest, cut := strings.Cut(c.String(), "\n[…")
		_, tail, _ := strings.Cut(rest, "…]\n")
		kept := len(head) + len(tail)
		if cut != (len(text) > c.limit) || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) ||
			kept > c.limit || kept < min(len(text), c.limit-2*utf8.UTFMax) || !cut && head != text {
			t.Fatalf("got %q", c.String())
		}
	})
}

func TestJobStateIsNotBelieved(t *testing.T) {
	var got []JobState
	x := &exchange{state: func(state JobState) { got = append(got, state) }}
	for _, lie := range []string{`{`, `{"pid":1}`, `{"pid":-1}`, `{"pid":7,"ports":[0]}`, `{"pid":7,"ports":[65536]}`, `{"pid":7,"ports":["80"]}`} {
		if x.takeState([]byte(lie)) {
			t.Errorf("%s was taken", lie)
		}
	}
	if !x.takeState([]byte(`{"pid":7,"ports":[80`+strings.Repeat(",81", 1000)+`]}`)) || len(got) != 1 || len(got[0].Ports) != maxPorts {
		t.Errorf("got %v", got)
	}
}
