package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

type reports chan []string

func (r reports) take(dirs []string) { r <- dirs }

// await waits for a report of dir, and returns how many reports that took.
func (r reports) await(t *testing.T, dir string) (count int) {
	t.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case dirs := <-r:
			count++
			if slices.Contains(dirs, dir) {
				return count
			}
		case <-deadline:
			t.Fatalf("no report of %s", dir)
		}
	}
}

func TestWatcherFollowsAFolderThatIsMadeAgain(t *testing.T) {
	w, r := open(t, "mkdir d"), make(reports, 1000)
	watcher := w.Watch(r.take)
	defer watcher.Close()
	watcher.Set([]string{".", "d"})
	r.await(t, "d")
	sh(t, w, "echo x >.gitignore")
	r.await(t, "d")
	sh(t, w, "rmdir d")
	r.await(t, "d")
	sh(t, w, "mkdir d")
	r.await(t, "d")
	sh(t, w, "touch d/a")
	r.await(t, "d")
	equal(t, watcher.Polling(), false)
}

func TestWatcherPollsWhenNoWatchersAreLeft(t *testing.T) {
	t.Parallel()
	w, r := open(t, "echo 1 >a"), make(reports, 1000)
	watcher := w.watch(r.take, 0, func() (*fsnotify.Watcher, error) { return nil, syscall.EMFILE })
	defer watcher.Close()
	watcher.Set([]string{"."})
	r.await(t, ".")
	equal(t, watcher.Polling(), true)
	sh(t, w, "echo 22 >a")
	r.await(t, ".")
}

func TestWatcherPollsAFolderThatOutgrowsItsBudget(t *testing.T) {
	t.Parallel()
	w, r := open(t, "mkdir d; touch d/a"), make(reports, 1000)
	watcher := w.watch(r.take, 4, fsnotify.NewWatcher)
	defer watcher.Close()
	watcher.Set([]string{"d"})
	r.await(t, "d")
	equal(t, watcher.Polling(), false)
	sh(t, w, "touch d/b d/c d/d")
	for !watcher.Polling() {
		r.await(t, "d")
	}
	sh(t, w, "touch d/e")
	r.await(t, "d")
}

func TestWatcherCoalescesAStorm(t *testing.T) {
	t.Parallel()
	w, r := open(t, "mkdir d end; touch seed"), make(reports, 20_000)
	watcher := w.Watch(r.take)
	defer watcher.Close()
	watcher.Set([]string{"d", "end"})
	r.await(t, "end")
	start := time.Now()
	for i := range 10_000 {
		if err := os.Link(filepath.Join(w.Dir(), "seed"), filepath.Join(w.Dir(), "d", strconv.Itoa(i))); err != nil {
			t.Fatal(err)
		}
	}
	sh(t, w, "touch end/a")
	if count := r.await(t, "end"); count > 2+int(time.Since(start)/debounce) {
		t.Errorf("%d reports in %v", count, time.Since(start))
	}
}

func TestWatcherClosesWhileItsCallbackIsBlocked(t *testing.T) {
	w, entered, release := open(t, ""), make(reports, 1), make(chan struct{})
	defer close(release)
	watcher := w.Watch(func(dirs []string) { entered.take(dirs); <-release })
	watcher.Set([]string{"."})
	entered.await(t, ".")
	watcher.Close()
	watcher.Close()
}
