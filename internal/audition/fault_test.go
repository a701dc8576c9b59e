package audition

import (
	"strings"
	"testing"

	"sandpiper/internal/workspace"
)

const shapes = `import math

class Circle:
    sides = 0

    def area(self):
        r = self.radius
        square = r * r
        return math.e * square
    def name(self):
        return "circle"
`

func edited(old, with string) string { return strings.Replace(shapes, old, with, 1) }

func TestFaultIsFoundByAnEditToItsFunctionOrLines(t *testing.T) {
	for _, c := range []struct {
		name, fix, attempt string
		found              bool
	}{
		{"the same line", edited("math.e", "math.pi"), edited("math.e", "3"), true},
		{"the same method", edited("math.e", "math.pi"), edited("self.radius", "self.r"), true},
		{"a line added to it", edited("math.e", "math.pi"), edited("r * r\n", "r * r\n        pass\n"), true},
		{"the method right below", edited("math.e", "math.pi"), edited("def name", "def title"), false},
		{"a fix that only adds", edited("r * r\n", "r * r\n        pass\n"), edited("math.e", "3"), true},
		{"a field, and a method of its class", edited("sides = 0", "sides = 1"), edited("math.e", "3"), false},
		{"a field, and that field", edited("sides = 0", "sides = 1"), edited("sides = 0", "sides = 2"), true},
	} {
		fault, _ := faultOf("shapes.py", shapes, c.fix)
		diff, _, _ := workspace.Diff(shapes, c.attempt)
		if fault.FoundBy(workspace.Change{Path: "shapes.py", Diff: diff}) != c.found {
			t.Errorf("%s: found is not %v", c.name, c.found)
		}
		if fault.FoundBy(workspace.Change{Path: "other.py", Diff: diff}) {
			t.Errorf("%s: found in another file", c.name)
		}
	}
}

func TestFaultIsShownWithANeighbourOnEachSide(t *testing.T) {
	fault, changed := faultOf("shapes.py", shapes, edited("r * r", "r ** 2"))
	if changed != 2 || fault.Line() != 8 || !fault.Within("shapes.py", 6, 9) || fault.Within("shapes.py", 9, 11) {
		t.Errorf("%d lines changed: %+v", changed, fault)
	}
	for text, shown := range map[string]bool{
		shapes: true,
		"  7 | r = self.radius\n> 8 | square = r * r\n  9 | return math.e * square": true,
		"square = r * r\nreturn math.e * square":                                    false,
		"r = self.radius\nsquare = r * r\n…\nreturn math.e * square":                false,
		"r = self.radius\nmy_square = r * r\nreturn math.e * square":                false,
	} {
		if fault.ShownIn(text) != shown {
			t.Errorf("shown is not %v in\n%s", shown, text)
		}
	}
	// Bare brackets are in any code.
	added, _ := faultOf("a.go", "if a {\n\tb()\n}\n}\nend\n", "if a {\n\tb()\n}\nc()\n}\nend\n")
	if added.ShownIn("x()\n}\n}\ny") || !added.ShownIn("b()\n}\n}\nend") {
		t.Error("an added line is placed by brackets alone")
	}
}
