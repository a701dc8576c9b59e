package cli

import (
	"strings"
	"testing"

	"sandpiper/internal/audition"
)

func TestModelsAreTotalledAndRanked(t *testing.T) {
	card := &scorecard{Repository: "shop", Tasks: []scorecardTask{{title: "1111aaaa  Round prices up"}}, titleWidth: 24}
	var out strings.Builder
	card.PrintTo(&out)
	card.Begin("small")
	card.Add(audition.Result{Found: true, Seconds: 600, PromptTokens: 1_000_000, ReplyTokens: 5, Ending: "time_limit"})
	card.Begin("large")
	card.Add(audition.Result{Found: true, Fixed: true, Seconds: 90, PromptTokens: 950, Ending: "done"})
	card.Finish("/state")
	const want = `1 task from the history of shop

small                      found  fixed  minutes     tokens
───────────────────────────────────────────────────────────
1111aaaa  Round prices …       ✓      ✗     10.0  1,000,005  time was up
───────────────────────────────────────────────────────────
total                        1/1    0/1     10.0  1,000,005

large                      found  fixed  minutes     tokens
───────────────────────────────────────────────────────────
1111aaaa  Round prices …       ✓      ✓      1.5        950
───────────────────────────────────────────────────────────
total                        1/1    1/1      1.5        950

Best first                 found  fixed  minutes     tokens
───────────────────────────────────────────────────────────
large                        1/1    1/1      1.5        950
small                        1/1    0/1     10.0  1,000,005
`
	if !strings.HasPrefix(out.String(), want) {
		t.Error("\n" + out.String())
	}
}
