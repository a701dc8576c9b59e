package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"sandpiper/internal/state"
)

// StoredLog is what a conversation's file holds.
type StoredLog struct {
	LogHeader
	Records []LogRecord
	// Notices name the lines that could not be read.
	Notices []string
}

// parse also returns how many bytes lie before a torn last line.
func parse(data []byte) (stored StoredLog, whole int, err error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	stored.LogHeader, err = parseHeader(first)
	if err != nil {
		return stored, 0, err
	}
	whole = len(data)
	number := 1
	for line := range bytes.Lines(rest) {
		number++
		record := LogRecord{Line: line}
		switch {
		case json.Unmarshal(line, &record) == nil && record.Type != "":
			stored.Records = append(stored.Records, record)
		case !bytes.HasSuffix(line, []byte("\n")):
			whole -= len(line)
			stored.Notices = append(stored.Notices,
				"The last line of this conversation was cut short by a crash, and was dropped.")
		case len(bytes.TrimSpace(line)) > 0:
			stored.Notices = append(stored.Notices,
				fmt.Sprintf("Line %d of this conversation is damaged, and was skipped.", number))
		}
	}
	return stored, whole, nil
}

func parseHeader(line []byte) (LogHeader, error) {
	var header LogHeader
	err := json.Unmarshal(line, &header)
	if err := state.CheckVersion("it", header.Format, LogFormat); err != nil {
		return header, err
	}
	if err != nil || header.Format < 1 {
		return header, errors.New("its first line is not a Sandpiper header")
	}
	return header, nil
}
