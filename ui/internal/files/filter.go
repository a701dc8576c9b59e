package files

import (
	"context"
	"path"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"
)

const (
	maxSearched = 500_000
	maxMatches  = 1000
)

// A filter replaces the tree with the files that match. One search runs at a time, and the next
// starts when it ends, so fast typing or a storm of changes never piles searches up.
type filter struct {
	position
	result
	wanted    string
	searching bool
	outdated  bool // the workspace changed after files was read
	ctx       context.Context
	cancel    context.CancelFunc
}

type result struct {
	query     string
	files     []string
	moreFiles bool
	rows      []row
	matches   int
}

type filtered struct {
	result
	of *filter
}

func (filtered) treeMsg() {}

// SetFilter shows only the files, in any folder, that match query loosely, best first. "" shows the tree again.
func (t *Tree) SetFilter(query string) tea.Cmd {
	query = strings.NewReplacer(" ", "", "\x00", "").Replace(query)
	if query == "" {
		if t.filter != nil {
			t.filter.cancel()
		}
		t.filter = nil
		return nil
	}
	if t.filter == nil {
		t.filter = &filter{outdated: true}
		t.filter.ctx, t.filter.cancel = context.WithCancel(t.ctx)
	}
	t.filter.wanted = query
	return t.search()
}

func (t *Tree) refilter() tea.Cmd {
	if t.filter == nil {
		return nil
	}
	t.filter.outdated = true
	return t.search()
}

func (t *Tree) search() tea.Cmd {
	f := t.filter
	if f.searching || !f.outdated && f.wanted == f.query {
		return nil
	}
	r, reread := result{query: f.wanted, files: f.files, moreFiles: f.moreFiles}, f.outdated
	f.searching, f.outdated = true, false
	return func() tea.Msg {
		if reread {
			r.files, r.moreFiles = t.index.workspace.Files(f.ctx, maxSearched)
		}
		matches := match(r.query, r.files)
		r.matches = len(matches)
		for _, m := range matches[:min(len(matches), maxMatches)] {
			r.rows = append(r.rows, row{
				entry: entry{name: m.Str, change: t.index.changeOf(m.Str)}, matched: m.MatchedIndexes,
			})
		}
		return filtered{r, f}
	}
}

// match puts names that hold the query as typed before looser matches.
func match(query string, files []string) fuzzy.Matches {
	matches, lower := fuzzy.FindNoSort(query, files), strings.ToLower(query)
	for i := range matches {
		m := &matches[i]
		text := strings.ToLower(m.Str)
		at := strings.LastIndex(text, lower)
		if at < 0 || len(text) != len(m.Str) {
			continue
		}
		m.Score = 1<<20 - len(text)
		if at >= len(text)-len(path.Base(text)) {
			m.Score += 1 << 20
		}
		m.MatchedIndexes = m.MatchedIndexes[:0]
		for offset := range lower {
			m.MatchedIndexes = append(m.MatchedIndexes, at+offset)
		}
	}
	slices.SortStableFunc(matches, func(a, b fuzzy.Match) int { return b.Score - a.Score })
	return matches
}

func (t *Tree) showFiltered(msg filtered) tea.Cmd {
	f := t.filter
	if f != msg.of {
		return nil
	}
	selected, same := t.Selected(), msg.query == f.query
	f.result, f.searching = msg.result, false
	if same {
		f.selected = slices.IndexFunc(f.rows, func(r row) bool { return r.name == selected })
	} else {
		f.position = position{}
	}
	f.clamp(len(f.rows), t.height)
	return t.search()
}
