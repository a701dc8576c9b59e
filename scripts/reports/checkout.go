package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/workspace"
)

// checkout is a folder with the source files of one commit.
type checkout struct {
	files *workspace.Workspace
	// blobs has the hash of each file.
	blobs map[string]string
}

func (c *checkout) read(name string) (string, error) {
	data, _, err := c.files.ReadFile(name, 1<<30)
	return string(data), err
}

func git(ctx context.Context, clone, input string, args ...string) ([]byte, error) {
	var complaint strings.Builder
	command := exec.CommandContext(ctx, "git", append([]string{"-C", clone}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w: %s", args[0], clone, err, complaint.String())
	}
	return out, nil
}

func (c *checkout) switchTo(ctx context.Context, clone, commit string) error {
	listing, err := git(ctx, clone, "", "ls-tree", "-r", "-z", "--end-of-options", commit)
	if err != nil {
		return err
	}
	blobs := map[string]string{}
	var names, hashes []string
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t") // "100644 blob HASH"
		if !strings.HasPrefix(about, "100") || !index.IsSource(name) {
			continue
		}
		blobs[name] = about[strings.LastIndexByte(about, ' ')+1:]
		if blobs[name] != c.blobs[name] {
			names, hashes = append(names, name), append(hashes, blobs[name]+"\n")
		}
	}
	for name, hash := range c.blobs {
		if blobs[name] != hash {
			if err := os.RemoveAll(filepath.Join(c.files.Dir(), name)); err != nil {
				return err
			}
		}
	}
	c.blobs = blobs
	contents, err := git(ctx, clone, strings.Join(hashes, ""), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	for _, name := range names {
		header, rest, _ := bytes.Cut(contents, []byte("\n"))
		size, err := strconv.Atoi(string(header))
		if err != nil { // "HASH missing": the clone lacks this file
			contents = rest
			continue
		}
		if err := c.files.WriteFile(name, rest[:size]); err != nil {
			return err
		}
		contents = rest[size+1:]
	}
	return nil
}
