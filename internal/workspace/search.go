package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"sandpiper/internal/workspace/charset"
)

const (
	defaultMatches = 100
	maxSearchBytes = 16 << 20
	maxMatchBytes  = 300
	searchBatch    = 256
)

// Query says what to search for.
type Query struct {
	// Pattern is a regular expression. One that does not compile is taken literally.
	Pattern string
	// Path is a folder or a file; "" is the whole workspace.
	Path string
	// Glob picks files by name or, if it holds a slash, by path.
	Glob string
	// Limit is the most matches to return; zero means 100.
	Limit int
}

// Match is one matching line, cut to the part around the match if it is long.
type Match struct {
	Path string
	Line int
	Text string
}

// Found is the result of a search, the same on every run: shallowest files first, then by name.
type Found struct {
	Matches []Match
	More    bool
	// Skipped lists what could not be searched, each with its reason. Binary files are not listed.
	Skipped []string
	// Literal tells that the pattern was not a valid regular expression.
	Literal bool
}

// Search finds lines in the text files that are not ignored.
func (w *Workspace) Search(ctx context.Context, q Query) (Found, error) {
	if q.Pattern == "" {
		return Found{}, errors.New("the pattern is empty; give the text or regular expression to look for")
	}
	if q.Glob = strings.TrimPrefix(strings.TrimPrefix(q.Glob, mountPoint+"/"), "./"); !doublestar.ValidatePattern(q.Glob) {
		return Found{}, fmt.Errorf("%q is not a valid glob; use one like *.py or src/**/*.go", q.Glob)
	}
	s := search{w: w, limit: q.Limit}
	if s.limit <= 0 {
		s.limit = defaultMatches
	}
	var err error
	if s.pattern, err = regexp.Compile(q.Pattern); err != nil {
		s.found.Literal = true
		if s.pattern, err = regexp.Compile(regexp.QuoteMeta(q.Pattern)); err != nil {
			return Found{}, fmt.Errorf("cannot search for this pattern: %w; use a simpler one", err)
		}
	}
	start, err := w.locate(q.Path)
	if err != nil {
		return Found{}, err
	}
	switch info, err := w.root.Stat(start); {
	case err != nil:
		return Found{}, explain(q.Path, err)
	case info.Mode().IsRegular():
		s.batch = []string{start}
	case !info.IsDir():
		return Found{}, notRegular(q.Path, info.Mode())
	default:
		w.walk(ctx, start, func(rel string, kind fs.FileMode) bool {
			if kind.IsRegular() && globPicks(q.Glob, start, rel) {
				if s.batch = append(s.batch, rel); len(s.batch) == searchBatch {
					s.flush(ctx)
				}
			}
			return !s.found.More && ctx.Err() == nil
		}, func(dir string) { s.found.Skipped = append(s.found.Skipped, dir+" (unreadable)") })
	}
	s.flush(ctx)
	return s.found, ctx.Err()
}

func globPicks(glob, start, rel string) bool {
	if !strings.Contains(glob, "/") {
		return glob == "" || doublestar.MatchUnvalidated(glob, path.Base(rel))
	}
	return doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob, strings.TrimPrefix(rel, start+"/"))
}

type search struct {
	w       *Workspace
	pattern *regexp.Regexp
	limit   int
	batch   []string
	found   Found
}

// flush searches the batch in parallel and adds the results in the batch's order.
func (s *search) flush(ctx context.Context) {
	results := make([]Found, len(s.batch))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8, len(s.batch)) {
		workers.Go(func() {
			var buffer bytes.Buffer
			for i := int(next.Add(1)) - 1; i < len(s.batch) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				results[i] = s.file(s.batch[i], &buffer)
			}
		})
	}
	workers.Wait()
	s.batch = s.batch[:0]
	for _, result := range results {
		s.found.Skipped = append(s.found.Skipped, result.Skipped...)
		if s.found.Matches = append(s.found.Matches, result.Matches...); len(s.found.Matches) > s.limit {
			s.found.Matches, s.found.More = s.found.Matches[:s.limit], true
			return
		}
	}
}

func (s *search) file(rel string, buffer *bytes.Buffer) (found Found) {
	skipped := func(why string) Found { return Found{Skipped: []string{rel + " (" + why + ")"}} }
	file, info, err := s.w.openRegular(rel)
	if err != nil {
		return skipped("unreadable")
	}
	defer file.Close()
	buffer.Reset()
	if _, err = buffer.ReadFrom(io.LimitReader(file, charset.SniffBytes)); err == nil && charset.Binary(buffer.Bytes()) {
		return found
	}
	if info.Size() > maxSearchBytes {
		return skipped("over " + Size(maxSearchBytes))
	}
	if err == nil && buffer.Len() == charset.SniffBytes {
		_, err = buffer.ReadFrom(io.LimitReader(file, maxSearchBytes))
	}
	if err != nil {
		return skipped("unreadable")
	}
	text, _, _ := charset.Decode(buffer.Bytes())
	if prefix, _ := s.pattern.LiteralPrefix(); !strings.Contains(text, prefix) {
		return found
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, "\r\n")
		if at := s.pattern.FindStringIndex(line); at != nil {
			if found.Matches = append(found.Matches, Match{rel, number, excerpt(line, at[0])}); len(found.Matches) > s.limit {
				break
			}
		}
	}
	return found
}

// excerpt returns a copy of the part of line around the offset at.
func excerpt(line string, at int) string {
	if len(line) <= maxMatchBytes {
		return strings.Clone(line)
	}
	from := max(0, at-maxMatchBytes/3)
	to := min(len(line), from+maxMatchBytes)
	for from > 0 && !utf8.RuneStart(line[from]) {
		from--
	}
	for to < len(line) && !utf8.RuneStart(line[to]) {
		to++
	}
	text := line[from:to]
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}
