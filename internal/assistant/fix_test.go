package assistant

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

const shop = `def discount(total):
    if total > 100:
        return total // 10
    return 0


def price(items):
    total = sum(items)
    return total - discount(total)


def label(name):
    return name.title()
`

const shopTests = `from shop import label, price


def test_small():
    assert price([1, 2]) == 3


def test_label():
    assert label("a") == "A"


def test_hundred():
    assert price([60, 40]) == 90
`

func (w *world) shop() {
	w.write("shop.py", shop)
	w.write("test_shop.py", shopTests)
}

func block(code string) string { return "```python\n" + code + "\n```\n" }

var fixedShop = strings.Replace(shop, "> 100", ">= 100", 1)

func TestEachTryDiffersAndAFailedOneIsTakenBack(t *testing.T) {
	wrong := block("def price(items):\n    return 90")
	sameAgain := block("def price(items):\n    return 90  # as the test wants")
	w := startSmall(t, wrong, sameAgain, block("if total >= 100:"))
	w.shop()
	w.onEvent = func(event conversation.Event) {
		if is[conversation.Restarted](event) {
			w.holds("shop.py", shop)
		}
	}
	w.turn("the tests fail, fix it", "done")
	w.cards("check trace write_file check write_file check confirm")
	w.holds("shop.py", fixedShop)
	w.receipt("passed", "shop.py (+1 -1)")
	contains(t, w.notices(), "so it was taken back", "has failed before")
	if len(w.offers) != 5 {
		t.Errorf("%d cards; the traced run needs none of its own", len(w.offers))
	}
	contains(t, fmt.Sprint(w.offers[0].Card.Notes, w.offers[1].Card.Notes), "to see which lines it reaches", "taken back unless")

	var prompts []string
	for _, request := range w.server.Requests() {
		if len(request.Messages) != 2 {
			t.Fatalf("a try did not start from the request: %v", request.Messages)
		}
		prompts = append(prompts, request.Last().Content)
	}
	contains(t, prompts[0], "assert price([60, 40]) == 90", "assert 100 == 90", "def price")
	lacks(t, prompts[0], "def discount")
	contains(t, prompts[1], "This line is wrong", "total = 100", "Writing `return 90` was tried", "It broke test_shop.py::test_small")
	contains(t, prompts[2], "def discount")
	if len(slices.Compact(slices.Sorted(slices.Values(prompts)))) != 3 {
		t.Error("two tries had the same prompt")
	}

	before := w.Recorder.View.Next()
	w.restart()
	if fmt.Sprint(w.Recorder.View.Next()) != fmt.Sprint(before) {
		t.Error("the stored conversation replays to other messages")
	}
}

