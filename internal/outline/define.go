package outline

import (
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// The functions here get code whose comments and strings are masked. Each looks for a cheap sign first,
// since most lines define nothing and a regular expression on every line would be most of the cost.

const (
	word = `[\pL_$][\pL\d_$]*`
	// generics allows one level within another.
	generics = `(?:<(?:[^<>]|<[^<>]*>)*>)?`
	// headingBytes is how far the end of a list of parameters is looked for.
	headingBytes = 4000
)

var (
	goFunction = textutil.Pattern(`^func\s*(?:\(\s*(?:` + word + `\s+)?\*?\s*(` + word + `)[^)]*\)\s*)?` +
		`(` + word + `)\s*[(\[]`)
	goLiteral = textutil.Pattern(`^(?:var\s+)?(` + word + `)(?:\s+[\w.]+)?\s*:?=\s*func\(`)
	goType    = textutil.Pattern(`^type\s+(` + word + `)`)
	rustImpl  = textutil.Pattern(`^(?:unsafe\s+)?impl\b` + generics + `\s*(?:.*\sfor\s+)?(?:&|dyn\s+|mut\s+|` +
		`\w+::)*(` + word + `)`)
	// keywordName is what follows a keyword: a name, perhaps after its owner, or one of Ruby's operators.
	keywordName = textutil.Pattern(`^\s*\*?\s*` + generics + `\s*(` + word + `(?:(?:\.|::?)` + word + `)*[?!]?|` +
		`\[\]=?|<=>|==|<<)`)
	assigned = textutil.Pattern(`^(#?` + word + `(?:\.` + word + `)*)\s*(?:[?!]?:(?:[^=]|=>)+?=|=|:|<-)\s*` +
		`(?:(?:[\w.]+\s*=\s*)*|(?:[\w.]+` + generics + `\()+)(?:async\b\s*)?(function\b|class\b|` +
		word + `\s*=>|` + generics + `\()`)
	beforeParameters = textutil.Pattern(`^(?:[\pL\d_$<>\[\],:.?*&\s]*[\s*&>])?` +
		`((?:` + word + `::)*[~#]?` + word + `)\s*` + generics + `\s*$`)
	opensBody  = textutil.Pattern(`^(?:[^;=(){}\n]*|\s*(?::|throws\b)[^;\n]*)\s*\{`)
	opensArrow = textutil.Pattern(`^\s*(?::[^;=\n]*)?=>`)
	annotation = textutil.Pattern(`^(?:@[\w.]+(?:\([^()]*\))?\s+)+`)
)

func match(pattern *regexp.Regexp, text string) []string {
	found := pattern.FindStringSubmatch(text)
	if found == nil {
		return nil
	}
	return slices.DeleteFunc(found[1:], func(group string) bool { return group == "" })
}

// firstWord cuts the word at the start of line from the rest.
func firstWord(line string) (first, rest string) {
	end := strings.IndexAny(line, " \t\r(*<{:;=.,[)")
	if end < 0 {
		return line, ""
	}
	return line[:end], line[end:]
}

func definePython(line, code string) (string, bool) {
	switch first, rest := firstWord(line); first {
	case "def", "class", "async":
		return defineByKeyword(line, code)
	case "cdef", "cpdef":
		if before, _, called := strings.Cut(rest, "("); called && !strings.Contains(before, "=") {
			return strings.Join(match(beforeParameters(), before), ""), strings.HasPrefix(rest, " class ")
		}
		return defineByKeyword(strings.TrimSpace(rest), code)
	}
	return "", false
}

func defineGo(line, _ string) (string, bool) {
	switch {
	case strings.HasPrefix(line, "func ") && strings.Contains(line, "("):
		return strings.Join(match(goFunction(), line), "."), false
	case strings.HasPrefix(line, "type "):
		return strings.Join(match(goType(), line), ""), true
	case strings.Contains(line, "= func("):
		return strings.Join(match(goLiteral(), line), ""), false
	}
	return "", false
}

func defineRust(line, code string) (string, bool) {
	if strings.HasPrefix(line, "impl") || strings.HasPrefix(line, "unsafe impl") {
		return strings.Join(match(rustImpl(), line), ""), true
	}
	if strings.HasPrefix(line, "mod ") && strings.HasSuffix(line, ";") {
		return "", false
	}
	return defineByKeyword(line, code)
}

// dropModifiers returns line from its first word that is neither an annotation nor a modifier.
func dropModifiers(line string) string {
	if strings.HasPrefix(line, "@") {
		line = line[len(annotation().FindString(line)):]
	}
	for {
		first, rest := firstWord(line)
		switch first {
		case "pub":
			if strings.HasPrefix(rest, "(") {
				_, rest, _ = strings.Cut(rest, ")")
			}
		case "export", "default", "declare", "async", "unsafe", "extern", "const", "let", "var", "local", "public",
			"private", "protected", "internal", "static", "final", "abstract", "sealed", "open", "override", "readonly",
			"partial", "inline", "suspend", "data", "case", "mutating", "typedef":
		default:
			if !strings.HasPrefix(first, `"`) { // extern "C"
				return line
			}
		}
		if !strings.HasPrefix(rest, " ") {
			return line
		}
		line = strings.TrimLeft(rest, " ")
	}
}

func defineByKeyword(line, _ string) (name string, isType bool) {
	keyword, rest := firstWord(dropModifiers(line))
	switch keyword {
	case "def", "defp", "defmacro", "fn", "fun", "func", "function", "sub", "proc", "macro_rules!":
	case "class", "struct", "enum", "union", "trait", "interface", "type", "module", "defmodule", "mod", "object",
		"record", "protocol", "extension":
		isType = true
		rest = strings.TrimPrefix(rest, " class") // enum class
	default:
		return "", false
	}
	if rest == "" || !strings.Contains(" \t*", rest[:1]) {
		return "", false
	}
	name = strings.Join(match(keywordName(), rest), "")
	return strings.TrimPrefix(dotted(name), "self."), isType
}

func dotted(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "::", "."), ":", ".")
}

