package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

const (
	defaultMatches = 100
	maxSearchBytes = 16 << 20
	maxMatchBytes  = 300
	searchBatch    = 256
)

// Query says what to search for.
type Query struct {
	// Pattern matches both as a regular expression and as plain text. Empty, it only lists files.
	Pattern string
	// Path is a folder or a file; "" is the whole workspace.
	Path string
	// Glob picks files by name or, if it holds a slash, by path. It may be a list, in which ! excludes.
	Glob string
	// Limit is the most matches to return; zero means 100.
	Limit int
	// View, when set, gives the text to search in place of a file's own.
	View func(name, text string) string
	// Rank, when set, is called for each file that has a match, and what it returns for each matching line.
	// All files are searched then, and the matches of the lowest ranks are returned.
	Rank func(name, text string) func(line int, matched string) int
}

// Match is one matching line, cut to the part around the match if it is long.
type Match struct {
	Path string
	Line int
	Text string
}

// Found is the result of a search, the same on every run: by rank, then shallowest files first, then by name.
type Found struct {
	Matches []Match
	More    bool
	// Counts has the number of matching lines in each file that has any, if the query has a Rank.
	Counts map[string]int
	// Names lists the files whose path fits the pattern, up to one more than the limit.
	Names []string
	// NoFiles tells that there was no file to search.
	NoFiles bool
	// Skipped lists what could not be searched, each with its reason. Binary files are not listed.
	Skipped []string
	// Literal tells that the pattern was not a valid regular expression.
	Literal bool
}

// Search finds lines in the text files that are not ignored.
func (w *Workspace) Search(ctx context.Context, q Query) (Found, error) {
	picks, err := parseGlobs(q.Glob)
	if err != nil {
		return Found{}, err
	}
	s := search{w: w, text: q.Pattern, view: q.View, rank: q.Rank, limit: q.Limit, found: Found{NoFiles: true}}
	if q.Rank != nil {
		s.found.Counts = map[string]int{}
	}
	if s.limit <= 0 {
		s.limit = defaultMatches
	}
	s.pattern, err = regexp.Compile(q.Pattern)
	if err != nil {
		s.found.Literal = true
		s.pattern, err = regexp.Compile(regexp.QuoteMeta(q.Pattern))
		if err != nil {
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
		s.add(ctx, start)
	case !info.IsDir():
		return Found{}, notRegular(q.Path, info.Mode())
	default:
		lister{w}.walk(ctx, start, walker{
			visit: func(rel string, entry fs.DirEntry) bool {
				if entry.Type().IsRegular() && picks.pick(start, rel) {
					s.add(ctx, rel)
				}
				return !s.done() && ctx.Err() == nil
			},
			unreadable: func(dir string) { s.found.Skipped = append(s.found.Skipped, dir+" (unreadable)") },
		})
	}
	s.flush(ctx)
	for _, match := range s.matches {
		s.found.Matches = append(s.found.Matches, match.Match)
	}
	return s.found, ctx.Err()
}

type search struct {
	w       *Workspace
	text    string
	pattern *regexp.Regexp
	view    func(name, text string) string
	rank    func(name, text string) func(line int, matched string) int
	limit   int
	batch   []string
	matches []rankedMatch
	found   Found
}

type rankedMatch struct {
	Match
	rank int
}

// fileResult is what one file gave: its best matches and the count of all, or why it was skipped.
type fileResult struct {
	matches []rankedMatch
	count   int
	skipped string
}

func (s *search) done() bool { return s.found.More && (s.rank == nil || s.text == "") }

// best returns the matches of the lowest ranks, in their order, up to the limit.
func (s *search) best(matches []rankedMatch) []rankedMatch {
	slices.SortStableFunc(matches, func(a, b rankedMatch) int { return cmp.Compare(a.rank, b.rank) })
	return matches[:min(len(matches), s.limit)]
}

func (s *search) add(ctx context.Context, rel string) {
	s.found.NoFiles = false
	if len(s.found.Names) <= s.limit && s.fitsName(rel) {
		s.found.Names = append(s.found.Names, rel)
	}
	if s.text == "" {
		s.found.More = len(s.found.Names) > s.limit
		return
	}
	s.batch = append(s.batch, rel)
	if len(s.batch) == searchBatch {
		s.flush(ctx)
	}
}

func (s *search) fitsName(rel string) bool {
	return strings.Contains(rel, s.text) || s.pattern.MatchString(path.Base(rel)) ||
		strings.Contains(s.text, "*") && globPicks(s.text, ".", rel)
}

// flush searches the batch in parallel and adds the results in the batch's order.
func (s *search) flush(ctx context.Context) {
	results := make([]fileResult, len(s.batch))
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
	for i, result := range results {
		if s.done() {
			break
		}
		if result.skipped != "" {
			s.found.Skipped = append(s.found.Skipped, s.batch[i]+" ("+result.skipped+")")
		}
		if result.count > 0 && s.rank != nil {
			s.found.Counts[s.batch[i]] = result.count
		}
		s.found.More = s.found.More || len(s.matches)+result.count > s.limit
		s.matches = append(s.matches, result.matches...)
	}
	s.batch, s.matches = s.batch[:0], s.best(s.matches)
}

func (s *search) file(rel string, buffer *bytes.Buffer) fileResult {
	file, info, err := s.w.openRegular(rel)
	if err != nil {
		return fileResult{skipped: "unreadable"}
	}
	defer file.Close()
	buffer.Reset()
	_, err = buffer.ReadFrom(io.LimitReader(file, textutil.SniffBytes))
	text, isText := textutil.DecodeRaw(buffer.Bytes())
	if err == nil && !isText {
		return fileResult{}
	}
	if info.Size() > maxSearchBytes {
		return fileResult{skipped: "over " + Size(maxSearchBytes)}
	}
	if err == nil && buffer.Len() == textutil.SniffBytes {
		_, err = buffer.ReadFrom(io.LimitReader(file, maxSearchBytes))
		text, _ = textutil.DecodeRaw(buffer.Bytes())
	}
	if err != nil {
		return fileResult{skipped: "unreadable"}
	}
	if s.view != nil {
		text = s.view(rel, text)
	}
	return s.lines(rel, text)
}

func (s *search) lines(rel, text string) (result fileResult) {
	plain := strings.Contains(text, s.text)
	if prefix, _ := s.pattern.LiteralPrefix(); !plain && !strings.Contains(text, prefix) {
		return result
	}
	var rank func(line int, matched string) int
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, "\r\n")
		place := s.pattern.FindStringIndex(line)
		if place == nil && plain && strings.Contains(line, s.text) {
			at := strings.Index(line, s.text)
			place = []int{at, at + len(s.text)}
		}
		if place == nil {
			continue
		}
		match := rankedMatch{Match: Match{rel, number, excerpt(line, place[0])}}
		if s.rank != nil {
			if rank == nil {
				rank = s.rank(rel, text)
			}
			match.rank = rank(number, line[place[0]:place[1]])
		}
		result.matches = append(result.matches, match)
		result.count++
		if s.rank == nil && result.count > s.limit {
			break
		}
		if len(result.matches) > 2*s.limit {
			result.matches = s.best(result.matches)
		}
	}
	return result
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
