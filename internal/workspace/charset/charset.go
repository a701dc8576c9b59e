// Package charset reads text files in the encodings that people save them in, and writes them back the same way.
package charset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// SniffBytes is how much of a file Binary looks at.
const SniffBytes = 8192

const bom = "\ufeff"

// Encoding is how a file's text is stored. The zero value is plain UTF-8.
type Encoding int

const (
	plain Encoding = iota
	utf8BOM
	utf16LE
	utf16BE
	latin1
)

func (e Encoding) String() string {
	return [...]string{plain: "UTF-8", utf8BOM: "UTF-8 (BOM)", utf16LE: "UTF-16LE", utf16BE: "UTF-16BE", latin1: "Latin-1"}[e]
}

// windows1252 holds what Windows puts at 0x80 to 0x9F, where Latin-1 has controls that no text uses.
// The five gaps keep their own values, so that any bytes survive a round trip.
var windows1252 = [32]rune{
	'€', 0x81, '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', 0x8d, 'Ž', 0x8f,
	0x90, '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', 0x9d, 'ž', 'Ÿ',
}

func marked(data []byte) Encoding {
	switch {
	case bytes.HasPrefix(data, []byte(bom)):
		return utf8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return utf16LE
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return utf16BE
	}
	return plain
}

// Binary reports whether the start of a file shows that it is not text.
func Binary(data []byte) bool {
	if e := marked(data); e == utf16LE || e == utf16BE {
		return false
	}
	return bytes.IndexByte(data[:min(len(data), SniffBytes)], 0) >= 0
}

// Decode returns a file's text, without any BOM; ok is false for a binary file.
// Encoding the text again gives the same bytes, so stray bytes in a UTF-8 file are left in the text.
func Decode(data []byte) (text string, e Encoding, ok bool) {
	switch e = marked(data); {
	case Binary(data):
		return "", plain, false
	case e == utf8BOM:
		return string(data[len(bom):]), e, true
	case e != plain:
		units := make([]uint16, len(data)/2-1)
		for i := range units {
			units[i] = e.order().Uint16(data[2+2*i:])
		}
		text = string(utf16.Decode(units))
		if again, _ := e.Encode(text); !bytes.Equal(again, data) || strings.ContainsRune(text, 0) {
			return "", plain, false
		}
		return text, e, true
	case utf8.Valid(data) || mostlyUTF8(data):
		return string(data), plain, true
	}
	var decoded strings.Builder
	for _, b := range data {
		decoded.WriteRune(latin1Rune(b))
	}
	return decoded.String(), latin1, true
}

func latin1Rune(b byte) rune {
	if b >= 0x80 && b < 0xa0 {
		return windows1252[b-0x80]
	}
	return rune(b)
}

// mostlyUTF8 tells UTF-8 that is damaged or cut short from Latin-1, where valid sequences are rare.
func mostlyUTF8(data []byte) bool {
	balance := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		data = data[size:]
	}
	return balance >= 0
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

func (e Encoding) order() byteOrder {
	if e == utf16BE {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// Encode returns text as a file. It fails if the encoding lacks one of the characters.
func (e Encoding) Encode(text string) ([]byte, error) {
	var data []byte
	switch e {
	case plain:
		return []byte(text), nil
	case utf8BOM:
		return []byte(bom + text), nil
	case latin1:
		table := make(map[rune]byte, 256)
		for b := range 256 {
			table[latin1Rune(byte(b))] = byte(b)
		}
		for _, r := range text {
			b, ok := table[r]
			if !ok {
				return nil, fmt.Errorf("the file is stored as Latin-1, which has no %q", r)
			}
			data = append(data, b)
		}
	default:
		for _, unit := range utf16.Encode([]rune(bom + text)) {
			data = e.order().AppendUint16(data, unit)
		}
	}
	return data, nil
}
