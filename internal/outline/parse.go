package outline

import (
	"cmp"
	"strings"
)

const (
	// maxLineBytes keeps the patterns away from minified code.
	maxLineBytes = 1000
	// maxDepth bounds the nesting of definitions, and so the length of their names.
	maxDepth = 16
)

// Definition is a function, method, class or type. Lines count from 1.
type Definition struct {
	// Name follows the names of what holds it, or its receiver: "Class.method".
	Name   string
	IsType bool
	// Depth is 0 at the top level.
	Depth int
	// First is the first line of its decorators and comments, and Head its own first line.
	// HeadEnd is the last line of a heading that may span several.
	First, Head, HeadEnd, Last int
}

// OwnName is the last piece of Name.
func (d Definition) OwnName() string { return d.Name[strings.LastIndexByte(d.Name, '.')+1:] }

// File is the outline of a whole file.
type File struct {
	// Lines are the file's, and Code the same without comments and the content of strings.
	Lines, Code []string
	// Definitions has each before those within it.
	Definitions []Definition
}

// Parse finds the definitions of a file, in the language that its name tells. The code need not be valid.
func Parse(file, text string) File {
	p := parser{language: cmp.Or(languageOf(file), plain)}
	text = strings.TrimSuffix(text, "\n")
	code := p.mask(text)
	p.Lines, p.Code = strings.Split(text, "\n"), strings.Split(code, "\n")
	p.balanced = OpenBrackets(code) == 0
	for i, line := range p.Code {
		p.read(i+1, line, code)
		code = code[min(len(line)+1, len(code)):]
	}
	return p.File
}

// IsProse reports whether a line holds nothing but a comment or a string, as the lines of a docstring do.
func (f File) IsProse(line int) bool {
	code := strings.TrimLeft(f.Code[line-1], " \t\r")
	if strings.HasPrefix(code, `r"`) || strings.HasPrefix(code, `u"`) {
		code = code[1:]
	}
	return strings.Trim(code, " \r\""+string(inString)) == ""
}

// position is where a line begins: its indentation, and how many brackets are open.
type position struct{ indent, brackets int }

type openDefinition struct {
	position
	index int
	// ended is set once its closing brace or word was read, and headed once its heading was.
	ended, headed bool
}

type parser struct {
	*language
	File
	// balanced is false if brackets do not match up, and then only indentation counts.
	balanced bool
	brackets int
	open     []openDefinition
	// lead is the first of the comments and decorators just above, or 0. leadBrackets were open there.
	lead, leadBrackets int
	// typeGroup is how many brackets are open within Go's "type ( … )", and 0 outside it.
	typeGroup int
}

// OpenBrackets counts the brackets that code opens, less those that it closes. Give it File.Code.
func OpenBrackets(code string) (open int) {
	for i := range len(code) {
		switch code[i] {
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open--
		}
	}
	return open
}

// read takes one line of code. rest is the code from that line on.
func (p *parser) read(number int, line, rest string) {
	text, at := strings.TrimSpace(line), position{len(Indent(line)), p.brackets}
	inDecorator := p.lead > 0 && p.balanced && at.brackets > p.leadBrackets
	if text == "" {
		if strings.TrimSpace(p.Lines[number-1]) == "" && !inDecorator {
			p.lead = 0
		} else if p.lead == 0 {
			p.lead, p.leadBrackets = number, at.brackets
		}
		return
	}
	for len(p.open) > 0 && !p.continues(&p.open[len(p.open)-1], text, at) {
		p.open = p.open[:len(p.open)-1]
	}
	name, isType := "", false
	if len(text) < maxLineBytes && len(p.open) < maxDepth && !inDecorator {
		name, isType = p.name(text, rest[strings.Index(line, text):])
	}
	switch {
	case name != "":
		p.begin(Definition{Name: name, IsType: isType, First: cmp.Or(p.lead, number), Head: number}, at)
		p.lead = 0
	case inDecorator:
	case !p.decorates(text):
		p.lead = 0
	case p.lead == 0:
		p.lead, p.leadBrackets = number, at.brackets
	}
	p.brackets += OpenBrackets(text)
	p.extend(number, text)
}

func (p *parser) name(text, code string) (name string, isType bool) {
	switch {
	case p.language == golang && text == "type (":
		p.typeGroup = p.brackets + 1
	case p.brackets < p.typeGroup:
		p.typeGroup = 0
	case p.brackets == p.typeGroup && p.typeGroup > 0:
		text = "type " + text
	case p.language != script:
	case len(p.open) > 0 && !p.open[len(p.open)-1].headed:
		return "", false // a parameter whose type is a function
	case len(p.open) == 0 && declaredObject(text) != "":
		return declaredObject(text), true
	}
	return p.define(text, code)
}

func (p *parser) decorates(text string) bool {
	if p.language == likeC && (strings.HasPrefix(text, "template") || text[0] == '[') {
		return true
	}
	return text[0] == '@' && p.language != likeRuby || strings.HasPrefix(text, "#[")
}

func (p *parser) begin(d Definition, at position) {
	d.Depth = len(p.open)
	if d.Depth > 0 {
		d.Name = p.Definitions[p.open[d.Depth-1].index].Name + "." + d.Name
	}
	p.open = append(p.open, openDefinition{position: at, index: len(p.Definitions)})
	p.Definitions = append(p.Definitions, d)
}

// extend adds a line to the open definitions.
func (p *parser) extend(number int, text string) {
	last := text[len(text)-1]
	for i := range p.open {
		open := &p.open[i]
		d, closed := &p.Definitions[open.index], p.brackets <= open.brackets
		d.Last = number
		if !open.headed {
			d.HeadEnd = number
			opensBody := last == '{' && !strings.HasSuffix(text, "({") ||
				number == d.Head && strings.Contains(text, "=>")
			open.headed = closed && last != '<' && last != ',' || opensBody || number-d.Head >= maxHeadingLines
		}
		if p.braces && p.balanced && closed && (last == '}' || last == ';') {
			open.ended = true
		}
	}
}

// continues reports whether a line of code still belongs to a definition.
func (p *parser) continues(d *openDefinition, text string, at position) bool {
	closes := strings.Contains(")]}", text[:1])
	switch {
	case text[0] == inString:
		return true
	case d.ended: // unless a type or a chain of calls goes on
		return at.indent > d.indent && strings.Contains("?:|&.", text[:1])
	case p.balanced && at.brackets != d.brackets:
		return at.brackets > d.brackets
	case closes && p.balanced:
		return false
	case at.indent != d.indent:
		return at.indent > d.indent
	case closes, text[0] == '>', text[0] == '{' && p.language != python:
		return true
	}
	switch first, _ := firstWord(text); first {
	case "end":
		d.ended = true
		return p.language != python && !p.braces
	case "rescue", "ensure", "else":
		return p.language == likeRuby
	case "where":
		return p.braces
	}
	return false
}
