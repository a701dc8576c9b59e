package conversation

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// The fixture has steering, a granted rule, a job and two attempts. It must open whole in every later release, so it is never rewritten.
func TestFormat1WithJobsAndAttemptsOpensWhole(t *testing.T) {
	stored, err := Store{Dir: "testdata"}.Read("format-1-jobs")
	if err != nil {
		t.Fatal(err)
	}
	c := Replay(stored)
	if len(c.notices) > 0 || len(c.events) != 60 || len(c.Turns()) != 2 {
		t.Fatal(c.notices, len(c.events), c.Turns())
	}
	for i, record := range stored.Records {
		var was, is map[string]any
		again, _ := json.Marshal(c.events[i])
		if json.Unmarshal(record.Line, &was) != nil || json.Unmarshal(again, &is) != nil {
			t.Fatalf("record %d is no object", i+1)
		}
		for field, value := range was {
			if field != "type" && field != "time" && !reflect.DeepEqual(value, is[field]) {
				t.Errorf("%s of record %d was %v, and is read as %v", field, i+1, value, is[field])
			}
		}
	}

	var standing []string
	for _, call := range c.Calls.All {
		if call.HasActiveChanges() {
			standing = append(standing, call.Card.Tool+" "+call.Result.Changes[0].Path)
		}
	}
	if got := strings.Join(standing, ", "); got != "bash by-job, job late, apply stats.py" {
		t.Error("what could be undone:", got)
	}
	if job := c.Calls.All[1].Job; job == nil || job.Number != 1 || job.Result == nil || job.Result.Outcome != Cancelled {
		t.Errorf("the job is %+v", job)
	}
	view, _ := json.Marshal([]any{c.View.Messages, c.View.notes})
	for _, part := range []string{"on port 8000, please", "was stopped by the user", "Node 22", "Your work was applied"} {
		if !strings.Contains(string(view), part) {
			t.Errorf("the model is not shown %q", part)
		}
	}
	if strings.Contains(string(view), `"- 2"`) {
		t.Error("the model is shown the attempt that failed")
	}
}
