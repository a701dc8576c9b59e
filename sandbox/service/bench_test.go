//go:build bench

package service_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox/service"
)

// dockerRun has the settings of docker-compose.yml, and a private workspace.
func dockerRun(t *testing.T) {
	out, err := exec.Command("docker", append(strings.Fields(`run --rm --pull never --log-driver none --network none --cap-drop ALL
		--security-opt no-new-privileges:true --read-only --memory 512m --memory-swap 512m --cpus 0.5 --pids-limit 64 --user 1000:1000
		--tmpfs /tmp:size=64m,mode=1777,exec,nosuid,nodev --tmpfs /workspace:size=256m,uid=1000,gid=1000,exec,nosuid,nodev
		sandpiper-sandbox python3 -c`), "print(1)")...).CombinedOutput()
	if err != nil || string(out) != "1\n" {
		t.Errorf("docker run: %v\n%s", err, out)
	}
}

// printOne leaves out the harness's own checks.
func (s *running) printOne() {
	req, _ := http.NewRequestWithContext(s.t.Context(), "POST", s.url+"/execute", strings.NewReader(`{"code": "print(1)"}`))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		s.t.Error(err)
		return
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); !strings.Contains(string(answer), `"output":"1\n"`) {
		s.t.Errorf("got %s", answer)
	}
}

// rate keeps as many clients busy as the service has workers. It times the answers between the first ones,
// which a warm pool gives for nothing, and the last ones, when the load has fallen.
func rate(request func()) float64 {
	const clients, timed = service.DefaultWorkers, 24
	var answers atomic.Int64
	var at [2*clients + timed + clients]time.Time
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for n := int64(0); n < 2*clients+timed; at[n-1] = time.Now() {
				request()
				n = answers.Add(1)
			}
		})
	}
	all.Wait()
	return timed / at[2*clients+timed-1].Sub(at[2*clients-1]).Seconds()
}

func TestBenchServeAgainstDockerRun(t *testing.T) {
	for _, name := range []string{"serve", "serve --reuse"} {
		t.Run(name, func(t *testing.T) {
			reuse := name != "serve"
			s := start(t, func(c *service.Config) { c.Workers, c.Reuse, c.Log, c.Sandbox.ComposeTested = 0, reuse, nil, true })
			idle := func() {
				s.await("idleness", func() bool { return s.metrics()["sandboxes_ready"] == service.DefaultWorkers })
			}
			// The two take turns, so that a change in the machine's load hits both.
			var ours, theirs []time.Duration
			for range 5 {
				idle()
				theirs = append(theirs, testkit.Median(1, func() { dockerRun(t) }))
				ours = append(ours, testkit.Median(1, s.printOne))
			}
			a, b := testkit.Middle(ours), testkit.Middle(theirs)
			testkit.AtMost(t, name+": idle answer, share of docker run", float64(a)/float64(b), 0.1, fmt.Sprintf("%v against %v", a, b))
			served := rate(s.printOne)
			idle()
			ran := rate(func() { dockerRun(t) })
			row, detail := name+": requests a second, over docker run", fmt.Sprintf("%.1f against %.1f", served, ran)
			if reuse {
				testkit.AtLeast(t, row, served/ran, 2, detail)
			} else {
				fmt.Printf("     %-58s %8.3f  (both start a container a request)  %s\n", row, served/ran, detail)
			}
		})
	}
}
