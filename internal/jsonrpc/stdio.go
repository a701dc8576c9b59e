// Package jsonrpc carries JSON-RPC by lines for the front ends that speak it. Their libraries pass over a bad line
// in silence, or hang up on it; here it is answered with an error, and only sound messages go on.
package jsonrpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxLine is below the limits of both libraries.
	MaxLine = 8 << 20
	// lastAnswers is how long requests get after the end of input, so that a few piped lines are answered.
	lastAnswers = 500 * time.Millisecond
	// lastWrites is how long after that a peer that has stopped reading may hold up the end.
	lastWrites = 2 * time.Second
)

// Stream is the connection as a library should see it: each Write is one message.
type Stream struct {
	sound *io.PipeReader
	out   io.Writer
	// turn is held by the write that is under way.
	turn       chan struct{}
	abandoned  chan struct{}
	unanswered atomic.Int64
	closing    sync.Once
}

// Open starts to read, until in or ctx ends. admit, when set, sees the messages in their order, and may keep one back.
func Open(ctx context.Context, in io.Reader, out io.Writer, admit func(Message) bool) *Stream {
	sound, pass := io.Pipe()
	s := &Stream{sound: sound, out: out, turn: make(chan struct{}, 1), abandoned: make(chan struct{})}
	end := func() {
		pass.Close()
		s.closing.Do(func() { time.AfterFunc(lastWrites, func() { close(s.abandoned) }) })
	}
	context.AfterFunc(ctx, end)
	// A read of standard input cannot be stopped, but the program is then ending.
	go func() {
		defer end()
		s.sift(bufio.NewReader(in), pass, admit)
		for start := time.Now(); s.unanswered.Load() > 0 && time.Since(start) < lastAnswers; {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return s
}

func (s *Stream) sift(in *bufio.Reader, pass io.Writer, admit func(Message) bool) {
	for {
		line, readErr := readLine(in)
		var err error
		if len(bytes.TrimSpace(line)) > 0 {
			err = s.take(line, pass, admit)
		}
		if err != nil || readErr != nil {
			return
		}
	}
}

func (s *Stream) take(line []byte, pass io.Writer, admit func(Message) bool) error {
	message, fault := parse(line)
	switch {
	case fault != nil:
		return s.write(Message{ID: message.ID, Error: fault}.line())
	case message.Method == "" && message.ID == nil, admit != nil && !admit(message):
		return nil
	case message.IsRequest():
		s.unanswered.Add(1)
	}
	_, err := pass.Write(message.line())
	return err
}

// readLine keeps no more of a line than shows that it is too long.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		piece, err := in.ReadSlice('\n')
		if len(line) <= MaxLine {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (s *Stream) Read(p []byte) (int, error) { return s.sound.Read(p) }

func (s *Stream) Write(line []byte) (int, error) {
	var message struct{ Method string }
	if json.Unmarshal(line, &message) == nil && message.Method == "" {
		defer s.unanswered.Add(-1)
	}
	if err := s.write(line); err != nil {
		return 0, err
	}
	return len(line), nil
}

func (s *Stream) write(line []byte) error {
	select {
	case s.turn <- struct{}{}:
	case <-s.abandoned:
		return io.ErrClosedPipe
	}
	line, written := bytes.Clone(line), make(chan error, 1)
	go func() {
		_, err := s.out.Write(line)
		written <- err
		<-s.turn
	}()
	select {
	case err := <-written:
		return err
	case <-s.abandoned:
		return io.ErrClosedPipe
	}
}

// Close ends the reading.
func (s *Stream) Close() error { return s.sound.Close() }
