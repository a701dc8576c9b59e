package acp

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/session"
	"sandpiper/internal/tools"
	"sandpiper/internal/trust"
)

// threads opens and closes the editor's sessions. The id of each is that of its conversation.
type threads struct {
	life     context.Context
	settings func(dir string) (session.Options, error)
	running  sync.WaitGroup

	mu     sync.Mutex
	editor editor
	byID   map[sdk.SessionId]*thread
}

func (ts *threads) find(id sdk.SessionId) (*thread, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byID[id]
	if t != nil {
		return t, nil
	}
	return nil, refusal(notFound, "there is no open session %q; start one with session/new or session/load", id)
}

func (ts *threads) create(ctx context.Context, r sdk.NewSessionRequest) (any, error) {
	t, err := ts.open(ctx, r.Cwd, nil, r.McpServers)
	if err != nil {
		return nil, err
	}
	modes := t.view.currentModes()
	return sdk.NewSessionResponse{SessionId: t.id, Modes: modes.state(), ConfigOptions: modes.configOptions()}, nil
}

func (ts *threads) resume(ctx context.Context, r sdk.ResumeSessionRequest) (any, error) {
	t, err := ts.open(ctx, r.Cwd, &r.SessionId, r.McpServers)
	if err != nil {
		return nil, err
	}
	modes := t.view.currentModes()
	return sdk.ResumeSessionResponse{Modes: modes.state(), ConfigOptions: modes.configOptions()}, nil
}

func (ts *threads) load(ctx context.Context, r sdk.LoadSessionRequest) (any, error) {
	t, err := ts.open(ctx, r.Cwd, &r.SessionId, r.McpServers)
	if err != nil {
		return nil, err
	}
	modes := t.view.currentModes()
	return sdk.LoadSessionResponse{Modes: modes.state(), ConfigOptions: modes.configOptions()}, t.replay(ctx)
}

// open returns a thread that has started: the one with id, or with none, a new one.
func (ts *threads) open(ctx context.Context, dir string, id *sdk.SessionId, servers []sdk.McpServer) (*thread, error) {
	if info, err := os.Stat(dir); !filepath.IsAbs(dir) {
		return nil, refusal(invalidParams, "cwd must be an absolute path, and %q is not", dir)
	} else if err != nil || !info.IsDir() {
		return nil, refusal(invalidParams, "cwd must be a folder that exists, and %q is not", dir)
	}
	t, err := ts.start(dir, id, servers)
	if err != nil {
		return nil, err
	}
	if err := t.session.AwaitStart(ts.life); err != nil {
		ts.remove(t)
		return nil, err
	}
	// A request's context ends once it is answered, and only then does the editor know the session.
	context.AfterFunc(ctx, func() { t.view.listCommands(t.commands(), true) })
	return t, nil
}

func (ts *threads) start(dir string, id *sdk.SessionId, servers []sdk.McpServer) (*thread, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if err := ts.life.Err(); err != nil {
		return nil, err
	}
	if id != nil && ts.byID[*id] != nil {
		t := ts.byID[*id]
		if t.files.Dir() != trust.RealPath(dir) {
			return nil, wrongFolder(t.id, t.files.Dir())
		}
		return t, nil
	}
	options, err := ts.settings(dir)
	if err == nil {
		options.Conversation, err = conversationIn(options.Workspace.Dir(), id)
	}
	if err != nil {
		if options.Workspace != nil {
			options.Workspace.Close()
		}
		return nil, err
	}
	var unsupported []string
	options.Interactive, options.Relayed = true, true
	options.Guests, unsupported = guests(servers)
	t := newThread(ts.editor, options)
	for _, name := range unsupported {
		warning := "The editor's MCP server " + name + " is not used: only stdio and streamable HTTP are supported."
		t.view.Show(conversation.Notice{Level: conversation.Warning, Text: warning})
	}
	life, end := context.WithCancel(ts.life)
	ts.byID[t.id], t.end = t, end
	ts.running.Go(func() { t.run(life) })
	return t, nil
}

func conversationIn(dir string, id *sdk.SessionId) (*conversation.Conversation, error) {
	if id == nil {
		return conversation.New(environment.History(), dir), nil
	}
	if stored, err := environment.History().Read(string(*id)); err != nil {
		return nil, refusal(notFound, "%v", err)
	} else if stored.ID != string(*id) {
		return nil, refusal(notFound, "there is no session %q; give the whole id", *id)
	} else if !stored.OpensIn(dir) {
		return nil, wrongFolder(*id, stored.Workspace)
	}
	return conversation.Resume(environment.History(), string(*id), dir)
}

func wrongFolder(id sdk.SessionId, dir string) error {
	return refusal(invalidParams, "the session %s belongs to the folder %s; give that as cwd", id, dir)
}

// guests converts the MCP servers that the editor offers, and names those whose transport is not supported.
func guests(servers []sdk.McpServer) (byName map[string]config.MCPServer, unsupported []string) {
	byName = map[string]config.MCPServer{}
	for _, server := range servers {
		values := map[string]string{}
		switch {
		case server.Stdio != nil:
			for _, variable := range server.Stdio.Env {
				values[variable.Name] = variable.Value
			}
			byName[server.Stdio.Name] = config.MCPServer{
				Command: server.Stdio.Command, Args: server.Stdio.Args, Env: values,
			}
		case server.Http != nil:
			for _, header := range server.Http.Headers {
				values[header.Name] = header.Value
			}
			byName[server.Http.Name] = config.MCPServer{URL: server.Http.Url, Headers: values}
		case server.Sse != nil:
			unsupported = append(unsupported, server.Sse.Name)
		case server.Acp != nil:
			unsupported = append(unsupported, server.Acp.Name)
		}
	}
	return byName, unsupported
}

func (ts *threads) close(_ context.Context, r sdk.CloseSessionRequest) (any, error) {
	t, err := ts.find(r.SessionId)
	if err == nil {
		ts.remove(t)
	}
	return sdk.CloseSessionResponse{}, err
}

func (ts *threads) remove(t *thread) {
	t.prompts.cancel()
	t.end()
	<-t.ended
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byID[t.id] == t {
		delete(ts.byID, t.id)
	}
}

// wait returns when every thread has ended, once life has.
func (ts *threads) wait() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.running.Wait()
}

func list(_ context.Context, r sdk.ListSessionsRequest) (any, error) {
	var dir string
	if r.Cwd != nil {
		if !filepath.IsAbs(*r.Cwd) {
			return nil, refusal(invalidParams, "cwd must be an absolute path, and %q is not", *r.Cwd)
		}
		dir = trust.RealPath(*r.Cwd)
	}
	entries, err := environment.History().List(dir)
	sessions := []sdk.SessionInfo{}
	for _, entry := range entries {
		if entry.Workspace != "" {
			title := tools.Head(strings.Join(strings.Fields(entry.Title), " "), 100)
			sessions = append(sessions, sdk.SessionInfo{
				SessionId: sdk.SessionId(entry.ID), Cwd: entry.Workspace, Title: &title,
				UpdatedAt: new(entry.Updated.Format(time.RFC3339)),
			})
		}
	}
	return sdk.ListSessionsResponse{Sessions: sessions}, err
}
