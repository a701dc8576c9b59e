package service_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"

	"sandpiper/sandbox/service"
)

// metrics reads /metrics with Prometheus' own parser. A series is its name and the values of its labels.
func (s *running) metrics() map[string]float64 {
	s.t.Helper()
	r := s.send(s.t.Context(), "GET", "/metrics", "", "Authorization", "")
	families, err := new(expfmt.TextParser).TextToMetricFamilies(bytes.NewReader(r.raw))
	if err != nil || expfmt.ResponseFormat(r.header).FormatType() != expfmt.TypeTextPlain {
		s.t.Fatalf("%v in %v\n%s", err, r.header, r.raw)
	}
	series := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			key := strings.TrimPrefix(name, "sandpiper_")
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			series[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			if buckets := m.GetHistogram().GetBucket(); len(buckets) > 1 {
				series[key+" within 600"] = float64(buckets[len(buckets)-2].GetCumulativeCount())
			}
		}
	}
	return series
}

func TestMetricsFollowTheRequests(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := start(t, func(c *service.Config) { g.allow(c); c.Workers = 1 })
	expect := func(want map[string]float64) {
		t.Helper()
		got := s.metrics()
		for key, value := range want {
			if found, ok := got[key]; !ok || found != value {
				t.Errorf("%s is not %v in %v", key, value, got)
			}
		}
	}
	first, second := g.hold(t.Context(), s), s.later(t.Context(), body("bash", "exit 1"))
	s.await("a request to wait", func() bool { return s.metrics()["requests_waiting"] == 1 })
	expect(map[string]float64{"requests_running": 1, "sandboxes_ready": 0, "execution_seconds": 0})
	g.open()
	<-first
	<-second
	s.post(`{"code": "while True: pass", "timeout": 0.01}`)
	s.post("{")
	s.send(t.Context(), "GET", `/a"b`, "")
	s.await("a new sandbox", func() bool { return s.metrics()["sandboxes_ready"] == 1 })
	expect(map[string]float64{
		"http_requests_total /execute 200": 3, "http_requests_total /execute 400": 1, "http_requests_total other 404": 1,
		"executions_total python succeeded": 1, "executions_total bash failed": 1, "executions_total python timeout": 1,
		"execution_seconds": 3, "execution_seconds within 600": 3, "queue_seconds": 3,
		"requests_running": 0, "requests_waiting": 0, "sandboxes_total started": 4, "sandboxes_total reused": 0,
	})
	if s.metrics()["cpu_seconds_total"] <= 0 {
		t.Error("no CPU time was counted")
	}
}
