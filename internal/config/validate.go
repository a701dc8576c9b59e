package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/dirscan"
)

const (
	maxTimeout = 600 * time.Second
	// minContext leaves room for an answer after the prompt and the tools.
	minContext = 2048
)

// Validate checks the settings after flags were laid over them. Load has checked the file, so errors name flags.
func (c Config) Validate() error {
	var errs []error
	for _, m := range c.mistakes() {
		name := strings.TrimPrefix(m.key, "hooks.")
		if !strings.Contains(name, ".") {
			name = "--" + strings.ReplaceAll(name, "_", "-")
		}
		errs = append(errs, fmt.Errorf("%s: %s", name, m.text))
	}
	return errors.Join(errs...)
}

type checker []mistake

func (c *checker) that(ok bool, key, otherwise string) {
	if !ok {
		*c = append(*c, mistake{key, otherwise})
	}
}

func (c *checker) oneOf(key, value string, valid ...string) {
	if !slices.Contains(valid, value) {
		valid = slices.DeleteFunc(valid, func(s string) bool { return s == "" })
		*c = append(*c, mistake{key, fmt.Sprintf("unknown value %q; %s", value, suggest(value, valid))})
	}
}

func (c Config) mistakes() []mistake {
	var check checker
	check.oneOf("approve", c.Approve, "ask", "reads", "all")
	check.oneOf("think", c.Think, "", "on", "off", "low", "medium", "high")
	check.oneOf("sandbox", c.Sandbox, "auto", "docker", "bubblewrap", "kubernetes")
	check.oneOf("screen", c.Screen, "", "advise", "block", "off")
	check.oneOf("redact", c.Redact, "", "secrets", "strict", "off")
	check.oneOf("ui.theme", c.UI.Theme, "auto", "dark", "light")
	check.oneOf("ui.notify", c.UI.Notify, "auto", "bell", "desktop", "off")
	check.oneOf("ui.images", c.UI.Images, "auto", "blocks", "kitty", "iterm", "sixel")
	check.that(c.Context == 0 || c.Context >= minContext, "context",
		fmt.Sprintf("must be at least %d tokens, or 0 to ask the server", minContext))
	check.that(c.MaxSteps > 0, "max_steps", "must be at least 1")
	check.that(c.Limits.CPUSeconds >= 0, "limits.cpu_seconds", "must not be negative")
	check.that(c.Timeout > 0 && c.Timeout <= maxTimeout, "timeout", "must be more than 0 and at most 600s")
	check.that(!c.Fresh || !c.KeepState, "keep_state",
		"cannot be used with fresh, which starts a new container for each call; remove one of them")
	for _, text := range slices.Concat(c.Allow, c.AllowFlags) {
		check.rule(text, c.MCP)
	}
	for _, text := range c.HideGlobs() {
		_, err := dirscan.ParseGlob(text)
		check.that(err == nil, "hide", fmt.Sprintf("%q: %v", text, err))
	}
	_, err := HookScript(c.Hooks.AfterEdit)
	check.that(err == nil, "hooks.after_edit", fmt.Sprint(err))
	check.environment(c)
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		check.server(join("mcp", name), c.MCP[name])
	}
	return check
}

func (c *checker) rule(text string, servers map[string]MCPServer) {
	r, err := ParseRule(text)
	// A server's tools are not known before it runs, but each has an underscore after the server's name.
	known := slices.Contains(RuleTools(), r.Tool) || len(servers) > 0 && strings.Contains(r.Tool, "_")
	if !known && r.Tool != "" && r.Pattern != "" {
		err = fmt.Errorf("no rule can name %q; %s", r.Tool, suggest(r.Tool, RuleTools()))
	}
	c.that(err == nil, "allow", fmt.Sprintf("%q: %v", text, err))
}

func (c *checker) server(key string, s MCPServer) {
	switch {
	case (s.Command == "") == (s.URL == ""):
		c.that(false, key, "needs either command (a stdio server) or url (an HTTP server)")
	case s.URL != "":
		u, err := url.Parse(s.URL)
		c.that(err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https"), key+".url",
			"must start with http:// or https://")
		c.that(len(s.Args) == 0, key+".args", "can be used with command, but not with url")
		c.that(len(s.Env) == 0, key+".env", "can only be used with command; with url, use headers or token_env")
		c.that(!strings.ContainsAny(s.TokenEnv, "$-. "), key+".token_env",
			`must be the name of a variable, such as "DOCS_TOKEN"`)
	default:
		c.that(len(s.Headers) == 0, key+".headers", "can only be used with url; with command, use env")
		c.that(s.TokenEnv == "", key+".token_env", "can only be used with url; with command, use env")
	}
}
