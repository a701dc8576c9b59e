package tools

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"sandpiper/internal/workspace"
)

// missing returns the error for a path that does not exist.
func missing(s *Set, name string) error {
	if meant := lookAlike(s, name); meant != "" {
		return fmt.Errorf("%s does not exist; did you mean %s?", name, meant)
	}
	if !s.offers("read_file") {
		return fmt.Errorf("%s does not exist; ls lists the files", name)
	}
	return fmt.Errorf(`%s does not exist; read_file with path "." lists the workspace`, name)
}

// lookAlike returns the file that a missing name most likely stands for, or "".
func lookAlike(s *Set, name string) string {
	if meant, exists := respell(s.Workspace, name, looseName); exists && meant != name {
		return meant
	}
	files, _ := s.Workspace.Files(context.Background(), 5000)
	base := looseName(path.Base(name))
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	for _, alike := range []func(file string) bool{
		func(file string) bool {
			return strings.HasSuffix("/"+name, "/"+file) || strings.HasSuffix(file, "/"+name)
		},
		func(file string) bool { return looseName(path.Base(file)) == base },
		func(file string) bool { return stem(file) == stem(name) && stem(path.Base(name)) != "" },
		func(file string) bool {
			return path.Dir(file) == path.Dir(name) && typo(looseName(path.Base(file)), base)
		},
	} {
		if i := slices.IndexFunc(files, alike); i >= 0 {
			return files[i]
		}
	}
	return ""
}

// respell gives each part of name that does not exist the spelling of an entry that folds to the same.
// It also says whether the whole of the result exists.
func respell(w *workspace.Workspace, name string, fold func(string) string) (meant string, exists bool) {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		entries, _ := w.List(path.Join(".", path.Join(parts[:i]...)))
		at := slices.IndexFunc(entries, func(e workspace.Entry) bool { return e.Name == part })
		if folded := fold(part); at < 0 {
			at = slices.IndexFunc(entries, func(e workspace.Entry) bool { return fold(e.Name) == folded })
		}
		if at < 0 {
			return path.Join(parts...), false
		}
		parts[i] = entries[at].Name
	}
	return path.Join(parts...), true
}

// plainName drops what a model cannot be trusted to copy: blanks, invisible characters, and the form of quotes,
// dashes and accents.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Quotation_Mark, r):
			return '\''
		case unicode.Is(unicode.Pd, r):
			return '-'
		}
		return r
	}, norm.NFKC.String(name))
}

// looseName also drops what people do tell apart: case, and the marks between words.
func looseName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(plainName(name)), "_", ""), "-", "")
}

// typo reports whether two names differ in one place, by a character or two. Short names never count.
func typo(one, other string) bool {
	a, b := []rune(one), []rune(other)
	long := min(len(a), len(b)) > 6
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return long && max(len(a), len(b)) <= 2
}
