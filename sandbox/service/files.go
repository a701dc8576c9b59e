package service

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"sandpiper/sandbox"
)

// Limits on the files of a request, and likewise of an answer. As base64 they fit a call's input and its data.
const (
	maxFiles     = 256
	maxFileBytes = 8 << 20
	maxPathBytes = 1024
	maxNameBytes = 255
)

//go:embed files.py
var filesProgram string

// file is a file in the workspace.
type file struct {
	Path    string `json:"path"`
	Content []byte `json:"base64"`
	// Redacted is set when Content is not what the code wrote.
	Redacted bool `json:"redacted,omitempty"`
}

// sentFile is a file as a request gives it.
type sentFile struct {
	Path   string  `json:"path"`
	Text   *string `json:"text"`
	Base64 *string `json:"base64"`
}

// tooLarge is an error that is answered with 413.
type tooLarge string

func (e tooLarge) Error() string { return string(e) }

type sentFiles []sentFile

// UnmarshalJSON counts first, since a body full of empty entries would take fifty times its size.
func (s *sentFiles) UnmarshalJSON(data []byte) error {
	var entries []struct{}
	_ = json.Unmarshal(data, &entries) // the decoder below names any fault
	if len(entries) > maxFiles {
		return tooLarge(fmt.Sprintf("%d files were sent, and the limit is %d; send an archive", len(entries), maxFiles))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*[]sentFile)(s))
}

func parseFiles(sent []sentFile) ([]file, error) {
	var files []file
	total := 0
	for _, s := range sent {
		f, err := s.parse()
		if err != nil {
			return nil, fmt.Errorf("the file %.100q %w", s.Path, err)
		}
		for _, other := range files {
			if strings.HasPrefix(f.Path+"/", other.Path+"/") || strings.HasPrefix(other.Path, f.Path+"/") {
				return nil, fmt.Errorf("the files %.100q and %.100q cannot both exist; rename one", other.Path, f.Path)
			}
		}
		total += len(f.Content)
		if total > maxFileBytes {
			return nil, tooLarge("the files exceed 8 MiB together; " +
				"send less, or give the service the data with --mount")
		}
		files = append(files, f)
	}
	return files, nil
}

func (s sentFile) parse() (f file, err error) {
	f.Path = strings.TrimPrefix(s.Path, "./")
	switch {
	case !isSafePath(f.Path):
		return f, fmt.Errorf("needs a path inside the workspace, such as data/in.csv: at most %d bytes and %d a name, "+
			"with no .., drive letter, backslash or control character", maxPathBytes, maxNameBytes)
	case (s.Text == nil) == (s.Base64 == nil):
		return f, errors.New(`needs either "text" or "base64"`)
	case s.Text != nil:
		f.Content = append([]byte{}, *s.Text...)
	default:
		f.Content, err = base64.StdEncoding.DecodeString(*s.Base64)
		if err != nil {
			return f, fmt.Errorf("has %w; use the standard alphabet, with padding", err)
		}
	}
	return f, nil
}

// isSafePath reports whether a client could join name to a folder of its own, and stay inside it.
func isSafePath(name string) bool {
	return fs.ValidPath(name) && name != "." && len(name) <= maxPathBytes && strings.IndexByte(name, ':') != 1 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) &&
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxNameBytes })
}

// screenFiles screens the programs among the files, which would otherwise carry any code past the screen.
func screenFiles(ctx context.Context, box *sandbox.Sandbox, files []file) (all []sandbox.Finding, _ error) {
	for _, f := range files {
		language := map[string]sandbox.Language{".py": sandbox.Python, ".sh": sandbox.Bash}[path.Ext(f.Path)]
		if language == "" {
			continue
		}
		findings, err := box.Screen(ctx, sandbox.Call{Language: language, Code: string(f.Content)})
		if err != nil {
			return nil, err
		}
		for _, finding := range findings {
			finding.Text += ", in " + f.Path
			all = append(all, finding)
		}
	}
	return all, nil
}

// moveFiles runs files.py.
// The files go through the runner's stream, so the engine need not share a disk with the service.
func moveFiles(ctx context.Context, box *sandbox.Sandbox, request map[string]any) (json.RawMessage, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	result, err := box.Run(ctx, sandbox.Call{
		Code: filesProgram, Input: input, Isolated: true, WantData: true, Timeout: time.Minute,
	})
	if err == nil && !result.Success {
		said := strings.TrimSpace(result.Error)
		err = errors.New(said[strings.LastIndex(said, "\n")+1:])
	}
	return result.Data, err
}

func putFiles(ctx context.Context, box *sandbox.Sandbox, files []file) error {
	if len(files) == 0 {
		return nil
	}
	if _, err := moveFiles(ctx, box, map[string]any{"put": files}); err != nil {
		return fmt.Errorf("the files could not be written: %w", err)
	}
	return nil
}

// collectFiles returns the files that are new or differ from those sent, and a note on any that it left out.
func collectFiles(ctx context.Context, box *sandbox.Sandbox, sent []file) (files []file, note string, err error) {
	digests := map[string]string{}
	for _, f := range sent {
		digests[f.Path] = fmt.Sprintf("%x", sha256.Sum256(f.Content))
	}
	container := box.Info().ContainerID
	data, err := moveFiles(ctx, box, map[string]any{"sent": digests, "max_files": maxFiles, "max_bytes": maxFileBytes})
	if err != nil {
		return nil, "", err
	}
	if box.Info().ContainerID != container {
		return nil, "", errors.New("they were lost with the sandbox")
	}
	var found struct {
		Files   []file
		Named   []string
		LeftOut int `json:"left_out"`
	}
	if err := json.Unmarshal(data, &found); err != nil {
		return nil, "", err
	}
	for _, f := range found.Files {
		if isSafePath(f.Path) {
			files = append(files, file{Path: f.Path, Content: f.Content})
		} else {
			found.LeftOut++
			found.Named = append(found.Named,
				fmt.Sprintf("%.200q (its path is too long, or has a backslash or a control character)", f.Path))
		}
	}
	if found.LeftOut > 0 {
		note = fmt.Sprintf("Files left out: %d, such as %s. An answer holds %d regular files, of 8 MiB together.",
			found.LeftOut, strings.Join(found.Named, ", "), maxFiles)
	}
	return files, note, nil
}
