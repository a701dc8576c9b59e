package tools

import (
	"strings"
	"testing"
)

func TestSearchShowsDefinitionsThenSourceAndCountsTheRest(t *testing.T) {
	b := newBench(
		t,
		"CHANGES.md",
		strings.Repeat("flush is faster\n", 300),
		"test/test_session.py",
		"def flush(): pass\n"+strings.Repeat("s.flush()\n", 400),
		"vendor/io.py",
		"def flush(): pass\n",
		"lib/events.py",
		"def run(flush):\n    '''\ndef flush():\n'''\ndef autoflush(): pass\n",
		"lib/orm/session.py",
		"class Session:\n    def commit(self):\n        self.flush()\n    def flush(self): pass\n",
	)
	told := b.told("search", with("pattern", "flush"))
	const start = "lib/orm/session.py:4:    def flush(self): pass\nlib/events.py:5:def autoflush(): pass\n" +
		"lib/events.py:1:def run(flush):\nlib/events.py:3:def flush():\nlib/orm/session.py:3:        self.flush()\n" +
		"test/test_session.py:1:def flush(): pass\n"
	const end = "[more matches are left out: 387 in tests, 300 in docs and other files, " +
		"1 in vendored or generated files; " +
		"among them 387 in test/test_session.py, 300 in CHANGES.md, 1 in vendor/io.py; " +
		"narrow the pattern, path or glob]\n"
	if !strings.HasPrefix(told, start) || !strings.HasSuffix(told, end) || strings.Count(told, "\ntest/") != 14 ||
		len(told) > 1000 {
		t.Error(told)
	}
	b.says("search", with("pattern", "flush", "path", "lib/orm"), "self.flush()\nlib/orm/session.py:4:")
	b.says(
		"search",
		with("pattern", "flush", "path", "lib", "context", 1),
		"--\nlib/events.py:1:def run(flush):\nlib/events.py-2-",
	)
}

func TestSearchFindsADefinitionBelowManyUses(t *testing.T) {
	b := newBench(t, "a.py", strings.Repeat("flush()\n", 999)+"def flush(): pass\n")
	if told := b.told("search", with("pattern", "flush")); !strings.HasPrefix(
		told,
		"a.py:1000:def flush(): pass\na.py:1:",
	) {
		t.Error(told)
	}
}
