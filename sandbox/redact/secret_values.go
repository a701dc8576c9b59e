package redact

import (
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"
)

// maxSecretsInFile keeps a file of data from slowing every later text.
const maxSecretsInFile = 2000

// secret is a value to hide. It holds no line break.
type secret struct {
	value string
	// name, in lower case, is set for a value that could be an ordinary word. That is hidden only after its name.
	name string
}

var (
	secretHints = []string{"pass", "pwd", "secret", "token", "key", "credential", "salt", "pepper", "auth", "dsn",
		"webhook", "@"}
	passwordWords = []string{"password", "passwd", "passphrase", "pwd"}
	secretWords   = []string{"secret", "token", "credential", "credentials", "apikey", "secretkey", "accesskey",
		"privatekey"}
	// keyKinds come before "key" in the name of a secret one.
	keyKinds = []string{
		"api", "secret", "access", "private", "signing", "encryption", "license", "auth", "account", "master", "app",
		"jwt",
	}
	// variants may follow a secret's name, as in API_KEY_PROD.
	variants = []string{
		"prod", "production", "dev", "development", "staging", "test", "live", "local", "old", "new", "base", "value",
		"hex", "hash", "b", "v",
	}
	// harmlessWords end the name of a setting that is about a secret, or is random and public.
	harmlessWords = []string{
		"file", "path", "dir", "name", "id", "sha", "commit", "version", "digest", "checksum", "host", "region",
		"model", "image", "tag", "bucket", "header", "type", "env", "user", "username", "url", "uri", "algorithm",
		"prefix",
	}
	// notSecretKinds come before "key" or "token" in the name of something else.
	notSecretKinds = []string{
		"public", "publishable", "primary", "foreign", "sort", "cache", "partition", "pad", "eos", "bos", "unk",
		"sep", "cls", "mask", "max", "id",
	}
	// commonWords are the usual passwords of development that are also words of any project.
	commonWords = []string{
		"development", "production", "localhost", "wordpress", "minioadmin", "administrator", "elasticsearch",
		"postgresql", "anonymous", "undefined", "placeholder", "something", "python3", "sqlite3", "test123",
		"example.com",
	}
)

// hasSecretHint is a quick test. A text that fails it names no secret.
func hasSecretHint(text string) bool {
	lower := lowerASCII(text)
	return slices.ContainsFunc(secretHints, func(hint string) bool { return strings.Contains(lower, hint) })
}

// pickSecrets picks the secrets among the settings of one file. In a .env file any random value counts.
func pickSecrets(settings []setting, isDotenv bool) (secrets []secret) {
	// A password that is also the user's name, or the database's, is all over the project.
	ordinary := map[string]bool{}
	for _, s := range settings {
		if endsInAny(lowerASCII(s.name), "user", "name", "db", "database", "host") {
			ordinary[s.value] = !isRandom(s.value)
		}
	}
	for _, s := range settings {
		if len(secrets) >= maxSecretsInFile {
			break
		}
		if password := passwordInURL(s.value); isDistinctive(password) && !ordinary[password] {
			secrets = append(secrets, spellings(password)...)
		}
		if !s.isSecret(isDotenv) {
			continue
		}
		lines := strings.Split(strings.TrimSpace(s.value), "\n")
		for _, line := range lines {
			line = strings.TrimSpace(line)
			switch {
			case len(lines) > 1 && (len(line) < 8 || strings.HasPrefix(line, "-----")):
			case isDistinctive(line) && !ordinary[line]:
				secrets = append(secrets, spellings(line)...)
			default:
				secrets = append(secrets, secret{line, lowerASCII(s.name)})
			}
		}
	}
	return secrets
}

