package render

import (
	"path"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Past any of these limits code is shown without colour. Lexers are backtracking regular
// expressions, and the text is not ours.
const (
	maxColouredBytes = 16 << 10 // at one go
	maxColouredLine  = 2000
	colouringTime    = 200 * time.Millisecond
)

// Each entry is a lexer, then the other names and file extensions that choose it. The model names the
// language, and not every one of Chroma's lexers ends on every input, so only these are used.
var languages = [][]string{
	{"python", "py", "pyi", "pyw", "python3", "py3", "ipython"},
	{"bash", "sh", "shell", "zsh", "ksh", "console", "envrc", "env", "bashrc"}, {"go", "golang"},
	{"javascript", "js", "mjs", "cjs", "node"}, {"typescript", "ts", "mts", "cts"}, {"tsx"}, {"react", "jsx"},
	{"json", "jsonl", "jsonc", "ipynb"}, {"yaml", "yml"}, {"toml"}, {"ini", "cfg", "conf"}, {"rust", "rs"},
	{"c", "h"}, {"c++", "cpp", "cc", "cxx", "hpp"}, {"c#", "cs", "csharp"}, {"java"}, {"kotlin", "kt", "kts"},
	{"swift"}, {"scala"}, {"dart"}, {"ruby", "rb", "gemfile", "rakefile"}, {"php"}, {"perl", "pl"}, {"lua"}, {"r"},
	{"julia", "jl"}, {"haskell", "hs"}, {"ocaml", "ml"}, {"elixir", "ex", "exs"}, {"erlang", "erl"},
	{"clojure", "clj"}, {"zig"}, {"nix"}, {"sql"}, {"graphql", "gql"}, {"html", "htm", "vue", "svelte"},
	{"xml", "svg"}, {"css"}, {"scss"}, {"markdown", "md"}, {"diff", "patch"},
	{"docker", "dockerfile", "containerfile"}, {"makefile", "make", "mk"}, {"cmake"}, {"terraform", "tf", "hcl"},
	{"protobuf", "proto"}, {"powershell", "ps1", "pwsh"}, {"tex", "latex"}, {"groovy", "gradle"},
}

var lexerNames = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	for _, names := range languages {
		for _, name := range names {
			byName[name] = names[0]
		}
	}
	return byName
})

// lexerFor takes a language, an extension or a file's path. It returns nil for one that it does not know.
func lexerFor(language string) chroma.Lexer {
	base := strings.ToLower(path.Base(language))
	stem, _, _ := strings.Cut(base, ".")
	keys := []string{base, strings.TrimPrefix(path.Ext(base), ".")}
	if stem == "dockerfile" || stem == "makefile" {
		keys = append(keys, stem)
	}
	for _, key := range keys {
		if name, ok := lexerNames()[key]; ok {
			return lexers.Get(name)
		}
	}
	return nil
}

type syntaxInks map[chroma.TokenType]Ink

func newSyntaxInks(t *Theme) syntaxInks {
	p := t.Palette
	keyword := p.Shell.Foreground()
	if keyword == "" {
		keyword = Bold
	}
	return syntaxInks{
		chroma.Keyword:             keyword,
		chroma.OperatorWord:        keyword,
		chroma.CommentPreproc:      keyword,
		chroma.KeywordType:         p.Sea.Foreground(),
		chroma.KeywordConstant:     p.Amber.Foreground(),
		chroma.NameBuiltin:         p.Sea.Foreground(),
		chroma.NameClass:           p.Sea.Foreground(),
		chroma.NameException:       p.Sea.Foreground(),
		chroma.NameAttribute:       p.Sea.Foreground(),
		chroma.NameVariable:        p.Sea.Foreground(),
		chroma.NameFunction:        p.Sky.Foreground(),
		chroma.NameDecorator:       p.Sky.Foreground(),
		chroma.NameTag:             p.Sky.Foreground(),
		chroma.LiteralString:       p.Sand.Foreground(),
		chroma.LiteralStringEscape: p.Amber.Foreground(),
		chroma.LiteralNumber:       p.Amber.Foreground(),
		// A lexer can be fooled into calling code a comment, so comments stay easy to read.
		chroma.Comment:           p.Muted.Foreground().With(Italic),
		chroma.GenericInserted:   p.Kelp.Foreground(),
		chroma.GenericDeleted:    p.Coral.Foreground(),
		chroma.GenericHeading:    p.Sand.Foreground().With(Bold),
		chroma.GenericSubheading: p.Sea.Foreground(),
		chroma.GenericStrong:     Bold,
		chroma.GenericEmph:       Italic,
	}
}

func (s syntaxInks) of(t chroma.TokenType) Ink {
	for _, kind := range [...]chroma.TokenType{t, t.SubCategory(), t.Category()} {
		if ink, ok := s[kind]; ok {
			return ink
		}
	}
	return ""
}

// resetColouringTime gives a document its time for colouring again, unless it has once used all of it up.
func resetColouringTime(left *time.Duration) {
	if *left > 0 {
		*left = colouringTime
	}
}

// colour returns each line in spans, and takes the time spent from left. Their text is always the line's own,
// whatever the lexer does.
func (r *Renderer) colour(lines []string, language string, left *time.Duration) []spans {
	coloured, _ := r.lex(lines, language, left)
	return coloured
}

// lex is colour, with a score for how much the lines look like code.
func (r *Renderer) lex(lines []string, language string, left *time.Duration) ([]spans, int) {
	lexer := lexerFor(language)
	var src strings.Builder
	for _, line := range lines {
		if lexer == nil || len(line) > maxColouredLine || src.Len() > maxColouredBytes {
			break
		}
		src.WriteString(line)
		src.WriteByte('\n')
	}
	var score codeScore
	coloured := reader{rest: r.tokens(lexer, src.String(), left, &score)}
	out := make([]spans, len(lines))
	for i, line := range lines {
		out[i] = coloured.take(len(line))
		if n := len(out[i].text()); n < len(line) {
			out[i] = append(out[i], span{text: line[n:]})
		}
		coloured.take(1)
	}
	return out, score.points
}

// tokens colours as much of the start of src as it can.
func (r *Renderer) tokens(lexer chroma.Lexer, src string, left *time.Duration, score *codeScore) (out spans) {
	if src == "" || *left <= 0 {
		return nil
	}
	defer func() { _ = recover() }() // Chroma reports a lexer's faults by panicking; the rest stays plain
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, src)
	if err != nil {
		return nil
	}
	start := time.Now()
	defer func() { *left -= time.Since(start) }()
	for src != "" && time.Since(start) < *left {
		token := next()
		if token == chroma.EOF || !strings.HasPrefix(src, token.Value) {
			break
		}
		score.add(token)
		out = append(out, span{src[:len(token.Value)], r.syntax.of(token.Type)})
		src = src[len(token.Value):]
	}
	return out
}
