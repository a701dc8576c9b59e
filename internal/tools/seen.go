package tools

import (
	"hash/maphash"
	"strings"
)

// seenFiles knows which lines the model was shown or wrote, so that a write does not drop others unnoticed.
// All text is in its redacted form. The zero value is ready.
type seenFiles struct {
	files map[string]*seenFile
	// printed holds the lines of the output of code, which may have been a file's.
	printed lineCounts
}

type seenFile struct {
	// version is the hash of the text that the model knows last, and shown has the numbers of its lines that were
	// counted.
	version uint64
	shown   map[int]bool
	lines   lineCounts
	// compacted is set when some of those lines have left the conversation since.
	compacted bool
}

// lineCounts counts the lines that are not blank, by their hash and whatever their indentation.
type lineCounts map[uint64]int

var seed = maphash.MakeSeed()

func hash(text string) uint64 { return maphash.String(seed, text) }

func hashLine(line string) uint64 { return hash(strings.TrimSpace(line)) }

func (c lineCounts) add(text string) lineCounts {
	for line := range strings.Lines(text) {
		c[hashLine(line)]++
	}
	return c
}

// limit lowers each count to at most that of other, and reports whether any was higher.
func (c lineCounts) limit(other lineCounts) (lowered bool) {
	for line, count := range c {
		if count > other[line] {
			c[line], lowered = other[line], true
		}
	}
	return lowered
}

// read notes that the model got lines first to last of text.
func (f *seenFiles) read(name, text string, first, last int) {
	if f.files == nil {
		f.files = map[string]*seenFile{}
	}
	if f.files[name] == nil {
		f.files[name] = &seenFile{lines: lineCounts{}}
	}
	file := f.files[name]
	if version := hash(text); file.version != version {
		file.version, file.shown = version, map[int]bool{}
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number >= first && number <= last && !file.shown[number] {
			file.shown[number] = true
			file.lines[hashLine(line)]++
		}
	}
}

func (f *seenFiles) readWhole(name, text string) { f.read(name, text, 1, len(text)) }

// edited notes a change of the model's own, in a file that it has read.
func (f *seenFiles) edited(name, before, after string) {
	file := f.files[name]
	if file == nil {
		return
	}
	for _, line := range dropped(after, before, nil) {
		file.lines[hashLine(line.text)]++
	}
	if file.version == hash(before) {
		file.version, file.shown = hash(after), map[int]bool{}
	}
}

func (f *seenFiles) print(text string) {
	if f.printed == nil {
		f.printed = lineCounts{}
	}
	f.printed.add(text)
}

// unseen returns the lines of before that after lacks, and that the model never saw.
func (f *seenFiles) unseen(name, before, after string) []numberedLine {
	return dropped(before, after, func(line uint64) int {
		if file := f.files[name]; file != nil {
			return file.lines[line] + f.printed[line]
		}
		return f.printed[line]
	})
}

type numberedLine struct {
	number int
	text   string
}

// dropped returns the lines of before that after lacks, but for blank ones and as many of each as excused allows.
func dropped(before, after string, excused func(line uint64) int) (lost []numberedLine) {
	kept, met := lineCounts{}.add(after), lineCounts{}
	number := 0
	for line := range strings.Lines(before) {
		number++
		key := hashLine(line)
		met[key]++
		if met[key] > kept[key] && strings.TrimSpace(line) != "" && (excused == nil || met[key] > excused(key)) {
			lost = append(lost, numberedLine{number, strings.TrimSuffix(line, "\n")})
		}
	}
	return lost
}

// MarkRead notes that the model was given the whole of a file, as it is now, by other means than a call.
func (s *Set) MarkRead(name string) {
	name, err := s.Workspace.Clean(name)
	if err != nil {
		return
	}
	if doc, err := s.Read(name); err == nil {
		s.seen.readWhole(name, s.Redactor.Text(doc.Text))
	}
}

// Forget drops what is known of the model's reading.
func (s *Set) Forget() { s.seen = seenFiles{} }

// ForgetAllBut keeps only the lines of text, which is all that the model has left after a compaction.
// It must not write a file from memory.
func (s *Set) ForgetAllBut(text string) {
	left := lineCounts{}.add(text)
	s.seen.printed.limit(left)
	for _, file := range s.seen.files {
		if file.lines.limit(left) {
			file.compacted, file.shown = true, map[int]bool{}
		}
	}
}
