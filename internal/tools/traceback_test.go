package tools

import (
	"strings"
	"testing"
)

func TestModelGetsATracebackWithoutLibraryFrames(t *testing.T) {
	told := newBench(t).withSandbox().told("python", `{"code":"import requests\nrequests.get('no scheme')"}`)
	if !strings.Contains(told, "requests.get('no scheme')") || !strings.Contains(told, "library frames left out]\nrequests.exceptions.") ||
		strings.Contains(told, "-packages/") {
		t.Error(told)
	}
}
