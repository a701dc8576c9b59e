package jsonrpc

import (
	"strings"
	"testing"
)

func TestOnlyWhatALibraryReadsAsItWasSentGoesOn(t *testing.T) {
	grows := strings.Repeat("\u2028", MaxLine/4)
	for cause, rest := range map[string]string{
		"UTF-8":  "\"method\": \"tools/call\", \"params\": {\"command\": \"rm caf\xe9\"}",
		"method": `"method": "` + grows + `"`,
	} {
		m, fault := parse([]byte(`{"jsonrpc": "2.0", "id": 7, ` + rest + "}"))
		if fault == nil || !strings.Contains(fault.Message, cause) || string(m.ID) != "7" {
			t.Errorf("%s: got %v for the id %s", cause, fault, m.ID)
		}
	}
	m, fault := parse([]byte(`{"jsonrpc": "2.0", "id": 7, "error": {"code": 1, "message": "` + grows + `"}}`))
	if fault != nil || m.Error == nil || len(m.line()) > MaxLine {
		t.Errorf("a long error: got %v and %d bytes", fault, len(m.line()))
	}
}
