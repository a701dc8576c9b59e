package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/textutil"
)

// scriptBytes bounds what is parsed. A longer script is for a person to read.
const scriptBytes = 8 << 10

// ShellCommand is a program with its arguments, after any variables that are set for it. All are known before it runs.
type ShellCommand []word

type word struct {
	// text has its quotes removed.
	text string
	// glob is set when the shell may put names of files in the word's place.
	glob string
	// variable is set for NAME=VALUE before the program, and holds the name; text is then the value.
	variable string
}

// split parts the variables from the program and its arguments.
func (c ShellCommand) split() (variables, rest ShellCommand) {
	program := slices.IndexFunc(c, func(w word) bool { return w.variable == "" })
	return c[:program], c[program:]
}

// ShellCommands takes a script apart. It returns nil unless that is only plain commands, joined by ; && || or |.
// What is plain is listed here, so that any syntax which nobody thought of is asked about.
func ShellCommands(script string) []ShellCommand {
	if len(script) > scriptBytes || !parsesLikeBash(script) {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil || !commentsParseLikeBash(file, script) {
		return nil
	}
	var all []ShellCommand
	for _, statement := range file.Stmts {
		commands := plainCommands(statement)
		if commands == nil {
			return nil
		}
		all = append(all, commands...)
	}
	return all
}

// parsesLikeBash keeps out what the parser and bash read differently, such as a carriage return,
// or a word broken over lines.
func parsesLikeBash(script string) bool {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	broken := strings.Count(script, "\\\n")
	return !strings.ContainsFunc(script, control) && broken == strings.Count(script, " \\\n") &&
		(broken == 0 || !strings.Contains(script, "#"))
}

// commentsParseLikeBash checks that bash too starts a comment where the parser did: in mid-word, it would run the rest.
func commentsParseLikeBash(file *syntax.File, script string) bool {
	alike := true
	syntax.Walk(file, func(node syntax.Node) bool {
		if comment, ok := node.(*syntax.Comment); ok {
			at := comment.Hash.Offset()
			alike = alike && (at == 0 || strings.IndexByte(" \t\n", script[at-1]) >= 0)
		}
		return true
	})
	return alike
}

func plainCommands(statement *syntax.Stmt) []ShellCommand {
	if statement.Background || statement.Coprocess || slices.ContainsFunc(statement.Redirs, touchesFile) {
		return nil
	}
	switch c := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if left, right := plainCommands(c.X), plainCommands(c.Y); left != nil && right != nil {
			return append(left, right...)
		}
	case *syntax.CallExpr:
		if len(c.Args) == 0 { // a variable set on its own changes the commands after it
			return nil
		}
		var command ShellCommand
		for _, assign := range c.Assigns {
			w, ok := plainVariable(assign)
			if !ok {
				return nil
			}
			command = append(command, w)
		}
		for _, arg := range c.Args {
			w, ok := plainWord(arg)
			if !ok {
				return nil
			}
			command = append(command, w)
		}
		return []ShellCommand{command}
	}
	return nil
}

// plainVariable takes only NAME=VALUE with a value that the shell leaves as it is.
func plainVariable(assign *syntax.Assign) (_ word, ok bool) {
	if assign.Append || assign.Naked || assign.Index != nil || assign.Array != nil {
		return word{}, false
	}
	value, ok := plainWord(cmp.Or(assign.Value, &syntax.Word{}))
	return word{text: value.text, variable: assign.Name.Value}, ok && !strings.Contains(value.text, "~")
}

// touchesFile is false only for joining the two outputs, and for /dev/null.
func touchesFile(r *syntax.Redirect) bool {
	if r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return true
	}
	switch target := r.Word.Lit(); r.Op {
	case syntax.DplOut:
		return target != "1" && target != "2"
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.RdrIn:
		return target != "/dev/null"
	}
	return true
}

