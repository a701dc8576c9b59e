package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sandpiper/internal/textutil"
)

// keysAt lists the keys that we translate in the mapping at a path, or nil where any key is a name of the user's.
func keysAt(path string) []string {
	switch path {
	case "":
		return []string{"services", "name", "version"}
	case "services.*":
		return []string{
			"build", "cap_add", "cap_drop", "command", "cpus", "cpuset", "deploy", "dns", "environment", "extra_hosts",
			"group_add", "hostname", "image", "init", "labels", "mem_limit", "memswap_limit", "network_mode",
			"pids_limit", "pull_policy", "read_only", "runtime", "security_opt", "shm_size", "stop_grace_period",
			"stop_signal", "tmpfs", "ulimits", "user", "volumes", "working_dir",
		}
	case "services.*.build":
		return []string{"args", "context", "dockerfile", "dockerfile_inline", "network", "target"}
	case "services.*.deploy":
		return []string{"resources"}
	case "services.*.deploy.resources":
		return []string{"limits"}
	case "services.*.deploy.resources.limits":
		return []string{"cpus", "memory", "pids"}
	case "services.*.volumes":
		return []string{"bind", "read_only", "source", "target", "tmpfs", "type"}
	case "services.*.volumes.bind":
		return []string{"selinux"}
	case "services.*.volumes.tmpfs":
		return []string{"mode", "size"}
	}
	return nil
}

// checkKeys refuses every key that we do not translate, before compose-go can act on one. It returns the decoded file.
func checkKeys(name string, text []byte) (map[string]any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root yaml.Node
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s holds more than one YAML document; keep one", name)
	}
	// Decoding also refuses duplicate keys and cycles of aliases, so the walk below ends.
	var document map[string]any
	if err := root.Decode(&document); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(document) > 0 {
		if err := checkNode(root.Content[0], ""); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
	services, _ := document["services"].(map[string]any)
	if len(services) != 1 {
		return nil, fmt.Errorf("%s must define exactly one service, the sandbox, and has %d; "+
			"`sandpiper sandbox init` writes a file to start from", name, len(services))
	}
	return document, nil
}

func checkNode(node *yaml.Node, path string) error {
	if node.Kind == yaml.AliasNode {
		return checkNode(node.Alias, path)
	}
	if node.Kind != yaml.MappingNode {
		for _, item := range node.Content {
			if err := checkNode(item, path); err != nil {
				return err
			}
		}
		return nil
	}
	known := keysAt(path)
	for pair := range slices.Chunk(node.Content, 2) {
		var below string
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Tag == "!!merge":
			below = path
		case path == "services":
			below = "services.*"
		case known == nil || strings.HasPrefix(key.Value, "x-"):
			continue
		case slices.Contains(known, key.Value):
			below = strings.TrimPrefix(path+"."+key.Value, ".")
		default:
			return fmt.Errorf("%d: Sandpiper does not support the key %q; %s",
				pair[0].Line, key.Value, advice(key.Value, known))
		}
		if err := checkNode(pair[1], below); err != nil {
			return err
		}
	}
	return nil
}

func advice(key string, known []string) string {
	switch key {
	case "container_name":
		return "remove it: each container gets a name of its own"
	case "env_file":
		return "put the values in a .env beside the compose file, and name them under environment"
	case "networks", "ports":
		return "use network_mode, or --allow-host for single hosts"
	}
	return "remove it, or use one of: " + strings.Join(known, ", ")
}

var variablePattern = textutil.Pattern(`(?i)\$\$|\$\{?([a-z_][a-z0-9_]*)`)

// variablesIn names every variable that a decoded value could take from the host, whether or not it is set now.
func variablesIn(value any) (names []string) {
	switch value := value.(type) {
	case string:
		for _, match := range variablePattern().FindAllStringSubmatch(value, -1) {
			if match[1] != "" {
				names = append(names, match[1])
			}
		}
	case []any:
		for _, item := range value {
			names = append(names, variablesIn(item)...)
		}
	case map[any]any:
		return variablesIn(stringKeys(value))
	case map[string]any:
		names = append(passedThrough(value["environment"]), passedThrough(value["args"])...)
		names = append(names, variablesIn(slices.Collect(maps.Values(value)))...)
	}
	return names
}

// passedThrough names the entries with no value, which Compose fills from the host's environment.
func passedThrough(entries any) (names []string) {
	switch entries := entries.(type) {
	case []any:
		for _, entry := range entries {
			// An equals sign inside ${…} may be gone after interpolation.
			if text, ok := entry.(string); ok {
				if before, _, found := strings.Cut(text, "="); !found || strings.Contains(before, "$") {
					names = append(names, text)
				}
			}
		}
	case map[any]any:
		return passedThrough(stringKeys(entries))
	case map[string]any:
		for name, value := range entries {
			if value == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func stringKeys(mapping map[any]any) map[string]any {
	converted := make(map[string]any, len(mapping))
	for key, value := range mapping {
		converted[fmt.Sprint(key)] = value
	}
	return converted
}