func TestLastFailedTryDoesNotStayButCanBeBroughtBack(t *testing.T) {
	w := startSmall(t, "other.py\n"+block("def other():\n    return 2")+"\n"+block("def price(items):\n    return 90"))
	w.shop()
	w.Model.Profile.Rounds = 0
	w.turn("fix the failing test", "done")
	w.holds("shop.py", shop)
	w.holds("other.py", missing)
	w.receipt("failed", "No file changed", "1 failed, 2 passed")
	contains(t, w.notices(), "No try fixed it")
	w.answers = []int{0}
	if err := w.Undoer.Redo(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.holds("other.py", "def other():\n    return 2\n")
}

func TestBothVersionsOfAReplyAreTried(t *testing.T) {
	version := func(bound string) string {
		return block("def discount(total):\n    if total " + bound + ":\n        return total // 10\n    return 0")
	}
	for name, versions := range map[string][2]string{"first": {">= 100", "> 200"}, "last": {"> 200", ">= 100"}} {
		t.Run(name, func(t *testing.T) {
			w := startSmall(t, version(versions[0])+"\nWait, that is not right. Here it is again:\n\n"+version(versions[1]))
			w.shop()
			w.turn("fix the failing test", "done")
			w.holds("shop.py", fixedShop)
			w.receipt("passed")
		})
	}
}

func TestEditThatFixesSomeOfTheFailuresStays(t *testing.T) {
	w := startSmall(t, block("def label(name):\n    return name.title()"), block("if total >= 100:"))
	w.write("shop.py", strings.Replace(shop, "title", "lower", 1))
	w.write("test_shop.py", shopTests)
	w.turn("fix the failing tests in shop.py", "done")
	w.holds("shop.py", fixedShop)
	w.cards("check trace write_file check trace write_file check confirm")
	lacks(t, w.heard(), "test_label")
}

func TestFailedTryStaysIfTheUserHasChangedItsLines(t *testing.T) {
	w := startSmall(t, block("def price(items):\n    return 90"))
	w.shop()
	w.Model.Profile.Rounds = 0
	mine := strings.Replace(shop, "    total = sum(items)\n    return total - discount(total)", "    return 91", 1)
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if len(w.offers) == 3 {
			w.write("shop.py", mine)
		}
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.turn("fix the failing test", "done")
	w.holds("shop.py", mine)
	contains(t, w.notices(), "did not fix it, but stays")
}

func TestCapableModelGetsAllSuspectsButNoIgnoredFileAndNoSecret(t *testing.T) {
	w := start(t, llmtest.Always(done()))
	w.Model.Profile.Rounds = 0
	w.write(".gitignore", "local.py\n")
	w.write("local.py", "def rate():\n    return 'kept out'\n")
	w.write("shop.py", "import local\n\n\ndef connect():\n    url = 'postgres://app:s3cr3t-Pa55word@db/app'\n    return len(local.rate()) + len(url)\n")
	w.write("test_shop.py", "import shop\n\n\ndef test_connect():\n    assert shop.connect() == 0\n")
	w.turn("the tests fail", "done")
	contains(t, w.heard(), "def connect", "url = ", "[REDACTED")
	lacks(t, w.heard(), "Pa55word")
	lacks(t, w.heard(), "def rate")
	contains(t, w.notices(), "was given test_shop.py:5, shop.py:")
}

func TestWithoutAReportTheStackInTheOutputPointsAtTheCode(t *testing.T) {
	w := start(t, llmtest.Always(done()))
	w.Model.Profile.Rounds = 0
	w.write("src/lib.rs", "pub fn other() {}\n\npub fn half(n: u32) -> u32 {\n    n / 0\n}\n")
	w.Check.Setting = `echo "thread 'main' panicked at src/lib.rs:4:5"; false`
	w.turn("go", "done")
	contains(t, all[conversation.CallFinished](w)[1].Output, "1. src/lib.rs:4 half")
	contains(t, w.heard(), "n / 0")
}

func (w *world) library() {
	for i := range 40 {
		body := strings.Repeat(fmt.Sprintf("    invoice = round_total(invoice, %d)\n", i), 12)
		w.write(fmt.Sprintf("lib/part%d.py", i), fmt.Sprintf("def step_%d(invoice):\n%s    return invoice\n", i, body))
	}
	w.write("lib/money.py", "def round_total(invoice, digits):\n    return int(invoice)\n")
}

var report = strings.Repeat("The total of an invoice is rounded down by round_total, and should keep its cents. ", 4)

func TestWordsBringCodeAndAMapWithinWhatTheServerReadsInTime(t *testing.T) {
	bothProtocols(t, func(t *testing.T, protocol llmtest.Protocol) {
		w := startOn(t, protocol, llmtest.Always(done()))
		w.library()
		w.server.Configure(func(o *llmtest.Options) { o.ReadingSpeed = 25 })
		w.turn(report, "done")
		first := w.lastRequest().Last().Content
		contains(t, first, "return int(invoice)", "The most used files", "lib/money.py")
		w.turn("thanks", "done")
		if got := w.lastRequest().Last().Content; got != "thanks" {
			t.Errorf("a short follow-up got a brief: %s", got)
		}
		w.Open(t.Context(), conversation.New(w.store, w.dir))
		w.turn(report, "done")
		slow := len(w.lastRequest().Last().Content) - len(report)
		if slow < 1000 || slow > 3000 || len(first) < 6000 {
			t.Errorf("the brief has %d bytes once the server is known to be slow, and %d before", slow, len(first))
		}
	})
}

func TestBriefForARemoteModelIsAReadWithACard(t *testing.T) {
	for name, verdict := range map[string]conversation.Verdict{"allowed": conversation.Allow, "denied": conversation.Deny} {
		t.Run(name, func(t *testing.T) {
			w := start(t, done())
			w.Model.Remote = true
			w.shop()
			w.decide = inOrder(conversation.Decision{Verdict: verdict})
			w.turn("How is the discount worked out?", "done")
			contains(t, w.offers[0].Card.Words()+w.offers[0].Card.Source, "send shop.py:", "total // 10")
			if sent := strings.Contains(w.heard(), "total // 10"); sent != (verdict == conversation.Allow) {
				t.Errorf("the model heard:\n%s", w.heard())
			}
		})
	}
}

func TestEditForOtherWorkStaysThoughTheCheckFails(t *testing.T) {
	w := startSmall(t, block("def label(name):\n    return name.strip().title()"))
	w.shop()
	w.Check.Setting, w.Model.Profile.Rounds = "pytest -q", 0
	w.turn("Add error handling to label in shop.py", "done")
	contains(t, must(w.Tools.Text("shop.py")), "name.strip()")
	w.receipt("failed", "shop.py (+1 -1)")
}

func TestFixThatUncoversTheNextFailureStays(t *testing.T) {
	w := startSmall(t, block("def label(name):\n    return name.title()"), block("if total >= 100:"))
	w.write("shop.py", strings.Replace(shop, "title", "lower", 1))
	w.write("test_shop.py", shopTests)
	w.Check.Setting = "pytest -qx"
	w.turn("fix the failing tests", "done")
	w.holds("shop.py", fixedShop)
}
