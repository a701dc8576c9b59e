//go:build bench

package workspace

import (
	"testing"
	"time"

	"sandpiper/internal/testkit"
)

func TestBenchWatcherLatency(t *testing.T) {
	const frame = time.Second / 60
	w, r := open(t, ""), make(reports, 1000)
	watcher := w.Watch(r.take)
	defer watcher.Close()
	watcher.Set([]string{"."})
	var times []time.Duration
	for range 21 {
		time.Sleep(2 * maxDebounce) // a change on a quiet screen, not part of a storm
		for len(r) > 0 {
			<-r
		}
		times = append(times, testkit.Median(1, func() {
			equal(t, w.WriteFile("a", nil), nil)
			r.await(t, ".")
		}))
	}
	testkit.AtMost(t, "a write until it is reported / one frame at 60 Hz", float64(testkit.Middle(times))/float64(frame), 2, testkit.Middle(times).String())
}
