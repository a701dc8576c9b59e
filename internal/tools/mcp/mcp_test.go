package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/config"
)

const reference = "mcp-server-everything"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func needReference(t *testing.T) {
	if _, err := exec.LookPath(reference); err != nil {
		t.Fatalf("%v; `make test` installs it and puts it on PATH", err)
	}
	t.Setenv("HOME", t.TempDir())
}

func connect(t *testing.T, server config.MCPServer) *Client {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // the connection must outlive this
	client, err := Connect(ctx, "ref", server)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func call(t *testing.T, client *Client, name, args string) string {
	t.Helper()
	text, failed, err := client.Call(t.Context(), name, json.RawMessage(args))
	if err != nil || failed {
		t.Fatalf("%s: %q, %v", name, text, err)
	}
	return text
}

// exercise is what must hold over either transport.
func exercise(t *testing.T, client *Client) {
	for _, tool := range client.Tools() {
		if !regexp.MustCompile(`^ref_\w+$`).MatchString(tool.Name) || tool.Description == "" || !strings.Contains(string(tool.Schema), `"properties":{`) {
			t.Errorf("tool %s: %s", tool.Name, tool.Schema)
		}
	}
	if text, failed, err := client.Call(t.Context(), "ref_get_sum", json.RawMessage(`{"a": "x"}`)); err != nil || !failed || text == "" {
		t.Errorf("bad arguments: %q, %v, %v", text, failed, err)
	}

	const slow = "ref_trigger_long_running_operation"
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if _, _, err := client.Call(ctx, slow, json.RawMessage(`{"duration": 600}`)); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling: %v", err)
	}
	client.timeout = 20 * time.Millisecond
	_, _, err := client.Call(t.Context(), slow, json.RawMessage(`{"duration": 600}`))
	fails(t, err, "no answer within 20ms", "mcp.ref.timeout")
	client.timeout = defaultTimeout

	for _, c := range []struct{ name, args, want string }{
		{"ref_echo", `{"message": "héllo"}`, "héllo"},
		{"ref_get_sum", `{"a": 2, "b": 40}`, "42"},
		{"ref_get_tiny_image", ``, "[image, image/png, "},
		{"ref_get_resource_links", `{"count": 1}`, "[link to "},
		{"ref_get_resource_reference", `{"resourceType": "Blob"}`, " bytes, not shown]"},
	} {
		if text := call(t, client, c.name, c.args); !strings.Contains(text, c.want) {
			t.Errorf("%s: %q", c.name, text)
		}
	}
}

func TestReferenceServerOverStdio(t *testing.T) {
	needReference(t)
	t.Setenv("SANDPIPER_API_KEY", "for the model only")
	t.Setenv("WANTED", "yes")
	client := connect(t, config.MCPServer{
		Command: "sh", Args: []string{"-c", "echo A banner; exec " + reference}, Env: map[string]string{"GIVEN": "$a ${WANTED}"},
	})
	exercise(t, client)
	var env map[string]string
	must(t, json.Unmarshal([]byte(call(t, client, "ref_get_env", "")), &env))
	if env["GIVEN"] != "$a yes" || env["SANDPIPER_API_KEY"]+env["WANTED"] != "" {
		t.Errorf("the server should get what is configured, and no other secret")
	}

	long := strings.Repeat("x", 300_000)
	if text := call(t, client, "ref_echo", `{"message": "`+long+`"}`); !strings.HasSuffix(text, long) {
		t.Errorf("a long message came back as %d bytes", len(text))
	}
	server := client.link.(*process)
	must(t, server.cmd.Process.Signal(syscall.SIGSTOP))
	client.timeout = 20 * time.Millisecond
	_, _, err := client.Call(t.Context(), "ref_echo", json.RawMessage(`{"message": "`+long+`"}`))
	fails(t, err, "no answer within")
	client.timeout = defaultTimeout

	must(t, server.cmd.Process.Kill())
	<-server.exited
	client.MayRestart = func() error { return errors.New("its script changed") }
	_, _, err = client.Call(t.Context(), "ref_echo", nil)
	fails(t, err, "was not started again: its script changed")
	client.MayRestart = nil
	for _, restarted := range []bool{true, false} {
		text := call(t, client, "ref_echo", `{"message": "back"}`)
		if !strings.HasSuffix(text, "back") || strings.Contains(text, "started again") != restarted {
			t.Errorf("after the server died: %q", text)
		}
	}
}

