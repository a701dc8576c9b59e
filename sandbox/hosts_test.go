package sandbox_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"sandpiper/sandbox"
)

// loopbackServers allows two servers of the test's own and not a third. The call finds their URLs in the file `urls`.
func loopbackServers(t *testing.T, c *sandbox.Config) {
	var waiting atomic.Int32
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hang":
			waiting.Add(1)
			defer waiting.Add(-1)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "/waiting":
			fmt.Fprint(w, waiting.Load())
		default:
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	})
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host that is not allowed was reached") }))
	for _, server := range []*httptest.Server{plain, secure, other} {
		t.Cleanup(server.Close)
	}
	c.AllowHosts = []string{plain.Listener.Addr().String(), secure.Listener.Addr().String()}
	write(t, c.Workspace+"/urls", strings.Join([]string{plain.URL, secure.URL, other.URL}, " "))
}

const withURLs = `
import os, socket, ssl
from urllib.request import urlopen
plain, secure, other = open("urls").read().split()
`

var hosts = []promise{
	{name: "allowed hosts are reached, and no other", config: loopbackServers, check: func(t *testing.T, b box) {
		result := b.succeeds(sandbox.Call{Code: withURLs + `
from concurrent.futures import ThreadPoolExecutor
def echo(url):
    body = os.urandom(2 << 20)
    return urlopen(url, body, context=ssl._create_unverified_context()).read() == body
print(all(ThreadPoolExecutor(4).map(echo, [plain, secure] * 2)))`})
		equal(t, result.Output, "True\n")
		equal(t, len(result.Connections), 4)
		for _, connection := range result.Connections {
			equal(t, connection.Allowed && connection.Address == connection.Host, true)
		}

		result = b.run(withURLs + "urlopen(other)")
		contains(t, result.Error, "403")
		if len(result.Connections) != 1 || result.Connections[0].Allowed {
			t.Fatalf("got %+v", result.Connections)
		}
		contains(t, result.Connections[0].Reason, "--allow-host")
		// By chance, the way to the proxy can have the same port in the sandbox as a server has on the host.
		result = b.run(withURLs + `
url = secure if plain == os.environ["http_proxy"] else plain
socket.create_connection(("127.0.0.1", int(url.split(":")[2])))`)
		if !strings.Contains(result.Error, "ConnectionRefusedError") {
			t.Fatalf("a connection past the proxy was not refused: %+v", result)
		}

		killed(t, b.cancelOnOutput(withURLs+"reply = urlopen(plain + '/hang'); print('open'); reply.read()"), sandbox.KilledCancelled)
		eventually(t, "the connection is closed", func() bool {
			return b.python(withURLs+"print(urlopen(plain + '/waiting').read().decode())") == "0"
		})
	}},
}
