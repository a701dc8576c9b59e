// Package redact replaces secrets in text with placeholders, and puts them back.
//
// It guards against a secret being passed on by accident. Code that means to leak one can encode it first.
package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

// Level says how much is redacted.
type Level string

// The levels.
const (
	// Secrets covers known token formats, private keys, passwords in URLs and config, random values of names
	// such as api_key, and the home path.
	Secrets Level = "secrets"
	// Strict adds IP addresses, anyone's home folder, temporary folders and `key = value` secrets.
	Strict Level = "strict"
	Off    Level = "off"
)

// Redactor is safe for concurrent use. A nil one changes nothing.
type Redactor struct {
	level Level
	home  string
	key   []byte
	// workspace is nil until WithWorkspace.
	workspace *workspaceSecrets
	learned   *learnedSecrets
}

// New returns a redactor; the empty level means Secrets. home is the host's home folder, and may be empty.
// A value gets the same placeholder from every redactor with the same home.
func New(level Level, home string) (*Redactor, error) {
	level = cmp.Or(level, Secrets)
	if level != Secrets && level != Strict && level != Off {
		return nil, fmt.Errorf("unknown redaction level %q; use secrets, strict or off", level)
	}
	home = strings.TrimRight(home, "/")
	return &Redactor{level: level, home: home, key: []byte(home), learned: &learnedSecrets{}}, nil
}

// WithKey returns a redactor whose placeholders depend on key, so that nobody without it can check a guess against one.
func (r *Redactor) WithKey(key []byte) *Redactor {
	if r == nil {
		return nil
	}
	with := *r
	with.key = slices.Clone(key)
	return &with
}

// Text replaces each secret with a placeholder such as [REDACTED:password:3fa9c1]. Every line break stays.
func (r *Redactor) Text(text string) string {
	spans := r.find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	at, tags := 0, map[string]string{}
	for _, s := range spans {
		value := text[s.start:s.end]
		if tags[value] == "" {
			tags[value] = r.tag(value)
		}
		out.WriteString(text[at:s.start])
		out.WriteString(placeholder(s.kind, tags[value]))
		at = s.end
	}
	out.WriteString(text[at:])
	return out.String()
}

// HoldsSecret reports whether Text would hide more in text than a folder's name or an IP address.
func (r *Redactor) HoldsSecret(text string) bool {
	if r == nil || r.level == Off {
		return false
	}
	// Before they are merged, since a folder may run into a secret.
	return slices.ContainsFunc(r.scan(text).spans, func(s span) bool {
		return s.kind != "home" && s.kind != "temp" && s.kind != "ip"
	})
}

// Piece is Text for text that quotes original. It also hides what is known for a secret only in its place there.
func (r *Redactor) Piece(text, original string) string {
	spans := r.find(original)
	// Of two values that start alike, the longer must be tried first.
	slices.SortStableFunc(spans, func(a, b span) int { return (b.end - b.start) - (a.end - a.start) })
	var pairs []string
	for _, s := range spans {
		value := original[s.start:s.end]
		pairs = append(pairs, value, placeholder(s.kind, r.tag(value)))
	}
	return r.Text(strings.NewReplacer(pairs...).Replace(text))
}

// Restore replaces the placeholders in text with the values that they stand for in original, a file's present content.
// One that original holds as plain text stays. Any other is an error, so a placeholder never takes a value's place.
func (r *Redactor) Restore(text, original string) (string, error) {
	if !strings.Contains(text, placeholderStart) {
		return text, nil
	}
	// By tag alone, because a value's kind depends on the text around it.
	values := map[string][]string{}
	for _, s := range r.find(original) {
		value := original[s.start:s.end]
		if tag := r.tag(value); !slices.Contains(values[tag], value) {
			values[tag] = append(values[tag], value)
		}
	}
	literal := map[string]bool{}
	for _, p := range Placeholders(original) {
		literal[p] = true
	}
	var failure error
	restored := placeholderPattern().ReplaceAllStringFunc(text, func(p string) string {
		found := values[p[strings.LastIndexByte(p, ':')+1:len(p)-1]]
		switch {
		case len(found) == 1 && !literal[p]:
			return found[0]
		case len(found) > 0:
			failure = cmp.Or(failure, fmt.Errorf("%s stands for more than one text in this file; edit around it", p))
		case !literal[p]:
			failure = cmp.Or(failure, fmt.Errorf("%s stands for a hidden value that this file does not hold; "+
				"reread the file and copy its placeholders exactly, or leave this one out", p))
		}
		return p
	})
	if failure != nil {
		return "", failure
	}
	return restored, nil
}

// Placeholders lists the distinct placeholders in text, in order, including those whose tag was lost in copying.
func Placeholders(text string) []string {
	var list []string
	seen := map[string]bool{}
	for _, at := range placeholdersIn(text) {
		if p := text[at[0]:at[1]]; !seen[p] {
			seen[p], list = true, append(list, p)
		}
	}
	return list
}

const placeholderStart = "[REDACTED:"

var placeholderPattern = textutil.Pattern(`\[REDACTED:[a-z-]{1,20}(:[0-9A-Za-z]{0,12})?\]`)

func placeholdersIn(text string) [][]int {
	if !strings.Contains(text, placeholderStart) {
		return nil
	}
	return placeholderPattern().FindAllStringIndex(text, -1)
}

func placeholder(kind, tag string) string { return placeholderStart + kind + ":" + tag + "]" }

// tag is short so that it tells values apart but says little about them.
func (r *Redactor) tag(value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(withoutEscapes(value).text))
	return fmt.Sprintf("%x", mac.Sum(nil)[:3])
}
