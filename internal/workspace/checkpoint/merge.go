package checkpoint

import (
	"bytes"

	"sandpiper/internal/text/textfile"
	"sandpiper/internal/workspace/merge"
)

// merge tries to take a path's steps from now, which is not where they start, and keep what has been changed since.
// It stores every version on the way, so that the opposite plan brings back the very same bytes.
func (p *Plan) merge(steps []step, now state) bool {
	if p.merges == nil || now.Shared || now.Skip != covered {
		return false
	}
	var became []step
	for _, st := range steps {
		to, ok := st.To, !st.Doubtful && st.Group == ""
		if ok && !now.same(st.From) && !now.same(st.To) {
			to, ok = p.store.mergeStep(st, now)
		}
		if !ok {
			return false
		}
		became, now = append(became, step{From: now, To: to}), to
	}
	p.merges[steps[0].Path] = became
	return true
}

func (s *Store) mergeStep(st step, now state) (to state, ok bool) {
	_, from, haveFrom := s.text(st.Path, st.From)
	file, later, haveLater := s.text(st.Path, now)
	if !haveFrom || !haveLater || !st.To.exists() {
		return to, false
	}
	keep := func() bool { _, err := s.objects.put(file); return err == nil }
	targetFile, target, haveTarget := s.text(st.Path, st.To)
	switch {
	case !haveTarget || textfile.Encoding(targetFile) != textfile.Encoding(file):
		return to, false
	case now.sameAttributes(st.From):
		to = st.To
	case st.From.sameAttributes(st.To):
		to = now
	default:
		return to, false
	}
	merged, ok := merge.Lines(from, later, target)
	if !ok || !keep() {
		return to, false
	}
	to, err := s.withContent(to, textfile.Encode(file, merged))
	to.Shared = false
	return to, err == nil
}

// text returns a version of a file, if it is text that can be written again byte for byte.
func (s *Store) text(rel raw, version state) (file []byte, text string, ok bool) {
	if !version.isFile() || version.Size > maxDiffSource {
		return nil, "", false
	}
	if file, ok = s.describer.content(s.disk, rel, version); ok {
		text, ok = textfile.Raw(file)
	}
	return file, text, ok && bytes.Equal(textfile.Encode(file, text), file)
}

// withContent stores content, and returns the state of a file like the given one that holds it.
func (s *Store) withContent(like state, content []byte) (_ state, err error) {
	like.Size = int64(len(content))
	like.Hash, err = s.objects.put(content)
	return like, err
}
