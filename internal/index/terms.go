package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// term is the hash of a word. The index holds no text but names, and a rare collision only disturbs an order.
type term uint32

const (
	hashStart term = 2166136261
	hashPrime term = 16777619
)

// exact is the term of a name as it is written. It differs from every term of eachTerm.
func exact(name string) term { return (hashStart + 1).add(name) }

func (t term) add(text string) term {
	for i := range len(text) {
		t = (t ^ term(text[i])) * hashPrime
	}
	return t
}

// addFolded is add for the text in lower case.
func (t term) addFolded(text string) term {
	for _, r := range text {
		t = (t ^ term(unicode.ToLower(r))) * hashPrime
	}
	return t
}

// pair is the term of two words in a row.
func pair(first, second term) term { return (first*hashPrime>>3 ^ first<<7 ^ second) * hashPrime }

// unspaced reports whether a letter belongs to one of the scripts that put no blank between words,
// or none before a word's ending.
func unspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsMark(r)
}

// words yields the words and identifiers of text with their offsets. In an unspaced script each letter is a word.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, alone := -1, false
		for i, r := range text {
			letter, single := inWord(r), unspaced(r)
			if start >= 0 && (!letter || single || alone) {
				if !yield(start, text[start:i]) {
					return
				}
				start = -1
			}
			if letter && start < 0 {
				start, alone = i, single
			}
		}
		if start >= 0 {
			yield(start, text[start:])
		}
	}
}

// eachTerm gives the pieces of an identifier: parse, http and header for parseHTTPHeaders. It returns how many.
func eachTerm(word string, take func(term)) (count int) {
	start := 0
	cut := func(end int) {
		if end-start > 1 {
			take(stem(word[start:end]))
			count++
		}
		start = end
	}
	var previous rune
	for i, r := range word {
		switch {
		case r == '_':
			cut(i)
			start++
		case unicode.IsDigit(r) != unicode.IsDigit(previous):
			cut(i)
		case unicode.IsUpper(r) && (!unicode.IsUpper(previous) || startsLower(word[i+utf8.RuneLen(r):])):
			cut(i)
		}
		previous = r
	}
	cut(len(word))
	return count
}

// startsLower does not count the s of a plural, as in URLs.
func startsLower(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLower(r) && text != "s"
}

// stem gives the forms of an English word one term, since code is named in English whatever its author speaks.
func stem(word string) term {
	const shortest = 3
	drop := func(endings ...string) {
		for _, ending := range endings {
			if len(word)-len(ending) >= shortest && strings.HasSuffix(word, ending) {
				word = word[:len(word)-len(ending)]
				return
			}
		}
	}
	if len(word) > shortest {
		if !strings.HasSuffix(word, "ss") {
			drop("s")
		}
		drop("ing", "ed", "er", "ion")
		drop("ie", "e", "y", "i")
		if n := len(word); n > shortest && word[n-1] == word[n-2] {
			word = word[:n-1]
		}
	}
	return hashStart.addFolded(word)
}

// eachWordTerm gives all the terms of a text: the pieces of each word, the whole of one that has several,
// and each two words in a row, by which a quoted message or line finds its source.
func eachWordTerm(text string, take func(t term, isPair bool)) {
	var previous term
	for _, word := range words(text) {
		whole := (hashStart + 2).addFolded(word)
		if eachTerm(word, func(t term) { take(t, false) }) > 1 {
			take(whole, false)
		}
		if previous != 0 {
			take(pair(previous, whole), true)
		}
		previous = whole
	}
}
