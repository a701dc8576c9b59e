// Package mcp connects to Model Context Protocol servers and offers their tools. They run outside the sandbox.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/config"
)

const (
	defaultTimeout = time.Minute
	// maxTools ends the listing of a server that pages for ever.
	maxTools = 1000
)

// Tool is one tool of a server.
type Tool struct {
	// Name is server_tool, in characters and at a length that every model API takes.
	Name        string
	Description string
	Schema      json.RawMessage
}

// Client is a connection to one server. Its calls, and Close, take turns.
type Client struct {
	// MayRestart, when set, can forbid starting a server again that has stopped.
	MayRestart func() error

	name    string
	server  config.MCPServer
	timeout time.Duration
	// calling is held through a call, which may replace the link and the session.
	calling        sync.Mutex
	link           link
	session        atomic.Pointer[sdk.ClientSession]
	lastCallFailed bool
	tools          []Tool
	// remote maps each Tool.Name to the name that the server knows.
	remote map[string]string
}

// link is the way to a server: a process or a URL.
type link interface {
	transport() sdk.Transport
	// explain adds what the link knows about why a request failed.
	explain(error) error
	close()
}

// Connect starts or dials a server and lists its tools. ctx bounds only the connecting.
func Connect(ctx context.Context, name string, server config.MCPServer) (*Client, error) {
	c := &Client{
		name: name, server: server, timeout: cmp.Or(server.Timeout, defaultTimeout), remote: map[string]string{},
	}
	offered, err := c.connect(ctx)
	if err == nil {
		err = c.adopt(offered, server.Tools)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) connect(ctx context.Context) (offered []*sdk.Tool, err error) {
	var made link
	if c.server.URL != "" {
		made, err = dial(c.server)
	} else {
		made, err = start(c.server)
	}
	if err != nil {
		return nil, fmt.Errorf("MCP server %s: %w", c.name, err)
	}
	c.link = made
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	// The SDK's clean-up after a failed start can wait on the server, so the link is cut as soon as time is up.
	keep := context.AfterFunc(limited, made.close)
	offered, err = c.open(limited)
	if !keep() {
		err = limited.Err()
	}
	if err != nil {
		err = c.failure(ctx, limited, err)
		made.close()
	}
	return offered, err
}

// revive starts a stdio server again if it has stopped, and returns what to say about that.
func (c *Client) revive(ctx context.Context) (notice string, err error) {
	server, isProcess := c.link.(*process)
	if !isProcess || !server.stopped() {
		return "", nil
	}
	server.close()
	if c.MayRestart != nil {
		if err := c.MayRestart(); err != nil {
			return "", fmt.Errorf("MCP server %s has stopped, and was not started again: %w", c.name, err)
		}
	}
	_, err = c.connect(ctx)
	return "[The server had stopped and was started again, so what it held in memory is gone.]\n", err
}

// greet does the protocol's handshake, and so begins a session, in place of any earlier one.
func (c *Client) greet(ctx context.Context) error {
	// No capabilities: a server gets neither our folders nor our model.
	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "sandpiper", Version: "1"}, options)
	session, err := client.Connect(ctx, c.link.transport(), nil)
	if err != nil {
		return err
	}
	earlier := c.session.Swap(session)
	if earlier != nil {
		_ = earlier.Close()
	}
	return nil
}

func (c *Client) open(ctx context.Context) (offered []*sdk.Tool, err error) {
	if err := c.greet(ctx); err != nil {
		return nil, err
	}
	for tool, err := range c.session.Load().Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		offered = append(offered, tool)
		if len(offered) > maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
	}
	return offered, nil
}

