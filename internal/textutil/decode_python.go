package textutil

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// DecodePython is Decode for Python source, which may name a one-byte encoding in a comment on its
// first or second line.
func DecodePython(data []byte) (string, error) {
	match := regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\r?\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)`).FindSubmatch(data)
	if match == nil {
		return Decode(data)
	}
	wanted := encodingKey(string(match[1]))
	wanted = cmp.Or(map[string]string{"latin1": "iso88591", "latin2": "iso88592", "latin9": "iso885915"}[wanted],
		wanted)
	for _, candidate := range charmap.All {
		if encodingKey(fmt.Sprint(candidate)) == wanted {
			data, _ = candidate.NewDecoder().Bytes(data) // every byte has a meaning or a replacement
			break
		}
	}
	return Decode(data)
}

// encodingKey spells alike what Python and charmap call an encoding.
func encodingKey(name string) string {
	return strings.NewReplacer("ibm code page", "cp", "windows code page", "cp", "windows", "cp", " ", "", "-", "", "_",
		"").Replace(strings.ToLower(name))
}
