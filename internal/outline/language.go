package outline

// language is as much of a syntax as it takes to tell code from comments and strings, and to spot a definition.
type language struct {
	// comment begins a comment that ends with its line, and block holds the marks around a longer one.
	comment string
	block   [2]string
	// quotes begin strings, and those of longQuotes may span lines. Where ' is not one, it marks a character.
	quotes, longQuotes string
	tripleQuotes       bool
	// script has the regular expressions and templates of JavaScript.
	script bool
	// braces tells that a closing brace ends a definition, whatever the indentation after it.
	braces bool
	// define returns what the statement at the start of code defines. code runs on to the end of the file.
	define func(line, code string) (name string, isType bool)
}

var (
	slashes = [2]string{"/*", "*/"}

	python = &language{comment: "#", quotes: `"'`, tripleQuotes: true, define: definePython}
	golang = &language{comment: "//", block: slashes, quotes: "\"`", longQuotes: "`", braces: true, define: defineGo}
	script = &language{
		comment: "//", block: slashes, quotes: "\"'`", longQuotes: "`", script: true, braces: true,
		define: defineScript,
	}
	rust = &language{comment: "//", block: slashes, quotes: `"`, longQuotes: `"`, braces: true, define: defineRust}
	// In likeC a function has no keyword. In likeKotlin it has one, and "name(x) {" is a call.
	likeC = &language{
		comment: "//", block: slashes, quotes: `"`, tripleQuotes: true, braces: true, define: defineC,
	}
	likeKotlin = &language{
		comment: "//", block: slashes, quotes: `"`, tripleQuotes: true, braces: true, define: defineByKeyword,
	}
	likePHP   = &language{comment: "//", block: slashes, quotes: `"'`, braces: true, define: defineC}
	likeRuby  = &language{comment: "#", quotes: `"'`, tripleQuotes: true, define: defineByKeyword}
	likeShell = &language{comment: "#", quotes: `"'`, define: defineShell}
	lua       = &language{comment: "--", block: [2]string{"--[[", "]]"}, quotes: `"'`, define: defineScript}
	// plain is for code whose definitions are not told apart, and for files of unknown kinds.
	plain = &language{quotes: `"`, define: defineC}
)
