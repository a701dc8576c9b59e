package project

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// This file turns a workspace's devcontainer.json into the build of a sandbox image.
// Only the image counts: how a container is run stays with the compose file.
//
// ${localEnv:NAME} gets its default, never the user's value. The build sees only what the Dockerfile copies, and no
// ignored file, link, .env, .netrc or SSH key. Python 3.9, bash and git are installed where the image lacks them.

const maxFileBytes = 1 << 20

// Devcontainer is the image that a devcontainer.json describes. All its text is untrusted.
type Devcontainer struct {
	// File is the devcontainer.json, and From the image or the Dockerfile that it names.
	File, From string
	// Dockerfile ends with what the sandbox needs.
	Dockerfile string
	// Context is the folder of the build, and Copies the files that the Dockerfile takes from it. Both are paths in the
	// workspace.
	Context string
	Copies  []string
	// Ignored names the settings in the file that have no effect.
	Ignored []string
}

type settings struct {
	Image string
	Build struct {
		Dockerfile, Context, Target string
		Args                        map[string]any
		Options                     []any
	}
	// These two are the older spelling of Build's.
	DockerFile, Context string
	DockerComposeFile   any
	Service             string
}

// FindDevcontainer returns the path of the workspace's devcontainer.json, or "".
func FindDevcontainer(w *workspace.Workspace) string {
	// A project with several has a folder for each. The first one counts.
	named, _ := fs.Glob(w.FS(), ".devcontainer/*/devcontainer.json") // the pattern is valid
	for _, name := range append([]string{".devcontainer/devcontainer.json", ".devcontainer.json"}, named...) {
		_, _, err := w.ReadFile(name, 1)
		if !errors.Is(err, fs.ErrNotExist) && !isFile(w, path.Dir(name)) {
			return name
		}
	}
	return ""
}

// isFile is false for a link, which may lead to a file that is ignored.
func isFile(w *workspace.Workspace, name string) bool {
	info, err := os.Lstat(filepath.Join(w.Dir(), name))
	return err == nil && info.Mode().IsRegular()
}

