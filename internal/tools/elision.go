package tools

import (
	"fmt"
	"strings"

	"sandpiper/internal/textutil"
)

var (
	// pagingMark is what read_file and attachments put around a part of a file.
	pagingMark = textutil.Pattern(`(?m)^\[(lines \d+–\d+ .*|outline, by line.*|the file starts)\]$|` +
		` \[the line goes on for \d+ bytes.*`)
	// remark captures the words of a line that is only a comment, or only an aside in brackets or dots.
	remark = textutil.Pattern(`^(?:#+|//+|\{?/\*+|<!--|--|;+|%|"""|[\[(<]|(\.\.\.|…))\s*(.*)`)
	// elided is how models say that they left something out.
	elided = textutil.Pattern(`(?i)^\W*(?:(?:keep|the|all|your)\s+)*(?:` +
		`rest of (?:the |your )?(?:\w+ )?(?:file|code|class|module|functions?|methods?|implementation|content|` +
		`script|tests?|document|config\w*)\W*(?:$|(?:goes )?here)|` +
		`(?:existing|previous|original|remaining|unchanged) (?:code|content|implementation|functions|methods|` +
		`lines)\W*(?:$|(?:goes )?here)|` +
		`(?:rest|remainder|existing|previous|original|remaining|other|everything else|` +
		`code)\b.{0,60}\b(?:unchanged|the same|as before|as is|omitted|truncated)\W*$|` +
		`(?:unchanged|same as before|omitted|truncated)\W*$|` +
		`.{0,40}\bfor brevity|.{0,20}(?:其余|其他|以下).{0,20}(?:不变|省略))`)
)

// checkWhole refuses a new text in which a remark stands for lines of the old one, or that holds our paging marks.
func checkWhole(s *Set, before, after string) error {
	added := dropped(after, before, nil)
	lost := len(dropped(before, after, nil))
	for _, line := range added {
		text := strings.TrimSpace(line.text)
		if mark := pagingMark().FindString(text); mark != "" && before != "" {
			return fmt.Errorf("%q is read_file's mark, not part of the file, "+
				"and only part of the file was shown with it; %s", head(mark, 80), changePart(s))
		}
		parts := remark().FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		// Dots alone are also Python, and prose, so they count only where the text has shrunk.
		dots := parts[1] != "" || strings.HasPrefix(parts[2], "...") || strings.HasPrefix(parts[2], "…")
		bare := text == "..." && text != line.text
		shrunk := lost - len(added)
		if lost >= 2 && elided().MatchString(parts[2]) || dots && (shrunk >= 2 && !bare || shrunk >= 10) {
			return fmt.Errorf("%q would be saved as it stands, and %d lines would be deleted; write them out, or %s",
				head(text, 80), lost, changePart(s))
		}
	}
	return nil
}

func changePart(s *Set) string {
	if s.offers("edit_file") {
		return "use edit_file on just the lines that change"
	}
	return "give every line of the file"
}
