// Package service offers the sandbox over HTTP. By default, each request gets a container that no other has used.
package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// The size of the pool and of the queue when Config names none.
const (
	DefaultWorkers = 4
	DefaultQueue   = 64
)

// transferTimeout bounds reading a request and writing its answer, so that a stalled client cannot hold up a drain.
const transferTimeout = 30 * time.Second

// Config says what to serve.
type Config struct {
	// Sandbox is opened once for each request, with a private workspace. It may have no writable mount.
	Sandbox sandbox.Config
	// Token is the bearer token that /execute requires. It must not be empty.
	Token string
	// Screen is "block" (the default), "advise" or "off".
	Screen string
	// Redactor is applied to every answer. When it is nil, redaction is strict.
	Redactor *redact.Redactor
	// Workers is the number of containers, and Queue the number of requests that may wait for one.
	Workers, Queue int
	// Reuse lets a container serve one request after another, with [sandbox.Sandbox.Scrub] between them.
	Reuse bool
	// Log, when set, gets one JSON line for each execution.
	Log io.Writer
	// Ready, when set, is called once the first container has started.
	Ready func()
	// Warn, when set, is told of each limit that the engine does not enforce.
	Warn func(string)
}

// Serve answers requests on l until ctx ends, then finishes those that it has accepted and removes its containers.
// It closes l. It fails at once if the first container cannot be started.
func Serve(ctx context.Context, l net.Listener, c Config) error {
	defer l.Close()
	c, err := c.complete()
	if err != nil {
		return err
	}
	counts := newMetrics()
	containers, err := openPool(ctx, c, counts)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer containers.close()
	server := &http.Server{
		Handler: &handler{
			token: sha256.Sum256([]byte(c.Token)), screen: c.Screen, redactor: c.Redactor,
			pool: containers, admitted: make(chan struct{}, c.Workers+c.Queue), log: &executionLog{to: c.Log},
			metrics: counts,
		},
		ReadTimeout:    transferTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(l) }()
	if c.Ready != nil {
		c.Ready()
	}
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	return errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)))
}

// complete checks c and fills in its defaults.
func (c Config) complete() (Config, error) {
	c.Screen = cmp.Or(c.Screen, "block")
	switch {
	case c.Token == "" || strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return c, errors.New("the service needs a token of printable ASCII characters with no blanks")
	case c.Screen != "block" && c.Screen != "advise" && c.Screen != "off":
		return c, fmt.Errorf("unknown screening mode %q; use advise, block or off", c.Screen)
	case c.Workers < 0 || c.Queue < 0:
		return c, errors.New("the number of workers and the queue's length cannot be negative")
	}
	c.Workers, c.Queue = cmp.Or(c.Workers, DefaultWorkers), cmp.Or(c.Queue, DefaultQueue)
	c.Sandbox.Workspace, c.Sandbox.Cache, c.Sandbox.Fresh, c.Sandbox.KeepState = "", "", false, false
	if c.Warn == nil {
		c.Warn = func(string) {}
	}
	if c.Redactor == nil {
		var err error
		c.Redactor, err = redact.New(redact.Strict, "")
		if err != nil {
			return c, err
		}
	}
	// A key of this run's own keeps clients from working out what a placeholder stands for.
	c.Redactor = c.Redactor.WithKey([]byte(rand.Text()))
	return c, nil
}