func defineC(line, code string) (string, bool) {
	if name := keywordless(line, code); name != "" {
		return name, false
	}
	name, isType := defineByKeyword(line, code)
	if isType && (strings.Contains(line, "=") || !strings.Contains(line, "{") && strings.ContainsAny(line, ";*")) {
		return "", false // a variable of that type
	}
	return name, isType
}

func defineShell(line, code string) (string, bool) {
	if strings.Contains(line, "()") {
		return defineC(line, code)
	}
	return defineScript(line, code)
}

func defineScript(line, code string) (string, bool) {
	bare := dropModifiers(line)
	code = code[len(line)-len(bare):]
	name, isType := defineByKeyword(bare, code)
	first, _ := firstWord(bare)
	switch isDefault := strings.HasPrefix(line, "export default "); {
	case isDefault && (name == "extends" || name == "" && (first == "function" || first == "class")):
		return "default", first == "class"
	case first == "type" && !strings.ContainsAny(bare, "=<"): // in a list of imports
		return "", false
	case name != "":
		return name, isType
	}
	if name, isType := assignedFunction(bare, code); name != "" {
		return name, isType
	}
	return keywordless(bare, code), false
}

// declaredObject finds "const name = {", whose functions are then its methods.
func declaredObject(line string) string {
	bare := dropModifiers(line)
	if bare == line || strings.HasPrefix(bare, "type ") || !strings.HasSuffix(line, "= {") {
		return ""
	}
	name, _ := firstWord(bare)
	return name
}

// assignedFunction finds "name = function", "name: (x) =>" and their like.
func assignedFunction(line, code string) (name string, isClass bool) {
	likely := strings.Contains(line, "=>") || strings.Contains(line, "function") || strings.Contains(line, "class") ||
		strings.HasSuffix(line, "(") || strings.HasSuffix(line, "({")
	if !likely {
		return "", false
	}
	at := assigned().FindStringSubmatchIndex(line)
	if at == nil {
		return "", false
	}
	name, value := line[at[2]:at[3]], line[at[4]:at[5]]
	if strings.HasSuffix(value, "(") && !opensArrow().MatchString(afterParameters(code[at[5]-1:])) {
		return "", false
	}
	// "total = items.map(x => …)" is a value, while "View = memo(props => …)" wraps a function.
	wrapper := line[at[3]:at[4]]
	if strings.HasSuffix(strings.TrimSuffix(wrapper, "async "), "(") && strings.Contains(wrapper, ".") &&
		!strings.Contains(wrapper, "React.") {
		return "", false
	}
	for _, prefix := range []string{"module.exports.", "exports.", "this."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return strings.Replace(name, ".prototype.", ".", 1), value == "class"
}

// keywordless finds a name that is followed by parameters and a body, as in C and the methods of JavaScript.
func keywordless(line, code string) string {
	bare := dropModifiers(line)
	open := strings.IndexByte(bare, '(')
	if open <= 0 || bare[0] == '?' || bare[0] == ':' || strings.HasSuffix(bare, ";") && !strings.Contains(bare, "{") {
		return ""
	}
	switch first, _ := firstWord(bare); first {
	case "if", "else", "elseif", "for", "foreach", "while", "switch", "try", "catch", "with", "using", "lock",
		"return", "throw", "new", "await", "yield", "class", "record", "}":
		return ""
	}
	rest := afterParameters(code[len(line)-len(bare)+open:])
	if !strings.Contains(rest, "{") || strings.HasPrefix(rest, ",") || !opensBody().MatchString(rest) {
		return ""
	}
	name := strings.Join(match(beforeParameters(), bare[:open]), "")
	if name == "function" || name == "synchronized" {
		return ""
	}
	return dotted(name)
}

// afterParameters returns the two lines after the bracket that closes the one at the start of code.
func afterParameters(code string) string {
	code, depth := code[:min(len(code), headingBytes)], 0
	for i := range len(code) {
		switch code[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return code[i+1 : through(code, through(code, i, "\n"), "\n")]
			}
		}
	}
	return ""
}
