package agent

import (
	"path"
	"strconv"
	"strings"

	"sandpiper/internal/textutil"
)

// quotedName matches a file's name as QuoteName quotes it. Nothing inside it is read as a mention or a pasted path.
var quotedName = textutil.Pattern(`"\./(?:[^"\\\n]|\\.)*"`)

// QuoteName writes the name of a workspace file for a message of the user. A call may have chosen that name, so one
// that could attach another file, such as "a /home/me/photo.png", is quoted. The quotes stay when the message is
// queued, recalled or rewound.
func QuoteName(name string) string {
	endsWord := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-+", r) }
	mayHoldPath := imageEnding().MatchString(name) && strings.ContainsFunc(name, endsWord)
	if mayHoldPath || strings.ContainsAny(name, "@＠\"\n") {
		return strconv.Quote("./" + name)
	}
	return name
}

// Mention writes the text that attaches a file of the workspace, or an image with an absolute path.
func Mention(name string) string {
	switch quoted := QuoteName(name); {
	case quoted != name && !path.IsAbs(name):
		return "@" + quoted
	case strings.ContainsAny(name, " \t"):
		return `@"` + name + `"`
	}
	return "@" + name
}

// unquoteName reads the quoted name at the start of text.
func unquoteName(text string) (name string, ok bool) {
	if !strings.HasPrefix(text, `"./`) {
		return "", false
	}
	quoted, _ := strconv.QuotedPrefix(text) // Unquote refuses the empty result of an error
	name, err := strconv.Unquote(quoted)
	if !strings.HasPrefix(name, "./~") { // which would then mean the home folder
		name = strings.TrimPrefix(name, "./")
	}
	return name, err == nil
}

// withoutQuotedNames puts line breaks in their place, so that all else keeps its offset.
func withoutQuotedNames(text string) string {
	return quotedName().ReplaceAllStringFunc(text, func(name string) string { return strings.Repeat("\n", len(name)) })
}
