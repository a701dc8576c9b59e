package sandbox_test

import (
	"strings"
	"testing"

	"sandpiper/sandbox"
)

// Short code is parsed by the runner itself and longer code by a worker; neither may cost the sandbox.
func TestScreeningDeeplyNestedCodeKeepsTheSandbox(t *testing.T) {
	t.Parallel()
	box := open(t, nil)
	id := box.Info().ContainerID
	for _, size := range []int{2000, 20_000} {
		for _, piece := range []string{"-", "(", "[", "a.", "a+", "not ", "lambda:", "a if a else ", "a=", "a**"} {
			code := "import os; os.remove('a')\n" + strings.Repeat(piece, size/len(piece)) + "a"
			if findings, err := box.Screen(t.Context(), sandbox.Call{Code: code}); err != nil || len(findings) == 0 {
				t.Errorf("%d bytes of %q: %v, %v", size, piece, findings, err)
			}
		}
	}
	equal(t, box.python("print(1)"), "1")
	equal(t, box.Info().ContainerID, id)
}
