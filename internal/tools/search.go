package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

const (
	mostMatches = 200
	maxContext  = 50
	matchBytes  = 240
	countsBytes = 600
)

var search = &builtIn{
	name:        "search",
	description: "Find lines that match a regular expression, or files by glob alone.",
	place:       HostReads, prepare: prepareSearch,
	params: []param{
		{name: "pattern", optional: true, aliases: []string{"query", "regex", "text"}},
		{name: "path", description: "folder or file", optional: true, aliases: pathParam.aliases},
		{
			name: "glob", description: "such as *.py", optional: true, list: true,
			aliases: []string{"include", "filepattern", "name"},
		},
		{
			name: "context", description: "lines around a match", integer: true, optional: true,
			aliases: []string{"contextlines", "c"},
		},
	},
	aliases: []string{
		"grep", "rg", "searchfiles", "searchcode", "grepsearch", "glob", "find", "findfile", "findfiles", "filesearch",
	},
}

func prepareSearch(_ context.Context, s *Set, args arguments) (*Call, error) {
	within, err := s.Workspace.Clean(cmp.Or(args.text("path"), "."))
	if err != nil {
		return nil, fmt.Errorf("%w, or run rg with bash", err)
	}
	query := workspace.Query{
		Pattern: args.text("pattern"), Path: within, Glob: args.text("glob"),
		Limit: mostMatches, View: searched, Rank: rankMatches,
	}
	if strings.Contains(within, "*") && query.Glob == "" {
		query.Path, query.Glob = ".", within
	}
	switch {
	case query.Pattern == "" && query.Glob == "":
		return nil, errors.New("give a pattern to find lines, or a glob to find files")
	case strings.Contains(strings.TrimSpace(query.Pattern), "\n"):
		return nil, errors.New("a pattern matches within one line; search for one of its lines, and set context")
	case strings.Contains(query.Pattern, "\n"):
		query.Pattern = strings.Trim(query.Pattern, "\r\n")
	}
	words := strings.Fields(query.Pattern + " " + args.text("path") + " " + args.text("glob"))
	call := &Call{Card: Card{Summary: strings.Join(words, " ")}}
	call.Path = s.Workspace.Resolve(query.Path)
	call.run = func(ctx context.Context, env Env) Output {
		text, err := runSearch(ctx, s, query, min(args.integer("context"), maxContext), env.Budget)
		if errors.Is(err, fs.ErrNotExist) {
			err = missing(s, query.Path)
		}
		if err != nil {
			return failure(err)
		}
		return Output{Shown: text, ModelText: text}
	}
	return call, nil
}

// searched gives a search the lines that read_file numbers.
func searched(name, text string) string {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return view(name, text)
}

// namesFile matches a pattern that is probably meant for file names: calc.py, *.py.
var namesFile = textutil.Pattern(`^[\w*/.\\-]*\.[a-zA-Z]{1,5}$`)

func runSearch(ctx context.Context, s *Set, query workspace.Query, around, budget int) (string, error) {
	found, err := s.Workspace.Search(ctx, query)
	if err != nil {
		return "", err
	}
	if found.NoFiles {
		return fmt.Sprintf("Nothing was searched: no file in %s fits the glob %q. Ignored files are left out.",
			query.Path, cmp.Or(query.Glob, "*")), nil
	}
	var out strings.Builder
	if query.Pattern == "" {
		return listNames(found.Names, budget), nil
	}
	if len(found.Names) > 0 && (len(found.Matches) == 0 || namesFile().MatchString(query.Pattern)) {
		out.WriteString("Files with such a name:\n" + listNames(found.Names, budget/2))
	}
	if len(found.Matches) == 0 && len(found.Names) == 0 {
		wider := query
		wider.Pattern = loosen(query.Pattern)
		if again, err := s.Workspace.Search(ctx, wider); err == nil && len(again.Matches) > 0 {
			out.WriteString("[nothing matches exactly; " +
				"these match when case and the pattern's syntax are taken loosely]\n")
			found = again
		}
	}
	out.WriteString(listFound(s, found, around, budget-out.Len()))
	_, invalid := regexp.Compile(query.Pattern)
	switch {
	case len(found.Matches) > 0 && found.Literal:
		out.WriteString("[the pattern is no valid regular expression, so it was taken as plain text]\n")
	case len(found.Matches) > 0, len(found.Names) > 0 && invalid != nil:
	case invalid != nil:
		fmt.Fprintf(&out, "No line holds this as plain text, "+
			"and as a regular expression it could not be tried (%v). Write a simpler one.\n", invalid)
	case strings.Contains(query.Pattern, `\n`):
		out.WriteString("A pattern matches within one line, and none does; " +
			"search for one of its lines, and set context.\n")
	default:
		out.WriteString("No line matches.\n")
	}
	if len(found.Skipped) > 0 {
		fmt.Fprintf(&out, "[not searched: %s]\n", head(strings.Join(found.Skipped, ", "), matchBytes))
	}
	return out.String(), nil
}

