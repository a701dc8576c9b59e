//go:build bench

package session

import (
	"fmt"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
)

// timingUser times each run of the check from its decision to its result, so a run on the copy includes making that.
type timingUser struct {
	*visit
	purposes map[string]tools.Purpose
	began    time.Time
	took     map[tools.Purpose][]time.Duration
}

func (u *timingUser) Show(event conversation.Event) {
	u.visit.Show(event)
	switch e := event.(type) {
	case conversation.CallProposed:
		if e.Origin == tools.FromCheck {
			u.purposes[e.ID] = e.Purpose
		}
	case conversation.CallDecided:
		u.began = time.Now()
	case conversation.CallFinished:
		if purpose, isCheck := u.purposes[e.ID]; isCheck {
			u.took[purpose] = append(u.took[purpose], time.Since(u.began))
		}
	}
}

// Each round is a new run of Sandpiper, so the copy gets a new container and a new cache every time.
func TestBenchCheckOnACopyAgainstTheWorkspace(t *testing.T) {
	for language, files := range map[string]map[string]string{
		"Go": {
			"go.mod": "module shop\n\ngo 1.24\n",
			"shop_test.go": "package shop\n\nimport (\n\t\"net/http\"\n\t\"testing\"\n)\n\n" +
				"func TestStatus(t *testing.T) {\n\tif http.StatusText(200) != \"OK\" {\n\t\tt.Fail()\n\t}\n}\n",
		},
		"Node": {
			"package.json": `{"scripts": {"test": "node --test"}}`,
			"shop.test.js": "require('node:test').test('cart', () => {})\n",
		},
	} {
		v := newVisit(t, llmtest.Always(llmtest.Says("All tests pass.")))
		for name, text := range files {
			v.write(name, text)
		}
		v.options.Config.Timeout = 2 * time.Minute
		v.open("y")
		v.await(&v.shown, "now has")
		v.say("/check")
		user := &timingUser{visit: v, purposes: map[string]tools.Purpose{}, took: map[tools.Purpose][]time.Duration{}}
		for range 5 {
			v.quit()
			v.Session, v.quit = startWith(t, v.options, user)
			v.say("go")
			if v.receipt.Check != conversation.CheckPassed {
				t.Fatalf("%+v", v.receipt)
			}
		}
		v.quit()
		warm, onCopy := testkit.Middle(user.took[""]), testkit.Middle(user.took[tools.Confirm])
		testkit.AtMost(t, language+": check on a copy / 1.5 × the warm check + 1 s", float64(onCopy)/float64(warm*3/2+time.Second), 1,
			fmt.Sprintf("%v against %v", onCopy.Round(time.Millisecond), warm.Round(time.Millisecond)))
	}
}