// adopt keeps the tools that the settings ask for, sorted so that the prompt is the same from run to run.
func (c *Client) adopt(offered []*sdk.Tool, wanted []string) error {
	slices.SortStableFunc(offered, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	offered = slices.CompactFunc(offered, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	var names []string
	for _, tool := range offered {
		names = append(names, tool.Name)
		if len(wanted) > 0 && !slices.Contains(wanted, tool.Name) {
			continue
		}
		name := toolName(c.name, tool.Name, c.remote)
		c.remote[name] = tool.Name
		c.tools = append(c.tools, Tool{
			Name: name, Description: cmp.Or(tool.Description, tool.Title), Schema: schema(tool.InputSchema),
		})
	}
	for _, name := range wanted {
		if slices.Contains(names, name) {
			continue
		}
		advice := "it has " + cmp.Or(strings.Join(names, ", "), "none")
		near := config.Nearest(name, names)
		if near != "" {
			advice = fmt.Sprintf("did you mean %q?", near)
		}
		return fmt.Errorf("MCP server %s has no tool %q, which mcp.%s.tools lists; %s", c.name, name, c.name, advice)
	}
	return nil
}

// Tools returns the tools that the server had when we connected.
func (c *Client) Tools() []Tool { return slices.Clone(c.tools) }

// Call runs the tool with this Tool.Name. failed means that the server refused the call or reported an error,
// which text then holds. An error means that no answer came, so the call may or may not have run.
func (c *Client) Call(ctx context.Context, name string, args json.RawMessage) (text string, failed bool, err error) {
	remote, ok := c.remote[name]
	if !ok {
		return "", false, fmt.Errorf("MCP server %s has no tool %q", c.name, name)
	}
	if len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	c.calling.Lock()
	defer c.calling.Unlock()
	notice, err := c.revive(ctx)
	if err != nil {
		return "", false, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	result, err := c.sendInSession(limited, &sdk.CallToolParams{Name: remote, Arguments: args})
	if err == nil {
		return notice + resultText(result), result.IsError, nil
	}
	var refusal *jsonrpc.Error
	fromServer := []int64{jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInternalError}
	if errors.As(err, &refusal) && slices.Contains(fromServer, refusal.Code) {
		return notice + refusal.Message, true, nil
	}
	return "", false, c.failure(ctx, limited, err)
}

// sendInSession begins a new session with an HTTP server that has restarted, or has let ours expire.
// Statuses decide, since the SDK's errors vary with the body that a server puts beside them.
func (c *Client) sendInSession(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	web, overHTTP := c.link.(*endpoint)
	if !overHTTP {
		return c.send(ctx, params)
	}
	if c.needsNewSession(ctx, web) {
		if err := c.greet(ctx); err != nil {
			return nil, err
		}
	}
	web.status.Store(0)
	result, err := c.send(ctx, params)
	c.lastCallFailed = err != nil
	if err == nil || web.status.Load() != http.StatusNotFound {
		return result, err
	}
	// A call that was answered with 404 did not run.
	if err := c.greet(ctx); err != nil {
		return nil, err
	}
	return c.send(ctx, params)
}

func (c *Client) needsNewSession(ctx context.Context, web *endpoint) bool {
	session := c.session.Load()
	// A server that gave no session id has no session to lose, and since 2026-07-28 the protocol has no ping.
	// But the SDK closes its own side after some failures.
	if session.ID() == "" {
		return c.lastCallFailed
	}
	// Some servers answer 400 for an unknown session. To a call that could mean anything, so a ping goes first.
	err := session.Ping(ctx, nil)
	status := web.status.Load()
	refused := status == http.StatusNotFound || status == http.StatusBadRequest
	return err != nil && (refused || errors.Is(err, sdk.ErrConnectionClosed))
}

// send returns when ctx ends, which the SDK does not while it writes to a server that has stopped reading.
// Close ends such a write.
func (c *Client) send(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	var result *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = c.session.Load().CallTool(ctx, params)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// failure tells the caller's cancellation from our time limit, and both from the server's fault.
func (c *Client) failure(ctx, limited context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("no answer within %s; raise mcp.%s.timeout in config.toml if it needs longer", c.timeout,
			c.name)
	}
	return fmt.Errorf("MCP server %s: %w", c.name, c.link.explain(err))
}

// Close ends the connection, and a stdio server with all that it started.
func (c *Client) Close() error {
	c.calling.Lock()
	defer c.calling.Unlock()
	session := c.session.Load()
	if session == nil {
		return nil
	}
	// A server that does not close promptly must not hold up quitting.
	cut := time.AfterFunc(grace, c.link.close)
	defer cut.Stop()
	_ = session.Close()
	c.link.close()
	return nil
}
