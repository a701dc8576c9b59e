package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestAThoughtSignatureSurvivesAResume(t *testing.T) {
	const signature = `{"google":{"thought_signature":"c2ln+/=="}}`
	call := llmtest.Call("read_file", object{"path": "a"})
	call.Signature = json.RawMessage(signature)
	u := newUserOn(t, llmtest.OpenAI, llmtest.Calls(call), llmtest.Says("Read."), llmtest.Says("Again."))
	u.write("a", "words\n")
	u.run("run", "--approve", "reads", "look").gives(0, "Read.")
	u.run("run", "--continue", "and now?").gives(0, "Again.")
	for _, request := range u.server.Requests()[1:] {
		contains(t, string(request.Body), `"extra_content":`+signature)
	}
}

func TestASpentQuotaIsNotRetried(t *testing.T) {
	u := newUserOn(t, llmtest.OpenAI, llmtest.Fails(http.StatusTooManyRequests, "insufficient_quota"))
	u.run("run", "hi").gives(1, "no credit left")
}
