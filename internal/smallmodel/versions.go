package smallmodel

import (
	"slices"
	"strings"

	"sandpiper/internal/index"
	"sandpiper/internal/outline"
)

// versions reads a reply that was asked for a fix. If it changes one place twice, it has a first version and a last.
// Beside an edit, code to run only tries the edit out, and the check does that.
func (r reader) versions(blocks []block) (first, last []action) {
	var firstBlocks, lastBlocks, runs []block
	var places []string
	for _, b := range blocks {
		b = withoutTests(b)
		a, ok := r.action(b, nil)
		if b.isDiffOf("") && (!ok || a.unplaced) {
			b = newSide(b)
			a, ok = r.action(b, nil)
		}
		old, _ := r.text(a.file)
		place := placeOf(a.file, old, a.text)
		switch i := slices.Index(places, place); {
		case !ok:
		case a.file == "" || a.unplaced:
			runs = append(runs, b)
		case bareCode(a.file, a.text) == bareCode(a.file, old): // it quotes the faulty code
		case i >= 0:
			lastBlocks[i] = b
		default:
			places, firstBlocks, lastBlocks = append(places, place), append(firstBlocks, b), append(lastBlocks, b)
		}
	}
	if len(places) == 0 {
		return r.actions(runs), nil
	}
	first, last = r.actions(firstBlocks), r.actions(lastBlocks)
	if patchKey(first) == patchKey(last) {
		return first, nil
	}
	return first, last
}

// newSide is a diff that does not apply, as the lines that it would leave.
func newSide(b block) block {
	var code strings.Builder
	for _, h := range hunksOf(b.code) {
		code.WriteString(h.new)
	}
	b.language, b.code = "", strings.Trim(code.String(), "\n")+"\n"
	return b
}

// placeOf names the definition in which a new text first differs from the old.
func placeOf(file, old, text string) string {
	before, after := sourceOf(old), sourceOf(text)
	same := 0
	for same < min(len(before), len(after))-1 && before[same] == after[same] {
		same++
	}
	return file + "\x00" + index.Enclosing(file, text, same+1).Name
}

// withoutTests drops the tests that a model repeats from its brief, unless the block names their file.
func withoutTests(b block) block {
	if index.IsTest(b.label) {
		return b
	}
	code := sourceOf(b.code)
	for _, p := range slices.Backward(code.pieces()) {
		if isTestPiece(code, p) {
			code = slices.Delete(code, p.Start, p.End)
		}
	}
	b.code = code.String()
	return b
}

func isTestPiece(code source, p outline.Piece) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(p.Name, "test_"), "Test")
	return name != p.Name || code.startsWith(p, "test(", "it(", "describe(", "t.test(")
}
