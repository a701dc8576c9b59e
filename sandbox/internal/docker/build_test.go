package docker

import "testing"

func TestAFailedStepNamesItsCause(t *testing.T) {
	for want, log := range map[string]stepLog{
		"": {"Step 2/3 : RUN false"},
		": ERROR: No matching distribution found for nope": {
			"Step 2/3 : RUN pip install nope || echo error", "Collecting nope", "ERROR: No matching distribution found for nope", "[notice] A new pip",
		},
		": npm error 404 Not Found - nope":   {"Step 2", "npm error code E404", "npm error 404 Not Found - nope", "npm error A complete log is in /x"},
		": E: Unable to locate package nope": {"Step 2", "Reading package lists...", "E: Unable to locate package nope"},
		": giving up":                        {"Step 2", "trying", "giving up"},
	} {
		if got := log.cause(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
