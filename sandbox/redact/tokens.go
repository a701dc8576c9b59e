package redact

import "strings"

const maxToken = 8 << 10

// formats lists tokens by the prefixes that their issuers give them, and the least that follows.
var formats = [...]struct {
	prefixes []string
	least    int
	fits     func(byte) bool
}{
	{[]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, 30, isWord},
	{[]string{"glpat-", "gldt-", "glrt-"}, 20, isName},
	{[]string{"sk-"}, 20, isName},
	{[]string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, 16, isAlnum},
	{[]string{"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"}, 16, isName},
	{[]string{"hf_", "npm_", "gsk_", "dop_v1_", "shpat_", "dapi"}, 30, isAlnum},
	{[]string{"pypi-AgE", "dckr_pat_", "GOCSPX-", "ya29.", "hvs.", "AGE-SECRET-KEY-"}, 24, isName},
	{[]string{"AIza"}, 35, isName},
	{[]string{"SG."}, 60, isDotted},
	{[]string{"hooks.slack.com/services/"}, 30, isBase64},
}

func (s *scan) tokens() {
	for _, format := range formats {
		for _, prefix := range format.prefixes {
			s.prefixed(prefix, format.fits, func(rest string) bool {
				return len(rest) >= format.least && !isPhrase(rest)
			})
		}
	}
	for _, aws := range []string{"AKIA", "ASIA"} {
		s.prefixed(aws, isWord, func(rest string) bool {
			return len(rest) == 16 && all(rest, func(c byte) bool { return isUpper(c) || isDigit(c) })
		})
	}
	// A JSON Web Token: two JSON objects and a signature.
	s.prefixed("eyJ", isDotted, func(rest string) bool {
		return strings.Index(rest, ".eyJ") >= 8 && strings.Count(rest, ".") >= 2
	})
}

func (s *scan) prefixed(prefix string, fits func(byte) bool, valid func(rest string) bool) {
	end := 0
	for start, rest := range occurrences(s.text, prefix) {
		if start < end || !s.startsWord(start) {
			continue
		}
		end = s.forward(rest, maxToken, fits)
		if body := strings.TrimRight(s.text[rest:end], "."); valid(body) {
			s.add(start, rest+len(body), "token")
		}
	}
}

// isPhrase tells a name such as sk-toggleable-label-arrow from a token, which has a long unbroken part.
func isPhrase(text string) bool {
	if some(text, isDigit) && some(text, isUpper) {
		return false
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	for _, part := range parts {
		if len(part) >= 16 || len(part) >= 10 && some(part, isDigit) {
			return false
		}
	}
	return true
}

// authorization finds credentials after their scheme, as in "Authorization: Bearer …".
func (s *scan) authorization() {
	for _, scheme := range []string{"bearer ", "basic ", "token "} {
		for start, rest := range occurrences(s.lower, scheme) {
			name := s.backward(start, 12, func(c byte) bool { return in(c, " \t:=,\"'\\](") })
			header := strings.HasSuffix(s.lower[:name], "authorization") &&
				strings.ContainsAny(s.text[name:start], ":=,")
			if !header && (scheme != "bearer " || !s.startsWord(start)) {
				continue
			}
			rest = s.forward(rest, 4, isBlank)
			end := s.forward(rest, maxToken, func(c byte) bool { return isDotted(c) || in(c, "+/=~") })
			value := strings.TrimRight(s.text[rest:end], ".")
			if header && len(value) >= 6 && !isTemplate(value) ||
				len(value) >= 16 && some(value, isDigit) && !isPhrase(value) {
				s.add(rest, rest+len(value), "token")
			}
		}
	}
}

func (s *scan) urlPasswords() {
	for _, start := range occurrences(s.text, "://") {
		end := s.forward(start, 1024, func(c byte) bool { return c > ' ' && !in(c, "/\"'`<>\\") })
		at := strings.LastIndexByte(s.text[start:end], '@')
		if at < 0 {
			continue
		}
		user, password, ok := strings.Cut(s.text[start:start+at], ":")
		if ok && !strings.ContainsAny(user, "?#[,") && !isTemplate(password) {
			s.add(start+len(user)+1, start+at, "password")
		}
	}
}
