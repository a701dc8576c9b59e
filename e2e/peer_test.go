package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

// message is a line of JSON-RPC from the program.
type message struct {
	JSONRPC, Method string
	ID              json.RawMessage
	Params, Result  json.RawMessage
	Error           *struct {
		Code    int
		Message string
	}
	line string
}

// peer speaks JSON-RPC to the program by hand, so that it can also send what no library would.
type peer struct {
	t        *testing.T
	command  *exec.Cmd
	in       io.WriteCloser
	lines    chan string
	requests int
	// heard has the lines so far, and answer is given each request of the program.
	heard  []message
	answer func(message)
}

func (u *user) speak(args ...string) *peer {
	p := &peer{t: u.t, command: u.command(args...), lines: make(chan string, 1<<16)}
	p.command.Stderr = os.Stderr
	p.in, _ = p.command.StdinPipe()
	out, _ := p.command.StdoutPipe()
	if err := p.command.Start(); err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(out); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				p.lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	u.t.Cleanup(func() {
		_ = p.command.Process.Kill() // it has mostly ended
		_ = p.command.Wait()
	})
	return p
}

func (p *peer) write(line string) {
	p.t.Helper()
	if _, err := io.WriteString(p.in, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) send(fields object) {
	fields["jsonrpc"] = "2.0"
	line, _ := json.Marshal(fields)
	p.write(string(line))
}

func (p *peer) notify(method string, params any) { p.send(object{"method": method, "params": params}) }

func (p *peer) begin(method string, params any) int {
	p.requests++
	p.send(object{"id": p.requests, "method": method, "params": params})
	return p.requests
}

// next fails on any line that is not JSON-RPC.
func (p *peer) next() (m message, more bool) {
	p.t.Helper()
	select {
	case m.line, more = <-p.lines:
	case <-time.After(3 * time.Minute):
		p.t.Fatalf("no message came after:\n%s", p.since(0))
	}
	if more && (json.Unmarshal([]byte(m.line), &m) != nil || m.JSONRPC != "2.0") {
		p.t.Fatalf("standard output has %q", m.line)
	}
	p.heard = append(p.heard, m)
	return m, more
}

func (p *peer) until(wanted func(message) bool) message {
	p.t.Helper()
	for {
		switch m, more := p.next(); {
		case !more:
			p.t.Fatalf("the program ended after:\n%s", p.since(0))
		case wanted(m):
			return m
		case m.Method != "" && m.ID != nil:
			p.answer(m)
		}
	}
}

func (p *peer) await(id any) message {
	p.t.Helper()
	return p.until(func(m message) bool { return m.Method == "" && string(m.ID) == fmt.Sprint(id) })
}

func (p *peer) call(method string, params any) string {
	p.t.Helper()
	m := p.await(p.begin(method, params))
	if m.Error != nil {
		p.t.Fatalf("%s: %s", method, m.line)
	}
	return string(m.Result)
}

func (p *peer) refuses(id any, code int, cause string) {
	p.t.Helper()
	if m := p.await(id); m.Error == nil || m.Error.Code != code || !strings.Contains(m.Error.Message, cause) {
		p.t.Fatalf("want the error %d with %q, got %s", code, cause, m.line)
	}
}

func (p *peer) since(n int) (lines string) {
	for _, m := range p.heard[n:] {
		lines += m.line
	}
	return lines
}

// sendsBadLines checks the answer to each line that is no JSON-RPC.
func (p *peer) sendsBadLines() {
	p.t.Helper()
	const start = `{"jsonrpc":"2.0","id":90,`
	for _, bad := range []struct {
		line, id string
		code     int
		cause    string
	}{
		{`{"jsonrpc":`, "null", -32700, "not valid JSON"},
		{"\xff\x00", "null", -32700, "not valid JSON"},
		{`[]`, "null", -32600, "one JSON object"},
		{`null`, "null", -32600, "one JSON object"},
		{`{"id":90,"method":"ping"}`, "90", -32600, `"jsonrpc"`},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", -32600, `"id"`},
		{`{"jsonrpc":"2.0","id":1e999,"method":"ping"}`, "null", -32600, `"id"`},
		{start + `"method":7}`, "90", -32600, `"method"`},
		{start + `"METHOD":"ping"}`, "90", -32600, `"method"`},
		{start + `"method":"ping","params":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}", "90", -32600, "nested"},
		{start + `"method":"ping","params":"` + strings.Repeat("x", 17<<20) + `"}`, "90", -32600, "8 MiB"},
		{"\n" + `{"jsonrpc":"2.0","id":null,"error":7}` + "\n" + start + `"error":"x"}` + "\n" + start + `"method":"no/such"}  ` + "\r", "90", -32601, "no/such"},
	} {
		p.write(bad.line)
		p.refuses(bad.id, bad.code, bad.cause)
	}
}

// leaves closes the program's input, which must end it and its containers.
func (p *peer) leaves(u *user) {
	p.t.Helper()
	p.in.Close()
	for more := true; more; {
		_, more = p.next()
	}
	if err := p.command.Wait(); err != nil {
		p.t.Fatal(err)
	}
	eventually(p.t, "the containers are gone", func() bool { return u.containers() == "" })
}
