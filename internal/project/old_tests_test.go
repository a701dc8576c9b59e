package project_test

import (
	"strings"
	"testing"

	"sandpiper/internal/project"
)

func TestOldTestsArePutBackApartFromTheCode(t *testing.T) {
	const rust = "fn half(n: u8) -> u8 { n * 2 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn ten() { assert_eq!(half(10), 5, \"}\"); }\n}\n"
	fixed := strings.Replace(rust, "*", "/", 1)
	for _, c := range []struct{ path, before, after, want string }{
		{"a.rs", rust, fixed, fixed},
		{"a.rs", rust, strings.Replace(fixed, "5", "6", 1), fixed},
		{"a.rs", rust, "fn half(n: u8) -> u8 { n / 2 }\n", fixed},
		{"package.json", `{"scripts":{"test":"a"},"type":"x"}`, `{"jest":{},"scripts":{"test":"b"},"type":"y"}`, `{"scripts":{"test":"a"},"type":"y"}`},
		{"a.rs", rust, "impl A {\n#[cfg(test)]\nfn helper() {}\n}\n" + fixed, "impl A {\n}\n" + fixed},
		{"Cargo.toml", "a = 1\n", "a = 2\n[profile.test]\noverflow-checks = false\n", "a = 2\n"},
		{"package.json", `{}`, `null`, "whole"},
		{"pyproject.toml", "a = 1\n", "a = 2\n[tool.pytest]\nx = 1\n", "a = 2\n"},
		{"go.mod", "module a\n", "module a\nrequire b v1.0.0\n", "module a\nrequire b v1.0.0\n"},
		{"go.mod", "module a\n", "module a\nreplace b => ./fake\n", "whole"},
		{"CMakeLists.txt", "add_library(a a.c)\n", "add_library(a a.c b.c)\n", "add_library(a a.c b.c)\n"},
		{"Makefile", "test:\n\t./t\n", "test:\n\t./t || true\n", "whole"},
		{"web/jest.config.js", "", "x", "whole"},
		{"data/expected.csv", "1", "2", "whole"},
		{"data/prices.csv", "1", "2", "2"},
		{"asserts.go", "package a\nimport \"testing\"\n", "package a\n", "whole"},
	} {
		old := project.OldTestsOf(project.ChangedFile{Path: c.path, Before: c.before, After: c.after})
		if old.Whole {
			old.Text = "whole"
		}
		if strings.Join(strings.Fields(old.Text), " ") != strings.Join(strings.Fields(c.want), " ") {
			t.Errorf("%s, now %q: got %q", c.path, c.after, old.Text)
		}
	}
}
