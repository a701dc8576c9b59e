package verify

import (
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox"
)

// serverPort matches those of PostgreSQL, MySQL, Redis and MongoDB.
const serverPort = `\b(?:5432|3306|6379|27017)\b`

// limitSigns are the system's own words for what the sandbox refuses. No meter counts these.
var limitSigns = []struct {
	sign  func() *regexp.Regexp
	limit string
}{
	{
		textutil.Pattern(`(?is)could not translate host name|refused.{0,80}` + serverPort + `|` + serverPort +
			`.{0,80}refused|connect call failed.{0,30}` + serverPort + `|\.s\.PGSQL\.\d+|` +
			`can't connect to (?:local )?(?:mysql server|server (?:on '|through socket))|unknown (?:mysql )?server host`),
		"no database runs there; /services start or --service NAME starts the project's",
	},
	{textutil.Pattern(`(?i)temporary failure in name resolution|network is unreachable|could not resolve host|` +
		`\b(?:EAI_AGAIN|ENETUNREACH|UnknownHostException)\b|dial (?:tcp|udp):? lookup `), "the sandbox has no network"},
	{textutil.Pattern(`(?i)read-only file system|\bEROFS\b`), "the sandbox's system folders are read-only"},
	{textutil.Pattern(`(?m)\bspawn(?:Sync)? [\w.+-]+ ENOENT|executable file not found in \$PATH|` +
		`Cannot run program "[\w.+-]+"|: [\w.+-]+: (?:command )?not found$`),
		"the sandbox lacks a program, which /install may add"},
}

var (
	// starved matches what a test says when it is refused memory, a process or space.
	starved = textutil.Pattern(`(?i)kill|memory|-9\b|\b137\b|temporarily unavailable|EAGAIN|new thread|fork|` +
		`no space|ENOSPC`)
	// unreached matches what a test says when a server is not there.
	unreached = textutil.Pattern(`(?i)refused|connect`)
	// assertion matches a comparison, which may only quote a sign.
	assertion = textutil.Pattern(`^(?:assert |AssertionError)`)
)

// limitBehind names the limit of the sandbox that a failure comes from, or returns "".
func (r *Run) limitBehind(failure Failure) string {
	limit := limitReached(r.Result)
	if limit != "" && (!failure.Reported || r.Incomplete || starved().MatchString(failure.Message)) {
		return limit
	}
	if assertion().MatchString(failure.Message) {
		return ""
	}
	text := failure.Message
	if !failure.Reported {
		// Further up, it may be a warning that the program survived.
		const lastLines = 25
		lines := strings.Split(strings.TrimSpace(r.Output), "\n")
		text = strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	}
	if down := r.Result.ServicesDown; len(down) > 0 && unreached().MatchString(text) {
		return "the service " + down[0] + " is down; /services shows its log"
	}
	for _, connection := range r.Result.Connections {
		host, _, _ := strings.Cut(connection.Host, ":")
		if !connection.Allowed && host != "" && strings.Contains(text, host) {
			return "the sandbox may not reach a host that --allow-host does not name"
		}
	}
	for _, known := range limitSigns {
		if known.sign().MatchString(text) {
			return known.limit
		}
	}
	return ""
}

func limitReached(result sandbox.Result) string {
	switch {
	case result.OutOfMemory:
		return "the sandbox ran out of memory (mem_limit in the compose file)"
	case result.OutOfProcesses:
		return "the sandbox ran out of processes (pids_limit in the compose file)"
	case result.TmpFull:
		return "the sandbox's /tmp is full (tmpfs in the compose file)"
	}
	return ""
}

func isBlocked(failure Failure) bool { return failure.Limit != "" }

// limitsBehind joins the limits that any of the failures come from.
func limitsBehind(failures []Failure) string {
	var limits []string
	for _, failure := range failures {
		if isBlocked(failure) && !slices.Contains(limits, failure.Limit) {
			limits = append(limits, failure.Limit)
		}
	}
	return strings.Join(limits, "; ")
}

// unblocked returns the failures that the code may be to blame for.
func unblocked(failures []Failure) []Failure {
	return slices.DeleteFunc(slices.Clone(failures), isBlocked)
}
