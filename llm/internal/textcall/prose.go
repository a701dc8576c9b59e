package textcall

import (
	"bytes"
	"slices"
	"strings"
)

// prose follows the Markdown around a possible call, to tell a call from talk about one.
type prose struct {
	begun bool
	// line is the current line without its indentation, and previous the last one that was not blank.
	line, previous []byte
	// blank is set when a blank line came after previous.
	blank bool
	// fence is the run of backticks or tildes that opened the code block we are in.
	fence      string
	inlineCode bool
}

func (p *prose) add(text string) {
	for _, c := range []byte(text) {
		switch {
		case c == '\n':
			p.endLine()
		case len(p.line) == 0 && IsSpace(c):
		default:
			if c == '`' && !bytes.HasSuffix(p.line, []byte("`")) {
				p.inlineCode = !p.inlineCode
			}
			p.line, p.begun = append(p.line, c), true
		}
	}
}

func (p *prose) endLine() {
	line := strings.TrimSpace(string(p.line))
	if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
		info := strings.TrimLeft(line, line[:1])
		if p.fence == "" && !strings.Contains(info, "`") {
			p.fence = line[:len(line)-len(info)]
		} else if p.fence != "" && info == "" && strings.HasPrefix(line, p.fence) {
			p.fence = ""
		}
	}
	p.blank = line == ""
	if !p.blank {
		p.previous = append(p.previous[:0], line...)
	}
	p.line, p.inlineCode = p.line[:0], false
}

// quoting reports whether we are in code or in a block quote.
func (p *prose) quoting() bool {
	return p.fence != "" || p.inlineCode || len(p.line) > 0 && p.line[0] == '>'
}

func (p *prose) midLine() bool { return len(p.line) > 0 }

// announcesExample reports whether the words just before introduce an illustration.
func (p *prose) announcesExample() bool {
	return p.isIntroducedBy("for example", "an example", "example:", "example call", "for instance", "e.g.",
		"like this", "like so",
		"such as", "format:", "format is", "syntax:", "syntax is", "you can ", "you could", "would ")
}

// announcesAction reports whether the words just before say that the model is about to act.
func (p *prose) announcesAction() bool {
	return p.isIntroducedBy("let me ", "let's ", "i'll ", "i’ll ", "i will ", "i need to ", "i am going to ",
		"i'm going to ") &&
		!p.announcesExample() && !p.isIntroducedBy("show you", "explain", "illustrate", "demonstrate")
}

func (p *prose) isIntroducedBy(phrases ...string) bool {
	line := p.previous
	if p.midLine() {
		line = p.line
	}
	words := strings.ToLower(string(line[max(len(line)-200, 0):]))
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}
