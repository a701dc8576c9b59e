package writes

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"
)

// fileAt is a file that was last written at a time.
func fileAt(time int64) Stamp {
	return Stamp{Mode: unix.S_IFREG | 0o644, Size: time, Mtime: time, Ctime: time}
}

func wrote(path string, before, after Stamp) Span {
	return Span{Path: []byte(path), Before: before, After: after, Since: after.Mtime, Until: after.Mtime}
}

func logOf(spans ...Span) (*Log, func(Report)) {
	log := &Log{}
	report := log.Follow(func() bool { return true })
	report(Report{Spans: spans})
	return log, report
}

func TestAChangeIsTheSandboxesOnlyWithoutAGap(t *testing.T) {
	mixed := wrote("a", fileAt(1), fileAt(4))
	mixed.Mixed = true
	for name, c := range map[string]struct {
		spans []Span
		want  bool
	}{
		"one write":                {[]Span{wrote("a", fileAt(1), fileAt(4))}, true},
		"two in a row":             {[]Span{wrote("a", fileAt(1), fileAt(2)), wrote("a", fileAt(2), fileAt(4))}, true},
		"the user wrote between":   {[]Span{wrote("a", fileAt(1), fileAt(2)), wrote("a", fileAt(3), fileAt(4))}, false},
		"the user wrote first":     {[]Span{wrote("a", fileAt(2), fileAt(4))}, false},
		"the user wrote last":      {[]Span{wrote("a", fileAt(1), fileAt(2))}, false},
		"both had the file open":   {[]Span{mixed}, false},
		"another file was written": {[]Span{wrote("b", fileAt(1), fileAt(4))}, false},
	} {
		log, _ := logOf(c.spans...)
		if got := log.Record().Explains("a", fileAt(1), fileAt(4)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRemovingAFileThatTheUserEditedIsNoticed(t *testing.T) {
	log, _ := logOf(wrote("own", fileAt(1), Stamp{}), wrote("edited", fileAt(2), Stamp{}))
	record := log.Record()
	if record.RemovedOthersWork("own", fileAt(1)) || !record.RemovedOthersWork("edited", fileAt(1)) {
		t.Errorf("got %+v", record)
	}
}

func TestAFailedFlushMakesTheLogUnsureUntilTheNextScan(t *testing.T) {
	log := &Log{}
	report := log.Follow(func() bool { return false })
	log.Flush()
	if !log.Record().Unsure {
		t.Error("the log is sure, although a job did not answer")
	}
	report(Report{Ended: true})
	log.Forget(log.Mark(), func(string) (Stamp, bool) { return Stamp{}, false })
	log.Flush()
	if log.Record().Unsure {
		t.Error("the log is still unsure after the job ended and the workspace was scanned")
	}
}

func TestForgetKeepsWhatTheScanMissed(t *testing.T) {
	log, report := logOf(wrote("old", Stamp{}, fileAt(1)))
	mark := log.Mark()
	report(Report{Spans: []Span{wrote("seen", Stamp{}, fileAt(2)), wrote("missed", fileAt(2), fileAt(3))}})
	log.Forget(mark, func(string) (Stamp, bool) { return fileAt(2), true })
	if spans := log.Record().Spans; len(spans) != 1 || len(spans["missed"]) != 1 {
		t.Errorf("got %+v", spans)
	}
}

func TestAnHeirGetsEarlierAndLaterReports(t *testing.T) {
	log, report := logOf(wrote("a", fileAt(1), fileAt(2)))
	heir := &Log{}
	log.HandTo(heir)
	report(Report{Spans: []Span{wrote("a", fileAt(2), fileAt(3))}})
	if !heir.Record().Explains("a", fileAt(1), fileAt(3)) || len(log.Record().Spans) > 0 {
		t.Errorf("the heir has %+v, and the log %+v", heir.Record(), log.Record())
	}
}

func TestALogThatACrashCutShortLoadsAsUnsure(t *testing.T) {
	log, report := logOf(wrote("not UTF-8 \xff", Stamp{}, fileAt(1)))
	var saved bytes.Buffer
	log.SaveTo(&saved)
	report(Report{Spans: []Span{wrote("torn", Stamp{}, fileAt(2))}})
	saved.Truncate(saved.Len() - 5)
	record := Load(&saved).Record()
	if !record.Unsure || len(record.Spans) != 1 || !record.Explains("not UTF-8 \xff", Stamp{}, fileAt(1)) {
		t.Errorf("got %+v", record)
	}
}
