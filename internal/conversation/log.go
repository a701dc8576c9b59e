package conversation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sandpiper/internal/state"
)

// This file stores conversations as append-only JSON Lines, which are also the audit log.
// It knows the header and the envelope of a line; what the records mean is the agent's business.

// LogFormat is the version of the files that this build writes, and the newest that it reads.
const LogFormat = 1

// LogHeader is the first line of a conversation.
type LogHeader struct {
	Format    int    `json:"format"`
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	Title     string `json:"title"`
	// MovedFrom is where the workspace was, if it has been renamed.
	MovedFrom string `json:"moved_from,omitempty"`
}

// LogRecord is one line after the header.
type LogRecord struct {
	Type string    `json:"type"`
	Time time.Time `json:"time"`
	// Line is the whole JSON object.
	Line []byte `json:"-"`
}

// EncodeRecord returns value, a struct, as one line that starts with its type and time.
func EncodeRecord(kind string, at time.Time, value any) ([]byte, error) {
	var fields bytes.Buffer
	encoder := json.NewEncoder(&fields)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"type":%q,"time":%q`, kind, at.UTC().Format(time.RFC3339Nano))
	rest := fields.Bytes()[1:]
	if rest[0] != '}' {
		line = append(line, ',')
	}
	return append(line, rest...), nil
}

// Log is a conversation that is open for writing. Only one process at a time holds it.
type Log struct {
	LogHeader
	path string
	file *os.File // nil until the first record, so that an unused conversation leaves nothing behind
	size int64
	// unlisted is set until the name of a new file is on the disk too.
	unlisted bool
}

// Folder is where the conversation's long outputs and figures go.
func (l *Log) Folder() string { return folderOf(l.path) }

// Append writes one record. It survives the death of the process; after Sync, that of the machine too.
func (l *Log) Append(kind string, value any) error {
	if l.file == nil {
		if err := l.create(); err != nil {
			return err
		}
	}
	line, err := EncodeRecord(kind, time.Now(), value)
	if err != nil {
		return err
	}
	if _, err := l.file.Write(line); err != nil {
		// Half a line would swallow the next record.
		return errors.Join(err, l.file.Truncate(l.size))
	}
	l.size += int64(len(line))
	return nil
}

func (l *Log) create() error {
	header, err := EncodeRecord("conversation", time.Now(), l.LogHeader)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	return l.replace(header)
}

// replace gives a file the log's name only once it has its content and a lock.
// It cannot use state.WriteFile, because the file must stay open and locked.
func (l *Log) replace(content []byte) error {
	draft := l.path + ".new"
	file, err := openLocked(draft, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil && l.file != nil {
		err = file.Sync() // it takes the place of records that are on the disk
	}
	if err == nil {
		err = os.Rename(draft, l.path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(draft))
	}
	l.file, l.size, l.unlisted = file, int64(len(content)), true
	return nil
}

// Sync waits until the records are on the disk.
func (l *Log) Sync() error {
	if l.file == nil {
		return nil
	}
	if l.unlisted {
		if folder, err := os.Open(filepath.Dir(l.path)); err == nil {
			_ = folder.Sync() // some network file systems refuse it
			folder.Close()
		}
		l.unlisted = false
	}
	return l.file.Sync()
}

// Close lets another process open the conversation.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// ErrInUse means that another process has the conversation open.
var ErrInUse = errors.New("it is open in another Sandpiper")

func openLocked(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := state.TryLockOpen(file); err != nil {
		file.Close()
		if errors.Is(err, state.ErrLocked) {
			return nil, ErrInUse
		}
		return nil, err
	}
	return file, nil
}