// plainWord refuses every expansion but that of file names: even ${x} can assign, or run a command in a subscript.
func plainWord(w *syntax.Word) (_ word, ok bool) {
	var text, glob, bare strings.Builder
	quoted := func(s string) {
		text.WriteString(s)
		glob.WriteString(escapeGlob(s))
	}
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				if part.Value[i] == '\\' && i+1 < len(part.Value) {
					i++
					quoted(part.Value[i : i+1])
					continue
				}
				for _, b := range []*strings.Builder{&text, &glob, &bare} {
					b.WriteByte(part.Value[i])
				}
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				return word{}, false
			}
			quoted(part.Value)
		case *syntax.DblQuoted:
			inner := (&syntax.Word{Parts: part.Parts}).Lit()
			if part.Dollar || inner == "" && len(part.Parts) > 0 {
				return word{}, false
			}
			quoted(strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`").Replace(inner))
		default:
			return word{}, false
		}
	}
	_, braced, _ := strings.Cut(bare.String(), "{")
	switch {
	case strings.Contains(braced, ",") || strings.Contains(braced, ".."):
		return word{}, false
	case strings.ContainsAny(bare.String(), "*?[") || strings.HasPrefix(bare.String(), "~"):
		return word{text: text.String(), glob: glob.String()}, true
	}
	return word{text: text.String()}, true
}

func parsePattern(pattern string) (ShellCommand, error) {
	commands := ShellCommands(pattern)
	if len(commands) != 1 || strings.Contains(pattern, "/dev/null") || strings.Contains(pattern, ">&") {
		return nil, errors.New("a pattern is one plain command, with no chain, redirection, $ or substitution; " +
			"give each command its own rule")
	}
	if _, rest := commands[0].split(); rest[0].glob != "" && pattern != AnyPattern {
		return nil, errors.New(`name the program in full, and put a blank before the *, as in "pytest *"`)
	}
	return commands[0], nil
}

// Covers reports whether the rule's pattern fits a command. A last * stands for any further arguments, or none.
// Variables must be the same, with the same values: a * never stands for one.
func (r Rule) Covers(c ShellCommand) bool {
	pattern, err := parsePattern(r.Pattern)
	if err != nil {
		return false
	}
	allowed, pattern := pattern.split()
	variables, c := c.split()
	if !slices.Equal(variables, allowed) || c[0].glob != "" {
		return false
	}
	open := pattern[len(pattern)-1].glob == AnyPattern
	if open {
		pattern = pattern[:len(pattern)-1]
	}
	if len(c) < len(pattern) || len(c) > len(pattern) && !open {
		return false
	}
	named := len(pattern) // how many words, from the first on, the rule spells out
	for i, want := range pattern {
		if want.glob != "" {
			named = min(named, i)
		}
		if c[i] != want && (want.glob == "" || c[i].glob != "" || climbs(c[i].text) ||
			!doublestar.MatchUnvalidated(want.glob, c[i].text)) {
			return false
		}
	}
	return named == len(c) || !c.changesMeaning(named)
}

// startsPrograms matches variables that choose what runs. A rule may name one, but no card offers that.
var startsPrograms = textutil.Pattern(`^(PATH|BASH_ENV|ENV|SHELL|EDITOR|CC|CXX|(LD|GIT)_.*|` +
	`.*(PAGER|OPTS|OPTIONS|FLAGS|WRAPPER))$`)

// RulesForCommand proposes the narrowest rule that is of use for a command, if there is one.
func RulesForCommand(tool string, c ShellCommand) (_ Rule, ok bool) {
	const longest = 60
	variables, rest := c.split()
	named, open := rest.ruleLength()
	var words []string
	for _, w := range c[:len(variables)+named] {
		quoted, err := syntax.Quote(w.text, syntax.LangBash)
		if err != nil || w.glob != "" || startsPrograms().MatchString(w.variable) {
			return Rule{}, false
		}
		if w.variable != "" {
			quoted = w.variable + "=" + quoted
		}
		words = append(words, quoted)
	}
	if open {
		words = append(words, AnyPattern)
	}
	r := Rule{tool, strings.Join(words, " ")}
	return r, named > 0 && len(r.Pattern) <= longest && r.Covers(c)
}
