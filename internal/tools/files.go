package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

// fileBytes bounds a file that the tools hold in memory.
const fileBytes = 8 << 20

// Document is a file, or the list of a folder, as the model gets it. It is not yet redacted.
type Document struct {
	Text string
	// Caveat, when set, says how Text falls short of the file. It is for the user and the model alike.
	Caveat string
}

// Text is Read in one piece, with any caveat as its last line.
func (s *Set) Text(name string) (string, error) {
	doc, err := s.Read(name)
	return doc.String(), err
}

func (d Document) String() string {
	if d.Caveat == "" {
		return d.Text
	}
	return strings.TrimSuffix(d.Text, "\n") + "\n[" + d.Caveat + "]\n"
}

// Read returns a file of the workspace or of a skill, or lists a folder.
func (s *Set) Read(name string) (Document, error) {
	if rest, ok := strings.CutPrefix(name, skillsPath); ok {
		skill, file, _ := strings.Cut(rest, "/")
		return resource(s, skill, file)
	}
	data, err := load(s, name)
	if err == nil {
		return decode(name, data)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Document{}, missing(s, name)
	}
	entries, listErr := s.Workspace.List(name)
	if listErr != nil {
		return Document{}, err
	}
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.Name)
		if entry.Dir {
			list.WriteByte('/')
		}
		list.WriteByte('\n')
	}
	return Document{Text: cmp.Or(list.String(), emptyFolder)}, nil
}

const emptyFolder = "(the folder is empty)"

func load(s *Set, name string) ([]byte, error) {
	data, size, err := s.Workspace.ReadFile(name, fileBytes)
	if err == nil && size > fileBytes {
		return nil, tooLarge(name, size)
	}
	return data, err
}

func tooLarge(name string, size int64) error {
	return fmt.Errorf("%s has %d MB, more than the file tools take; use bash or a script on it", name, size>>20)
}

func notText(name string, data []byte) error {
	return fmt.Errorf("%s is not text (%d bytes); use a script on it", name, len(data))
}

func decode(name string, data []byte) (Document, error) {
	text, ok := DecodeForEdit(data)
	if ImageType(data) != "" && !utf8.Valid(data) {
		return Document{}, &imageError{name, data}
	}
	if !ok {
		return Document{}, notText(name, data)
	}
	doc := Document{Text: view(name, text)}
	if !utf8.ValidString(text) {
		doc.Caveat = fmt.Sprintf("%s is not UTF-8 (first on line %d): \ufffd stands for bytes that cannot be shown. "+
			"iconv can read it in its own encoding.",
			name, textutil.BadLine(text))
	}
	return doc, nil
}

// view is what the model reads for a file's text.
func view(name, text string) string {
	if cells := ParseNotebook(name, text); cells != nil {
		return cells.String()
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
