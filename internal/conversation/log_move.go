package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"
)

// OpensIn reports whether a conversation can go on in a workspace: its own, or another if its own is gone.
func (h LogHeader) OpensIn(workspace string) bool {
	_, err := os.Stat(h.Workspace)
	return h.Workspace == workspace || errors.Is(err, fs.ErrNotExist)
}

// Move gives a stored conversation the new path of its workspace. Only the first line changes.
func (l *Log) Move(workspace string) error {
	data, err := os.ReadFile(l.path)
	if err != nil {
		return err
	}
	first, records, _ := bytes.Cut(data, []byte("\n"))
	began := LogRecord{Time: time.Now()}
	_ = json.Unmarshal(first, &began) // it was read when the log was opened
	header := l.LogHeader
	header.Workspace, header.MovedFrom = workspace, l.Workspace
	line, err := EncodeRecord("conversation", began.Time, header)
	if err != nil {
		return err
	}
	old := l.file
	if err := l.replace(append(line, records...)); err != nil {
		return err
	}
	l.LogHeader = header
	return old.Close()
}
