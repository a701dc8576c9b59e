package verify

import (
	"strings"
	"testing"

	"sandpiper/internal/project"
	"sandpiper/sandbox"
)

func TestLimitBehindAFailure(t *testing.T) {
	denied := sandbox.Result{Connections: []sandbox.Connection{{Host: "api.example:443"}}}
	for _, c := range []struct {
		result        sandbox.Result
		message, want string
	}{
		{sandbox.Result{}, "socket.gaierror: [Errno -3] Temporary failure in name resolution", "no network"},
		{sandbox.Result{}, "Error: getaddrinfo EAI_AGAIN api.example", "no network"},
		{sandbox.Result{}, "Error: spawn ffmpeg ENOENT", "lacks a program"},
		{sandbox.Result{}, "Error: connect ECONNREFUSED 127.0.0.1:6379", "--service NAME"},
		{sandbox.Result{}, `OperationalError: could not translate host name "db" to address`, "--service NAME"},
		{sandbox.Result{}, `(2003, "Can't connect to MySQL server on 'localhost' ([Errno 111] Connection refused)")`, "--service NAME"},
		{sandbox.Result{}, `OperationalError: (2005, "Unknown server host 'db' (-3)")`, "--service NAME"},
		{sandbox.Result{}, `(2002, "Can't connect to local server through socket '/run/mysqld/mysqld.sock' (2)")`, "--service NAME"},
		{sandbox.Result{}, `connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed`, "--service NAME"},
		{sandbox.Result{}, "ValueError: can't connect to server without a name", ""},
		{sandbox.Result{}, "Error: connect ECONNREFUSED 127.0.0.1:3000", ""},
		{sandbox.Result{ServicesDown: []string{"db"}}, "ConnectionRefusedError: [Errno 111]", "the service db is down"},
		{sandbox.Result{ServicesDown: []string{"db"}}, "KeyError: 'price'", ""},
		{denied, "ProxyError: host='api.example'", "--allow-host"},
		{sandbox.Result{OutOfProcesses: true}, "RuntimeError: can't start new thread", "out of processes"},
		{sandbox.Result{OutOfProcesses: true}, "KeyError: 'price'", ""},
		{sandbox.Result{}, "RuntimeError: can't start new thread", ""},
		{sandbox.Result{}, "assert 'Network is unreachable' == 'offline'", ""},
	} {
		run := Run{TestReport: project.TestReport{Result: c.result}}
		got := run.limitBehind(Failure{Reported: true, Message: c.message})
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.message, got, c.want)
		}
	}
}
