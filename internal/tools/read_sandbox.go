package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sandpiper/sandbox"
)

//go:embed read_sandbox.py
var sandboxReader string

// isOnlyInSandbox reports a path in a node_modules that is empty on the host, where the image's packages are mounted.
func isOnlyInSandbox(s *Set, rel string) bool {
	above, _, found := strings.Cut("/"+rel+"/", "/node_modules/")
	if !found || s.Sandbox == nil || s.Workspace.Hides(rel) {
		return false
	}
	entries, err := fs.ReadDir(s.Workspace.FS(), path.Join(".", above, "node_modules"))
	return err == nil && len(entries) == 0
}

// readInSandbox reads an absolute path as bash would see it. A read may run unasked, so it uses no shell
// and no import that an earlier call could have planted.
func readInSandbox(ctx context.Context, s *Set, env Env, name string) (Document, error) {
	input := marshal(arguments{"path": name, "limit": fileBytes})
	code := sandbox.Call{Code: sandboxReader, Isolated: true, Input: input, WantData: true}
	result, err := cmp.Or(env.Sandbox, s.Sandbox).Run(ctx, code)
	if err != nil {
		return Document{}, fmt.Errorf("%s is outside the workspace, and the sandbox is not available: %w", name, err)
	}
	var file struct {
		Data            []byte
		Size            int64
		Folder, Missing bool
		Error           string
	}
	switch err := json.Unmarshal(result.Data, &file); {
	case err != nil || file.Error != "":
		return Document{}, fmt.Errorf("%s could not be read in the sandbox: %s", name, cmp.Or(file.Error, result.Error))
	case file.Missing && strings.HasPrefix(name, "/workspace/"):
		return Document{}, fmt.Errorf("%s does not exist; read its folder to see what is there", name)
	case file.Missing:
		if meant := lookAlike(s, strings.TrimLeft(name, "/")); meant != "" {
			return Document{}, fmt.Errorf("%s does not exist; did you mean %s?", name, meant)
		}
		return Document{}, fmt.Errorf("%s is outside the workspace, and does not exist in the sandbox; "+
			"give a path relative to the workspace", name)
	case file.Size > fileBytes:
		return Document{}, tooLarge(name, file.Size)
	case file.Folder:
		return Document{Text: cmp.Or(strings.ToValidUTF8(string(file.Data), "\ufffd"), emptyFolder)}, nil
	}
	return decode(name, file.Data)
}
