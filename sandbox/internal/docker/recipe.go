package docker

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox/internal/engine"
)

const (
	defaultRepository = "sandpiper-sandbox"
	dockerfileName    = engine.DockerfileName
	hashLength        = 12
	maxContextBytes   = 256 << 20
)

// file is one file of a build's context.
type file struct {
	Data       []byte
	Executable bool
}

// recipe is all that decides an image's content. The host's settings and the choice of base are not part of it,
// so that an image is found again from any HOME.
type recipe struct {
	tag string
	// files holds the Dockerfile too, under dockerfileName.
	files           map[string]file
	args            map[string]*string
	target, network string
	// stock is set when the Dockerfile is the Spec's own.
	stock bool
	// A layer of a project's image has a name, and a title with its number. It may be one that is updated.
	layer, title string
	updated      bool
}

func (r recipe) hash() string {
	encoded, _ := json.Marshal([]any{r.files, r.args, r.target})
	return fmt.Sprintf("%x", sha256.Sum256(encoded))[:hashLength]
}

func sandboxRecipe(service *engine.Service, stock []byte) (recipe, error) {
	build := service.Config.Build
	dockerfile, err := readDockerfile(service, stock)
	if err != nil {
		return recipe{}, err
	}
	r := recipe{
		files: map[string]file{}, args: map[string]*string{}, target: build.Target, network: build.Network,
		stock: bytes.Equal(dockerfile, stock),
	}
	for name, value := range build.Args {
		if value != nil {
			r.args[name] = value
		}
	}
	if service.BuildDir != "" {
		if err := r.addCopied(build.Context, string(dockerfile)); err != nil {
			return recipe{}, fmt.Errorf("read the build context %s: %w", build.Context, err)
		}
	}
	r.files[dockerfileName] = file{Data: dockerfile}
	r.tag = cmp.Or(repository(service.Config.Image), defaultRepository) + ":" + r.hash()
	return r, nil
}

func readDockerfile(service *engine.Service, stock []byte) ([]byte, error) {
	build := service.Config.Build
	if build.DockerfileInline != "" {
		return []byte(build.DockerfileInline), nil
	}
	if name := service.Dockerfile(); name != "" {
		text, err := engine.ReadTextFile(name)
		if err != nil {
			return nil, fmt.Errorf("%s: build.dockerfile: %w", service.File, err)
		}
		return text, nil
	}
	if len(stock) == 0 {
		return nil, errors.New(
			"the compose file has a build section, and there is no Dockerfile; `sandpiper sandbox init` writes one")
	}
	return stock, nil
}

// addCopied takes from the context only what the Dockerfile copies: the folder is often the user's config folder,
// whose other files must neither reach the engine nor cause a build.
func (r recipe) addCopied(dir, text string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var total int64
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		total += info.Size()
		if total > maxContextBytes {
			return fmt.Errorf("the Dockerfile copies more than %s; mount large files instead",
				engine.FormatSize(maxContextBytes))
		}
		data, err := root.ReadFile(name)
		r.files[name] = file{data, info.Mode()&0o100 != 0}
		return err
	}
	for _, source := range textutil.DockerfileSources(text) {
		// A pattern that matches nothing is for the engine to report.
		matches, _ := fs.Glob(root.FS(), path.Join(".", source))
		for _, match := range matches {
			if match == dockerfileName {
				continue
			}
			if err := fs.WalkDir(root.FS(), match, add); err != nil {
				return err
			}
		}
	}
	return nil
}

// CopiedPatterns lists the patterns of what the service's build takes from the host.
func CopiedPatterns(service *engine.Service, stock []byte) (patterns []string) {
	if service.BuildDir == "" || service.Config.Build == nil {
		return nil
	}
	text, _ := readDockerfile(service, stock) // one that cannot be read builds nothing
	context := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(service.Config.Build.Context)
	for _, source := range textutil.DockerfileSources(string(text)) {
		if source != dockerfileName {
			patterns = append(patterns, path.Join(context, source))
		}
	}
	return patterns
}

// repository is an image's name without its tag.
func repository(name string) string {
	if at := strings.LastIndex(name, ":"); at > strings.LastIndex(name, "/") {
		return name[:at]
	}
	return name
}