// ReadDevcontainer reads the file that FindDevcontainer has named.
func ReadDevcontainer(ctx context.Context, w *workspace.Workspace, name string) (*Devcontainer, error) {
	text, err := ReadText(w, name)
	if err != nil {
		return nil, err
	}
	b := &Devcontainer{File: name}
	s, err := b.decode(text)
	if err == nil {
		err = b.describe(ctx, w, s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// DevcontainerCompose returns the compose files that the workspace's devcontainer.json names, and the service of
// those that is the application. What is wrong with the file is reported where its image is offered.
func DevcontainerCompose(w *workspace.Workspace) (files []string, service string) {
	name := FindDevcontainer(w)
	if name == "" {
		return nil, ""
	}
	text, _ := ReadText(w, name)
	s, _ := new(Devcontainer).decode(text)
	list, isList := s.DockerComposeFile.([]any)
	if !isList {
		list = []any{s.DockerComposeFile}
	}
	for _, item := range list {
		if file, ok := item.(string); ok {
			files = append(files, path.Join(path.Dir(name), file))
		}
	}
	return files, s.Service
}

// ReadText reads a settings file of at most 1 MiB, in any usual encoding.
func ReadText(w *workspace.Workspace, name string) (string, error) {
	data, size, err := w.ReadFile(name, maxFileBytes)
	if err != nil {
		return "", err
	}
	if size > maxFileBytes {
		return "", fmt.Errorf("%s is larger than 1 MiB", name)
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func (b *Devcontainer) decode(text string) (s settings, err error) {
	// A comment in the last line needs its line end.
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return s, fmt.Errorf("it is not JSON with comments: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var keys map[string]any
	if json.Unmarshal(data, &keys) != nil {
		return s, errors.New(`it must be one object, such as {"image": "python:3.13"}`)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A build argument such as 20240101 or 3.10 must stay as it was written.
	decoder.UseNumber()
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](decoder.Decode(&s)); ok {
		return s, fmt.Errorf("%q cannot hold a JSON %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	// The first few are honoured, and the others are for editors.
	silent := []string{
		"image", "build", "dockerfile", "context", "name", "$schema", "customizations", "extensions", "settings",
		"portsattributes", "otherportsattributes",
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		isEmpty := slices.Contains([]string{"[]", "map[]", "<nil>", ""}, fmt.Sprint(keys[key]))
		if !isEmpty && !slices.Contains(silent, strings.ToLower(key)) {
			b.Ignored = append(b.Ignored, key)
		}
	}
	if len(s.Build.Options) > 0 {
		b.Ignored = append(b.Ignored, "build.options")
	}
	return s, nil
}

func (b *Devcontainer) describe(ctx context.Context, w *workspace.Workspace, s settings) (err error) {
	isName := regexp.MustCompile(`^\w[\w.:/@-]*$`).MatchString
	file := cmp.Or(s.Build.Dockerfile, s.DockerFile)
	switch {
	case file != "":
		b.From, err = b.resolve(file)
		if err != nil {
			return err
		}
		b.Context, err = b.resolve(cmp.Or(s.Build.Context, s.Context, "."))
		if err != nil {
			return err
		}
		b.Dockerfile, err = ReadText(w, b.From)
		if err != nil {
			return err
		}
		b.Copies = copies(ctx, w, b.Context, b.Dockerfile)
		b.Dockerfile, err = b.withArgs(s.Build.Args)
		if err != nil {
			return err
		}
	case s.Image != "":
		b.From = strings.TrimSpace(b.expand(s.Image))
		if !isName(b.From) {
			return fmt.Errorf("%q is not the name of an image", s.Image)
		}
		b.Dockerfile = "FROM " + b.From
	case s.DockerComposeFile != nil:
		return errors.New("it names a compose file, and only an image or a Dockerfile can be the sandbox's base")
	default:
		return errors.New(`it has neither "image" nor "build": {"dockerfile": …}`)
	}
	target := s.Build.Target
	if target != "" {
		if !isName(target) {
			return fmt.Errorf("%q is not the name of a stage", target)
		}
		b.Dockerfile += "\nFROM " + target
	}
	b.Dockerfile = strings.TrimRight(b.Dockerfile, "\n") + "\n\n" + sandboxNeeds
	return nil
}

// resolve turns a path from the file's folder into one from the workspace's.
func (b *Devcontainer) resolve(name string) (string, error) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	resolved := path.Join(path.Dir(b.File), slashed)
	rest, fromTop := strings.CutPrefix(slashed, "${localWorkspaceFolder}")
	if fromTop {
		resolved = path.Clean("./" + rest)
	}
	if !filepath.IsLocal(resolved) || path.IsAbs(slashed) {
		return "", fmt.Errorf("%s lies outside the workspace, which is all that a build may read", name)
	}
	return resolved, nil
}

// expand gives a variable of the host its default, since the value may be a secret and the build has a network.
func (b *Devcontainer) expand(text string) string {
	variable := regexp.MustCompile(`\$\{(?:localEnv|env):([^:}]*):?([^}]*)\}`)
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		b.Ignored = append(b.Ignored, "your variable "+match[1])
	}
	return variable.ReplaceAllString(text, "$2")
}

// withArgs declares each argument again with its value, so that the Dockerfile shows all that is built.
func (b *Devcontainer) withArgs(args map[string]any) (string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if args[name] == nil {
			continue
		}
		value := b.expand(fmt.Sprint(args[name]))
		if strings.ContainsAny(value, "\r\n") {
			return "", fmt.Errorf("the build argument %s has a line break; write it on one line", name)
		}
		values[name] = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(value)
	}
	var text strings.Builder
	for written, words := range textutil.DockerfileInstructions(b.Dockerfile) {
		text.WriteString(strings.TrimSuffix(written, "\n") + "\n")
		for _, word := range words[1:] {
			name, _, _ := strings.Cut(word, "=")
			value, given := values[name]
			if given && strings.EqualFold(words[0], "ARG") {
				fmt.Fprintf(&text, "ARG %s=\"%s\"\n", name, value)
			}
		}
	}
	return text.String(), nil
}

// copies leaves out what is ignored, and what is likely to hold secrets.
func copies(ctx context.Context, w *workspace.Workspace, dir, text string) []string {
	patterns := textutil.DockerfileSources(text)
	if len(patterns) == 0 {
		return nil
	}
	files, _ := w.Files(ctx, 0)
	return slices.DeleteFunc(files, func(name string) bool {
		copied := slices.ContainsFunc(patterns, func(pattern string) bool {
			return covers(path.Join(dir, path.Clean("/"+pattern)), name)
		})
		return !copied || holdsCredentials(name) || !isFile(w, name)
	})
}

func holdsCredentials(name string) bool {
	return matches(path.Base(name), ".env*", ".netrc", ".git-credentials", ".pypirc", "id_*sa", "id_ed25519")
}

// covers reports whether a pattern fits a file, or a folder above it.
func covers(pattern, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if matches(name, pattern) {
			return true
		}
	}
	return pattern == "."
}

// sandboxNeeds installs nothing in an image that has it all.
const sandboxNeeds = `# Sandpiper adds what its runner and the model's calls need.
USER root
RUN if command -v python3 && command -v bash && command -v git; then :; \
    elif command -v apt-get; then apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash ca-certificates git python3 && rm -rf /var/lib/apt/lists/*; \
    elif command -v apk; then apk add --no-cache bash ca-certificates git python3; \
    elif command -v dnf; then dnf install -y bash git-core python3 && dnf clean all; \
    else echo 'The sandbox needs python3, bash and git; add them to the image.'; exit 1; fi \
 && python3 -c 'import sys; sys.exit("The sandbox needs Python 3.9 or later; use a newer image." if sys.version_info < (3, 9) else 0)' \
 && git config --system safe.directory '*' \
 && { command -v python || ln -s "$(command -v python3)" /usr/bin/python; }
USER 1000:1000
WORKDIR /workspace
`
