package redact

import (
	"strings"
	"testing"
)

func TestSightingsLetALaterRedactorHideTheSame(t *testing.T) {
	const text = "API_TOKEN=sunshine in the sunshine\nassert 'maple-fo...the-sea' == ''"
	first, _ := New(Off, "")
	first.Learn(map[string]string{"API_TOKEN": "sunshine", "DB_PASSWORD": "maple-forest-by-the-sea"})
	sightings := first.Sightings(text)
	for _, sighting := range sightings {
		if !strings.Contains(text, sighting.Value) {
			t.Errorf("%q was not in the text", sighting.Value)
		}
	}
	later, _ := New(Secrets, "")
	later.Recall(sightings)
	got := later.Text(text)
	if strings.Count(got, "[REDACTED:") != 3 || !strings.Contains(got, "in the sunshine") {
		t.Error(got)
	}
}
