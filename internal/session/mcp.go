package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sandpiper/internal/assistant"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/tools/mcp"
)

// mcpStartWait is how long after their start an interactive turn waits for MCP servers. A slower one joins later.
const mcpStartWait = 3 * time.Second

// mcpServers starts the MCP servers, and gives the assistant their tools.
type mcpServers struct {
	setup       environment.Setup
	interactive bool
	user        conversation.Notifier
	life        *lifetime
	lock        assistantLock
	prefill     *prefill

	mu sync.Mutex
	// servers are started in the order of their names, so that the list of tools is stable.
	servers  []*mcpServer
	deadline time.Time
}

type mcpServer struct {
	name string
	// client may be read once done is closed. It is nil if the server failed to start.
	done   chan struct{}
	client *mcp.Client
	added  atomic.Bool
}

func (m *mcpServers) list() (servers []*mcpServer, deadline time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.servers), m.deadline
}

// connect starts the configured servers that have not been started, unless they wait for trust.
func (m *mcpServers) connect() {
	started, _ := m.list()
	for _, name := range slices.Sorted(maps.Keys(m.setup.Config.MCP)) {
		if slices.ContainsFunc(started, func(server *mcpServer) bool { return server.name == name }) {
			continue
		}
		settings, err := m.setup.MCPServer(name)
		if err != nil {
			m.user.Tell(conversation.Warning, "The MCP server %s was not started: %v", name, err)
			continue
		}
		m.launch(name, settings)
	}
}

// admitGuests starts those of an editor's servers that the user accepts.
func (m *mcpServers) admitGuests(ctx context.Context, guests map[string]config.MCPServer) {
	for _, name := range slices.Sorted(maps.Keys(guests)) {
		err := m.setup.AdmitGuest(ctx, m.user, name, guests[name])
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			m.user.Tell(conversation.Warning, "The editor's MCP server %s is not used: %v.", name, err)
		default:
			m.launch(name, guests[name])
		}
	}
}

// launch starts a server in the background.
func (m *mcpServers) launch(name string, settings config.MCPServer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	server := &mcpServer{name: name, done: make(chan struct{})}
	m.servers = append(m.servers, server)
	m.deadline = time.Now().Add(mcpStartWait)
	m.life.Go(func(ctx context.Context) { m.start(ctx, server, settings) })
}

func (m *mcpServers) start(ctx context.Context, server *mcpServer, settings config.MCPServer) {
	slow := time.AfterFunc(mcpStartWait, func() {
		if m.interactive {
			m.user.Tell(conversation.Info,
				"The MCP server %s is slow to start. Its tools are added once it is ready.", server.name)
		} else {
			m.user.Tell(conversation.Info, "Waiting for the MCP server %s, which is slow to start.", server.name)
		}
	})
	client, err := mcp.Connect(ctx, server.name, settings)
	slow.Stop()
	if err != nil {
		if ctx.Err() == nil {
			m.user.Tell(conversation.Warning, "%v", err)
		}
		close(server.done)
		return
	}
	// No call can change the code of an editor's server, so that needs no check.
	if _, configured := m.setup.Config.MCP[server.name]; configured {
		client.MayRestart = func() error {
			_, err := m.setup.MCPServer(server.name)
			return err
		}
	}
	server.client = client
	close(server.done)
	count := textutil.Count(len(client.Tools()), "tool")
	m.user.Tell(conversation.Info, "The MCP server %s is ready, with %s.", server.name, count)
	_ = m.lock.do(ctx, func(a *assistant.Assistant) { // it fails only when the session ends
		m.addTools(a)
		m.prefill.start(a) // the tools are part of the prompt
	})
}

// awaitTools waits for the servers that are starting, and adds the tools of those that are ready.
func (m *mcpServers) awaitTools(ctx context.Context, a *assistant.Assistant) {
	servers, deadline := m.list()
	// With no screen there is no later turn, so each server gets all of its own timeout.
	if m.interactive {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	for _, server := range servers {
		select {
		case <-server.done:
		case <-ctx.Done():
		}
	}
	m.addTools(a)
}

// addTools appends, so that the tools which the assistant has keep their places.
func (m *mcpServers) addTools(a *assistant.Assistant) {
	servers, _ := m.list()
	for _, server := range servers {
		if !isClosed(server.done) || server.client == nil || server.added.Swap(true) {
			continue
		}
		for _, tool := range server.client.Tools() {
			if slices.Contains(slices.Concat(a.Tools.Names(), tools.BuiltInNames()), tool.Name) {
				m.user.Tell(conversation.Warning,
					"The MCP tool %s is left out, since another tool has that name. Rename its server in config.toml.",
					tool.Name)
				continue
			}
			a.Tools.MCP = append(a.Tools.MCP, tools.MCPTool{Spec: tools.Spec(tool), Call: server.client.Call})
		}
	}
}

func (m *mcpServers) close() {
	servers, _ := m.list()
	var closing sync.WaitGroup
	for _, server := range servers {
		if server.client != nil {
			closing.Go(func() { server.client.Close() })
		}
	}
	closing.Wait()
}
