package writes

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
)

// mostSpans bounds what a sandbox can make the host hold. Beyond it, a log is unsure.
const mostSpans = 500_000

// Log collects reports until the changes that they explain have been judged. It is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	paths map[string][]entry
	count int
	// reports counts those that have arrived, and unsure is the number of the last that was unsure, or 0.
	reports, unsure int
	running         map[*source]bool
	file            *json.Encoder
	// heir gets all further reports.
	heir *Log
}

// entry is a span, with the number of the last report that added to it.
type entry struct {
	Span
	report int
}

type source struct{ flush func() bool }

// Follow makes a Log an Observer.
func (l *Log) Follow(flush func() bool) func(Report) {
	from := &source{flush}
	l.add(from, Report{})
	return func(report Report) { l.add(from, report) }
}

func (l *Log) add(from *source, report Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heir != nil {
		l.heir.add(from, report)
		return
	}
	if l.paths == nil {
		l.paths, l.running = map[string][]entry{}, map[*source]bool{}
	}
	if report.Ended {
		delete(l.running, from)
	} else if from != nil {
		l.running[from] = true
	}
	l.reports++
	if report.Unsure || l.count > mostSpans {
		l.unsure = l.reports
	}
	if l.count > mostSpans || len(report.Spans) == 0 {
		return
	}
	for _, span := range report.Spans {
		l.addSpan(span)
	}
	if l.file != nil {
		_ = l.file.Encode(report) // what is missing after a crash is doubtful
	}
}

func (l *Log) addSpan(span Span) {
	name := string(span.Path)
	if known := l.paths[name]; len(known) > 0 {
		last := &known[len(known)-1]
		if span.Before.exists() && last.After.same(span.Before) {
			last.After, last.Until, last.report = span.After, span.Until, l.reports
			last.Mixed = last.Mixed || span.Mixed
			return
		}
	}
	l.paths[name] = append(l.paths[name], entry{span, l.reports})
	l.count++
}

// SaveTo writes the log and all later reports to w, for Load after a crash. Nil ends that.
func (l *Log) SaveTo(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file = nil
	if w != nil {
		l.file = json.NewEncoder(w)
	}
	if w != nil && l.count > 0 {
		_ = l.file.Encode(Report{Spans: l.spans()})
	}
}

func (l *Log) spans() (spans []Span) {
	for _, entries := range l.paths {
		for _, e := range entries {
			spans = append(spans, e.Span)
		}
	}
	return spans
}

// Load reads a saved log as far as it is whole. It is unsure, since the last reports may be missing.
func Load(r io.Reader) *Log {
	l := &Log{}
	l.add(nil, Report{Unsure: true})
	for decoder := json.NewDecoder(r); ; {
		var report Report
		if decoder.Decode(&report) != nil {
			return l
		}
		l.add(nil, report)
	}
}

// Mark returns the present point in the log, for Forget.
func (l *Log) Mark() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reports
}

// Flush waits until all that runs has reported its writes so far.
func (l *Log) Flush() {
	l.mu.Lock()
	running := slices.Collect(maps.Keys(l.running))
	l.mu.Unlock()
	for _, each := range running {
		if !each.flush() {
			l.add(nil, Report{Unsure: true})
		}
	}
}

// Forget drops what a scan of the workspace has covered: all that had arrived at the mark, and each path's spans up to
// the state that scanned returns for it, if it returns true.
func (l *Log) Forget(mark int, scanned func(path string) (Stamp, bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unsure <= mark {
		l.unsure = 0
	}
	for name, entries := range l.paths {
		state, known := scanned(name)
		covered := 0
		for i, e := range entries {
			// Ctime counts here, since code can change a file and then set its Mtime back.
			if e.report <= mark || known && e.After.same(state) && (state.isDir() || e.After.Ctime == state.Ctime) {
				covered = i + 1
			}
		}
		l.paths[name], l.count = entries[covered:], l.count-covered
		if covered == len(entries) {
			delete(l.paths, name)
		}
	}
}

// HandTo moves the log's spans to heir, which also gets the later reports of all that still runs.
func (l *Log) HandTo(heir *Log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	heir.add(nil, Report{Spans: l.spans(), Unsure: l.unsure > 0})
	for each := range l.running {
		heir.add(each, Report{})
	}
	l.heir, l.paths, l.running, l.count = heir, nil, nil, 0
}

// Record returns what the log holds now.
func (l *Log) Record() Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := Record{Unsure: l.unsure > 0, Spans: map[string][]Span{}}
	for _, span := range l.spans() {
		record.Spans[string(span.Path)] = append(record.Spans[string(span.Path)], span)
	}
	return record
}
