package tools

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
)

var writeFile = &builtIn{
	name:        "write_file",
	description: "Create a file, or replace all of its content.",
	place:       HostWrites, source: "content", prepare: prepareWrite,
	params: []param{
		pathParam, {name: "content", blankOK: true, aliases: []string{"contents", "text", "data", "filetext", "code"}},
	},
	aliases: []string{"write", "createfile", "savefile", "writetofile"},
}

// rewriteFile is write_file for content that was written with the whole file in view.
var rewriteFile = &builtIn{
	name: writeFile.name, place: HostWrites, source: "content", params: writeFile.params, prepare: prepareRewrite,
}

// PrepareRewrite returns a write_file call for content that was put together from the whole redacted file.
func (s *Set) PrepareRewrite(ctx context.Context, id, path, content string) (*Call, error) {
	return s.prepare(ctx, id, rewriteFile, marshal(arguments{"path": path, "content": content}))
}

// A file within these bounds can be replaced unread, since the user can read its whole diff.
const (
	smallLines = 50
	smallBytes = 4 << 10
)

func prepareWrite(_ context.Context, s *Set, args arguments) (*Call, error) {
	var repairs, remarks []string
	ending := strings.ToLower(path.Ext(args.text("path")))
	if comment, ok := map[string]string{".py": "#", ".go": "//", ".json": "//"}[ending]; ok {
		repairs = repairLineBreaks(s, args, "content", comment)
	} else if _, breaks := unescapeBreaks(args.text("content"), "\x00"); breaks > 0 {
		remarks = []string{suspectBreaksNote}
	}
	c, err := replacement(s, args)
	if err != nil {
		return nil, err
	}
	check := checkUnseen
	if !c.exists {
		check = checkSimilarName
	}
	remark, err := check(s, c)
	if err != nil {
		return nil, err
	}
	call := c.call(s, func() { s.seen.readWhole(c.name, c.after) })
	call.Card.Notes = append(repairs, call.Card.Notes...)
	for _, text := range append(remarks, remark) {
		if text != "" {
			call.note(text)
		}
	}
	return call, nil
}

func prepareRewrite(_ context.Context, s *Set, args arguments) (*Call, error) {
	c, err := replacement(s, args)
	if err != nil {
		return nil, err
	}
	return c.call(s, func() { s.seen.readWhole(c.name, c.after) }), nil
}

func replacement(s *Set, args arguments) (change, error) {
	file, err := openTarget(s, args.text("path"))
	if err == nil {
		err = file.restore(s, args, "content")
	}
	if err != nil {
		return change{}, err
	}
	content := args.text("content")
	data := RewriteText(file.data, content)
	switch same := file.exists && bytes.Equal(data, file.data); {
	case !utf8.ValidString(file.text):
		return change{}, fmt.Errorf("%s is not UTF-8, "+
			"so writing it whole would destroy the characters that you cannot see; "+
			"use edit_file, or convert it with iconv first", file.name)
	case same && content != string(data):
		return change{}, fmt.Errorf("nothing changed: "+
			"%s already has this text, and keeps its line ends and encoding; a script can convert it", file.name)
	case same:
		return change{}, fmt.Errorf("nothing changed: %s already has this content", file.name)
	}
	return file.changeTo(s, data)
}

// checkUnseen refuses a write that drops lines which the model has not seen, and remarks on a lesser risk.
func checkUnseen(s *Set, c change) (remark string, err error) {
	lost, known := s.seen.unseen(c.name, c.before, c.after), s.seen.files[c.name]
	changed := known != nil && known.version != hash(c.before)
	switch {
	case lost == nil && changed:
		return c.name + " has changed since it was read, and this write replaces that version", nil
	case lost == nil:
		return "", nil
	case known == nil && len(c.before) <= smallBytes && strings.Count(c.before, "\n") <= smallLines:
		return fmt.Sprintf("%s was not read first: this write drops %s of it", c.name,
			textutil.Count(len(lost), "line")), nil
	}
	why := "you have read only part of it"
	if known == nil {
		why = "you have not read it"
	} else if changed {
		why = "it has changed since you read it"
	} else if known.compacted {
		why = "what you read of it is no longer in the conversation"
	}
	next := changePart(s)
	if s.offers("read_file") {
		next = "read them first, or " + next
	}
	var quoted string
	for _, line := range lost[:min(len(lost), 5)] {
		quoted += "\n" + head(line.text, 200)
	}
	return "", fmt.Errorf("%s was not written: %s, and %s that you have not seen would be lost; %s. "+
		"They start at line %d:%s",
		c.name, why, textutil.Count(len(lost), "line"), next, lost[0].number, quoted)
}

// checkSimilarName refuses a new file whose name looks the same as an existing one, and remarks on a similar name.
func checkSimilarName(s *Set, c change) (remark string, err error) {
	if meant, _ := respell(s.Workspace, c.name, plainName); meant != c.name {
		return "", fmt.Errorf("%s does not exist; "+
			"did you mean %s? Use that spelling, or a name that is clearly another", c.name, meant)
	}
	if meant, exists := respell(s.Workspace, c.name, looseName); exists && meant != c.name {
		return fmt.Sprintf("this is a new file, beside %s", meant), nil
	}
	return "", nil
}
