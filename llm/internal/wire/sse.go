package wire

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// MaxEventBytes is the largest event, in bytes.
const MaxEventBytes = 16 << 20

// Event is one message of a stream.
type Event struct {
	// Name is "error" for the error: lines of older llama.cpp builds, too.
	Name string
	Data []byte
}

// EventReader splits a stream into events.
type EventReader struct {
	lines   *bufio.Scanner
	afterCR bool
}

// NewEventReader reads events from r.
func NewEventReader(r io.Reader) *EventReader {
	reader := &EventReader{lines: bufio.NewScanner(r)}
	reader.lines.Buffer(nil, MaxEventBytes)
	reader.lines.Split(reader.split)
	return reader
}

// split ends lines at LF, CRLF or CR, and never waits to see whether an LF follows a CR.
func (r *EventReader) split(data []byte, atEOF bool) (int, []byte, error) {
	start := 0
	if r.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	i := bytes.IndexAny(data[start:], "\r\n")
	if i >= 0 {
		r.afterCR = data[start+i] == '\r'
		return start + i + 1, data[start : start+i], nil
	}
	if atEOF && len(data) > start {
		return len(data), data[start:], nil
	}
	return 0, nil, nil
}

// Next returns the next event that has data, or io.EOF. The last one needs no blank line after it, so it may be torn.
func (r *EventReader) Next() (Event, error) {
	var event Event
	for r.lines.Scan() {
		line := bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF"))
		if len(line) == 0 {
			if len(event.Data) > 0 {
				return event, nil
			}
			event = Event{}
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Name = string(value)
		case "error":
			event.Name = "error"
			fallthrough
		case "data":
			if len(event.Data) > 0 {
				event.Data = append(event.Data, '\n')
			}
			event.Data = append(event.Data, value...)
			if len(event.Data) > MaxEventBytes {
				return Event{}, fmt.Errorf("an event is larger than %d MiB", MaxEventBytes>>20)
			}
		}
	}
	if err := r.lines.Err(); err != nil {
		return Event{}, err
	}
	if len(event.Data) > 0 {
		return event, nil
	}
	return Event{}, io.EOF
}
