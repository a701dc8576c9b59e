package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/tools/mcp"
)

// outsideGrace is how long after their start a turn on the screen waits for MCP servers. One that is slower joins a later turn.
const outsideGrace = 3 * time.Second

// outside holds the MCP servers, in the order of their names so that the list of tools is stable.
type outside struct {
	*core
	prefill  *prefill
	servers  []*outsideServer
	deadline time.Time
}

type outsideServer struct {
	name   string
	done   chan struct{}
	client *mcp.Client
	added  bool
}

// connect starts the servers that have not been started, unless they wait for trust. The caller holds the assistant.
func (s *outside) connect() {
	for _, name := range slices.Sorted(maps.Keys(s.Config.MCP)) {
		if slices.ContainsFunc(s.servers, func(server *outsideServer) bool { return server.name == name }) {
			continue
		}
		settings, err := s.MCPServer(name)
		if err != nil {
			s.tell(conversation.Warning, "The MCP server %s was not started: %v", name, err)
			continue
		}
		s.launch(name, settings)
	}
}

// admitGuests starts those of the editor's servers that may be used.
func (s *outside) admitGuests(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(s.Guests)) {
		err := s.AdmitGuest(ctx, s.user, name, s.Guests[name])
		if err == nil {
			err = s.withAssistant(ctx, func(context.Context) error { s.launch(name, s.Guests[name]); return nil })
		}
		if err != nil && ctx.Err() == nil {
			s.tell(conversation.Warning, "The editor's MCP server %s is not used: %v.", name, err)
		}
	}
}

// launch starts a server in the background. The caller holds the assistant.
func (s *outside) launch(name string, settings config.MCPServer) {
	server := &outsideServer{name: name, done: make(chan struct{})}
	s.servers, s.deadline = append(s.servers, server), time.Now().Add(outsideGrace)
	s.spawn(func(ctx context.Context) { s.start(ctx, server, settings) })
}

func (s *outside) start(ctx context.Context, server *outsideServer, settings config.MCPServer) {
	slow := time.AfterFunc(outsideGrace, func() {
		if s.Interactive {
			s.tell(conversation.Info, "The MCP server %s is slow to start. Its tools join the first turn after it has.", server.name)
		} else {
			s.tell(conversation.Info, "Waiting for the MCP server %s, which is slow to start.", server.name)
		}
	})
	client, err := mcp.Connect(ctx, server.name, settings)
	slow.Stop()
	if err != nil {
		if ctx.Err() == nil {
			s.tell(conversation.Warning, "%v", err)
		}
		close(server.done)
		return
	}
	if _, configured := s.Config.MCP[server.name]; configured { // no call can change a guest's code
		client.MayRestart = func() error {
			_, err := s.MCPServer(server.name)
			return err
		}
	}
	server.client = client
	close(server.done)
	s.tell(conversation.Info, "The MCP server %s is ready, with %s.", server.name, textutil.Count(len(client.Tools()), "tool"))
	// Its tools change the prompt.
	_ = s.withAssistant(ctx, func(context.Context) error { s.addReady(); s.prefill.start(); return nil }) // fails only when stopped
}

// add gives the assistant the tools of the servers that have become ready. Those that it has keep their places.
func (s *outside) add(ctx context.Context) {
	// With no screen there is no later turn, so each server gets all of its own timeout.
	if s.Interactive {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, s.deadline)
		defer cancel()
	}
	for _, server := range s.servers {
		select {
		case <-server.done:
		case <-ctx.Done():
		}
	}
	s.addReady()
}

func (s *outside) addReady() {
	set := s.assistant.Tools
	for _, server := range s.servers {
		if !isClosed(server.done) || server.client == nil || server.added {
			continue
		}
		server.added = true
		for _, tool := range server.client.Tools() {
			if slices.Contains(slices.Concat(set.Names(), new(tools.Set).Names()), tool.Name) {
				s.tell(conversation.Warning, "The MCP tool %s is left out, since another tool has that name. Rename its server in config.toml.", tool.Name)
				continue
			}
			set.Outside = append(set.Outside, tools.OutsideTool{Spec: tools.Spec(tool), Call: server.client.Call})
		}
	}
}

func (s *outside) close() {
	var closing sync.WaitGroup
	for _, server := range s.servers {
		if server.client != nil {
			closing.Go(func() { server.client.Close() })
		}
	}
	closing.Wait()
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
