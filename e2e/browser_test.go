//go:build browser

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

// watchPage prints the heading once Vite has its WebSocket, and again after the next load.
const watchPage = `const browser = await require('playwright-core').chromium.launch({executablePath: process.argv[1]});
const page = await browser.newPage();
const connected = page.waitForEvent('console', {predicate: m => m.text().includes('[vite] connected'), timeout: 180000});
await page.goto(process.argv[2], {timeout: 180000});
await connected;
console.log(await page.textContent('h1'));
await page.waitForEvent('load', {timeout: 180000});
console.log(await page.textContent('h1'));
await browser.close();`

func TestBrowserReloadsAVitePageAfterACallsEdit(t *testing.T) {
	tools := os.Getenv("SANDPIPER_TEST_BROWSER_TOOLS")
	chromium, err := exec.LookPath("chromium")
	if tools == "" || err != nil {
		t.Fatal("run this with make test-browser")
	}
	port := freePort(t)
	u := newUser(t, job(fmt.Sprintf("PATH=/node/bin:$PATH npx vite --port %d", port)), llmtest.Says("It is served."),
		llmtest.Calls(llmtest.Call("edit_file", map[string]any{"path": "main.js", "old": "low tide", "new": "high tide"})), llmtest.Says("It is edited."))
	if out, err := exec.Command("cp", "-a", filepath.Join(tools, "site/node_modules"), u.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.write("index.html", `<h1></h1><script type="module" src="/main.js"></script>`)
	u.write("main.js", "document.querySelector('h1').textContent = 'low tide'\n")
	s := u.open("--approve", "all", "--check", "off", "--mount", tools+":/node")
	s.say("serve it")
	s.Shows("It is served.", "no network")
	s.answer("p publish", "p")
	url := fmt.Sprint("http://localhost:", port)
	s.Shows("is at " + url)

	browser := exec.CommandContext(t.Context(), filepath.Join(tools, "bin/node"), "-e", "(async () => {"+watchPage+"})()", chromium, url)
	browser.Dir, browser.Stderr = filepath.Join(tools, "driver"), os.Stderr
	out, err := browser.StdoutPipe()
	if err == nil {
		err = browser.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	headings := bufio.NewScanner(out)
	headings.Scan()
	contains(t, headings.Text(), "low tide")
	s.say("raise the tide")
	headings.Scan()
	contains(t, headings.Text(), "high tide")
	s.Shows("It is edited.", "page reload main.js")
	t.Log("\n" + s.Screen())
	if err := browser.Wait(); err != nil {
		t.Error(err)
	}
	s.quit(t)
}
