package environment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/tools/mcp"
	"sandpiper/internal/trust"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// AdmitGuest decides on an MCP server that an editor passed. An editor also reads its settings from the workspace,
// where a call can write, so the user is shown the server first, and again whenever it differs.
func (s Setup) AdmitGuest(ctx context.Context, asker conversation.Asker, name string, server config.MCPServer) error {
	if _, taken := s.Config.MCP[name]; taken {
		return errors.New("config.toml has a server of that name")
	}
	alone := config.Default()
	alone.MCP = map[string]config.MCPServer{name: server}
	if err := alone.Validate(); err != nil {
		return err
	}
	box, err := s.Sandbox(nil)
	if err != nil {
		return err
	}
	// A run outside the editor does not know this server, so it could change the server's code unnoticed.
	footprint, err := sandbox.FootprintOf(box)
	if err != nil {
		return err
	}
	for _, source := range mcp.Sources(server) {
		if trust.Reach(footprint.Writes).Exposes(source) {
			return fmt.Errorf("it would run %s, which a call could change; "+
				"list it in config.toml, so that you are asked when its code changes", source.Path)
		}
	}
	encoded, _ := json.Marshal(server) // it has only text and numbers
	key, version := "guest."+name, fmt.Sprintf(" %x", sha256.Sum256(encoded))
	answer, same := strings.CutSuffix(s.Memory().Get(key), version)
	if !same {
		answer, err = s.askAboutGuest(ctx, asker, name, server)
		if err != nil {
			return err
		}
		if err := s.Memory().Set(key, answer+version); err != nil {
			return err
		}
	}
	if answer != "yes" {
		return errors.New("you chose to go without it; to have it after all, list it in config.toml")
	}
	return nil
}

func (s Setup) askAboutGuest(
	ctx context.Context, asker conversation.Asker, name string, server config.MCPServer,
) (string, error) {
	redactor, err := s.Redactor(redact.Secrets)
	if err != nil {
		return "", err
	}
	shown := server.URL
	if shown == "" {
		shown = strings.Trim(fmt.Sprintf("%q", append([]string{server.Command}, server.Args...)), "[]")
	}
	for _, values := range []map[string]string{server.Env, server.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			shown += "\n" + redactor.Text(key+"="+values[key])
		}
	}
	const effect = "It runs outside the sandbox, with your rights, and its calls cannot be undone. " +
		"Your answer holds in this workspace until the server's settings change."
	picked, err := asker.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Use the editor's MCP server %s?", name),
		Body:    []conversation.Section{{Text: effect, Code: shown}},
		Choices: []conversation.Choice{{Key: 'y', Label: "use it"}, {Key: 'n', Label: "go without"}},
	})
	if err == nil && picked == conversation.Dismissed {
		err = errors.New("the question was not answered")
	}
	return map[int]string{0: "yes", 1: "no"}[picked], err
}
