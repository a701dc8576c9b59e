package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// mistake is something wrong with the value of a dotted key.
type mistake struct{ key, text string }

// document is a parsed TOML file that remembers the line of each key.
type document struct {
	path   string
	values map[string]any
	lines  map[string]int
}

func parse(path string, data []byte) (*document, error) {
	doc := &document{path: path, lines: map[string]int{}}
	if err := doc.index(data); err != nil {
		return nil, err
	}
	err := toml.Unmarshal(data, &doc.values)
	if err == nil {
		return doc, nil
	}
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	var syntax *toml.DecodeError
	if !errors.As(err, &syntax) {
		return nil, fmt.Errorf("%s: %s", path, reason)
	}
	number, _ := syntax.Position()
	lines := bytes.Split(data, []byte("\n"))
	return nil, fmt.Errorf("%s:%d: %s", path, number, syntaxAdvice(string(lines[min(number, len(lines))-1]), reason))
}

// syntaxAdvice never repeats a value, which may be a secret.
func syntaxAdvice(line, reason string) string {
	key, value, assigns := strings.Cut(line, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		reason = `the line has typographic quotes; use plain ones (")`
	case strings.ContainsRune(line, '\u00a0'):
		reason = "the line has a no-break space; use a plain one"
	case strings.HasPrefix(key, ";") || strings.HasPrefix(key, "//"):
		return "a comment starts with #"
	case !assigns && !strings.HasPrefix(key, "["):
		reason += "; write a setting as key = value, with commas between the items of a list"
	case assigns && value == "":
		reason = "the value is missing"
	case assigns && !strings.ContainsAny(value[:1], `"'[{`):
		reason = `text needs quotes, as in "30s"; true, false and whole numbers go without`
	}
	if assigns && !strings.ContainsAny(key, `"'`) {
		return key + ": " + reason
	}
	return reason
}

// index notes the line of each key and refuses one set twice, which the decoder reports with no line.
// It stops at a syntax error and leaves that to the decoder.
func (d *document) index(data []byte) error {
	var parser unstable.Parser
	parser.Reset(data)
	table := ""
	for parser.NextExpression() {
		node := parser.Expression()
		key, line := "", 0
		if node.Kind == unstable.KeyValue {
			key = table
		}
		for parts := node.Key(); parts.Next(); {
			key = join(key, string(parts.Node().Data))
			line = parser.Shape(parts.Node().Raw).Start.Line
		}
		if node.Kind != unstable.KeyValue {
			table = key
		}
		if node.Kind == unstable.ArrayTable {
			return fmt.Errorf("%s:%d: %s: write the heading with single brackets", d.path, line, key)
		}
		if first, twice := d.lines[key]; twice {
			return fmt.Errorf("%s:%d: %s: already set on line %d; keep one of them", d.path, line, key, first)
		}
		d.lines[key] = line
	}
	return nil
}

// line finds where key is written: itself, else the first key under it, else the inline table around it.
func (d *document) line(key string) int {
	line := d.lines[key]
	for other, n := range d.lines {
		if strings.HasPrefix(other, key+".") && (line == 0 || n < line) {
			line = n
		}
	}
	if dot := strings.LastIndexByte(key, '.'); line == 0 && dot >= 0 {
		return d.line(key[:dot])
	}
	return line
}

func (d *document) explain(mistakes []mistake) error {
	slices.SortFunc(mistakes, func(a, b mistake) int {
		return cmp.Or(d.line(a.key)-d.line(b.key), strings.Compare(a.key, b.key))
	})
	var errs []error
	for _, m := range mistakes {
		errs = append(errs, fmt.Errorf("%s:%d: %s: %s", d.path, d.line(m.key), m.key, m.text))
	}
	return errors.Join(errs...)
}

func join(table, key string) string {
	if table == "" {
		return key
	}
	return table + "." + key
}
