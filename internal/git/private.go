package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/workspace"
)

const (
	// The start of each of the user's files is read, until all of them come to maxPrivateBytes.
	headBytes       = 2 << 20
	maxPrivateBytes = 32 << 20
	// minFileBytes is what opening a file counts for.
	minFileBytes = 1 << 10
	// partBytes is the length from which a line is also found as a part of another.
	partBytes = 12
	// maxPlaces bounds the places that are kept for a line that repeats.
	maxPlaces = 32
)

// privateFile is a version of a file with lines that neither git nor the conversation put there.
type privateFile struct {
	path  string
	lines []string
	// saved is zero for a version from a checkpoint.
	saved time.Time
}

// place is a line of such a file.
type place struct {
	file *privateFile
	line int
}

// privateLines indexes the lines of the user's uncommitted and ignored files.
type privateLines struct {
	places map[string][]place
	// lengths has, by its first bytes, the lengths of the lines that start so.
	lengths map[string][]int
	// byName has a path for the last part of it, and paths all of them.
	byName map[string]string
	paths  map[string]bool
	bytes  int
}

// linesOf returns the lines that are not blank, without their margins. A binary file also gets its hash as a line.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	if isBinary(text) {
		hash := sha256.Sum256([]byte(text[:min(len(text), headBytes)]))
		lines = append(lines, "hash "+string(hash[:]))
	}
	return lines
}

func isBinary(text string) bool { return strings.Contains(text, "\x00") }

func lineSet(texts ...string) map[string]bool {
	set := map[string]bool{}
	for _, text := range texts {
		for _, line := range linesOf(text) {
			set[line] = true
		}
	}
	return set
}

// hasWords is false for a line of only punctuation, which anyone could have written.
func hasWords(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// add indexes those lines of a text that none of the known texts has.
func (p *privateLines) add(rel, text string, saved time.Time, known ...string) {
	if slices.Contains(known, text) {
		return
	}
	p.bytes += max(len(text), minFileBytes)
	file, isKnown := &privateFile{rel, linesOf(text), saved}, lineSet(known...)
	if isBinary(text) {
		file.lines = file.lines[len(file.lines)-1:] // all files of one format have "lines" in common
	}
	for i, line := range file.lines {
		if isKnown[line] || !hasWords(line) {
			continue
		}
		p.paths[rel], p.byName[path.Base(rel)] = true, rel
		if len(p.places[line]) < maxPlaces {
			p.places[line] = append(p.places[line], place{file, i})
		}
		if len(line) >= partBytes && !slices.Contains(p.lengths[line[:partBytes]], len(line)) {
			p.lengths[line[:partBytes]] = append(p.lengths[line[:partBytes]], len(line))
		}
	}
}

// within returns the private lines that a line is, or contains.
func (p *privateLines) within(line string) (found []string) {
	if len(line) < partBytes && p.places[line] != nil {
		return []string{line}
	}
	for rest := line; len(rest) >= partBytes; rest = rest[1:] {
		for _, n := range p.lengths[rest[:partBytes]] {
			if n <= len(rest) && p.places[rest[:n]] != nil {
				found = append(found, rest[:n])
			}
		}
	}
	return found
}

// readPrivate reads the user's files: as they were before each call that changed them, and as they are now.
// Those whose names are in mentioned come first, and those in generated are read only if they are mentioned.
func (d *draft) readPrivate(
	ctx context.Context, root *os.Root, mentioned, generated map[string]bool,
) (*privateLines, error) {
	names, err := d.repository.Uncommitted(ctx, d.folder)
	if err != nil {
		return nil, err
	}
	for name, entry := range d.staged {
		if entry != d.committed[name] || d.held[name] {
			names = append(names, name)
		}
	}
	rank := map[string]int{}
	for _, name := range names {
		rel, isInside := strings.CutPrefix(name, d.folder+"/")
		mayBeUsers := !generated[rel] || d.committed[name].Exists() || mentioned[path.Base(rel)]
		if (isInside || d.folder == ".") && mayBeUsers {
			rank[rel] = 1 + strings.Count(rel, "/")
		}
	}
	for rel := range d.edits {
		rank[rel] = 1 + strings.Count(rel, "/")
	}
	maps.DeleteFunc(rank, func(rel string, _ int) bool { return workspace.Cache(rel) != "" })
	var ids []string
	for rel := range rank {
		ids = append(ids, d.committed[path.Join(d.folder, rel)].ID)
		if mentioned[path.Base(rel)] {
			rank[rel] = 0
		}
	}
	if err := d.repository.Read(ctx, ids, d.texts); err != nil {
		return nil, err
	}
	p := &privateLines{
		places: map[string][]place{}, lengths: map[string][]int{},
		byName: map[string]string{}, paths: map[string]bool{},
	}
	byRank := func(a, b string) int { return cmp.Or(rank[a]-rank[b], strings.Compare(a, b)) }
	for _, rel := range slices.SortedFunc(maps.Keys(rank), byRank) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if p.bytes > maxPrivateBytes && d.edits[rel] == nil {
			d.notes = appendOnce(d.notes,
				"there are too many uncommitted and ignored files to check whether this copies from them; read the diff")
			continue
		}
		committed, written := d.texts[d.committed[path.Join(d.folder, rel)].ID], ""
		for _, e := range d.edits[rel] {
			p.add(rel, d.readVersion(e.Before), time.Time{}, committed, written)
			written = d.readVersion(e.After)
		}
		text, saved := readHead(root, rel)
		p.add(rel, text, saved, committed, written)
	}
	return p, nil
}

func appendOnce(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// readVersion returns the start of a version, or nothing if there is no copy of it.
func (d *draft) readVersion(v checkpoint.Version) string {
	var head headWriter
	if v.Exists() && v.Link() == "" {
		_ = d.checkpoints.Versions.WriteVersion(&head, v) // it stops with an error when the head is full
	}
	return head.text.String()
}

// headWriter keeps the first headBytes.
type headWriter struct{ text strings.Builder }

func (w *headWriter) Write(data []byte) (int, error) {
	n, _ := w.text.Write(data[:min(len(data), headBytes-w.text.Len())])
	if n < len(data) {
		return n, errors.New("the rest is not needed")
	}
	return n, nil
}

// readHead returns the start of a regular file, and when it was saved. What cannot be read, no call could copy either.
func readHead(root *os.Root, rel string) (text string, saved time.Time) {
	info, err := root.Lstat(rel)
	if err != nil || !info.Mode().IsRegular() {
		return "", saved
	}
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a job may have put a pipe there since
	if err != nil {
		return "", saved
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, headBytes))
	return string(data), info.ModTime()
}
