package redact

import (
	"regexp"
	"strings"
	"sync"
)

type urlPatterns struct{ user, slashInPassword, query *regexp.Regexp }

var credentialPatterns = sync.OnceValue(func() urlPatterns {
	return urlPatterns{
		// Up to the last @ before the path. A quote is a part of it, unless it ends a string.
		user: regexp.MustCompile(`://(?:[^\s/"'<>]|['"][^\s/,:\]})<>])*@`),
		// What follows the colon is no port.
		slashInPassword: regexp.MustCompile(`(?i)(https?://)[^\s/"'<>\[]+:\d*[^\d\s/"'<>$][^\s"'<>@]*[^\s"'<>@/]@`),
		query: regexp.MustCompile(
			`(?i)(://[^\s"'<>]*?[?&;][\w.-]*(?:token|key|secret|password|auth|sig|signature|credential)=)[^\s"'<>&#]+`),
	}
})

// URLsWithoutCredentials takes the user, the password and the values of parameters such as token out of each address
// in text. It leaves no placeholder, so the address works wherever the server asks for none of them.
func URLsWithoutCredentials(text string) string {
	p := credentialPatterns()
	text = p.user.ReplaceAllStringFunc(text, func(user string) string {
		if user == "://git@" {
			return user // the account that all of a forge's users share
		}
		return "://"
	})
	text = p.slashInPassword.ReplaceAllString(text, "$1")
	// Each pass finds the first such parameter of an address that still has a value.
	for passes := 0; passes < 8 && strings.Contains(text, "=") && p.query.MatchString(text); passes++ {
		text = p.query.ReplaceAllString(text, "$1")
	}
	return text
}
