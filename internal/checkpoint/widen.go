package checkpoint

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
)

// widening is a line of a widenLog.
type widening struct {
	Path raw    `json:"path"`
	From uint32 `json:"from"`
	To   uint32 `json:"to"`
}

// widenLog lists the modes that are changed for a moment, so that they can be put back after a kill.
type widenLog struct {
	name string
	mu   sync.Mutex
	file *os.File
}

func (l *widenLog) note(rel string, from, to uint32) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		l.file, err = os.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
	}
	return json.NewEncoder(l.file).Encode(widening{raw(rel), from, to})
}

func (l *widenLog) forget() {
	if l.file != nil {
		_ = errors.Join(l.file.Close(), os.Remove(l.name))
		l.file = nil
	}
}

func (l *widenLog) restore(d *disk) {
	data, err := os.ReadFile(l.name)
	if err != nil {
		return
	}
	for _, line := range slices.Backward(strings.Split(string(data), "\n")) {
		var w widening
		if json.Unmarshal([]byte(line), &w) != nil {
			continue
		}
		_ = d.at(w.Path, toList, func(dir int, name string) error {
			if now, err := statAt(dir, name); err != nil || now.perm() != w.To {
				return err
			}
			return chmodAt(dir, name, w.From)
		})
	}
	l.forget()
	_ = os.Remove(l.name)
}
