package textutil

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file is the one place where the bytes of a file become text. It knows UTF-8, and UTF-16 with
// a byte order mark. Other encodings cannot be told apart, so it never guesses.

// SniffBytes is how much of a text is looked at for the NUL that marks a binary file.
const SniffBytes = 8192

// DecodeRaw returns a file's text without its mark, and whether it is text at all.
// Line ends stay, and so do bytes that are not UTF-8.
func DecodeRaw(data []byte) (text string, ok bool) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data[:min(len(data), SniffBytes)], 0) >= 0 {
		return "", false
	}
	return string(data), true
}

// Decode is DecodeRaw with \n for line ends. It refuses what is not UTF-8, and names the first such line.
func Decode(data []byte) (string, error) {
	text, ok := DecodeRaw(data)
	if !ok {
		return "", errors.New("it holds zero bytes, so it is not UTF-8 text; save the file as UTF-8")
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if line := BadLine(text); line > 0 {
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line)
	}
	return text, nil
}

// BadLine returns the number of the first line that is not UTF-8 text, or 0.
func BadLine(text string) int {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return number
		}
	}
	return 0
}

// Encoding names the encoding that a file's mark declares.
func Encoding(file []byte) string {
	name, _ := marked(file)
	return name
}

// Encode stores text the way that file is stored.
func Encode(file []byte, text string) []byte {
	if bytes.HasPrefix(file, []byte(mark)) {
		return []byte(mark + text)
	}
	_, as := marked(file)
	data, _ := as.NewEncoder().Bytes([]byte(text)) // these encodings hold every character
	return data
}

const mark = "\ufeff"

func marked(file []byte) (string, encoding.Encoding) {
	switch {
	case bytes.HasPrefix(file, []byte(mark)):
		return "UTF-8 (BOM)", encoding.Nop
	case bytes.HasPrefix(file, []byte("\xff\xfe")):
		return "UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(file, []byte("\xfe\xff")):
		return "UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return "UTF-8", encoding.Nop
}