func (s setting) isSecret(isDotenv bool) bool {
	words := wordsOf(s.name)
	if len(words) == 0 || !s.isLiteral() {
		return false
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	if strings.Contains(s.value, "://") && !strings.Contains(s.value, " ") {
		// The address itself is the key. Of any other, only the password is hidden.
		isWebhook := slices.Contains(words, "webhook") && isRandom(path.Base(s.value))
		return isWebhook || last == "dsn" && strings.HasPrefix(s.value, "http")
	}
	switch {
	case slices.Contains(harmlessWords, last), slices.Contains(notSecretKinds, before):
		return false
	case endsInAny(last, passwordWords...), last == "pass":
		return true
	case all(s.value, isDigit):
		return len(s.value) >= 8 && endsInAny(last, secretWords...)
	case endsInAny(last, secretWords...),
		last == "key" && (slices.Contains(keyKinds, before) || isDotenv && before != ""):
		return true
	case slices.Contains([]string{"salt", "pepper", "auth", "key"}, last):
		return isRandom(s.value)
	case isDotenv && (slices.Contains(words, "secret") || slices.Contains(words, "password")):
		return len(s.value) >= 12 && !strings.Contains(s.value, ".") || isRandom(s.value)
	}
	return (isDotenv || s.inSecrets || namesSecrets(s.name)) && isRandom(s.value)
}

// isLiteral is false for a template, a switch, a version and the path of a file.
func (s setting) isLiteral() bool {
	// Django's keys have $( in them by chance.
	value := s.value[:min(len(s.value), 1)] + strings.ReplaceAll(s.value[min(len(s.value), 1):], "$(", "")
	if !isLiteral(s.name, value) || isKeyword(value) {
		return false
	}
	isVersion := strings.Contains(value, ".") &&
		all(value, func(c byte) bool { return isDigit(c) || in(c, ".^~<>=, *") })
	folder, _, hasFolder := strings.Cut(value, "/")
	isPath := hasFolder && slices.Contains([]string{"", ".", "..", "~"}, folder) && !isRandom(value) ||
		endsInAny(value, ".json", ".pem", ".key", ".txt", ".p12", ".crt")
	return !isVersion && !isPath
}

// namesSecrets reports the name of a list or a table of secrets.
func namesSecrets(name string) bool {
	return endsInAny(lowerASCII(name), "secrets", "passwords", "tokens", "keys", "credentials")
}

// wordsOf splits a name in any style into words in lower case, without digits and without the variants at its end.
func wordsOf(name string) (words []string) {
	start := 0
	for i := 0; i <= len(name); i++ {
		isLetter := i < len(name) && (isLower(name[i]) || isUpper(name[i]))
		if isLetter && (i == 0 || !isUpper(name[i]) || !isLower(name[i-1])) {
			continue
		}
		if i > start {
			words = append(words, lowerASCII(name[start:i]))
		}
		start = i + 1
		if isLetter {
			start = i
		}
	}
	for len(words) > 1 && slices.Contains(variants, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

// isRandom says whether a value has a long run of letters and digits that reads as generated, not as words.
func isRandom(value string) bool {
	if len(value) < 16 || strings.Contains(value, " ") {
		return false
	}
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return r >= 0x80 || !isAlnum(byte(r)) }) {
		switches := 0
		for i := 1; i < len(run); i++ {
			if isDigit(run[i]) != isDigit(run[i-1]) || isUpper(run[i]) && isLower(run[i-1]) {
				switches++
			}
		}
		if len(run) >= 12 && switches >= 4 && some(run, isDigit) {
			return true
		}
	}
	return false
}

// isDistinctive says whether a secret can be hidden wherever it occurs, without garbling other text.
func isDistinctive(value string) bool {
	if slices.Contains(commonWords, lowerASCII(value)) || isConstantName(value) && !some(value, isDigit) {
		return false
	}
	mixed := some(value, isDigit) && !all(value, isDigit) ||
		some(value, func(c byte) bool { return !isDotted(c) && c != ' ' })
	// Such as access_token, which is a name in the code too.
	isName := strings.Count(value, "_") == 1 && endsInAny(value, "_token", "_key", "_secret", "_password")
	return len(value) >= 7 && mixed || len(value) >= 9 && !isName
}

func isConstantName(value string) bool {
	return strings.Contains(value, "_") && all(value, func(c byte) bool { return isWord(c) && !isLower(c) })
}

func passwordInURL(value string) string {
	s := &scan{text: value}
	s.urlPasswords()
	if len(s.spans) == 0 {
		return ""
	}
	return value[s.spans[0].start:s.spans[0].end]
}

// spellings has a value as it is, as JSON and Python print it, and as it stands in an address.
func spellings(value string) (secrets []secret) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	forms := []string{
		value, quoted.String()[1 : quoted.Len()-2], strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value),
		url.QueryEscape(value),
	}
	decoded, err := url.PathUnescape(value)
	if err == nil && isDistinctive(decoded) && !strings.ContainsAny(decoded, "\r\n") {
		forms = append(forms, decoded)
	}
	for _, form := range slices.Compact(slices.Sorted(slices.Values(forms))) {
		secrets = append(secrets, secret{value: form})
	}
	return secrets
}

func endsInAny(text string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}
