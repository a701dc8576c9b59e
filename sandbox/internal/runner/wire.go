package runner

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// This file is the protocol between the host and the runner.
//
// A frame is one byte of kind, a channel and a payload length as big-endian 32-bit numbers, then the payload.
// Code in the sandbox may have taken the runner over, so the host treats every frame as untrusted.

// FrameKind says what a frame is for.
type FrameKind byte

// Frames from the host. The channel is the call's number.
const (
	// Part is a piece of the next task's code, followed by its input.
	Part FrameKind = 'p'
	// Run holds a Task and starts it.
	Run FrameKind = 'r'
	// Cancel gives a job time to end by itself, unless it has a payload.
	Cancel FrameKind = 'c'
	Ping   FrameKind = 'g'
	// Last holds Python for the runner itself, which takes over its process and its stream.
	Last FrameKind = 'l'
	// Flush asks for a whole report on what an observed job has written.
	Flush FrameKind = 'w'
)

// Frames from the runner. The channel is the call's number, but for Figure it is the figure's.
const (
	Stdout FrameKind = 'O'
	Stderr FrameKind = 'E'
	// Data and Figure are pieces, to be joined.
	Data   FrameKind = 'D'
	Figure FrameKind = 'F'
	// State holds a JobState, first when the job has started.
	State FrameKind = 'S'
	// Writes holds a writes.Report. A whole one answers a Flush, and comes before Done.
	Writes FrameKind = 'W'
	// Done holds a Report and ends the call.
	Done FrameKind = 'Z'
	// Pong answers a Ping. On channel 0 it says that the runner has started.
	Pong FrameKind = 'G'
)

// Frames of tunnelled connections, in both directions. The channel is the connection's number.
const (
	// Open from the runner holds the 32-bit number of the job that connects, or 0 for the present call.
	// From the host it holds a 16-bit port, and a first Ack or a Close answers it.
	Open  FrameKind = '('
	Bytes FrameKind = '='
	// Ack holds a 32-bit count of bytes that were consumed, which the other side may now send again.
	Ack FrameKind = '+'
	// Shut ends one direction, and Close both.
	Shut  FrameKind = '.'
	Close FrameKind = ')'
)

// MaxPayload bounds a frame, and with it the memory that reading one takes.
const MaxPayload = 256 << 10

const headerSize = 9

// ErrProtocol is wrapped by every error that says that the runner broke the rules.
var ErrProtocol = errors.New("the runner broke the protocol")

// Frame is one message.
type Frame struct {
	Kind    FrameKind
	Channel uint32
	Payload []byte
}

// FrameReader decodes frames.
type FrameReader struct {
	in      *bufio.Reader
	payload []byte
}

// NewFrameReader returns a reader of the frames in a stream.
func NewFrameReader(in io.Reader) *FrameReader { return &FrameReader{in: bufio.NewReader(in)} }

// Next returns the next frame, whose payload is valid until the next call.
func (r *FrameReader) Next() (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[5:])
	if size > MaxPayload {
		return Frame{}, fmt.Errorf("%w: a frame of %d bytes", ErrProtocol, size)
	}
	if int(size) > cap(r.payload) {
		r.payload = make([]byte, size)
	}
	payload := r.payload[:size]
	if _, err := io.ReadFull(r.in, payload); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return Frame{}, err
	}
	return Frame{FrameKind(header[0]), binary.BigEndian.Uint32(header[1:]), payload}, nil
}

// FrameWriter encodes frames. It is safe for concurrent use.
type FrameWriter struct {
	mu  sync.Mutex
	out io.Writer
}

// NewFrameWriter returns a writer of frames to a stream.
func NewFrameWriter(out io.Writer) *FrameWriter { return &FrameWriter{out: out} }

// Send writes the frames in one piece, splitting any payload that is too large for one.
func (w *FrameWriter) Send(frames ...Frame) error {
	var encoded []byte
	for _, f := range frames {
		for first := true; first || len(f.Payload) > 0; first = false {
			size := min(len(f.Payload), MaxPayload)
			encoded = append(encoded, byte(f.Kind))
			encoded = binary.BigEndian.AppendUint32(encoded, f.Channel)
			encoded = binary.BigEndian.AppendUint32(encoded, uint32(size))
			encoded = append(encoded, f.Payload[:size]...)
			f.Payload = f.Payload[size:]
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.out.Write(encoded)
	return err
}
