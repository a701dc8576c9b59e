package runner

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func encode(t testing.TB, frames ...Frame) []byte {
	var out bytes.Buffer
	if err := NewFrameWriter(&out).Send(frames...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Whatever arrives, the frames that are read are bounded and are exactly the bytes that were sent.
func FuzzReader(f *testing.F) {
	f.Add(encode(f, Frame{Stdout, 1, []byte("1\n")}, Frame{Done, 1, []byte("{}")}))
	f.Add(encode(f, Frame{Kind: Open, Channel: 1}, Frame{Bytes, 1, []byte("GET")}, Frame{Ack, 1, []byte{255, 255, 255, 255}}, Frame{Kind: Shut, Channel: 1}))
	f.Add([]byte("O\x00\x00\x00\x01\xff\xff\xff\xff"))
	f.Add([]byte("O\x00\x00\x00\x01\x00\x00\x00\x05"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reader := NewFrameReader(bytes.NewReader(stream))
		tunnel := NewTunnel(NewFrameWriter(io.Discard), func(conn io.ReadWriteCloser) { _, _ = io.Copy(conn, conn) })
		defer tunnel.Close()
		for {
			frame, err := reader.Next()
			if err != nil {
				if errors.Is(err, io.EOF) != (len(stream) == 0) {
					t.Fatalf("%v with %d bytes left", err, len(stream))
				}
				return
			}
			var found bool
			stream, found = bytes.CutPrefix(stream, encode(t, frame))
			if !found || len(frame.Payload) > MaxPayload {
				t.Fatalf("read a frame that was not sent: %+v", frame)
			}
			if err := tunnel.Handle(frame); err != nil && !errors.Is(err, ErrProtocol) {
				t.Fatal(err)
			}
		}
	})
}

func TestLargePayloadIsSplit(t *testing.T) {
	reader := NewFrameReader(bytes.NewReader(encode(t, Frame{Part, 7, make([]byte, MaxPayload+3)})))
	for _, want := range []int{MaxPayload, 3} {
		if frame, err := reader.Next(); err != nil || len(frame.Payload) != want || frame.Channel != 7 {
			t.Fatalf("got %d bytes, %v; want %d", len(frame.Payload), err, want)
		}
	}
}

func TestConnectionCannotOverrunItsWindow(t *testing.T) {
	stalled := make(chan struct{})
	tunnel := NewTunnel(NewFrameWriter(io.Discard), func(io.ReadWriteCloser) { <-stalled })
	defer tunnel.Close()
	defer close(stalled)
	for _, frame := range []Frame{{Kind: Open, Channel: 1}, {Bytes, 1, make([]byte, window)}} {
		if err := tunnel.Handle(frame); err != nil {
			t.Fatal(err)
		}
	}
	if err := tunnel.Handle(Frame{Bytes, 1, []byte{0}}); !errors.Is(err, ErrProtocol) {
		t.Fatalf("got %v", err)
	}
}
