package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestStatusOfRunFollowsTheVerdict(t *testing.T) {
	const tests = "def test_zero(): pass\ndef test_ten(): assert 20 == 5\n"
	deletes := python("open('test_half.py', 'w').write('def test_zero(): pass\\n')")
	u := newUser(t, python("open('notes', 'w')"), llmtest.Says("Fertig."), llmtest.Says("Alle Tests bestehen."),
		deletes, llmtest.Says("Done."), deletes, llmtest.Says("Done."))
	u.write("test_half.py", tests)
	u.run("run", "--approve", "all", "Behebe den Test").gives(1, "Failed before too: test_half.py::test_ten")
	u.run("run", "--approve", "all", "--json", "go").gives(1, `"check":"unproven"`,
		`"tests":{"passed":1,"failed":0,"skipped":0,"fixed":[],"broken":[],"lost":["test_half.py::test_ten"]}`)
	u.write("test_half.py", tests)
	u.run("run", "--approve", "all", "--tests-may-change", "go").gives(0, "Check unproven", "-def test_ten()")
}

func TestCheckThatUsesAnAllowedHostHasItOnTheCopyToo(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hi") }))
	t.Cleanup(host.Close)
	u := newUser(t, python("open('notes', 'w')"), llmtest.Says("Done."))
	u.write("test_a.py", "import requests\ndef test_a(): assert requests.get('"+host.URL+"').text == 'hi'\n")
	u.run("run", "--approve", "all", "--allow-host", host.Listener.Addr().String(), "go").gives(0, "Check passed", "No test shows")
}
