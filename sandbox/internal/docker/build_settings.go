package docker

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/sandbox/redact"
)

// credentialsVariable, when it is 1, lets builds have the user and password of the host's proxy and indexes.
const credentialsVariable = "SANDPIPER_BUILD_CREDENTIALS"

// forBuild takes the credentials out of a setting of the host's, since a build runs other people's install scripts.
func forBuild(value string) string {
	if os.Getenv(credentialsVariable) == "1" {
		return value
	}
	if !strings.Contains(value, "://") {
		return value[strings.LastIndexByte(value, '@')+1:] // a proxy may have no scheme
	}
	return redact.URLsWithoutCredentials(value)
}

// withheldSettings names those that forBuild changes.
func withheldSettings() []string {
	settings := indexSettings()
	settings["HTTP_PROXY"], settings["HTTPS_PROXY"] = envInAnyCase("HTTP_PROXY"), envInAnyCase("HTTPS_PROXY")
	maps.DeleteFunc(settings, func(_, value string) bool { return forBuild(value) == value })
	return slices.Sorted(maps.Keys(settings))
}

// proxyArgs are build arguments that an engine knows by name, and leaves out of an image's history and its cache.
func proxyArgs() map[string]*string {
	args := map[string]*string{}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		if value := forBuild(envInAnyCase(name)); value != "" {
			args[name], args[strings.ToLower(name)] = &value, &value
		}
	}
	return args
}

func envInAnyCase(name string) string {
	return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name)))
}

// indexSettings say where the host's package managers look. Settings that would change what is installed stay out.
func indexSettings() map[string]string {
	settings := map[string]string{}
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	native, _ := os.UserConfigDir() // on macOS, ~/Library/Application Support
	for _, name := range []string{
		"/etc/pip.conf", "/Library/Application Support/pip/pip.conf", home + "/.pip/pip.conf",
		config + "/pip/pip.conf", native + "/pip/pip.conf", os.Getenv("PIP_CONFIG_FILE"),
	} {
		readSettings(name, settings, map[string]string{
			"index-url": "PIP_INDEX_URL", "extra-index-url": "PIP_EXTRA_INDEX_URL", "trusted-host": "PIP_TRUSTED_HOST",
		})
	}
	readSettings(home+"/.npmrc", settings, map[string]string{"registry": "NPM_CONFIG_REGISTRY"})
	readSettings(native+"/go/env", settings, map[string]string{
		"GOPROXY": "GOPROXY", "GOSUMDB": "GOSUMDB", "GONOSUMDB": "GONOSUMDB",
	})
	for _, name := range []string{
		"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT", "NPM_CONFIG_REGISTRY",
		"GOPROXY", "GOSUMDB", "GONOSUMDB", "UV_DEFAULT_INDEX", "UV_INDEX", "CONDA_CHANNEL_ALIAS",
	} {
		if value := envInAnyCase(name); value != "" {
			settings[name] = value
		}
	}
	for uv, pip := range map[string]string{
		"UV_DEFAULT_INDEX": "PIP_INDEX_URL", "UV_INDEX": "PIP_EXTRA_INDEX_URL", "UV_INSECURE_HOST": "PIP_TRUSTED_HOST",
	} {
		if value := cmp.Or(settings[uv], settings[pip]); value != "" {
			settings[uv] = value
		}
	}
	return settings
}

// readSettings copies the `key = value` lines of a file that have a variable in wanted.
func readSettings(name string, into, wanted map[string]string) {
	text, _ := os.ReadFile(name)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		variable, value := wanted[strings.TrimSpace(key)], strings.TrimSpace(value)
		if variable != "" && value != "" {
			into[variable] = value
		}
	}
}

// settingsUseLoopback reports a proxy or an index that only the host's own network reaches.
func settingsUseLoopback() bool {
	values := append(slices.Collect(maps.Values(indexSettings())), envInAnyCase("HTTP_PROXY"),
		envInAnyCase("HTTPS_PROXY"))
	all := strings.Join(values, " ")
	return strings.Contains(all, "localhost") || strings.Contains(all, "127.0.0.1") || strings.Contains(all, "[::1]")
}

// hostSettings is the folder build-settings, which a Dockerfile copies into a stage that it throws away.
func hostSettings() map[string]file {
	var script strings.Builder
	script.WriteString("cat /etc/ssl/certs/ca-certificates.crt /build-settings/host.pem > /build-settings/ca.pem\n")
	settings := indexSettings()
	var certificates []byte
	sources := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}
	for _, name := range []string{
		"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO",
	} {
		sources = append(sources, os.Getenv(name))
		settings[name] = "/build-settings/ca.pem"
	}
	seen := map[string]bool{}
	for _, name := range sources {
		text, _ := os.ReadFile(name)
		// Certificates only: such a file may hold a private key too.
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				certificates = append(certificates, pem.EncodeToMemory(block)...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(forBuild(settings[name]), "'", `'\''`))
	}
	return map[string]file{
		"build-settings/env": {Data: []byte(script.String())}, "build-settings/host.pem": {Data: certificates},
	}
}
