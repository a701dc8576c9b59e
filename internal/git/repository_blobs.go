package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sandpiper/internal/workspace"
)

const (
	// maxTextBytes bounds a blob that is read, to be merged or shown.
	maxTextBytes      = 2 << 20
	maxAttributeBytes = 1 << 20
)

// Content is a regular file on its way into the scratch repository.
type Content struct {
	Name  string
	Write func(io.Writer) error
	// ID is set by Add. It stays empty if Write fails, or git takes no file of that name.
	ID string
}

// Add stores contents as `git add` would, with the line ends and encodings that attributes ask for.
// A name may come several times. staged is the user's index, which tells git what it has stored with CRLF before.
func (r *Repository) Add(ctx context.Context, contents []*Content, staged Files) (err error) {
	for len(contents) > 0 && err == nil {
		contents, err = r.addSome(ctx, contents, staged)
	}
	return err
}

// addSome writes a work tree with the contents whose names do not clash, adds those, and returns the rest.
func (r *Repository) addSome(ctx context.Context, contents []*Content, staged Files) (rest []*Content, err error) {
	dir, index := r.scratchPath("tree"), r.scratchPath("tree-index")
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(index), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	var laid []*Content
	var names []string
	known, folders := Files{}, map[string]bool{}
	for i, content := range contents {
		file, err := create(filepath.Join(dir, content.Name))
		if err != nil {
			if i > 0 {
				rest = append(rest, content)
			}
			continue
		}
		failed := content.Write(file)
		if err := file.Close(); err != nil || failed != nil {
			_ = os.Remove(file.Name())
			continue
		}
		laid, names = append(laid, content), append(names, content.Name)
		if entry := staged[content.Name]; entry.Mode == Plain || entry.Mode == Executable {
			known[content.Name] = entry
		}
		for folder := content.Name; folder != "."; folders[folder] = true {
			folder = path.Dir(folder)
		}
	}
	for folder := range folders {
		name := path.Join(folder, ".gitattributes")
		if text := workspace.ReadGitFile(filepath.Join(r.Top, name), maxAttributeBytes); len(text) > 0 {
			if file, err := create(filepath.Join(dir, name)); err == nil { // else it is among the contents
				_, err = file.Write(text)
				err = errors.Join(err, file.Close())
				if err != nil {
					return nil, err
				}
			}
		}
	}
	c := command{dir: dir, env: withIndex(index)}
	if err := r.setEntries(ctx, c, known); err != nil {
		return nil, err
	}
	c.input = feed("", names)
	if _, err := r.inScratch(ctx, c, "update-index", "-z", "--add", "--stdin"); err != nil {
		return nil, err
	}
	added, _, err := r.index(ctx, index)
	for _, content := range laid {
		content.ID = added[content.Name].ID
	}
	return rest, err
}

func create(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Store keeps text, just as it is, in the scratch repository.
func (r *Repository) Store(ctx context.Context, text string) (id string, err error) {
	return r.inScratch(ctx, command{input: strings.NewReader(text)}, "hash-object", "-w", "--no-filters", "--stdin")
}

// Read adds to texts the blobs that it lacks, but for large and missing ones.
func (r *Repository) Read(ctx context.Context, ids []string, texts map[string]string) error {
	var asked, small strings.Builder
	for _, id := range ids {
		if _, has := texts[id]; !has && id != "" {
			fmt.Fprintln(&asked, id)
		}
	}
	out, err := r.inScratch(ctx, command{input: strings.NewReader(asked.String())}, "cat-file",
		"--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(out, "\n") {
		id, digits, _ := strings.Cut(line, " ")
		if size, err := strconv.Atoi(digits); err == nil && size <= maxTextBytes {
			fmt.Fprintln(&small, id)
		}
	}
	out, err = r.inScratch(ctx, command{input: strings.NewReader(small.String())},
		"cat-file", "--batch=%(objectname) %(objectsize)")
	for out != "" {
		header, rest, _ := strings.Cut(out, "\n")
		id, digits, _ := strings.Cut(header, " ")
		size, _ := strconv.Atoi(digits) // a blob that has gone since has no content
		texts[id], out = rest[:size], strings.TrimPrefix(rest[size:], "\n")
	}
	return err
}