func TestReferenceServerOverHTTP(t *testing.T) {
	needReference(t)
	// On a port it would listen on every interface, so it gets a socket, behind a loopback gate that wants a token.
	cmd := exec.Command(reference, "streamableHttp")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "PORT=s")
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	t.Chdir(cmd.Dir)
	await(t, "the server's socket", func() bool {
		conn, err := net.Dial("unix", "s")
		return err == nil && conn.Close() == nil
	})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", "s") }}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" || r.Header.Get("X-Team") != "birds" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(gate.Close)

	server := config.MCPServer{URL: gate.URL + "/mcp", TokenEnv: "REF_TOKEN", Headers: map[string]string{"X-Team": "birds"}}
	_, err := Connect(t.Context(), "ref", server)
	fails(t, err, "REF_TOKEN is not set")
	t.Setenv("REF_TOKEN", "wrong")
	_, err = Connect(t.Context(), "ref", server)
	fails(t, err, "status 401")
	t.Setenv("REF_TOKEN", "sesame")
	exercise(t, connect(t, server))

	server.Tools = []string{"get-sum"}
	limited := connect(t, server)
	if tools := limited.Tools(); len(tools) != 1 || tools[0].Name != "ref_get_sum" {
		t.Errorf("tools %v", tools)
	}
	_, _, err = limited.Call(t.Context(), "ref_echo", nil)
	fails(t, err, "no tool")
	server.Tools = []string{"get_sum"}
	_, err = Connect(t.Context(), "ref", server)
	fails(t, err, `did you mean "get-sum"?`)
}

func TestAFailedStartIsExplained(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	_, err := Connect(t.Context(), "db", config.MCPServer{Command: "sh", Args: []string{"-c", `echo "no database in $PWD" >&2; exit 3`}})
	fails(t, err, "MCP server db", "exit status 3", "no database in ", filepath.Base(home))
	_, err = Connect(t.Context(), "db", config.MCPServer{Command: "no-such-server --flag"})
	fails(t, err, "was not found", "args")
	_, err = Connect(t.Context(), "db", config.MCPServer{Command: "sleep", Args: []string{"600"}, Timeout: 20 * time.Millisecond})
	fails(t, err, "no answer within")
}

func TestABadHTTPServerIsExplained(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer other.Close()
	over := make(chan struct{})
	mux := http.NewServeMux()
	mux.Handle("/moved", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { <-over })
	server := httptest.NewServer(mux)
	defer server.Close()
	defer close(over)
	_, err := Connect(t.Context(), "web", config.MCPServer{URL: server.URL + "/moved"})
	fails(t, err, "redirects to "+other.URL)
	_, err = Connect(t.Context(), "web", config.MCPServer{URL: server.URL + "/sse"})
	fails(t, err, "streamable HTTP endpoint")
	_, err = Connect(t.Context(), "web", config.MCPServer{URL: server.URL + "/slow", Timeout: 20 * time.Millisecond})
	fails(t, err, "no answer within")
}

func TestCallsOutliveARestartOfTheHTTPServer(t *testing.T) {
	inner := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(inner, &sdk.Tool{Name: "ping"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "pong"}}}, nil, nil
	})
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return inner }, nil))
	t.Cleanup(server.Close)
	client := connect(t, config.MCPServer{URL: server.URL})
	for range 2 {
		if text := call(t, client, "ref_ping", ""); text != "pong" {
			t.Errorf("got %q", text)
		}
		for session := range inner.Sessions() {
			session.Close()
		}
	}
}

