package checkpoint

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// versionReader reads versions of files from the store or the workspace, and derives new ones from them.
type versionReader struct{ describer }

func (v versionReader) mergeStep(st step, now fileState) (to fileState, ok bool) {
	_, from, haveFrom := v.text(st.Path, st.From)
	file, later, haveLater := v.text(st.Path, now)
	if !haveFrom || !haveLater || !st.To.exists() {
		return to, false
	}
	keep := func() bool { _, err := v.objects.put(file); return err == nil }
	targetFile, target, haveTarget := v.text(st.Path, st.To)
	switch {
	case !haveTarget || textutil.Encoding(targetFile) != textutil.Encoding(file):
		return to, false
	case now.sameAttributes(st.From):
		to = st.To
	case st.From.sameAttributes(st.To):
		to = now
	default:
		return to, false
	}
	merged, ok := workspace.Merge(from, later, target)
	if !ok || !keep() {
		return to, false
	}
	to, err := v.withContent(to, textutil.Encode(file, merged))
	to.Shared = false
	return to, err == nil
}

// text returns a version of a file, if it is text that can be written again byte for byte.
func (v versionReader) text(rel raw, version fileState) (file []byte, text string, ok bool) {
	if !version.isFile() || version.Size > maxDiffSource {
		return nil, "", false
	}
	file, ok = v.describer.content(v.disk, rel, version)
	if ok {
		text, ok = textutil.DecodeRaw(file)
	}
	return file, text, ok && bytes.Equal(textutil.Encode(file, text), file)
}

// withContent stores content, and returns the state of a file like the given one that holds it.
func (v versionReader) withContent(like fileState, content []byte) (_ fileState, err error) {
	like.Size = int64(len(content))
	like.Hash, err = v.objects.put(content)
	return like, err
}

func (v versionReader) content(version Version) ([]byte, error) {
	content, ok := v.describer.content(v.disk, version.path, version.is)
	if !ok {
		return nil, fmt.Errorf("that version of %s is no longer there", version.path)
	}
	return content, nil
}

// observe returns what is at a step's path now.
func (v versionReader) observe(st step) fileState {
	for rel := st.Path; st.Exact && rel != "."; rel = parent(rel) {
		if names, err := v.disk.names(parent(rel)); err == nil && !slices.Contains(names, path.Base(string(rel))) {
			return fileState{}
		}
	}
	limit := v.options.MaxFileBytes
	for _, known := range []fileState{st.From, st.To} {
		if known.Hash != "" {
			limit = max(limit, known.Size) // copied when the limit was higher
		}
	}
	return v.disk.observe(st.Path, limit)
}
