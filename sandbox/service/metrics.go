package service

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// family is one metric, in Prometheus' text format. Its library would add to every launch of the program.
type family struct{ name, kind, help string }

var (
	httpRequests  = family{"sandpiper_http_requests_total", "counter", "Answers, by route and status."}
	executions    = family{"sandpiper_executions_total", "counter", "Calls, by tool and by how they ended."}
	executionTime = family{"sandpiper_execution_seconds", "histogram", "How long calls ran."}
	queueTime     = family{"sandpiper_queue_seconds", "histogram", "How long calls waited for a sandbox."}
	cpuTime       = family{"sandpiper_cpu_seconds_total", "counter", "CPU time that calls used."}
	running       = family{"sandpiper_requests_running", "gauge", "Requests that hold a sandbox."}
	waiting       = family{"sandpiper_requests_waiting", "gauge", "Requests that wait for a sandbox."}
	ready         = family{"sandpiper_sandboxes_ready", "gauge", "Sandboxes that wait for a request."}
	sandboxes     = family{
		"sandpiper_sandboxes_total", "counter", "Sandboxes that were started, reused, or failed to start.",
	}
)

var buckets = [...]float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 600}

// metrics is safe for concurrent use. No label comes from a client.
type metrics struct {
	mu sync.Mutex
	// values has each family's series by their labels.
	values     map[family]map[string]float64
	histograms map[family]*histogram
}

type histogram struct {
	within [len(buckets)]int
	count  int
	sum    float64
}

// newMetrics starts the known series at 0, so that a rate sees their first step.
func newMetrics() *metrics {
	return &metrics{
		values: map[family]map[string]float64{
			httpRequests: {}, executions: {}, cpuTime: {"": 0}, running: {"": 0}, waiting: {"": 0}, ready: {"": 0},
			sandboxes: {
				labelled("event", "started"): 0, labelled("event", "reused"): 0, labelled("event", "failed"): 0,
			},
		},
		histograms: map[family]*histogram{executionTime: {}, queueTime: {}},
	}
}

func labelled(pairs ...string) string {
	if len(pairs) == 0 {
		return ""
	}
	var labels []string
	for pair := range slices.Chunk(pairs, 2) {
		labels = append(labels, pair[0]+"="+strconv.Quote(pair[1]))
	}
	return "{" + strings.Join(labels, ",") + "}"
}

// add takes labels as pairs of name and value.
func (m *metrics) add(f family, amount float64, labels ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[f][labelled(labels...)] += amount
}

func (m *metrics) observe(f family, milliseconds int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h, seconds := m.histograms[f], float64(milliseconds)/1000
	h.count, h.sum = h.count+1, h.sum+seconds
	for i, bound := range buckets {
		if seconds <= bound {
			h.within[i]++
		}
	}
}

func (m *metrics) execution(e *entry) {
	m.add(executions, 1, "tool", string(e.Tool), "outcome", e.outcome())
	m.add(cpuTime, e.ResourceUsage.CPUSeconds)
	m.observe(queueTime, e.QueuedMS)
	if !e.Blocked && e.ExitCode >= 0 {
		m.observe(executionTime, e.ExecutionTimeMS)
	}
}

func (m *metrics) text() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	var out []byte
	for _, f := range []family{
		httpRequests, executions, executionTime, queueTime, cpuTime, running, waiting, ready, sandboxes,
	} {
		out = fmt.Appendf(out, "# HELP %s %s\n# TYPE %s %s\n", f.name, f.help, f.name, f.kind)
		for _, labels := range slices.Sorted(maps.Keys(m.values[f])) {
			out = fmt.Appendf(out, "%s%s %g\n", f.name, labels, m.values[f][labels])
		}
		if h := m.histograms[f]; h != nil {
			for i, bound := range buckets {
				out = fmt.Appendf(out, "%s_bucket{le=\"%g\"} %d\n", f.name, bound, h.within[i])
			}
			out = fmt.Appendf(out, "%[1]s_bucket{le=\"+Inf\"} %[2]d\n%[1]s_sum %[3]g\n%[1]s_count %[2]d\n", f.name,
				h.count, h.sum)
		}
	}
	return out
}
