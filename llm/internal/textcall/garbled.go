package textcall

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// opener captures a tag's name, or all that stands in square brackets.
	opener = regexp.MustCompile(`^(?:<+([^\s<>/!?]+)|\[+([^\]\n]+)\]*(?:[^(\]]|$))`)
	// framed captures a word that has punctuation on both sides, as a name has in markup and not in a sentence.
	framed   = regexp.MustCompile(`^[<>\[\]"'=:|｜.]\s*([\w-]+)(?:[ \t]*(?:[<>(\[\]{"'|｜,/\r\n]|$)|\s+\w+=)`)
	callWord = regexp.MustCompile(`(?i)^[|｜]|(?:^|[^a-z])` +
		`(?:(?:tool|function)?calls?|tools?|functions?|invoke|action|execute)(?:[^a-z]|$)`)
	word = regexp.MustCompile(`[\pL\d_]+(?:-[\pL\d_]+)*`)
	// notCallLine matches the start of a list's item, a quotation, a tag, a table's row or a code block.
	notCallLine = regexp.MustCompile("^\\s*(?:[-*+] |\\d+[.)] |[<>|]|```|~~~)")
	htmlTags    = []string{
		"a", "article", "aside", "b", "blockquote", "body", "button", "code", "dd", "details", "div", "dl", "dt", "em",
		"form", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header", "html", "i", "img", "input", "kbd", "label", "li",
		"link", "main", "meta", "nav", "ol", "option", "p", "pre", "samp", "script", "section", "select", "span",
		"strong", "summary", "table", "td", "textarea", "th", "title", "tr", "tt", "ul",
	}
)

// Garbled reports whether text, in which a Parser found no call, holds one in markup that it does not know.
func Garbled(text string, tools map[string]Value) bool {
	var p prose
	text = strings.TrimSpace(text)
	// An answer that talks about a call ends as a sentence does.
	last, _ := utf8.DecodeLastRuneInString(text)
	endsInSentence := strings.ContainsRune(".!?。！？", last)
	for i := range len(text) {
		head := text[i:min(i+300, len(text))]
		tagged := (text[i] == '<' || text[i] == '[') && p.atBreak()
		untagged := !endsInSentence && (i == 0 || text[i-1] == '\n' && text[i] != '{')
		if (tagged || untagged) && !p.quoting() && !p.announcesExample() &&
			(tagged && looksLikeCall(head, tools) || untagged && looksLikeUntaggedCall(head, tools)) {
			return true
		}
		p.add(text[i : i+1])
	}
	return false
}

// atBreak reports whether a sentence or a line has just ended. The inside of a document of tags is no such place.
func (p *prose) atBreak() bool {
	if !p.midLine() {
		return !bytes.HasPrefix(p.previous, []byte("<")) || p.blank
	}
	line := bytes.TrimSpace(p.line)
	return p.line[0] != '<' && bytes.ContainsAny(line[max(len(line)-1, 0):], ".:!")
}

func looksLikeCall(head string, tools map[string]Value) bool {
	found := opener.FindStringSubmatch(head)
	if found == nil || slices.Contains(htmlTags, strings.ToLower(found[1])) || strings.Contains(head, `"description"`) {
		return false
	}
	tag := found[1] + found[2]
	for i := range len(head) {
		name := framed.FindStringSubmatch(head[i:])
		if name == nil {
			continue
		}
		schema, known := tools[name[1]]
		switch {
		case !known:
		case callWord.MatchString(tag), found[1] == name[1] && tag != "search": // that one is HTML too
			return true
		case found[1] != "" && namesArgument(head[i+len(name[0])-1:], schema):
			return true
		}
	}
	return false
}

// looksLikeUntaggedCall reports whether a line starts with a tool's name, or with a label such as "Action:" and then
// the name, and whether one of that tool's arguments is given within the next few words.
func looksLikeUntaggedCall(head string, tools map[string]Value) bool {
	const mostWordsBefore, mostWordsBetween = 2, 2
	if notCallLine.MatchString(head) {
		return false
	}
	words := word.FindAllStringIndex(head, mostWordsBefore+mostWordsBetween+2)
	for i, name := range words[:min(len(words), mostWordsBefore+1)] {
		schema, known := tools[head[name[0]:name[1]]]
		label := strings.TrimRight(head[:name[0]], " *`")
		inSentence := i > 0 && words[i-1][1] == len(label) && !callWord.MatchString(label)
		isFile := strings.HasPrefix(head[name[1]:], ".")
		if !known || inSentence || isFile || strings.Contains(label, "\n") {
			continue
		}
		for _, key := range words[i+1 : min(len(words), i+mostWordsBetween+2)] {
			after := strings.TrimLeft(head[key[1]:], `"' `)
			given := after != "" && strings.IndexByte(":=>", after[0]) >= 0
			if given && schema.Get("properties").Get(head[key[0]:key[1]]).Kind != Missing {
				return true
			}
		}
	}
	return false
}

func namesArgument(text string, schema Value) bool {
	return slices.ContainsFunc(schema.Get("properties").Keys, func(key string) bool {
		forms := []string{"<" + key + ">", `"` + key + `":`, key + "=", key + ":"}
		return slices.ContainsFunc(forms, func(form string) bool {
			return strings.Contains(text, form)
		})
	})
}
