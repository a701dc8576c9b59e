package service

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"sandpiper/sandbox"
)

// entry is one line of the log. It holds no code, input or output, which may hold secrets.
type entry struct {
	Version    int              `json:"version"`
	Time       time.Time        `json:"time"`
	ID         string           `json:"id"`
	Client     string           `json:"client"`
	Tool       sandbox.Language `json:"tool_name"`
	CodeSHA256 string           `json:"code_sha256"`
	CodeBytes  int              `json:"code_bytes"`
	QueuedMS   int64            `json:"queued_ms"`

	Success         bool                  `json:"success"`
	Blocked         bool                  `json:"blocked"`
	ExitCode        int                   `json:"exit_code"`
	KillReason      sandbox.KillReason    `json:"kill_reason"`
	ExecutionTimeMS int64                 `json:"execution_time_ms"`
	ResourceUsage   sandbox.ResourceUsage `json:"resource_usage"`
	Connections     []sandbox.Connection  `json:"connections,omitempty"`
	// Failure says why the service could not run the call.
	Failure string `json:"failure,omitempty"`
}

func newEntry(client string, call sandbox.Call) *entry {
	return &entry{
		Version: 1, Time: time.Now(), ID: rand.Text(), Client: client, Tool: call.Language,
		CodeSHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(call.Code))), CodeBytes: len(call.Code),
	}
}

func (e *entry) dequeued() { e.QueuedMS = time.Since(e.Time).Milliseconds() }

func (e *entry) ended(resp response, failure error) {
	e.Success, e.Blocked, e.ExitCode, e.KillReason = resp.Success, resp.Blocked, resp.ExitCode, resp.KillReason
	e.ExecutionTimeMS, e.ResourceUsage, e.Connections = resp.ExecutionTimeMS, resp.ResourceUsage, resp.Connections
	if failure != nil {
		e.ExitCode, e.Failure = -1, failure.Error()
	}
}

func (e *entry) outcome() string {
	switch {
	case e.Failure != "":
		return "unavailable"
	case e.Blocked:
		return "blocked"
	case e.KillReason != "":
		return string(e.KillReason)
	case e.Success:
		return "succeeded"
	}
	return "failed"
}

type executionLog struct {
	mu sync.Mutex
	to io.Writer
}

func (l *executionLog) write(e *entry) {
	if l.to == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = json.NewEncoder(l.to).Encode(e) // a full log must not withhold the result of a call that ran
}