// loosen returns a pattern for the other things that one may have been meant as:
// grep's dialect, brackets that are no groups, quotes around it, another case.
func loosen(pattern string) string {
	if n := len(pattern); n > 2 && pattern[0] == pattern[n-1] && strings.ContainsAny(pattern[:1], "\"'`/") {
		pattern = pattern[1 : n-1]
	}
	pattern = strings.NewReplacer(`\\`, `\`, `\|`, "|", `\<`, `\b`, `\>`, `\b`).Replace(pattern)
	readings := []string{
		pattern,
		strings.NewReplacer(`\(`, `\(`, `\)`, `\)`, "(", `\(`, ")", `\)`).Replace(pattern),
		strings.NewReplacer(`\(`, "(", `\)`, ")", `\+`, "+", `\?`, "?", `\{`, "{", `\}`, "}").Replace(pattern),
		strings.ReplaceAll(regexp.QuoteMeta(pattern), `\|`, "|"),
	}
	valid := []string{regexp.QuoteMeta(pattern)}
	for _, reading := range readings {
		if compiled, err := regexp.Compile(reading); err == nil && !compiled.MatchString("") {
			valid = append(valid, "(?:"+reading+")")
		}
	}
	return "(?i)" + strings.Join(valid, "|")
}

func listNames(names []string, budget int) string {
	all := strings.Join(names[:min(len(names), mostMatches)], "\n") + "\n"
	if shown := Head(all, budget); len(shown) < len(all) || len(names) > mostMatches {
		return shown + "[more files are left out; narrow the path or glob]\n"
	}
	return all
}

// listFound lists the matches that fit, and counts the others.
func listFound(s *Set, found workspace.Found, around, budget int) string {
	if len(found.Counts) == 1 && !found.More {
		// All of one file's matches read best from top to bottom.
		byLine := slices.SortedFunc(slices.Values(found.Matches), func(a, b workspace.Match) int {
			return a.Line - b.Line
		})
		if text, shown := listMatches(s, byLine, around, budget); shown == len(byLine) {
			return text
		}
	}
	text, shown := listMatches(s, found.Matches, around, budget)
	if shown == len(found.Matches) && !found.More {
		return text
	}
	room := min(budget/3, countsBytes)
	if len(text) > budget-room {
		text, shown = listMatches(s, found.Matches, around, budget-room)
	}
	return text + countRest(found.Counts, found.Matches[:shown], room)
}

// listMatches writes matches as grep does, and says how many of them fit.
func listMatches(s *Set, matches []workspace.Match, around, budget int) (text string, shown int) {
	var out strings.Builder
	follows := func(i int) bool {
		return i > 0 && i < len(matches) && matches[i].Path == matches[i-1].Path && matches[i].Line > matches[i-1].Line
	}
	var plain, redacted []string
	written := 0 // the last line of this file that is in out
	for i, match := range matches {
		// Redact before cutting, and within the file: a line of a private key cannot be recognised alone.
		if !follows(i) {
			doc, _ := s.Read("./" + match.Path)
			text := strings.TrimSuffix(doc.Text, "\n")
			plain, redacted, written = strings.Split(text, "\n"), strings.Split(s.Redactor.Text(text), "\n"), 0
		}
		var block strings.Builder
		first, last := max(match.Line-around, written+1), max(match.Line, min(match.Line+around, len(redacted)))
		if follows(i + 1) {
			last = min(last, matches[i+1].Line-1)
		}
		if around > 0 && i > 0 && (written == 0 || first > written+1) {
			block.WriteString("--\n")
		}
		for n := first; n <= last; n++ {
			known := n <= min(len(plain), len(redacted))
			switch {
			case n == match.Line && known && plain[n-1] != redacted[n-1]:
				fmt.Fprintf(&block, "%s:%d:%s\n", match.Path, n, clipLine(redacted[n-1]))
			case n == match.Line:
				fmt.Fprintf(&block, "%s:%d:%s\n", match.Path, n, s.Redactor.Text(match.Text))
			case known:
				fmt.Fprintf(&block, "%s-%d-%s\n", match.Path, n, clipLine(redacted[n-1]))
			}
		}
		if out.Len()+block.Len() > budget {
			if i == 0 && around > 0 {
				return listMatches(s, matches, around/2, budget)
			}
			return out.String(), i
		}
		out.WriteString(block.String())
		written = last
	}
	return out.String(), len(matches)
}

func clipLine(line string) string {
	if len(line) > matchBytes {
		return head(line, matchBytes) + "…"
	}
	return line
}
