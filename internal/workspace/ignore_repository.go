package workspace

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"path"
	"slices"
	"sync"
)

const maxIndexBytes = 64 << 20

// repository is a git work tree. It serves one listing or one walk, so it is never out of date for long.
type repository struct {
	top, exclude string
	// tracked is read only once a rule has matched something.
	tracked func() [][]byte
}

func openRepository(dir string) *repository {
	git := GitDir(dir)
	if git == "" {
		return nil
	}
	common := GitCommonDir(git)
	return &repository{dir, path.Join(common, "info/exclude"), sync.OnceValue(func() [][]byte {
		hashSize := sha1.Size
		if slices.Contains(GitSettings(path.Join(common, "config")),
			GitSetting{Key: "extensions.objectformat", Value: "sha256"}) {
			hashSize = sha256.Size
		}
		return indexPaths(ReadGitFile(path.Join(git, "index"), maxIndexBytes), hashSize)
	})}
}

// NewTracker returns a function that reports whether git tracks a path, or something below it.
// It reads each index once.
func NewTracker() func(name string) bool {
	opened := map[string]*repository{}
	return func(name string) bool {
		top := RepositoryTop(path.Dir(name))
		if top != "" && opened[top] == nil {
			opened[top] = openRepository(top)
		}
		return opened[top] != nil && opened[top].tracks(name)
	}
}

// tracks reports whether the index has name, or something below it.
func (r *repository) tracks(name string) bool {
	paths, rel := r.tracked(), name[len(r.top)+1:]
	if _, found := slices.BinarySearchFunc(paths, []byte(rel), bytes.Compare); found {
		return true
	}
	folder := []byte(rel + "/")
	i, _ := slices.BinarySearchFunc(paths, folder, bytes.Compare)
	return i < len(paths) && bytes.HasPrefix(paths[i], folder)
}

// indexPaths returns the sorted paths in an index of version 2, 3 or 4, as far as it is whole.
// go-git's decoder reads SHA-1 or SHA-256 repositories, but not both in one build.
func indexPaths(index []byte, hashSize int) (paths [][]byte) {
	const header, statFields, extended = 12, 40, 0x4000
	if len(index) < header || string(index[:4]) != "DIRC" {
		return nil
	}
	compressed, count := binary.BigEndian.Uint32(index[4:]) == 4, binary.BigEndian.Uint32(index[8:])
	var last []byte
	for rest, total := index[header:], 0; count > 0 && total < maxIndexBytes; count-- {
		at := statFields + hashSize + 2
		if len(rest) < at+3 {
			break
		}
		if binary.BigEndian.Uint16(rest[at-2:])&extended != 0 {
			at += 2
		}
		// Version 4 gives how much to drop from the end of the last path, in git's own kind of varint.
		drop := -1
		for more := compressed; more && at < len(rest) && drop <= len(last); at++ {
			drop, more = (drop+1)<<7|int(rest[at]&0x7f), rest[at]&0x80 != 0
		}
		name, _, whole := bytes.Cut(rest[at:], []byte{0})
		if !whole || drop > len(last) {
			break
		}
		at += len(name) + 1
		if compressed {
			name = slices.Concat(last[:len(last)-drop], name)
		} else {
			at = (at + 7) &^ 7
		}
		paths, last, total = append(paths, name), name, total+len(name)
		rest = rest[min(at, len(rest)):]
	}
	return paths
}
