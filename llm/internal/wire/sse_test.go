package wire

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(r io.Reader) (string, error) {
	var all strings.Builder
	for events := NewEventReader(r); ; {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return all.String(), nil
		} else if err != nil {
			return all.String(), err
		}
		fmt.Fprintf(&all, "%s(%s)", event.Name, event.Data)
	}
}

var streams = map[string]string{
	"data: a\n\ndata:b\n\n":                  "(a)(b)",
	"\uFEFFdata: a\r\ndata:  b\r\n\r\n":      "(a\n b)",
	"data: a\r\rdata: b":                     "(a)(b)",
	": ping\n\nevent: x\n\nid: 1\ndata: a\n": "(a)",
	"error: a\n\nevent: error\ndata: b\n\n":  "error(a)error(b)",
	"data\n\n\n":                             "",
}

func TestEvents(t *testing.T) {
	for stream, want := range streams {
		if got, err := readAll(strings.NewReader(stream)); got != want || err != nil {
			t.Errorf("%q gave %q, %v", stream, got, err)
		}
	}
}

func TestReadErrorsAndHugeEventsFail(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := readAll(broken); got != "(a)" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := readAll(strings.NewReader(strings.Repeat("data: "+strings.Repeat("x", 1<<20)+"\n", 17))); err == nil {
		t.Error("an event of 17 MiB was accepted")
	}
}

func FuzzReader(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole, err := readAll(strings.NewReader(stream))
		if err != nil {
			t.Fatal(err)
		}
		unix := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)
		for _, r := range []io.Reader{iotest.OneByteReader(strings.NewReader(stream)), strings.NewReader(unix)} {
			if got, err := readAll(r); got != whole || err != nil {
				t.Fatalf("%q gave %q, then %q, %v", stream, whole, got, err)
			}
		}
	})
}
