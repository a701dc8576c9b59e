package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// outputBytes bounds what is shown of one output.
const outputBytes = 600

// Notebook is a parsed file.
type Notebook struct {
	text  string
	cells []cell
}

type cell struct {
	Type    string `json:"cell_type"`
	Source  lines
	Outputs []struct {
		Text          lines
		Data          map[string]json.RawMessage
		Ename, Evalue string
	}
	// source is where Source lies in the file.
	source member
}

// lines is text that the format stores either whole or as a list of lines.
type lines string

func (l *lines) UnmarshalJSON(data []byte) error {
	var list []string
	if json.Unmarshal(data, &list) != nil {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = lines(strings.Join(list, ""))
	return nil
}

// ParseNotebook returns nil unless the file is a notebook, by its name and by its text.
func ParseNotebook(name, text string) *Notebook {
	if !strings.EqualFold(path.Ext(name), ".ipynb") || !json.Valid([]byte(text)) {
		return nil
	}
	list := member{value: []byte(text)}.field("cells")
	if !bytes.HasPrefix(list.value, []byte("[")) {
		return nil
	}
	n := &Notebook{text: text}
	for _, item := range list.members() {
		c := cell{source: item.field("source")}
		if json.Unmarshal(item.value, &c) != nil || c.source.value == nil {
			return nil
		}
		n.cells = append(n.cells, c)
	}
	return n
}

// member is a JSON value, with its key and its offset in the file.
type member struct {
	key   any
	at    int
	value json.RawMessage
}

// members returns what a valid object or array holds.
func (m member) members() (inner []member) {
	decoder := json.NewDecoder(bytes.NewReader(m.value))
	opener, _ := decoder.Token()
	for decoder.More() {
		var next member
		if opener == json.Delim('{') {
			next.key, _ = decoder.Token()
		}
		if decoder.Decode(&next.value) != nil {
			break
		}
		next.at = m.at + int(decoder.InputOffset()) - len(next.value)
		inner = append(inner, next)
	}
	return inner
}

func (m member) field(key string) (found member) {
	for _, inner := range m.members() {
		if inner.key == key {
			found = inner
		}
	}
	return found
}

// String returns the cells, each with the start of its outputs as comments. Pictures are only named.
func (n *Notebook) String() string {
	var out strings.Builder
	for i, c := range n.cells {
		fmt.Fprintf(&out, "# %%%% cell %d (%s)\n%s\n", i+1, c.Type, strings.TrimSuffix(string(c.Source), "\n"))
		for _, output := range c.Outputs {
			text := output.Text
			_ = json.Unmarshal(output.Data["text/plain"], &text) // not every output has it
			if output.Ename != "" {
				text = lines(output.Ename + ": " + output.Evalue)
			}
			shown := ansi.Strip(string(text))
			// Cut between lines, since half a secret would not be redacted.
			if len(shown) > outputBytes {
				shown = shown[:strings.LastIndexByte(shown[:outputBytes], '\n')+1] + "[the rest is left out]"
			}
			for line := range strings.Lines(shown) {
				fmt.Fprintf(&out, "# out: %s\n", strings.TrimSuffix(line, "\n"))
			}
			for _, kind := range slices.Sorted(maps.Keys(output.Data)) {
				if kind != "text/plain" {
					fmt.Fprintf(&out, "# out: [%s]\n", kind)
				}
			}
		}
	}
	return cmp.Or(out.String(), "(the notebook has no cells)")
}

// Replace is ReplaceText inside the cells. It returns the file's new text.
func (n *Notebook) Replace(old, new string, all bool) (text string, places int, err error) {
	var out strings.Builder
	var changed []int
	at := 0
	for i, c := range n.cells {
		source, count, err := ReplaceText([]byte(c.Source), old, new, all)
		if errors.Is(err, ErrTextNotFound) || old == "" && c.Source != "" {
			continue
		}
		if err != nil {
			return "", 0, fmt.Errorf("cell %d: %w", i+1, err)
		}
		out.WriteString(n.text[at:c.source.at])
		out.WriteString(n.encode(c, string(source)))
		at, places, changed = c.source.at+len(c.source.value), places+count, append(changed, i+1)
	}
	switch {
	case len(changed) > 1 && !all:
		return "", 0, fmt.Errorf("old matches in cells %v; include neighbouring lines to pick one, or set all",
			changed[:min(len(changed), 10)])
	case len(changed) > 0:
		return out.String() + n.text[at:], places, nil
	}
	if _, _, err := ReplaceText([]byte(n.String()), old, new, false); errors.Is(err, ErrTextNotFound) {
		return "", 0, err
	}
	return "", 0, fmt.Errorf("%w inside one cell; "+
		"leave out the lines that start with # %%%% or # out, or change the notebook with a script", ErrTextNotFound)
}

// encode writes a cell's source in the layout that it had.
func (n *Notebook) encode(c cell, source string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	var value any = source
	if old := string(c.source.value); old[0] == '[' {
		value = slices.AppendSeq([]string{}, strings.Lines(source))
		if rows := strings.Split(old, "\n"); len(rows) > 2 {
			indent := func(row string) string { return row[:len(row)-len(strings.TrimLeft(row, " \t"))] }
			outer := indent(rows[len(rows)-1])
			encoder.SetIndent(outer, cmp.Or(strings.TrimPrefix(indent(rows[1]), outer), " "))
		}
	}
	_ = encoder.Encode(value) // strings cannot fail
	return strings.TrimSuffix(out.String(), "\n")
}