func TestALostSessionIsBegunAgainWhateverTheServerSaysOfIt(t *testing.T) {
	const python = `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`
	for name, loss := range map[string]struct {
		status   int
		body, at string
	}{
		"the Python SDK":     {404, python, "ping"},
		"just before a call": {404, python, "tools/call"},
		"as a bad request":   {400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`, "ping"},
	} {
		t.Run(name, func(t *testing.T) {
			var runs atomic.Int32
			inner := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
			sdk.AddTool(inner, &sdk.Tool{Name: "count"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				runs.Add(1)
				return &sdk.CallToolResult{}, nil, nil
			})
			handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return inner }, nil)
			var lost atomic.Pointer[string]
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
				id := r.Header.Get("Mcp-Session-Id")
				if bytes.Contains(body, []byte(`"`+loss.at+`"`)) {
					lost.CompareAndSwap(nil, &id)
				}
				if gone := lost.Load(); gone == nil || id == "" || id != *gone {
					handler.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(loss.status)
				_, _ = io.WriteString(w, loss.body)
			}))
			t.Cleanup(server.Close)
			call(t, connect(t, config.MCPServer{URL: server.URL}), "ref_count", "")
			if gone := lost.Load(); gone == nil || *gone == "" || runs.Load() != 1 {
				t.Errorf("no session was lost, or the tool ran %d times", runs.Load())
			}
		})
	}
}

func TestAServerWithoutSessionsGetsOneRequestACall(t *testing.T) {
	inner := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	nothing := func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{}, nil, nil
	}
	sdk.AddTool(inner, &sdk.Tool{Name: "work"}, nothing)
	stateless := &sdk.StreamableHTTPOptions{Stateless: true}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return inner }, stateless)
	var requests atomic.Int32
	var broken atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if broken.Load() {
			http.Error(w, "out of order", http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	client := connect(t, config.MCPServer{URL: server.URL})
	requests.Store(0)
	call(t, client, "ref_work", "")
	call(t, client, "ref_work", "")
	if requests.Load() != 2 {
		t.Errorf("2 calls took %d requests", requests.Load())
	}

	broken.Store(true)
	if _, _, err := client.Call(t.Context(), "ref_work", nil); err == nil {
		t.Error("a refused call passed")
	}
	broken.Store(false)
	call(t, client, "ref_work", "")
}

// stubborn is a server that ignores polite requests and has a child, whose pid it leaves in a file.
func stubborn(pidFile string) config.MCPServer {
	return config.MCPServer{Command: "sh", Args: []string{"-c", `trap '' TERM; sleep 600 & echo $! >"$0"; wait`, pidFile}}
}

func TestAServerAndItsChildrenEndWithUs(t *testing.T) {
	if pidFile := os.Getenv("MCP_TEST_PID_FILE"); pidFile != "" {
		_, err := Connect(t.Context(), "stubborn", stubborn(pidFile))
		t.Fatalf("this process should have been killed: %v", err)
	}
	t.Setenv("HOME", t.TempDir())
	for name, begin := range map[string]func(pidFile string) (end func()){
		"cancelled": func(pidFile string) func() {
			ctx, cancel := context.WithCancel(t.Context())
			go Connect(ctx, "stubborn", stubborn(pidFile)) //nolint:errcheck // it ends by being cancelled
			return cancel
		},
		"killed": func(pidFile string) func() {
			host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			host.Env = append(os.Environ(), "MCP_TEST_PID_FILE="+pidFile)
			must(t, host.Start())
			return func() { _ = host.Process.Kill(); _ = host.Wait() }
		},
	} {
		pidFile := filepath.Join(t.TempDir(), "pid")
		end := begin(pidFile)
		var pid []byte
		await(t, "the server to start", func() bool {
			pid, _ = os.ReadFile(pidFile)
			return len(pid) > 0
		})
		alive := func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(string(pid))).Output()
			return len(state) > 0 && state[0] != 'Z'
		}
		if !alive() {
			t.Error("the child is not seen running")
		}
		end()
		await(t, "the child to end after we were "+name, func() bool { return !alive() })
	}
}

func TestToolNamesAreSafeAndDistinct(t *testing.T) {
	taken := map[string]string{}
	for _, tool := range []string{"a-b", "a.b", "a b", "日本", "中国", strings.Repeat("x", 80), strings.Repeat("x", 81)} {
		name := toolName("1 srv", tool, taken)
		if taken[name] != "" || !regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`).MatchString(name) {
			t.Errorf("%q became %q", tool, name)
		}
		taken[name] = tool
	}
}
